// Package class grades one assignment of a whole class into a folder of results:
// a table, JSON, a page for each student, a page for the class, and the files
// that a learning platform takes back.
package class

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/classroom/assignment"
	"ackbook/grader/internal/classroom/gradebook"
	"ackbook/grader/internal/classroom/roster"
	"ackbook/grader/internal/classroom/rubric"
	"ackbook/grader/internal/judge/course"
)

// Options say what to grade, and how.
type Options struct {
	// Path is the download. A Regrade needs none.
	Path string
	// Out is the folder of results. A Preview needs none.
	Out string
	// Students limits a run to these. Everybody else keeps their results.
	Students []string
	// Keys puts the quiz keys and explanations on the feedback pages.
	Keys bool
	// Fresh says that the scorer ignores saved results.
	Fresh bool
	// Force goes on although the download or the workbook seems not to belong with Out.
	Force bool
	// Adjust changes the settings that Out remembers from its last run.
	Adjust func(*Settings)
}

// Class is a download whose assignment and gradebook have been checked against it.
type Class struct {
	workbook *course.Workbook
	options  Options
	settings Settings
	out      *folder
	scratch  string

	// assignment is nil if the class is graded by a rubric alone, or by nothing.
	assignment *assignment.Assignment
	rubric     *rubric.Rubric
	roster     *roster.Roster
	sheet      *gradebook.Sheet
	gradebook  *gradebook.Pairing

	// earlier holds, by student ID and without verdicts, the records of earlier runs.
	earlier map[string]record
	// students are those in the download, those whom earlier runs graded, and those whom an adjustment gives a grade.
	students  []roster.Student
	directory roster.Directory
	// groups holds the students by their group, in lower case.
	groups map[string][]roster.Student
	// chosen holds the IDs of the students whom this run grades.
	chosen    map[string]bool
	overrides map[string][]rubric.Override
	// versions gives each item's version by ID.
	versions map[string]string
	// notes are for the summary.
	notes []string
}

// Open reads all that the instructor gave, so that any fault in it shows before
// code is run. It writes nothing to the folder of results.
func Open(wb *course.Workbook, options Options) (_ *Class, err error) {
	c := &Class{workbook: wb, options: options, versions: assignment.NewStamp(wb, nil).Versions}
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	if c.out, err = openFolder(options.Out); err != nil {
		return nil, err
	}
	if c.settings, err = c.out.settings(options.Adjust); err != nil {
		return nil, err
	}
	if c.scratch, err = cachedir.Scratch(); err != nil {
		return nil, err
	}
	for _, step := range []func() error{
		c.loadAssignment, c.loadRubric, c.loadSheet, c.openDownload, c.listStudents, c.checkFolder, c.pair, c.assignOverrides, c.choose,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Close releases the download and the folder of results.
func (c *Class) Close() {
	if c.roster != nil {
		c.roster.Close()
	}
	if c.out != nil {
		c.out.close()
	}
	os.RemoveAll(c.scratch)
}

func (c *Class) loadAssignment() (err error) {
	if c.settings.Assignment == "" {
		return nil
	}
	last := c.out.last
	c.assignment, err = assignment.Load(c.workbook, c.settings.Assignment)
	if errors.Is(err, fs.ErrNotExist) && c.settings.Assignment == last.Settings.Assignment && last.Assignment != nil {
		// The folder has come from another grader's machine.
		c.notes = append(c.notes, c.settings.Assignment+" is not here, so the copy in "+indexFile+" was used.")
		c.assignment = last.Assignment
		return nil
	}
	if err != nil {
		return err
	}
	c.settings.Assignment = c.assignment.Path
	if last.Assignment != nil && (last.Assignment.Late != c.assignment.Late || last.Assignment.Due != c.assignment.Due) {
		c.notes = append(c.notes, "The due time or the late policy is not that of the last run, which used "+last.Settings.Assignment+".")
	}
	return nil
}

func (c *Class) loadRubric() (err error) {
	c.rubric, err = assignment.Rules(c.workbook, c.assignment, c.settings.Rubric)
	adjustments := c.out.path(adjustmentsFile)
	if _, missing := os.Stat(adjustments); err == nil && missing == nil && c.out.dir != "" && !sameFile(adjustments, c.settings.Rubric) {
		err = c.rubric.Adjust(c.workbook, adjustments)
	}
	return err
}

func (c *Class) loadSheet() (err error) {
	if c.settings.Gradebook == "" {
		return nil
	}
	column := c.settings.Column
	if c.assignment != nil {
		column = cmp.Or(column, c.assignment.Column, c.assignment.Name)
	}
	c.sheet, err = gradebook.Load(c.settings.Gradebook, column)
	return err
}

func (c *Class) openDownload() (err error) {
	last := c.out.last
	if c.options.Path == "" {
		if last.Layout == "" {
			return fmt.Errorf("%s has no %s; name the folder that grade wrote with --out, or run that grade command again", c.options.Out, indexFile)
		}
		c.roster = &roster.Roster{Layout: last.Layout, Unmatched: last.UnmatchedFiles}
		c.options.Keys = c.options.Keys || last.Keys
		return nil
	}
	ignore := []string{c.options.Out, c.settings.Assignment, c.settings.Rubric, c.settings.Gradebook}
	c.roster, err = roster.Open(c.workbook, c.options.Path, roster.Options{Layout: roster.Layout(c.settings.Layout), Ignore: ignore, Scratch: c.scratch})
	if err != nil {
		return err
	}
	if c.roster.Layout == roster.Moodle && c.sheet != nil {
		c.roster.SplitGroups(c.sheet.Members)
	}
	if last.Layout != "" && last.Layout != c.roster.Layout {
		return fmt.Errorf("%s holds the grades of a %s download, and this is a %s one, whose IDs mean something else; choose another --out",
			c.options.Out, last.Layout, c.roster.Layout)
	}
	return nil
}

// scoredItems are the assignment's. Without one they are all there are, so that changing the rubric runs no code.
func (c *Class) scoredItems() []course.Item {
	if c.assignment != nil {
		return c.rubric.CourseItems()
	}
	return c.workbook.Items
}
