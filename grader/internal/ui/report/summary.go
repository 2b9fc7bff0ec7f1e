// Package report shows a student's results: as a scoreboard in the terminal,
// and as a web page that needs nothing beside it.
package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/safetext"
)

// Points writes a number of points as briefly as it can be: 3, 0.5 or 1.67.
func Points(points float64) string { return strconv.FormatFloat(verdict.Round(points), 'f', -1, 64) }

func fraction(score, maxScore float64) string { return Points(score) + "/" + Points(maxScore) }

// mark is the sign of a status. Words always stand beside it.
func mark(status verdict.Status) string {
	switch status {
	case verdict.Pass:
		return "✓"
	case verdict.Fail:
		return "✗"
	case verdict.Ungraded:
		return "?"
	default:
		return "·"
	}
}

func isQuiz(item verdict.Item) bool { return course.Item{ID: item.ID}.IsQuiz() }

// itemScore withholds the zero of an item that was not judged.
func itemScore(item verdict.Item) string {
	if item.Status == verdict.Ungraded || item.Unscored {
		return "-/" + Points(item.MaxScore)
	}
	return fraction(item.Score, item.MaxScore)
}

// statusWords says in a few words how an item stands.
func statusWords(item verdict.Item) string {
	answered := count(item.Checks, func(c verdict.Check) bool { return c.Pick != "" })
	failure, failed := item.FirstFailure()
	switch {
	case item.Status == verdict.Pass:
		return "passed" + survived(item)
	case item.Status == verdict.Fail && isQuiz(item) && failed:
		return fmt.Sprintf("%d of %d right", count(item.Checks, passed), len(item.Checks))
	case fullPointsNote(item) != "":
		return "full points, but a check fails at step " + strconv.Itoa(failure.Step)
	case item.Status == verdict.Fail && failed && item.Message == "":
		return "fails at step " + strconv.Itoa(failure.Step)
	case item.Status == verdict.Fail:
		return "failed"
	case item.Status == verdict.Ungraded && !item.Unscored:
		return "ungraded"
	case answered > 0 && item.Unscored:
		return fmt.Sprintf("%d of %d answered, not scored", answered, len(item.Checks))
	case answered > 0:
		return fmt.Sprintf("%d of %d answered", answered, len(item.Checks))
	default:
		return "not started"
	}
}

func passed(check verdict.Check) bool { return check.Status == verdict.Pass }

// fullPointsNote explains how a lesson can fail and lose no points. It is empty for any other item.
func fullPointsNote(item verdict.Item) string {
	failure, failed := item.FirstFailure()
	if !failed || item.Status != verdict.Fail || item.MaxScore == 0 || item.Score < item.MaxScore {
		return ""
	}
	return fmt.Sprintf("The check %q fails. It carries no points, but the program must pass it to be right.", safetext.Text(failure.Name))
}

func survived(item verdict.Item) string {
	points := 0
	for _, check := range item.Checks {
		points += len(check.Crashes)
	}
	if points == 0 {
		return ""
	}
	return ", " + plural(points, "crash point")
}

// Done reports whether an item leaves nothing to do: it has passed, or it is a
// quiz without a key and every question is answered.
func Done(item verdict.Item) bool {
	if item.Unscored && item.Status == verdict.Ungraded {
		return !slices.ContainsFunc(item.Checks, func(c verdict.Check) bool { return c.Pick == "" })
	}
	return item.Status == verdict.Pass
}

// Unjudged reports whether a fault of Ackbook's, or of the broker's, kept an item from being judged.
func Unjudged(item verdict.Item) bool { return item.Status == verdict.Ungraded && !item.Unscored }

// Focus returns the item to work on: the first that fails, or else the first that is not done.
func Focus(items []verdict.Item) (verdict.Item, bool) {
	i := slices.IndexFunc(items, func(item verdict.Item) bool { return item.Status == verdict.Fail })
	if i < 0 {
		i = slices.IndexFunc(items, func(item verdict.Item) bool { return !Done(item) })
	}
	if i < 0 {
		return verdict.Item{}, false
	}
	return items[i], true
}

// unjudgedNote says how much of the maximum could have been neither won nor lost.
func unjudgedNote(report verdict.Report) string {
	var notes []string
	if open := report.Filter(Unjudged); len(open.Items) > 0 {
		notes = append(notes, Points(open.MaxScore-open.Score)+" ungraded")
	}
	if open := report.Filter(func(item verdict.Item) bool { return item.Unscored }); len(open.Items) > 0 {
		notes = append(notes, Points(open.MaxScore)+" for quizzes, which this edition does not score")
	}
	if len(notes) == 0 {
		return ""
	}
	return "Points not counted: " + strings.Join(notes, "; ") + "."
}

// stepTitle returns "" for a step that the manifest does not have.
func stepTitle(item course.Item, step int) string {
	if step < 1 || step > len(item.Steps) {
		return ""
	}
	return item.Steps[step-1].Title
}

func count[T any](all []T, keep func(T) bool) (n int) {
	for _, one := range all {
		if keep(one) {
			n++
		}
	}
	return n
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
