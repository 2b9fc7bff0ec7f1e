package report

import (
	"fmt"
	"slices"
	"strings"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/term"
)

// Board writes results to a terminal.
type Board struct {
	term.Screen
	Workbook *course.Workbook
	Work     course.Work
	// Grader is how the commands that the board suggests begin.
	Grader string
	// Watching means that a save is checked at once, and HintKey that h shows a hint.
	Watching, HintKey bool
	// Verbose tells every check of every item in full, with all that the program printed.
	Verbose bool
}

// Scoreboard writes a line for each item, the first failure in full, the total, and what to do next.
func (b Board) Scoreboard(report verdict.Report) {
	report = CourseTotal(b.Workbook, report)
	if len(report.Items) == 1 || b.Verbose {
		for i, item := range report.Items {
			if i > 0 {
				b.Println()
			}
			b.Item(item)
		}
	} else {
		b.List(report, "")
		b.unjudged(report.Items)
		focus, found := Focus(report.Items)
		for _, item := range report.Items {
			if b.own() && item.ID != focus.ID && b.missing(item) {
				b.Println()
				b.prose("", b.lesson(item).Missing())
			}
		}
		if found && !Unjudged(focus) {
			b.mainProblem(focus)
		}
	}
	b.Println()
	b.total(report)
	b.next(report)
}

// List writes a line for each item, under its part's subtotal. An arrow marks the current item.
func (b Board) List(report verdict.Report, current string) {
	width := len("Further lessons")
	for _, item := range report.Items {
		width = max(width, term.Width(item.ID))
	}
	all := parts(b.Workbook, report)
	for _, part := range all {
		if len(all) > 1 {
			subtotal := aligned(part.Subtotal())
			if part.Extra {
				subtotal += " not in the total"
			}
			b.Println(b.Paint(term.Bold, strings.TrimRight(term.Pad(part.Name, width+4)+subtotal, " ")))
		}
		for _, item := range part.Items {
			margin := "  "
			if item.ID == current {
				margin = "> "
			}
			b.Println(margin + b.line(item, width))
		}
	}
}

// Item writes one item at length: each check, what the passing ones saw, and the first failure.
func (b Board) Item(item verdict.Item) {
	b.Println(b.line(item, 0))
	if item.Message == "" || isQuiz(item) {
		b.checks(item)
	}
	first, _ := item.FirstFailure()
	for _, check := range item.Checks {
		ran := passed(check) || check.Status == verdict.Fail
		wanted := item.Status == verdict.Pass || b.Verbose && ran && item.Message == "" && check.Name != first.Name
		if wanted && (check.Message != "" || len(check.Timeline) > 0 || check.Output != "") {
			b.story(item, check)
		}
	}
	b.mainProblem(item)
}

func (b Board) line(item verdict.Item, width int) string {
	words := statusWords(item)
	if b.missing(item) {
		words = "file is missing"
	}
	return fmt.Sprintf("%s %s%s %s", b.mark(item.Status), term.Pad(safetext.Text(item.ID), width),
		aligned(itemScore(item)), b.Paint(styles[item.Status], words))
}

func (b Board) checks(item verdict.Item) {
	for _, check := range item.Checks {
		name := safetext.Text(check.Name)
		switch {
		case !isQuiz(item):
			b.Paragraph(fmt.Sprintf("    %s step %d: ", b.mark(check.Status), check.Step), name)
			if check.Status == verdict.NotStarted && check.Message != "" { // it waits for the others to pass
				b.Paragraph("      ", b.Paint(term.Faint, safetext.Line(check.Message, messageLimit)))
			}
		case check.Pick != "":
			b.Printf("    %s %s: you ticked %s\n", b.mark(check.Status), name, safetext.Text(check.Pick))
		default:
			b.Printf("    %s %s\n", b.mark(check.Status), name)
		}
	}
}

// unjudged gives each reason once, as a broker that will not start is the reason for every lesson.
func (b Board) unjudged(items []verdict.Item) {
	var reasons []string
	names := map[string][]string{}
	for _, item := range items {
		if !Unjudged(item) {
			continue
		}
		reason := whyUnjudged(item)
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
		names[reason] = append(names[reason], b.lesson(item).Short())
	}
	for _, reason := range reasons {
		b.heading(verdict.Ungraded, strings.Join(names[reason], ", "), "could not be judged")
		b.prose("  ", reason)
	}
}

func whyUnjudged(item verdict.Item) string {
	for _, check := range item.Checks {
		if item.Message == "" && check.Status == verdict.Ungraded && check.Message != "" {
			return check.Message
		}
	}
	return item.Message
}

func (b Board) total(report verdict.Report) {
	label := "Total: "
	if slices.ContainsFunc(report.Items, Unjudged) {
		label = "Total so far: "
	}
	total := b.Paint(term.Bold, label+fraction(report.Score, report.MaxScore))
	if all := slices.DeleteFunc(parts(b.Workbook, report), func(p part) bool { return p.Extra }); len(all) > 1 {
		var subtotals []string
		for _, part := range all {
			subtotals = append(subtotals, strings.ToLower(part.Name)+" "+part.Subtotal())
		}
		total += " (" + strings.Join(subtotals, ", ") + ")"
	}
	b.Paragraph("", total)
	if note := unjudgedNote(report); note != "" {
		b.Paragraph("", note)
	}
}

var styles = map[verdict.Status]term.Style{
	verdict.Pass:       term.Green,
	verdict.Fail:       term.Red,
	verdict.Ungraded:   term.Yellow,
	verdict.NotStarted: term.Faint,
}

func (b Board) mark(status verdict.Status) string { return b.Paint(styles[status], mark(status)) }

// aligned pads a fraction so that the slashes of a column line up.
func aligned(fraction string) string {
	score, maxScore, _ := strings.Cut(fraction, "/")
	return fmt.Sprintf(" %5s/%-3s", score, maxScore)
}

// lesson returns the manifest's entry for a result.
func (b Board) lesson(item verdict.Item) course.Item { return entry(b.Workbook, item) }

func entry(wb *course.Workbook, item verdict.Item) course.Item {
	if wb != nil {
		if i := slices.IndexFunc(wb.Items, func(known course.Item) bool { return known.ID == item.ID }); i >= 0 {
			return wb.Items[i]
		}
	}
	return course.Item{ID: item.ID}
}
