package report

import (
	"fmt"

	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/term"
)

// EarlyPrefix begins the line that tells of a failure while other checks go on.
const EarlyPrefix = "First failure found: "

// Early tells in brief of the failure in a partial result. It stays above the
// report, so it leaves the check's name, its timeline and its cause to that.
func (b Board) Early(partial verdict.Item) {
	failure, _ := partial.FirstFailure()
	where := partial.ID
	if partial.Message == "" {
		where += fmt.Sprintf(", step %d", failure.Step)
	}
	b.Paragraph("", b.Paint(term.Red, EarlyPrefix)+b.Paint(term.Bold, safetext.Text(where)))
	b.Paragraph("  ", safetext.Line(failure.Headline(), messageLimit))
	next := "The other checks go on. The full report follows."
	if failure.Step > 1 {
		next = "The other checks go on. An earlier step may fail too, so wait for the full report."
	}
	b.Paragraph("", b.Paint(term.Faint, next))
	b.Println()
}

// EarlyInFull tells as much of that failure as fits in rows, on a screen that will be cleared for the report.
func (b Board) EarlyInFull(partial verdict.Item, rows int) {
	failure, _ := partial.FirstFailure()
	b.Printf("%s\n", b.fitFailure(partial, failure, rows-1))
}
