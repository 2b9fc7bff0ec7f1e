package class

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ackbook/grader/internal/classroom/roster"
	"ackbook/grader/internal/classroom/rubric"
)

func (c *Class) listStudents() (err error) {
	for _, entry := range c.roster.Entries {
		c.list(entry.Student)
	}
	if c.earlier, err = c.out.records(c.students); err != nil {
		return err
	}
	for id, r := range c.earlier {
		if !c.inDownload(id) && !c.isUnsplitGroup(r) {
			c.list(r.Student)
		}
	}
	c.sortStudents()
	return nil
}

func (c *Class) list(student roster.Student) {
	c.students = append(c.students, student)
	c.directory.Add(student)
}

// isUnsplitGroup is true of the record that a Moodle group got while there was no worksheet to name its members.
func (c *Class) isUnsplitGroup(r record) bool {
	return c.options.Path != "" && c.roster.Layout == roster.Moodle && c.sheet != nil && r.Group == "" && len(c.sheet.Members(r.Name)) > 0
}

func (c *Class) sortStudents() {
	slices.SortFunc(c.students, func(a, b roster.Student) int { return roster.CompareIDs(a.ID, b.ID) })
}

func (c *Class) inDownload(id string) bool {
	_, found := slices.BinarySearchFunc(c.roster.Entries, id, func(e roster.Entry, id string) int { return roster.CompareIDs(e.ID, id) })
	return found
}

// handedIn reports whether this download or an earlier one holds work under the student's own ID.
func (c *Class) handedIn(id string) bool {
	return c.inDownload(id) || c.earlier[id].ID != ""
}

func (c *Class) pair() (err error) {
	if c.sheet != nil {
		c.gradebook, err = c.sheet.Pair(c.roster.Layout, c.students)
	}
	return err
}

// find returns the student whom a name fits, in the downloads or else the gradebook, or the members of a group.
func (c *Class) find(name string) ([]roster.Student, error) {
	found := c.directory.Find(name)
	if len(found) == 0 && c.gradebook != nil {
		found = c.gradebook.Find(name)
	}
	switch {
	case len(found) > 1:
		return nil, fmt.Errorf("%q fits both %s and %s; use the ID", name, found[0], found[1])
	case len(found) == 1:
		return slices.Clip(found), nil
	case len(c.members(name)) > 0:
		return c.members(name), nil
	default:
		return nil, fmt.Errorf("no student is called %q; --dry-run lists those who handed in, and --gradebook adds the others", name)
	}
}

// groupOf returns the group that an adjustment or else the download puts the student in.
func (c *Class) groupOf(student roster.Student) string {
	if o, found := c.override(student.ID, rubric.Group); found {
		return o.Text
	}
	return student.Group
}

func (c *Class) members(group string) []roster.Student {
	return slices.Clip(c.groups[strings.ToLower(group)])
}

func (c *Class) listGroups() {
	c.sortStudents()
	c.groups = map[string][]roster.Student{}
	for _, student := range c.students {
		if group := strings.ToLower(c.groupOf(student)); group != "" {
			c.groups[group] = append(c.groups[group], student)
		}
	}
}

func (c *Class) override(id, item string) (rubric.Override, bool) {
	i := slices.IndexFunc(c.overrides[id], func(o rubric.Override) bool { return o.Item == item })
	if i < 0 {
		return rubric.Override{}, false
	}
	return c.overrides[id][i], true
}

// assignOverrides takes the groups first, as other rows may name them.
func (c *Class) assignOverrides() error {
	c.overrides = map[string][]rubric.Override{}
	unlisted := map[string]roster.Student{}
	for _, groups := range []bool{true, false} {
		c.listGroups()
		for _, o := range c.rubric.Overrides {
			if groups != (o.Item == rubric.Group) {
				continue
			}
			if err := c.assign(o, unlisted); err != nil {
				return fmt.Errorf("%s: %w", o.Where(), err)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(unlisted)) {
		if !c.directory.Has(id) {
			c.notes = append(c.notes, unlisted[id].String()+" has an adjustment, but no hand-in and so no grade. To give points, set a total.")
		}
	}
	c.listGroups()
	return c.pair()
}

func (c *Class) assign(o rubric.Override, unlisted map[string]roster.Student) error {
	if o.Item == rubric.Extension && o.Text != "" && c.due() == "" {
		return errors.New("an extension to a time needs the assignment's due time; give it one, or write a number of days")
	}
	students, err := c.find(o.Student)
	if err != nil {
		return err
	}
	for _, student := range students {
		if earlier, doubled := c.override(student.ID, o.Item); doubled {
			return fmt.Errorf("this row and %s both set %s for %s", earlier.Where(), o.Item, student)
		}
		c.overrides[student.ID] = append(c.overrides[student.ID], o)
		switch {
		case c.directory.Has(student.ID):
		case o.SetsPoints() || o.Item == rubric.Group:
			c.list(student)
		default: // an extension for work that has yet to come must not make a zero
			unlisted[student.ID] = student
		}
	}
	return nil
}

// choose takes a student's whole group, whose work is one.
func (c *Class) choose() error {
	c.chosen = map[string]bool{}
	if len(c.options.Students) == 0 {
		for _, entry := range c.roster.Entries {
			c.chosen[entry.ID] = true
		}
	}
	for _, name := range c.options.Students {
		students, err := c.find(name)
		if err != nil {
			return err
		}
		found := c.options.Path == "" && c.directory.Has(students[0].ID)
		for _, student := range append(students, c.members(c.groupOf(students[0]))...) {
			c.chosen[student.ID], found = true, found || c.inDownload(student.ID)
		}
		if !found {
			return fmt.Errorf("%s handed nothing in; to give points all the same, set a total in %s, and grade again", students[0], c.out.path(adjustmentsFile))
		}
	}
	return nil
}

// recordOf returns the student's own record, or that of the member who handed in for their group.
func (c *Class) recordOf(student roster.Student) (record, error) {
	var holders []record
	if o, grouped := c.override(student.ID, rubric.Group); grouped {
		for _, member := range c.members(o.Text) {
			if !c.handedIn(member.ID) {
				continue
			}
			r, err := c.out.load(member)
			if err != nil {
				return r, err
			}
			holders = append(holders, r)
		}
		student.Group = o.Text
	}
	other := slices.IndexFunc(holders, func(r record) bool { return r.Digest != holders[0].Digest })
	switch {
	case other >= 0:
		return record{Student: student, Refused: fmt.Sprintf("%s and %s handed in different work for %s. Remove the group's rows from %s "+
			"to grade them apart, or remove one hand-in from the download and its file from %s/.",
			holders[0].Student, holders[other].Student, student.Group, adjustmentsFile, recordsFolder)}, nil
	case c.handedIn(student.ID):
		r, err := c.out.load(student)
		r.Group = c.groupOf(r.Student)
		return r, err
	case len(holders) > 0:
		r := holders[0]
		student.Late, student.Submitted = r.Late, r.Submitted
		r.Student, r.File = student, ""
		return r, nil
	case !slices.ContainsFunc(c.overrides[student.ID], rubric.Override.SetsPoints):
		return record{Student: student, Refused: "Nobody in " + student.Group + " has handed anything in."}, nil
	default:
		return absent(student, c.rubric.CourseItems()), nil
	}
}
