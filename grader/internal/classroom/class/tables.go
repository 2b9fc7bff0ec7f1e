package class

import (
	"fmt"
	"slices"
	"strings"

	"ackbook/grader/internal/classroom/csvfile"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/report"
)

func (c *Class) writeGrades(summary *Summary) error {
	header := []string{"student", "score"}
	for _, item := range c.rubric.Items {
		header = append(header, item.ID)
	}
	rows := [][]string{append(header, "max_score", "name", "email", "late", "notes")}
	for _, student := range summary.Students {
		cells := []string{safetext.Text(student.ID), pointsOrBlank(student.Score)}
		for _, item := range student.Items {
			cells = append(cells, pointsOrBlank(item.Score))
		}
		notes := slices.Concat(student.Problems, student.Notes)
		if student.Score == nil {
			notes = append([]string{"UNGRADED"}, notes...)
		}
		late := ""
		if student.Late {
			late = "late"
		}
		rows = append(rows, append(cells, report.Points(summary.MaxScore), safetext.Text(student.Name), safetext.Text(student.Email), late, strings.Join(notes, " | ")))
	}
	return c.writeTable(summary, gradesFile, csvfile.Format(rows))
}

func pointsOrBlank(score *float64) string {
	if score == nil {
		return ""
	}
	return report.Points(*score)
}

func (c *Class) writeTable(summary *Summary, name string, data []byte) error {
	kept, err := c.out.replaceTable(name, data)
	if kept != "" {
		summary.notes = append(summary.notes, fmt.Sprintf("%s had been edited; that file is now %s. Rows in %s survive a regrade.", name, kept, adjustmentsFile))
	}
	if data != nil {
		summary.Checksums[name] = checksum(data)
	}
	return err
}
