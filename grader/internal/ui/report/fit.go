package report

import (
	"fmt"
	"slices"
	"strings"

	"ackbook/grader/crash/timeline"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/term"
)

// Capture returns what write writes, instead of showing it.
func (b Board) Capture(write func(Board)) string {
	var text strings.Builder
	b.Writer = &text
	write(b)
	return text.String()
}

// Fit returns as much of what Item writes as fits in rows, dropping first what
// matters least. A failing check's name and headline stay, even if they do not fit.
func (b Board) Fit(item verdict.Item, rows int) string {
	whole := b.Capture(func(b Board) { b.Item(item) })
	if term.Rows(whole) <= rows {
		return whole
	}
	failure, failed := item.FirstFailure()
	switch {
	case item.Message != "" && !isQuiz(item) && !b.missing(item):
		const headingAndFirstError = 4
		return b.clip(item, b.paragraphs(func(b Board) { b.mainProblem(item) }), max(rows, headingAndFirstError))
	case failed && !isQuiz(item), failed && item.Message == "":
		return b.fitFailure(item, failure, rows)
	default:
		return b.clip(item, whole, rows)
	}
}

func (b Board) fitFailure(item verdict.Item, failure verdict.Check, rows int) string {
	const fewestLines = 3
	lines := failure.Timeline
	for kept := len(lines); kept >= min(len(lines), fewestLines); kept-- {
		failure.Timeline = excerpt(lines, kept)
		if text := b.paragraphs(func(b Board) { b.Failure(item, failure) }); term.Rows(text) <= rows {
			return text
		}
	}
	if b.showsOutput(item, failure) && len(lines) > 0 && !slices.ContainsFunc(strings.Split(failure.Output, "\n"), timeline.StartsTrace) {
		failure.Timeline, failure.Output = lines, ""
		return b.fitFailure(item, failure, rows)
	}
	failure.Timeline = nil
	// A headline may quote a student's program at any length.
	headline := verdict.Check{Name: failure.Name, Step: failure.Step, Status: failure.Status, Message: safetext.Line(failure.Headline(), messageLimit)}
	least := b.paragraphs(func(b Board) { b.story(item, headline) })
	if rows <= term.Rows(least) {
		return least
	}
	return b.clip(item, b.paragraphs(func(b Board) { b.story(item, failure) }), rows)
}

// paragraphs is Capture, without the empty line that sets a failure off from what is above it.
func (b Board) paragraphs(write func(Board)) string { return strings.TrimLeft(b.Capture(write), "\n") }

// clip keeps the top of an item's text, and says how to see the rest.
func (b Board) clip(item verdict.Item, text string, rows int) string {
	if term.Rows(text) <= rows {
		return text
	}
	lines := slices.Collect(strings.Lines(text))
	if rows <= 1 {
		return lines[0]
	}
	rest := fmt.Sprintf("  … for the rest, run: %s check %s", safetext.Text(b.Grader), b.lesson(item).Short())
	return strings.Join(lines[:rows-1], "") + b.Paint(term.Faint, term.Clip(rest, b.Width)) + "\n"
}

// excerpt keeps n lines of a timeline, around the mistake, the fault or else the end, and counts the others.
func excerpt(lines []timeline.Line, n int) []timeline.Line {
	if n >= len(lines) {
		return lines
	}
	centre := slices.IndexFunc(lines, func(line timeline.Line) bool { return line.Mistake })
	if centre < 0 {
		centre = slices.IndexFunc(lines, func(line timeline.Line) bool { return line.Fault })
	}
	if centre < 0 {
		centre = len(lines)
	}
	start := min(max(0, centre-n/2), len(lines)-n)
	gap := func(count int) []timeline.Line {
		if count == 0 {
			return nil
		}
		return []timeline.Line{{From: "…", Text: plural(count, "more line")}}
	}
	return slices.Concat(gap(start), lines[start:start+n], gap(len(lines)-start-n))
}
