package class

import (
	"errors"
	"fmt"
	"slices"

	"ackbook/grader/internal/classroom/gradebook"
	"ackbook/grader/internal/classroom/roster"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/safetext"
)

// This file stops the runs that would write wrong grades although every file is well formed.

const ownFolder = "Each assignment needs an --out of its own"

// checkFolder refuses to mix what the folder holds with another assignment or another version of the course.
func (c *Class) checkFolder() error {
	label, items := c.assignment.Label(c.workbook), c.rubric.CourseItems()
	for _, student := range c.students {
		r := c.earlier[student.ID]
		if r.Assignment.Differs(label) {
			return fmt.Errorf("%s holds the grades of %s, not of %s. %s", c.options.Out, r.Assignment.Name, label.Name, ownFolder)
		}
		for _, item := range items {
			version, known := r.Versions[item.ID]
			switch {
			case c.options.Force:
			case slices.Contains(r.Hidden, item.ID) && len(item.Hidden) == 0:
				return fmt.Errorf("%s was graded with hidden checks for %s, which this workbook lacks. "+
					"Use the workbook that has them or, to grade without them, pass --force", c.options.Out, item.ID)
			case known && version != c.versions[item.ID] && c.isFromLastRun(r):
				return fmt.Errorf("%s was graded with another version of %s than this workbook's. "+
					"Use the workbook that it was graded with or, if you changed the item on purpose, pass --force", c.options.Out, item.ID)
			}
		}
	}
	if !c.assignment.Policy().Applies() || c.roster.Layout != roster.Moodle || c.sheet != nil && c.sheet.TellsLateness() {
		return nil
	}
	return errors.New(`the late policy needs Moodle's offline grading worksheet, the only file that says who was late; ` +
		`pass it with --gradebook, and if it is in a language that is not known, head its column of statuses "Status"`)
}

// isFromLastRun is false for a record that an earlier run with --force did not replace.
func (c *Class) isFromLastRun(r record) bool { return r.Course == c.out.last.Course }

// checkDownload compares the hand-ins with the assignment, and with what the folder holds.
func (c *Class) checkDownload(handIns []handIn) error {
	if !c.options.Force {
		for _, check := range []func([]handIn) error{c.checkStamps, c.checkSameAssignment, c.checkNotOutdated} {
			if err := check(handIns); err != nil {
				return fmt.Errorf("%w. If this is the right download all the same, pass --force", err)
			}
		}
	}
	return errors.Join(c.checkWorksheetIsFresh(handIns), c.checkScale(handIns))
}

// most reports whether more than half of the hand-ins pass the test. Naming
// students says that the download is meant, whatever they have done since.
func (c *Class) most(handIns []handIn, test func(handIn) bool) bool {
	count := 0
	for _, h := range handIns {
		if test(h) {
			count++
		}
	}
	return 2*count > len(handIns) && len(c.options.Students) == 0
}

func (c *Class) checkStamps(handIns []handIn) error {
	label := c.assignment.Label(c.workbook)
	packedFor := map[string]int{}
	for _, h := range handIns {
		other := h.Stamp.Assignment
		if packedFor[other.Name]++; other.Differs(label) && 2*packedFor[other.Name] > len(handIns) && len(c.options.Students) == 0 {
			return fmt.Errorf("most of %s was packed for %q, not for %s; pass that one's --assignment, with an --out of its own",
				c.options.Path, other.Name, label.Name)
		}
	}
	return nil
}

// checkSameAssignment lets the rubric or the column change while the work stays, and the work while they stay.
func (c *Class) checkSameAssignment(handIns []handIn) error {
	if len(c.earlier) == 0 || !slices.ContainsFunc(handIns, c.isNew) {
		return nil
	}
	last, counted := c.out.last, course.IDs(c.rubric.CourseItems())
	isNamedAlike := c.assignment != nil && last.Assignment != nil && c.assignment.Name == last.Assignment.Name
	if before := last.countedItems(); before != nil && !slices.Equal(before, counted) && !isNamedAlike {
		return fmt.Errorf("%s holds the grades of another download, for other items. %s", c.options.Out, ownFolder)
	}
	if before := c.lastColumn(); c.sheet != nil && before != "" && before != c.sheet.Column() && c.roster.Layout != roster.Moodle {
		return fmt.Errorf("%s holds the grades of another download, for the column %q. %s", c.options.Out, before, ownFolder)
	}
	begun := map[string]bool{}
	for _, r := range c.earlier {
		for _, item := range c.workbook.Items {
			begun[item.ID] = begun[item.ID] || slices.Contains(r.Worked, item.ID) || !r.listsWorkOn(item)
		}
	}
	for _, item := range c.workbook.Items {
		// Work on later items is no sign of another assignment if the stamp names this one.
		isAhead := func(h handIn) bool { return h.Worked(item) && (h.Stamp.Assignment.Name == "" || c.assignment == nil) }
		if !begun[item.ID] && !slices.Contains(counted, item.ID) && c.most(handIns, isAhead) {
			return fmt.Errorf("most of %s has work on %s, which does not count and which nobody in %s had begun. %s",
				c.options.Path, item.ID, c.options.Out, ownFolder)
		}
	}
	return nil
}

// checkNotOutdated keeps an old download from undoing a resubmission.
func (c *Class) checkNotOutdated(handIns []handIn) error {
	for _, h := range handIns {
		if slices.Contains(c.earlier[h.ID].Replaced, h.digest) && len(c.options.Students) == 0 {
			return fmt.Errorf("%s has older work of %s than %s has; download all submissions again", c.options.Path, safetext.Line(h.ID, maxFileName), c.options.Out)
		}
	}
	return nil
}

// lastColumn returns the heading that the last run filled, or "" if that is not known.
func (c *Class) lastColumn() string {
	last := c.out.last
	if last.Column != "" || last.Settings.Column == "" || c.sheet == nil {
		return last.Column
	}
	if sheet, err := gradebook.Load(c.settings.Gradebook, last.Settings.Column); err == nil {
		return sheet.Column()
	}
	return last.Settings.Column
}

// listsWorkOn reports whether the record's Worked can be compared with a hand-in's. In
// a course of unknown version, a stub cannot be told from work, but a quiz's ticks can.
func (r record) listsWorkOn(item course.Item) bool { return r.Versions != nil || item.IsQuiz() }

// isNew reports whether the hand-in differs from the one that the folder has a record of.
func (c *Class) isNew(h handIn) bool {
	r, known := c.earlier[h.ID]
	if r.Versions != nil {
		return r.Digest != h.digest
	}
	return !known || slices.ContainsFunc(c.workbook.Items, func(item course.Item) bool {
		return r.listsWorkOn(item) && slices.Contains(r.Worked, item.ID) != h.Worked(item)
	})
}

func (c *Class) checkWorksheetIsFresh(handIns []handIn) error {
	var given Settings
	if c.options.Adjust != nil {
		c.options.Adjust(&given)
	}
	if c.roster.Layout == roster.Moodle && c.assignment.Policy().Applies() && given.Gradebook == "" && len(c.earlier) > 0 && slices.ContainsFunc(handIns, c.isNew) {
		return errors.New("the download has new work, and the last run's worksheet cannot say whether that was late; " +
			"export the worksheet again, and pass it with --gradebook")
	}
	return nil
}

// checkScale keeps lessons that were never handed out from counting in a gradebook.
func (c *Class) checkScale(handIns []handIn) error {
	worked := map[string][]string{}
	for id, r := range c.earlier {
		worked[id] = r.Worked
	}
	var packedFor string
	for _, h := range handIns {
		worked[h.ID] = h.worked
		if name := h.Stamp.Assignment.Name; name != "" {
			packedFor = fmt.Sprintf(" The hand-ins were packed for %q.", name)
		}
	}
	attempts, students := map[string]int{}, 0
	for _, ids := range worked {
		students += min(1, len(ids))
		for _, id := range ids {
			attempts[id]++
		}
	}
	// One student who has worked ahead does not show that an item was set.
	unset := slices.DeleteFunc(c.rubric.CourseItems(), func(item course.Item) bool {
		return attempts[item.ID] > 0 && (c.rubric.Chosen || 2*attempts[item.ID] > students)
	})
	const cure = "Say what counts with --assignment, such as week-1, core, all or a file of your own."
	switch {
	case len(unset) == 0:
	case c.rubric.Chosen:
		c.notes = append(c.notes, "Nobody handed in these items, and they count: "+course.Shorts(unset)+".")
	case c.sheet == nil:
		c.notes = append(c.notes, "The scores are out of the whole course, although few or none handed in "+course.Shorts(unset)+". "+cure+packedFor)
	default:
		return fmt.Errorf("the grades would be scaled over items that few or none handed in: %s. %s%s", course.Shorts(unset), cure, packedFor)
	}
	return nil
}
