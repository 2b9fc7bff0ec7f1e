package class

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"ackbook/grader/internal/classroom/roster"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/report"
	"ackbook/grader/internal/ui/term"
)

// Summary is the outcome of a run, for the instructor.
type Summary struct {
	index
	// Ungraded are those of the students who have no score.
	Ungraded []row
	class    *Class
	// kept are the students whom only earlier downloads had.
	kept  []roster.Student
	notes []string
}

func (c *Class) newSummary() *Summary {
	s := &Summary{class: c, notes: slices.Clone(c.notes), index: index{
		runHeader: runHeader{
			format: currentFormat, Layout: c.roster.Layout, Settings: c.settings, Keys: c.options.Keys,
			Assignment: c.assignment, Course: course.Version(c.rubric.CourseItems()...), Column: c.out.last.Column,
		},
		MaxScore: c.rubric.MaxScore(), Checksums: map[string]string{},
		Unmatched: slices.Clone(c.roster.Unmatched), UnmatchedFiles: c.roster.Unmatched,
	}}
	if c.gradebook != nil {
		s.Column, s.Unmatched = c.gradebook.Column(), append(s.Unmatched, c.gradebook.Unmatched...)
		if absent := c.gradebook.Absent(); len(absent) > 0 {
			s.notes = append(s.notes, "In the gradebook without a submission, and left out of its copy: "+strings.Join(absent, "; ")+
				". To give one of them points, a zero included, set a total in "+adjustmentsFile+".")
		}
	}
	if note := c.noteOnLateness(); note != "" {
		s.notes = append(s.notes, note)
	}
	return s
}

// noteOnLateness says why nobody can be found late, if that is so.
func (c *Class) noteOnLateness() string {
	hasTimes := slices.ContainsFunc(c.students, func(s roster.Student) bool { return !s.Submitted.IsZero() })
	switch layout := c.roster.Layout; {
	case layout == roster.Canvas || c.sheet != nil && c.sheet.TellsLateness():
		return ""
	case layout == roster.Moodle && c.sheet == nil:
		return "Without Moodle's offline grading worksheet as --gradebook, nobody is known to be late, groups are not split into their members, and there is no feedback zip."
	case layout == roster.Moodle:
		return `Nobody is known to be late, as the worksheet's column of statuses was not found. Head it "Status".`
	case !hasTimes && (c.due() != "" || c.assignment.Policy().Applies()):
		return "Nobody is known to be late, because this download does not say when work was handed in. Set \"days late\" in " + adjustmentsFile + "."
	case c.due() == "" && c.assignment.Policy().Applies():
		return "Nobody is known to be late, because the assignment has no due time."
	default:
		return ""
	}
}

// Settled reports whether every student has a grade and every file a student.
func (s *Summary) Settled() bool { return len(s.Ungraded)+len(s.Unmatched) == 0 }

// Print tells what was graded, what needs the instructor, and where the results are.
func (s *Summary) Print(screen term.Screen) {
	c := s.class
	screen.Println(screen.Paint(term.Bold, fmt.Sprintf("Graded %d of %d students in a %s download.", len(s.Students)-len(s.Ungraded), len(s.Students), s.Layout)))
	s.printRubric(screen)
	before := map[string]*float64{}
	for _, student := range c.out.last.Students {
		before[student.ID] = student.Score
	}
	var problems, late, changed, remarks, copies, kept []string
	for _, student := range s.Students {
		for _, problem := range student.Problems {
			problems = append(problems, student.String()+": "+problem)
		}
		for _, remark := range student.remarks {
			remarks = append(remarks, student.String()+": "+remark)
		}
		if student.Late && student.Score != nil {
			late = append(late, fmt.Sprintf("%s: %s, %s points off", student, student.lateness, report.Points(student.Penalty)))
		}
		was, now := cmp.Or(pointsOrBlank(before[student.ID]), "no score"), cmp.Or(pointsOrBlank(student.Score), "no score")
		switch {
		case len(before) > 0 && was != now:
			changed = append(changed, fmt.Sprintf("%s: %s, was %s", student, now, was))
		case len(c.options.Students) > 0 && c.chosen[student.ID]:
			changed = append(changed, fmt.Sprintf("%s: %s", student, now))
		}
	}
	for _, finding := range s.Copies {
		copies = append(copies, fmt.Sprintf("%s %s: %s", finding.Item, finding.Finding, strings.Join(shorten(finding.Students), ", ")))
	}
	for _, student := range s.kept {
		kept = append(kept, fmt.Sprintf("%s; to remove, delete %s", student, c.out.path(recordName(student.ID))))
	}
	printList(screen, "Changed or regraded in this run", changed)
	printList(screen, "Ungraded: mend the submission or add a row to "+adjustmentsFile+", then run again", problems)
	printList(screen, "Unmatched", s.Unmatched)
	printList(screen, "Late", late)
	printList(screen, "Notes on hand-ins", remarks)
	printList(screen, "Possible copies, for you to judge; no points are taken off", copies)
	printList(screen, "Not in this download, and kept from an earlier run", kept)
	printList(screen, "Notes", s.notes)
	printList(screen, "Results", s.files())
}

func (s *Summary) files() (lines []string) {
	pages := "a page for each student"
	if s.Keys {
		pages += ", with the quiz keys"
	}
	for _, file := range [][2]string{
		{gradesFile, "the scores"}, {classFile, "what the class found hard"}, {feedbackFolder, pages},
		{gradebookFile, "import this"}, {feedbackZip, "upload this"},
		{regradedGradebookFile, "or this, for the regraded alone"}, {regradedFeedbackZip, "and this"},
		{adjustmentsFile, "yours to edit: extensions, bonuses, groups, points"},
	} {
		if _, err := os.Stat(s.class.out.path(file[0])); err == nil {
			lines = append(lines, s.class.out.path(file[0])+": "+file[1])
		}
	}
	return lines
}

func (s *Summary) printRubric(screen term.Screen) {
	c := s.class
	items := c.rubric.CourseItems()
	line := fmt.Sprintf("%d items count, for %s points", len(items), report.Points(s.MaxScore))
	if len(items) == 1 {
		line = fmt.Sprintf("Only %s counts, for %s points", items[0].ID, report.Points(s.MaxScore))
	}
	if s.Assignment != nil {
		line = fmt.Sprintf("%s is %s, for %s points", s.Assignment.Name, course.Shorts(items), report.Points(s.MaxScore))
	}
	if s.Settings.Rubric != "" {
		line += ", by the rubric " + s.Settings.Rubric
	}
	line += ". The course's version is " + s.Course
	if hidden := slices.DeleteFunc(items, func(item course.Item) bool { return len(item.Hidden) == 0 }); len(hidden) > 0 {
		line += ", with hidden checks for " + course.Shorts(hidden)
	}
	screen.Paragraph("", safetext.Text(line+"."))
}

func printList(screen term.Screen, heading string, lines []string) {
	if len(lines) > 0 {
		screen.Println("\n" + screen.Paint(term.Bold, heading))
	}
	for _, line := range lines {
		screen.Paragraph("  - ", oneLine(line))
	}
}

// oneLine keeps a line feed in a student's name from forging a line of the report.
func oneLine(text string) string { return strings.ReplaceAll(safetext.Text(text), "\n", `\x0a`) }

// reasons gathers the items that share a reason, in the order in which they come.
type reasons struct {
	order []string
	items map[string][]string
}

func (r *reasons) add(id, reason string) {
	if r.items == nil {
		r.items = map[string][]string{}
	}
	if r.items[reason] == nil {
		r.order = append(r.order, reason)
	}
	r.items[reason] = append(r.items[reason], course.Item{ID: id}.Short())
}

func (r *reasons) lines() (lines []string) {
	for _, reason := range r.order {
		lines = append(lines, strings.Join(r.items[reason], " ")+": "+reason)
	}
	return lines
}
