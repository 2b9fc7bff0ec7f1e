package gradebook

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ackbook/grader/internal/classroom/csvfile"
	"ackbook/grader/internal/judge/verdict"
)

// commentMark starts what the grader adds to a comment, so that a regrade replaces only that.
const commentMark = "[Ackbook: "

var ownComment = regexp.MustCompile(`\s*` + regexp.QuoteMeta(commentMark) + `[^\]]*\]`)

// Mark is one student's grade.
type Mark struct {
	Score   float64
	Comment string
}

// Fill returns a sheet to import: the marks, by student ID, scaled from maxScore
// to the sheet's points possible, and notes on what it did. An import overwrites
// all that it holds, blanks included. So it has only the columns that identify a
// student and the one that is filled, and only the rows that have a mark.
//
// However the sheet was saved, the copy has commas, decimal points and UTF-8. Canvas reads no tabs
// and no UTF-16, and Moodle cuts a grade off at a decimal comma unless its language has those.
func (p *Pairing) Fill(marks map[string]Mark, maxScore float64) (file []byte, notes []string, err error) {
	byRow := map[int]Mark{}
	for id, row := range p.rows {
		if mark, ok := marks[id]; ok {
			byRow[row] = mark
		}
	}
	note := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	rows, comments := [][]string{p.Header}, p.commentColumn()
	for i, row := range p.Rows {
		mark, graded := byRow[i]
		switch {
		case row.Line == p.pointsRow.Line:
			rows = append(rows, row.Cells)
		case graded && strings.EqualFold(row.Get(p.column), "EX"):
			note("%s is excused in the gradebook, and stays so.", p.label(row))
		case graded:
			possible, err := p.possible(row)
			switch {
			case err != nil:
				return nil, nil, err
			case possible == 0:
				note("%q is filled in out of %g, as the sheet gives no points possible.", p.Column(), maxScore)
			default:
				mark.Score = mark.Score / maxScore * possible
				note("%q is filled in out of its %g points.", p.Column(), possible)
			}
			if p.kind == moodleWorksheet && possible > 0 && verdict.Round(mark.Score) > possible {
				mark.Score = possible
				note("%s gets %g, because Moodle skips a grade above the maximum.", p.label(row), possible)
			}
			if why := p.whyIgnored(row); why != "" {
				note("The import will not change the grade of %s, %s.", p.label(row), why)
			}
			cells := slices.Clone(row.Cells)
			cells[p.column] = strconv.FormatFloat(verdict.Round(mark.Score), 'f', -1, 64)
			if comments >= 0 {
				cells[comments] = withComment(cells[comments], mark.Comment)
			}
			rows = append(rows, cells)
		}
	}
	return csvfile.Format(pick(rows, p.importedColumns())), notes, nil
}

// whyIgnored says why the platform takes no grade for the row, as far as English cells tell, or returns "".
func (s *Sheet) whyIgnored(row csvfile.Row) string {
	switch {
	case s.kind == canvasGradebook && row.Get(s.column) == "N/A":
		return "who is not assigned this work in Canvas, or whose grading is still anonymous"
	case s.kind == moodleWorksheet && row.Get(s.headed("Grade can be changed")) == "No":
		return "which is locked or overridden in Moodle's gradebook"
	default:
		return ""
	}
}

// withComment keeps what a person wrote. Moodle shows a comment as HTML.
func withComment(cell, comment string) string {
	comment = strings.NewReplacer("[", "(", "]", ")").Replace(html.EscapeString(comment))
	return strings.TrimSpace(ownComment.ReplaceAllString(cell, "") + " " + commentMark + comment + "]")
}

// canvasColumns identify a student. Canvas finds them by their places, and so needs them in this order.
var canvasColumns = []string{"Student", "LastName", "FirstName", "ID", "SIS User ID", "SIS Login ID", "Integration ID", "Root Account", "Section"}

func (s *Sheet) importedColumns() (columns []int) {
	if s.kind == canvasGradebook {
		for _, heading := range canvasColumns {
			if column := s.headed(heading); column >= 0 {
				columns = append(columns, column)
			}
		}
		return append(columns, s.column)
	}
	modified, comments := s.modifiedColumn(), s.commentColumn()
	for i, heading := range s.Header {
		keep := i == s.column || csvfile.Column(slices.Concat(nameColumns, loginColumns), heading) >= 0
		if s.kind == moodleWorksheet {
			// Moodle refuses a sheet without the time of the last grading, so in doubt all that may be it stays.
			keep = keep || i < 2 || i == comments || i == modified || modified < 0 && i > s.column || i == s.headed("Identifier")
		}
		if keep {
			columns = append(columns, i)
		}
	}
	return columns
}

func pick(rows [][]string, columns []int) [][]string {
	picked := make([][]string, len(rows))
	for i, row := range rows {
		for _, column := range columns {
			picked[i] = append(picked[i], row[column])
		}
	}
	return picked
}
