package report

import (
	"fmt"
	"html/template"
	"io"
	"strings"

	"ackbook/grader/crash/timeline"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/diagram"
	"ackbook/grader/internal/ui/term"
)

// CrashTest writes a line for each stage, and the story of the last if it did not pass.
func (b Board) CrashTest(test verdict.CrashTest) {
	for _, stage := range test.Stages {
		name := b.mark(stage.Status) + " " + b.Paint(term.Bold, stage.Name)
		if stage.Summary == "" {
			b.Println(name)
		} else {
			b.Paragraph(term.Pad(name, 15), safetext.Text(stage.Summary))
		}
		if stage.Status == verdict.Pass {
			continue
		}
		b.Println()
		b.prose("  ", stage.What)
		if len(stage.Timeline) > 0 {
			b.Println()
			b.timeline(stage.Timeline)
		}
		if stage.Why != "" {
			b.Println()
			b.prose("  ", stage.Why)
		}
		if strings.TrimSpace(stage.Output) != "" {
			b.output(stage.Output)
		}
	}
	b.Println()
	b.prose("", conclusion(test))
}

func conclusion(test verdict.CrashTest) string {
	switch test.Status {
	case verdict.Pass:
		points := 0
		for _, stage := range test.Stages {
			points += len(stage.Points)
		}
		return fmt.Sprintf("Passed at %s, one in each run. What held: %s. No other effect was looked at.",
			plural(points, "point"), strings.Join(test.Expected, "; "))
	case verdict.Fail:
		return fmt.Sprintf("Failed. To send the same messages again, add --seed %d.", test.Seed)
	default:
		return "The service could not be judged."
	}
}

// CrashTestPage is the result of a crash test as a web page, with no scripts and nothing to fetch.
type CrashTestPage struct {
	Title string
	verdict.CrashTest
}

// Write writes the page.
func (p CrashTestPage) Write(w io.Writer) error {
	page, err := Shell().Funcs(template.FuncMap{
		"conclusion": conclusion,
		"diagram":    func(lines []timeline.Line) (template.HTML, error) { return diagram.New(safeTimeline(lines)).HTML() },
	}).ParseFS(pageFiles, "page/crashtest.html", "page/results.css")
	if err != nil {
		return err
	}
	return page.Execute(w, p)
}
