package rubric

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ackbook/grader/internal/classroom/csvfile"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/quiz"
)

var questionNumber = regexp.MustCompile(`^(?:q|question ?)?0*(\d+)$`)

type weight struct {
	points float64
	line   int
	// own is true for a row that names the item, not its group.
	own bool
}

func addWeights(wb *course.Workbook, weights map[string]weight, l line) error {
	if group := wb.Group(l.item); len(group) > 0 {
		if l.points != "" {
			return fmt.Errorf("%s takes no points; give an item its own row to change its weight", l.item)
		}
		for _, item := range group {
			if !weights[item.ID].own {
				weights[item.ID] = weight{points: item.Points(), line: l.number}
			}
		}
		return nil
	}
	item, err := lookup(wb, l.item)
	if err != nil {
		return err
	}
	if earlier := weights[item.ID]; earlier.own {
		return fmt.Errorf("%s is also on line %d", item.ID, earlier.line)
	}
	w := weight{points: item.Points(), line: l.number, own: true}
	if l.points != "" {
		w.points, err = points(l.points)
	}
	weights[item.ID] = w
	return err
}

// checkTotal accepts the sum that people put under a column of weights, if it is right.
func (r *Rubric) checkTotal(l line) error {
	if sum, err := points(l.points); err != nil || sum != r.MaxScore() || l.drop != "" {
		return fmt.Errorf("a total without a student must be the sum of the items, %g", r.MaxScore())
	}
	return nil
}

func (r *Rubric) counted(wb *course.Workbook, name string) (*Item, error) {
	want, err := lookup(wb, name)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(r.Items, func(item Item) bool { return item.ID == want.ID })
	if i < 0 {
		return nil, fmt.Errorf("%s does not count; first add it to the items that do", want.ID)
	}
	return &r.Items[i], nil
}

// Weigh changes the points of an item that counts.
func (r *Rubric) Weigh(wb *course.Workbook, name string, weight float64) error {
	item, err := r.counted(wb, name)
	if err != nil {
		return err
	}
	item.Weight, err = inRange(weight)
	return err
}

func (r *Rubric) addDrops(wb *course.Workbook, l line) error {
	// Without quotes, the decimals of 7,5 land in this column.
	if digits.MatchString(l.points) && digits.MatchString(l.drop) {
		return fmt.Errorf("for %[1]s.%[2]s points, write that; to drop question %[2]s, write q%[2]s", l.points, l.drop)
	}
	return r.Drop(wb, l.item, l.drop)
}

// Drop makes one of a lesson's checks, or some of a quiz's questions, count for nobody.
func (r *Rubric) Drop(wb *course.Workbook, name, dropped string) error {
	item, err := r.counted(wb, name)
	if err != nil {
		return err
	}
	if item.checks == nil {
		if item.checks, err = checksOf(wb, item.Item); err != nil {
			return err
		}
	}
	checks, names := item.checks, []string{csvfile.Fold(dropped)}
	if item.IsQuiz() {
		names = questionNames(names[0])
	}
	for _, name := range names {
		i := slices.IndexFunc(checks, func(check course.Check) bool { return csvfile.Fold(check.Name) == name })
		if i < 0 {
			return fmt.Errorf("%s has no %.100q to drop; it has: %s", item.ID, name, listNames(checks))
		}
		if !slices.Contains(item.Dropped, checks[i].Name) {
			item.Dropped = append(item.Dropped, checks[i].Name)
		}
	}
	if !slices.ContainsFunc(checks, func(c course.Check) bool { return c.Points > 0 && !slices.Contains(item.Dropped, c.Name) }) {
		return fmt.Errorf("nothing is left of %s; leave the item out instead", item.ID)
	}
	return nil
}

// questionNames turns "2, q4" into "question 2" and "question 4".
func questionNames(cell string) (names []string) {
	cell = strings.ReplaceAll(cell, "question ", "q")
	for word := range strings.FieldsFuncSeq(cell, func(r rune) bool { return strings.ContainsRune(" ,;", r) }) {
		names = append(names, questionNumber.ReplaceAllString(word, "question $1"))
	}
	return names
}

// checksOf returns a lesson's checks, or a quiz's questions, as results name them.
func checksOf(wb *course.Workbook, item course.Item) (checks []course.Check, err error) {
	if !item.IsQuiz() {
		return slices.Concat(item.Checks(), item.Hidden), nil
	}
	key, err := quiz.Load(wb, item)
	if err != nil {
		return nil, err
	}
	for _, question := range key.Questions {
		checks = append(checks, course.Check{Name: question.Name(), Points: 1})
	}
	return checks, nil
}

func listNames(checks []course.Check) string {
	names := make([]string, len(checks))
	for i, check := range checks {
		names[i] = strconv.Quote(check.Name)
	}
	return strings.Join(names, ", ")
}
