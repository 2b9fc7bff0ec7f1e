package class

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"ackbook/grader/internal/classroom/gradebook"
	"ackbook/grader/internal/classroom/roster"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/report"
)

// fixedTime lets the same files make the same zip, which a regrade then leaves alone.
var fixedTime = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// writeUploads writes what goes back to the platform. A run for some students also
// writes the same for them alone, so that nobody else's grade or comments are touched.
// It removes the files that it has nothing for, so that no old one is imported.
func (c *Class) writeUploads(summary *Summary) error {
	graded := slices.DeleteFunc(slices.Clone(summary.Students), func(r row) bool { return r.Score == nil })
	chosen := slices.DeleteFunc(slices.Clone(graded), func(r row) bool { return !c.chosen[r.ID] || len(c.options.Students) == 0 })
	for _, files := range []struct {
		sheet, feedback string
		students        []row
	}{{gradebookFile, feedbackZip, graded}, {regradedGradebookFile, regradedFeedbackZip, chosen}} {
		var sheet []byte
		feedback, err := c.zipFeedback(files.students)
		if err == nil && c.gradebook != nil && (len(files.students) > 0 || files.sheet == gradebookFile) {
			sheet, err = c.fill(summary, files.students)
		}
		if err == nil {
			err = c.writeTable(summary, files.sheet, sheet)
		}
		if err == nil {
			err = c.out.replace(files.feedback, feedback)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Class) fill(summary *Summary, students []row) ([]byte, error) {
	marks := map[string]gradebook.Mark{}
	for _, student := range students {
		marks[student.ID] = gradebook.Mark{Score: *student.Score, Comment: student.comment()}
	}
	data, notes, err := c.gradebook.Fill(marks, summary.MaxScore)
	for _, note := range notes {
		if !slices.Contains(summary.notes, note) {
			summary.notes = append(summary.notes, note)
		}
	}
	return data, err
}

// comment is the feedback page in one line.
func (r row) comment() string {
	var parts []string
	for _, item := range r.Items {
		parts = append(parts, fmt.Sprintf("%s has %s of %s", course.Item{ID: item.ID}.Short(), cmp.Or(pointsOrBlank(item.Score), "none"), report.Points(item.MaxScore)))
	}
	for _, note := range r.Notes {
		parts = append(parts, strings.TrimSuffix(oneLine(note), "."))
	}
	return strings.Join(parts, ". ") + "."
}

// zipFeedback returns the zip that Canvas or Moodle passes on to the students, or nil if it would be empty.
func (c *Class) zipFeedback(students []row) ([]byte, error) {
	files := fileset.Set{}
	for _, student := range students {
		// Without the worksheet, a Moodle number may be a group's, and so another student's.
		toMoodle := c.roster.Layout == roster.Moodle && c.gradebook != nil && c.gradebook.Has(student.ID)
		if !toMoodle && student.file == "" {
			continue
		}
		page, err := os.ReadFile(c.out.path(student.Feedback))
		// Canvas gives the file the name of the hand-in, so it must be of the same kind.
		switch {
		case err != nil:
		case toMoodle:
			files[fmt.Sprintf("Student_%s_assignsubmission_file_/%s", student.ID, feedbackPage)] = page
		case fileset.IsZipName(student.file):
			files[student.file], err = fileset.Set{feedbackPage: page}.Zip(fixedTime)
		default:
			files[student.file] = []byte(safetext.Text(student.plainFeedback))
		}
		if err != nil {
			return nil, err
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	return files.Zip(fixedTime)
}
