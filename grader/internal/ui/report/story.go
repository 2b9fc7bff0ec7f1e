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

// outputLines is how much of a program's output the terminal shows. The page and the JSON have more.
const outputLines = 10

// timelineLines is how much of a recorded run the terminal shows. The page and the JSON have it all.
const timelineLines = 60

// messageLimit is the most characters of a text that is set on one line.
const messageLimit = 400

// mainProblem writes what most needs fixing in an item, if anything does.
func (b Board) mainProblem(item verdict.Item) {
	failure, failed := item.FirstFailure()
	switch {
	case Unjudged(item):
		b.unjudged([]verdict.Item{item})
	case b.missing(item): // Next gives the cure
	case item.Message != "" && item.Status == verdict.Fail:
		headline, detail, found := strings.Cut(item.Message, "\n\n")
		if !found {
			headline, detail = "", item.Message
		}
		b.heading(item.Status, item.ID, headline)
		b.prose("  ", detail)
	case failed:
		b.Failure(item, failure)
	case item.Message != "" && slices.ContainsFunc(item.Checks, func(c verdict.Check) bool { return c.Message != "" }):
		b.heading(item.Status, item.ID, "") // a quiz that is damaged, though not yet answered
		b.prose("  ", item.Message)
	}
}

// Failure writes one failed check in full, and where to read more.
func (b Board) Failure(item verdict.Item, check verdict.Check) {
	b.story(item, check)
	if fullPointsNote(item) != "" {
		b.prose("  ", "This check carries no points, but the program must pass it to be right.")
	}
	b.help(item, check)
}

// story tells what a check saw, in the order in which a reader asks: what happened, how, and why.
func (b Board) story(item verdict.Item, check verdict.Check) {
	status, title := check.Status, check.Name
	if !isQuiz(item) {
		title = fmt.Sprintf("step %d: %s", check.Step, title)
	}
	if item.Status == verdict.NotStarted {
		status = verdict.NotStarted // the stub is meant to fail
	}
	b.heading(status, item.ID, title)
	if check.Headline() != "" {
		b.prose("  ", check.Headline())
	}
	b.timeline(excerpt(check.Timeline, timelineLines))
	if check.Cause() != "" {
		b.Println()
		b.prose("  ", check.Cause())
	}
	if b.showsOutput(item, check) {
		b.output(check.Output)
	}
}

// showsOutput is false where the timeline tells all, as it does of a message that a kill lost or repeated.
func (b Board) showsOutput(item verdict.Item, check verdict.Check) bool {
	first := slices.IndexFunc(check.Crashes, func(crash timeline.Crash) bool { return !crash.Passed })
	audited := first >= 0 && check.Crashes[first].Outcome != timeline.Broken
	return (b.Verbose || item.Status == verdict.Fail && !audited) && strings.TrimSpace(check.Output) != ""
}

func (b Board) heading(status verdict.Status, name, title string) {
	b.Println()
	heading := b.Paint(term.Bold, safetext.Text(name))
	if len(name) > b.Width/2 {
		b.Paragraph(b.mark(status)+" ", heading+"  "+safetext.Text(title))
	} else {
		b.Paragraph(b.mark(status)+" "+heading+"  ", safetext.Text(title))
	}
	b.Println()
}

// timeline sets the lines in columns. A note that does not fit beside its line goes under it.
func (b Board) timeline(lines []timeline.Line) {
	const indent, gap = "    ", "   "
	lines = safeTimeline(lines)
	var partiesWidth int
	for _, line := range lines {
		partiesWidth = max(partiesWidth, term.Width(line.Parties()))
	}
	room := b.Width - len(indent) - partiesWidth - len(gap)
	var textWidth int
	for _, line := range lines {
		if line.Note != "" && term.Width(line.Text+gap+line.Note) <= room {
			textWidth = max(textWidth, term.Width(line.Text))
		}
	}
	for _, line := range lines {
		text, note := line.Text, b.Paint(term.Cyan, line.Note)
		margin := indent
		switch {
		case line.Mistake:
			margin, text = "  "+b.mark(verdict.Fail)+" ", b.Paint(term.Yellow, text)
		case line.Fault:
			text = b.Paint(term.Red, text)
		}
		switch {
		case line.Note == "":
		case max(textWidth, term.Width(text))+len(gap)+term.Width(note) <= room:
			text = term.Pad(text, textWidth) + gap + note
		case term.Width(text+gap+note) <= room:
			text += gap + note
		default:
			text += "\n  " + b.Paint(term.Cyan, "("+line.Note+")")
		}
		b.Paragraph(margin+term.Pad(line.Parties(), partiesWidth)+gap, text)
	}
}

// safeTimeline returns a timeline with each field on one line, as its words may be a student's.
func safeTimeline(lines []timeline.Line) []timeline.Line {
	const nameLimit = 24
	safe := make([]timeline.Line, len(lines))
	for i, line := range lines {
		safe[i] = timeline.Line{
			From: safetext.Line(line.From, nameLimit), To: safetext.Line(line.To, nameLimit),
			Text: safetext.Line(line.Text, messageLimit), Note: safetext.Line(line.Note, messageLimit),
			Fault: line.Fault, Mistake: line.Mistake,
		}
	}
	return safe
}

// output sets a program's words off by a bar, so that none can pass for the grader's.
func (b Board) output(output string) {
	lines := strings.Split(strings.ReplaceAll(safetext.Text(strings.TrimRight(output, "\n")), "\t", "    "), "\n")
	shown := outputLines
	if b.Verbose {
		shown = len(lines)
	}
	start := max(0, len(lines)-shown)
	if crash := slices.IndexFunc(lines, timeline.StartsTrace); crash >= 0 {
		start = min(start, crash) // a stack trace tells most at its top
	}
	b.Printf("\n  The program's last output:\n")
	for i, line := range lines[start:] {
		if i == shown {
			line = fmt.Sprintf("(and %s)", plural(len(lines)-start-i, "more line"))
			b.Printf("    %s\n", b.Paint(term.Faint, line))
			break
		}
		wrapped := strings.Split(term.Wrap("", line, b.Width-6), "\n")
		const rowsPerLine = 3
		if len(wrapped) > rowsPerLine {
			wrapped = append(wrapped[:rowsPerLine-1], strings.Join(wrapped[rowsPerLine-1:], " "))
		}
		for _, row := range wrapped {
			b.Println(strings.TrimRight("    "+b.Paint(term.Faint, "│")+" "+term.Clip(row, b.Width-6), " "))
		}
	}
}
