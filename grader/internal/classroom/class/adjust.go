package class

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"ackbook/grader/internal/classroom/late"
	"ackbook/grader/internal/classroom/roster"
	"ackbook/grader/internal/classroom/rubric"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/report"
)

func (c *Class) due() string {
	if c.assignment == nil {
		return c.settings.Due
	}
	return cmp.Or(c.settings.Due, string(c.assignment.Due))
}

// lateness goes by an adjustment first, then by the time of the hand-in, then by what the platform says of the submitter.
func (c *Class) lateness(student roster.Student, submitter string) late.Lateness {
	due, noDue := late.Deadline(c.due()) // Open has checked one that is given
	l := late.Lateness{Late: student.Late}
	switch days, stated := c.override(student.ID, rubric.DaysLate); {
	case stated:
		l = late.By(time.Duration(days.Points * float64(late.Day)))
	case noDue == nil && !student.Submitted.IsZero():
		l = late.By(student.Submitted.Sub(due))
	case !l.Late && c.gradebook != nil:
		l = c.gradebook.Lateness(submitter)
	}
	extension, _ := c.override(student.ID, rubric.Extension)
	if until, notDate := late.Deadline(extension.Text); notDate == nil {
		return l.Extended(until.Sub(due))
	}
	return l.Extended(time.Duration(extension.Points * float64(late.Day)))
}

// grade turns a record into a student's row: the rubric first, then the late penalty, then the bonus.
func (c *Class) grade(r record) (row, rubric.Grade) {
	overrides := c.overrides[r.ID]
	grade := c.rubric.Apply(r.verdicts(), overrides...)
	lateness := c.lateness(r.Student, r.submitter)
	row := row{Student: r.Student, Feedback: feedbackName(r.ID), Notes: shorten(r.Notes), remarks: shorten(r.Notes), lateness: lateness}
	if row.Late = lateness.Late; c.handedIn(r.ID) {
		row.Details = recordName(r.ID)
	}
	problems := r.problems(grade)
	if c.holdsNoWork(r) {
		grade.Complete, problems = false, []string{c.noWork(r)}
	}
	if c.isStale(r) {
		row.remarks = append(row.remarks, "These results are from another version of the course.")
	}

	_, isFinal := c.override(r.ID, rubric.Total)
	switch percent, known := c.assignment.Policy().Cost(lateness); {
	case isFinal:
	case !known:
		grade.Complete = false
		problems = append(problems, fmt.Sprintf("The work is late, but the download does not say by how much. Add a row such as: %s,%s,1", r.ID, rubric.DaysLate))
	case grade.Complete:
		row.Penalty = verdict.Round(late.Deduct(percent, grade.Score, grade.MaxScore))
	}
	if row.Penalty > 0 {
		row.Notes = append(row.Notes, fmt.Sprintf("The work was %s, which costs %s of the %s points.", lateness, report.Points(row.Penalty), report.Points(grade.MaxScore)))
	}
	bonus, _ := c.override(r.ID, rubric.Bonus)
	row.Bonus = bonus.Points
	grade.Score = max(0, verdict.Round(grade.Score-row.Penalty+row.Bonus))

	if row.Score = known(grade.Score, grade.Complete); !grade.Complete {
		row.Problems = shorten(problems)
	}
	for _, item := range grade.Items {
		row.Items = append(row.Items, cell{item.ID, item.Status, known(item.Score, item.Status != verdict.Ungraded), item.MaxScore})
	}
	for _, o := range overrides {
		row.Notes = append(row.Notes, describe(o))
	}
	return row, grade
}

func (r record) problems(grade rubric.Grade) []string {
	if r.Refused != "" {
		return []string{r.Refused}
	}
	var problems reasons
	for _, item := range grade.Items {
		if item.Status == verdict.Ungraded {
			problems.add(item.ID, item.Message)
		}
	}
	return problems.lines()
}

// holdsNoWork is true of files that would score zero throughout: most likely the wrong ones.
func (c *Class) holdsNoWork(r record) bool {
	return r.Digest != "" && !slices.ContainsFunc(c.overrides[r.ID], rubric.Override.SetsPoints) &&
		!slices.ContainsFunc(c.rubric.Items, func(item rubric.Item) bool { return slices.Contains(r.Worked, item.ID) })
}

func (c *Class) noWork(r record) string {
	holds := "only the handout's untouched files"
	if others := slices.DeleteFunc(slices.Clone(c.workbook.Items), func(item course.Item) bool { return !slices.Contains(r.Worked, item.ID) }); len(others) > 0 {
		holds = "work only on " + course.Shorts(others)
	}
	return fmt.Sprintf("The hand-in has no work on any item that counts: it has %s. Ask for the right file or, for a zero, add the row: %s,%s,0", holds, r.ID, rubric.Total)
}

func (c *Class) isStale(r record) bool {
	return slices.ContainsFunc(c.rubric.Items, func(item rubric.Item) bool {
		version, known := r.Versions[item.ID]
		return known && (version != c.versions[item.ID] || slices.Contains(r.Hidden, item.ID) != (len(item.Hidden) > 0))
	})
}

func describe(o rubric.Override) string {
	text := fmt.Sprintf("%s is set to %s by the instructor", o.Item, cmp.Or(o.Text, report.Points(o.Points)))
	switch {
	case o.Item == rubric.Group:
		text = "Graded with " + o.Text
	case o.Item == rubric.Extension && o.Text != "":
		text = "The deadline is extended to " + o.Text
	case o.Item == rubric.Extension:
		text = fmt.Sprintf("The deadline is extended by %s h", report.Points(24*o.Points))
	}
	return safetext.Text(strings.TrimSuffix(text+": "+o.Note, ": "))
}
