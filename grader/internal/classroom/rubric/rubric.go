// Package rubric turns verdicts into grades: which items count and for how
// much, which questions are dropped, and whose points are set by hand.
// It works on results alone, so changing a rubric reruns no code.
package rubric

import (
	"errors"
	"slices"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/verdict"
)

// Rubric says what counts.
type Rubric struct {
	// Items are those that count, in course order.
	Items []Item
	// Chosen is false if nobody has said which items count, so that the whole course does.
	Chosen bool
	// Overrides are in the order of the file.
	Overrides []Override
}

// Item is a lesson or quiz that counts.
type Item struct {
	course.Item
	// Weight is the points that the item is worth under the rubric.
	Weight float64
	// Dropped names the checks or questions whose points the others share.
	Dropped []string
	// checks are read at the first drop.
	checks []course.Check
}

// Grade is one student's results under a rubric.
type Grade struct {
	// Report holds the items that count, with the rubric's points.
	verdict.Report
	// Complete is false while an item that counts is ungraded. Score is then no grade.
	Complete bool
}

// New counts the items at the course's own points.
func New(items []course.Item) *Rubric {
	r := &Rubric{Chosen: true}
	for _, item := range items {
		r.Items = append(r.Items, Item{Item: item, Weight: item.Points()})
	}
	return r
}

// Default counts the whole course, for want of a choice.
func Default(wb *course.Workbook) *Rubric {
	r := New(wb.Course())
	r.Chosen = false
	return r
}

// Validate refuses a rubric that no score can be scaled by.
func (r *Rubric) Validate() error {
	if r.MaxScore() == 0 {
		return errors.New("the items that count are worth no points")
	}
	return nil
}

// CourseItems returns the items that count.
func (r *Rubric) CourseItems() []course.Item {
	items := make([]course.Item, len(r.Items))
	for i, item := range r.Items {
		items[i] = item.Item
	}
	return items
}

// MaxScore returns the points of all that counts.
func (r *Rubric) MaxScore() float64 {
	var points float64
	for _, item := range r.Items {
		points += item.Weight
	}
	return verdict.Round(points)
}

// Apply grades one student's results. Of that student's overrides, it takes those that set points.
func (r *Rubric) Apply(results []verdict.Item, overrides ...Override) Grade {
	grade := Grade{Complete: true}
	byItem := map[string]Override{}
	for _, override := range overrides {
		byItem[override.Item] = override
	}
	var items []verdict.Item
	for _, item := range r.Items {
		result := verdict.Item{
			ID: item.ID, Title: item.Title, Core: item.Core, Status: verdict.Ungraded,
			Message: "There is no result for this item; grade the student again.",
		}
		if i := slices.IndexFunc(results, func(result verdict.Item) bool { return result.ID == item.ID }); i >= 0 {
			result = results[i]
		}
		result = item.weigh(result)
		if override, ok := byItem[item.ID]; ok {
			result.Score, result.Status = override.Points, verdict.Fail
			if override.Points >= item.Weight {
				result.Status = verdict.Pass
			}
		}
		if result.Status == verdict.Ungraded && item.Weight > 0 {
			grade.Complete = false
		}
		items = append(items, result)
	}
	grade.Report = verdict.NewReport(items)
	if override, ok := byItem[Total]; ok {
		grade.Score, grade.Complete = override.Points, true
	}
	return grade
}

// weigh leaves the dropped checks out, and shares the item's weight among the rest.
func (i Item) weigh(result verdict.Item) verdict.Item {
	if len(i.Dropped) == 0 && i.Weight == result.MaxScore {
		return result
	}
	checks := slices.DeleteFunc(slices.Clone(result.Checks), func(c verdict.Check) bool { return slices.Contains(i.Dropped, c.Name) })
	// A long check waits for the others to pass. If only a dropped one held it back, it counts no more than that one.
	if _, failed := (verdict.Item{Checks: checks}).FirstFailure(); !failed && !i.IsQuiz() && result.Status == verdict.Fail {
		checks = slices.DeleteFunc(checks, func(c verdict.Check) bool { return c.Status == verdict.NotStarted })
	}
	var earned, possible float64
	count := map[verdict.Status]int{}
	for _, check := range checks {
		earned, possible = earned+check.Score, possible+check.MaxScore
		count[check.Status]++
	}
	var scale float64
	if possible > 0 {
		scale = i.Weight / possible
	}
	for n := range checks {
		checks[n].Score *= scale
		checks[n].MaxScore *= scale
	}
	switch {
	case len(checks) == len(result.Checks), count[verdict.Ungraded] > 0:
	case count[verdict.Pass] == len(checks):
		result.Status, result.Message = verdict.Pass, ""
	case count[verdict.Fail] > 0:
		result.Status = verdict.Fail
	default:
		result.Status = verdict.NotStarted
	}
	result.Checks, result.Score, result.MaxScore = checks, verdict.Round(earned*scale), i.Weight
	return result
}
