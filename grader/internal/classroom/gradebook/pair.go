package gradebook

import (
	"fmt"
	"slices"
	"strings"

	"ackbook/grader/internal/classroom/csvfile"
	"ackbook/grader/internal/classroom/roster"
)

// Pairing says which row of a sheet is which student's.
type Pairing struct {
	*Sheet
	// Unmatched tells of each student who has no row, or none that is clearly theirs.
	Unmatched []string

	layout roster.Layout
	rows   map[string]int
	// matches holds, by row, the students who fit it.
	matches map[int][]roster.Student
	// byName holds the rows by all that [Pairing.Find] takes. It is made at the first search.
	byName map[string][]int
}

// Pair matches students to rows by their IDs, never by name alone. It fails if it can match nobody.
func (s *Sheet) Pair(layout roster.Layout, students []roster.Student) (*Pairing, error) {
	if layout == roster.Moodle && s.kind != moodleWorksheet {
		return nil, fmt.Errorf("%s has no participant numbers, by which a Moodle download knows its students; "+
			"use the assignment's offline grading worksheet", s.name)
	}
	index := s.index(func(row csvfile.Row) []string { return s.ids(layout, row) })
	p := &Pairing{Sheet: s, layout: layout, rows: map[string]int{}, matches: map[int][]roster.Student{}}
	candidates := make([][]int, len(students))
	for i, student := range students {
		rows := slices.Concat(index[csvfile.Fold(student.ID)], index[csvfile.Fold(student.Email)])
		candidates[i] = slices.Compact(slices.Sorted(slices.Values(rows)))
		for _, row := range candidates[i] {
			if layout != roster.Moodle || s.nameFits(s.Rows[row], student.Name) {
				p.matches[row] = append(p.matches[row], student)
			}
		}
	}
	for i, student := range students {
		switch rows := candidates[i]; {
		case len(rows) == 0:
			p.Unmatched = append(p.Unmatched, fmt.Sprintf("%s has no row in the gradebook", student))
		case len(rows) > 1:
			p.Unmatched = append(p.Unmatched, fmt.Sprintf("%s fits lines %d and %d of the gradebook", student, s.Rows[rows[0]].Line, s.Rows[rows[1]].Line))
		case len(p.matches[rows[0]]) == 0:
			p.Unmatched = append(p.Unmatched, fmt.Sprintf("%s has the number of %s in the worksheet. If it is a group, "+
				"the worksheet needs its column of groups; if the name has changed, download both again", student, s.label(s.Rows[rows[0]])))
		case len(p.matches[rows[0]]) > 1:
			p.Unmatched = append(p.Unmatched, fmt.Sprintf("%s is not the only student who fits line %d of the gradebook", student, s.Rows[rows[0]].Line))
		default:
			p.rows[student.ID] = rows[0]
		}
	}
	if len(p.matches) == 0 && len(students) > 0 {
		return nil, fmt.Errorf("%s has a row for none of the students: %s. Rows are matched by ID, login or email, never by name, "+
			"and each Moodle assignment has a worksheet of its own", s.name, p.Unmatched[0])
	}
	return p, nil
}

// ids returns each ID that the layout could know the row's student by. The
// numbers of one platform mean nothing in another's sheet.
func (s *Sheet) ids(layout roster.Layout, row csvfile.Row) (ids []string) {
	if layout == roster.Moodle {
		match := participant.FindStringSubmatch(s.identifier(row))
		return match[min(1, len(match)):]
	}
	if layout != roster.Canvas {
		ids = s.cells(row, loginColumns...)
	}
	if s.kind == canvasGradebook && (layout == roster.Canvas || layout == roster.Plain) {
		ids = append(ids, s.cells(row, "ID")...)
	}
	return ids
}

// cells returns what the row has under the headings, without blanks.
func (s *Sheet) cells(row csvfile.Row, headings ...string) (cells []string) {
	for _, heading := range headings {
		if cell := row.Get(s.headed(heading)); cell != "" {
			cells = append(cells, cell)
		}
	}
	return cells
}

func (s *Sheet) label(row csvfile.Row) string {
	if names := s.cells(row, nameColumns...); len(names) > 0 {
		return strings.Join(names, " ")
	}
	switch {
	case s.kind != moodleWorksheet:
		return strings.TrimSpace(row.Get(0) + " " + row.Get(1))
	case s.status == 1: // marking is anonymous
		return s.identifier(row)
	default:
		return row.Get(1)
	}
}

// student has no ID if the layout cannot know the row.
func (s *Sheet) student(layout roster.Layout, row csvfile.Row) roster.Student {
	student := roster.Student{Name: s.label(row)}
	if ids := s.ids(layout, row); len(ids) > 0 {
		student.ID = ids[0]
	}
	return student
}

// Has reports whether the student has a row.
func (p *Pairing) Has(id string) bool {
	_, paired := p.rows[id]
	return paired
}

// Absent names the rows that are no student's.
func (p *Pairing) Absent() (names []string) {
	for i, row := range p.Rows {
		if p.isStudent(row) && len(p.matches[i]) == 0 {
			names = append(names, p.label(row))
		}
	}
	return names
}

// Find returns the students whose rows have this ID, login, email or name, whether or not they handed anything in.
func (p *Pairing) Find(name string) (found []roster.Student) {
	if p.byName == nil {
		p.byName = p.index(func(row csvfile.Row) []string {
			names := slices.Concat(p.ids(p.layout, row), p.cells(row, loginColumns...), []string{p.label(row)})
			for _, cell := range row.Cells {
				if strings.Contains(cell, "@") { // under whatever heading the language gives it
					names = append(names, cell)
				}
			}
			return names
		})
	}
	for _, i := range slices.Compact(slices.Clone(p.byName[csvfile.Fold(name)])) {
		if len(p.matches[i]) > 0 {
			found = append(found, p.matches[i]...)
		} else if student := p.student(p.layout, p.Rows[i]); student.ID != "" {
			found = append(found, student)
		}
	}
	return found
}

// index returns the students' rows by each of their keys, folded.
func (s *Sheet) index(keys func(csvfile.Row) []string) map[string][]int {
	rows := map[string][]int{}
	for i, row := range s.Rows {
		if s.isStudent(row) {
			for _, key := range keys(row) {
				key = csvfile.Fold(key)
				rows[key] = append(rows[key], i)
			}
		}
	}
	return rows
}
