package gradebook

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ackbook/grader/internal/classroom/csvfile"
)

// Column returns the heading of the column that is filled.
func (s *Sheet) Column() string { return strings.TrimSpace(s.Header[s.column]) }

// findColumn accepts a whole heading, or an assignment's title or ID.
func (s *Sheet) findColumn(want string) (int, error) {
	if grade := s.worksheetGrade(); s.kind == moodleWorksheet && grade >= 0 {
		return grade, nil
	}
	var fits []int
	gradable := s.gradable()
	for i, heading := range s.Header {
		names := []string{heading}
		for _, pattern := range []*regexp.Regexp{canvasAssignment, moodleItem} {
			if match := pattern.FindStringSubmatch(strings.TrimSpace(heading)); match != nil {
				names = append(names, match[1:]...)
			}
		}
		mayFill := slices.Contains(gradable, i) || len(gradable) == 0 && s.kind != canvasGradebook && want != "" && i > 0
		if mayFill && (want == "" || csvfile.Column(names, want) >= 0) {
			fits = append(fits, i)
		}
	}
	switch {
	case len(fits) == 1:
		return fits[0], nil
	case len(fits) > 1:
		return 0, fmt.Errorf("more than one column may be meant; name one with --column: %s", s.headings(fits))
	case len(gradable) > 0:
		return 0, fmt.Errorf("no column for grades is called %q; the assignment's column, or --column, takes one of: %s", want, s.headings(gradable))
	case s.kind == canvasGradebook:
		return 0, errors.New("it has no assignment's column; publish the assignment in Canvas, then export the gradebook again")
	default:
		return 0, fmt.Errorf("name the column for the grades with --column: %.60q", s.Header)
	}
}

// gradable returns the columns that the platform takes grades from, as far as English headings tell.
func (s *Sheet) gradable() (columns []int) {
	for i, heading := range s.Header {
		heading = strings.TrimSpace(heading)
		var ok bool
		switch s.kind {
		case canvasGradebook:
			_, err := csvfile.Number(s.pointsRow.Get(i))
			ok = canvasAssignment.MatchString(heading) || err == nil
		case moodleGradebook:
			ok = moodleItem.MatchString(heading) && !strings.Contains(strings.ToLower(heading), "total (")
		}
		if ok {
			columns = append(columns, i)
		}
	}
	return columns
}

func (s *Sheet) headings(columns []int) string {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = fmt.Sprintf("%.100q", strings.TrimSpace(s.Header[column]))
	}
	return strings.Join(quoted, ", ")
}
