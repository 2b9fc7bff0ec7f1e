// Package gradebook fills grades into a copy of the sheet that an instructor
// exported from Canvas or Moodle, so that the platform will take it back.
package gradebook

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ackbook/grader/internal/classroom/csvfile"
	"ackbook/grader/internal/classroom/roster"
)

// kind is the page from which a sheet was exported.
type kind int

const (
	canvasGradebook kind = iota
	moodleWorksheet
	moodleGradebook
)

var (
	// participant is "Participant 123" in any language.
	participant = regexp.MustCompile(`^\D+(\d+)$`)
	// canvasAssignment is a title and the assignment's ID.
	canvasAssignment = regexp.MustCompile(`^(.*\S)\s*\((\d+)\)$`)
	// moodleItem is a column such as "Assignment: Ackbook (Real)".
	moodleItem = regexp.MustCompile(`^(?:[^:]+: )?(.*\S)\s*\((Real|Percentage)\)$`)

	nameColumns = []string{"Student", "Full name", "FirstName", "LastName", "First name", "Last name", "Surname"}
	// loginColumns identify a student outside the platform too.
	loginColumns = []string{"SIS User ID", "SIS Login ID", "Integration ID", "ID number", "Username", "Email address", "Email"}
)

// Sheet is an instructor's exported gradebook.
type Sheet struct {
	*csvfile.Table
	name   string
	kind   kind
	column int
	// status is a worksheet's column of statuses, or -1, and groups its students by the letters of their group.
	status int
	groups map[string][]roster.Student
	// columns gives the number of each folded heading, from 1.
	columns map[string]int
	// pointsRow is Canvas's row of points possible. Its cells are empty if there is none.
	pointsRow csvfile.Row
}

// Load reads a sheet. The column to fill may be left empty if only one can be meant.
// A worksheet is of one assignment, so there the name is needed only if its grades cannot be found.
func Load(name, column string) (*Sheet, error) {
	t, err := csvfile.ReadFile(name, func(row, next []string) bool {
		_, ok := kindOf(row, next)
		return ok
	})
	if errors.Is(err, csvfile.ErrNoHeader) {
		return nil, fmt.Errorf("%w of a Canvas gradebook (Student, ID, …), a Moodle grading worksheet (Identifier, …) "+
			"or a Moodle gradebook (…, Email address, …); export the sheet as CSV", err)
	}
	if err != nil {
		return nil, err
	}
	if len(t.Rows) == 0 {
		return nil, fmt.Errorf("%s has no rows below its header", name)
	}
	s := &Sheet{Table: t, name: name, columns: map[string]int{}}
	for i, heading := range slices.Backward(t.Header) {
		s.columns[csvfile.Fold(heading)] = i + 1
	}
	s.kind, _ = kindOf(t.Header, t.Rows[0].Cells)
	if s.kind == canvasGradebook && s.headed("Section") < 0 {
		return nil, fmt.Errorf("%s has no Section column, without which Canvas refuses an import; export the gradebook again", name)
	}
	s.pointsRow = csvfile.Row{Cells: make([]string, len(t.Header))}
	for _, row := range t.Rows {
		if !s.isStudent(row) && isPointsRow(row) {
			s.pointsRow = row
		}
	}
	if s.column, err = s.findColumn(column); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if s.status = -1; s.kind == moodleWorksheet {
		s.status = s.statusColumn()
		s.groups = s.readGroups()
	}
	for _, row := range s.Rows {
		if _, err := s.possible(row); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return s, nil
}

func kindOf(header, next []string) (kind, bool) {
	has := func(names ...string) bool { return csvfile.Column(header, names...) >= 0 }
	// A title has one cell; a worksheet in any language has many, and then a participant.
	isWide := len(header) >= 4 && !slices.ContainsFunc(header[:4], func(cell string) bool { return strings.TrimSpace(cell) == "" })
	switch {
	case has("ID") && has("Student", "LastName"):
		return canvasGradebook, true
	case has("Identifier") && has("Grade"):
		return moodleWorksheet, true
	case has(loginColumns...) && len(header) > 1:
		return moodleGradebook, true
	default:
		return moodleWorksheet, isWide && len(next) > 0 && participant.MatchString(strings.TrimSpace(next[0]))
	}
}

// isStudent is false for the rows in which Canvas describes its columns.
func (s *Sheet) isStudent(row csvfile.Row) bool {
	has := func(headings ...string) bool { return len(s.cells(row, headings...)) > 0 }
	return s.kind != canvasGradebook || has("ID") || !isPointsRow(row) && (has("Student", "LastName") || has(loginColumns...))
}

// headed returns the first column with this heading, or -1.
func (s *Sheet) headed(heading string) int { return s.columns[strings.ToLower(heading)] - 1 }

func isPointsRow(row csvfile.Row) bool {
	return csvfile.Column(row.Cells, "Points Possible") >= 0
}

// possible returns the points that the row's grade is out of, or 0 if the sheet does not say.
func (s *Sheet) possible(row csvfile.Row) (float64, error) {
	var cell string
	switch s.kind {
	case canvasGradebook:
		row = s.pointsRow
		cell = row.Get(s.column)
	case moodleWorksheet:
		// Whatever the language, the maximum or the scale follows the grade.
		column := max(s.headed("Maximum Grade"), s.headed("Scale"))
		if column < 0 && s.headed("Grade") < 0 && s.column+1 < len(s.Header) {
			column = s.column + 1
		}
		if cell = row.Get(column); cell == "" && column >= 0 {
			return 0, fmt.Errorf("line %d: %q is empty", row.Line, s.Header[column])
		}
	case moodleGradebook:
		if strings.HasSuffix(s.Column(), "(Percentage)") {
			return 0, fmt.Errorf("%q holds percentages, and Moodle imports points; export the grades as Real", s.Column())
		}
	}
	if cell == "" {
		return 0, nil
	}
	points, err := csvfile.Number(cell)
	if err == nil && points < 0 {
		err = fmt.Errorf("%s is negative", cell)
	}
	if err != nil {
		return 0, fmt.Errorf("line %d: the points possible for %q: %w", row.Line, s.Column(), err)
	}
	return points, nil
}
