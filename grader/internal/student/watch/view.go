package watch

import (
	"fmt"
	"math"
	"strings"

	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/student/hint"
	"ackbook/grader/internal/ui/report"
	"ackbook/grader/internal/ui/term"
)

// press acts on a key.
func (s *Session) press(key byte) {
	switch key {
	case 'h':
		s.drawHint()
	case 'l':
		s.drawList()
	case 'n':
		s.finished = nil
		s.moveOn()
		if s.known(s.current) {
			s.draw()
		}
	case 'r':
		s.interrupt()
		s.enqueue(job{item: s.current, fresh: true, asked: true})
	case '\n':
		if s.known(s.current) {
			s.draw()
		}
	}
}

// redraw clears the screen and writes on it. It tells write how many rows there are.
func (s *Session) redraw(write func(rows int)) {
	s.Progress.Pause()
	defer s.showWaiting()
	s.Board.Screen = s.Board.Resized()
	s.Board.Clear()
	rows := math.MaxInt
	if s.Board.Height > 0 {
		rows = s.Board.Height - 1 // the cursor takes the last
	}
	write(rows)
}

// draw shows the item that was just finished, the current one, and what to do next.
func (s *Session) draw() {
	s.redraw(func(rows int) {
		result := s.results[s.current.ID]
		closing := s.Board.Capture(func(b report.Board) {
			if report.Done(result) {
				b.Finished()
			} else {
				b.Next(result)
			}
			b.Println()
			s.progressBar(b)
			s.keys(b)
		})
		rows -= term.Rows(closing)
		var current string
		if !report.Done(result) && (s.finished == nil || result.Status != verdict.NotStarted) {
			spare := 1 // an empty line
			if s.finished != nil {
				spare += 2
			}
			current = s.Board.Fit(result, rows-spare) + "\n"
		}
		if s.finished != nil {
			s.Board.Println(s.Board.Fit(*s.finished, rows-term.Rows(current)-1))
		}
		s.Board.Printf("%s%s", current, closing)
	})
}

// drawEarly shows a failure while the item's other checks go on.
func (s *Session) drawEarly(partial verdict.Item) {
	if !s.Board.Styled { // nothing can be cleared, so a whole failure would stand there twice
		s.Progress.Above(func() { s.Board.Early(partial) })
		return
	}
	s.redraw(func(rows int) { s.Board.EarlyInFull(partial, rows) })
}

// drawHint shows the next hint, with as much of the failure as there is room for.
func (s *Session) drawHint() {
	s.redraw(func(rows int) {
		result := s.results[s.current.ID]
		advice := s.Board.Capture(func(b report.Board) {
			giver := hint.Giver{Screen: b.Screen, Workbook: b.Workbook, Grader: b.Grader, Again: "press h again."}
			if err := giver.Give(s.current, result, hint.Request{}); err != nil {
				report.Advise(b.Screen, b.Grader, "", err.Error())
			}
		})
		rows -= term.Rows(advice) + 2 // an empty line, and the keys
		switch failure := s.Board.Fit(result, rows); {
		case result.Status != verdict.Fail:
			s.Board.Printf("%s", advice)
		case term.Rows(failure) > rows: // the top of the screen will scroll away, so the failure goes last
			s.Board.Printf("%s\n%s", advice, failure)
		default:
			s.Board.Printf("%s\n%s", failure, advice)
		}
		s.keys(s.Board)
	})
}

func (s *Session) drawList() {
	s.redraw(func(int) {
		s.Board.List(s.report(), s.current.ID)
		s.keys(s.Board)
	})
}

func (s *Session) progressBar(b report.Board) {
	all := s.report()
	var bar strings.Builder
	done := 0
	for _, item := range all.Items {
		if report.Done(item) {
			done++
			bar.WriteString(b.Paint(term.Green, "█"))
		} else {
			bar.WriteString(b.Paint(term.Faint, "░"))
		}
	}
	b.Paragraph("", fmt.Sprintf("%s  %d of %d done, %s/%s points",
		bar.String(), done, len(all.Items), report.Points(all.Score), report.Points(all.MaxScore)))
}

func (s *Session) keys(b report.Board) {
	if s.Keys == nil {
		b.Println("Waiting for a save. Ctrl-C quits.")
		return
	}
	var legend []string
	for _, name := range []string{"hint", "list", "next", "rerun", "quit"} {
		legend = append(legend, b.Paint(term.Bold, name[:1])+":"+name)
	}
	b.Println(strings.Join(legend, "  "))
}

func (s *Session) showWaiting() {
	if s.running != nil {
		s.Progress.Status("Checking " + s.running.item.ID)
	}
}

// report has every item of the course. One that has not been checked yet counts as not started.
func (s *Session) report() verdict.Report {
	var items []verdict.Item
	for _, item := range s.Board.Workbook.Items {
		result, ok := s.results[item.ID]
		if !ok {
			result = verdict.Item{ID: item.ID, Core: item.Core, Status: verdict.NotStarted, MaxScore: item.Points()}
		}
		items = append(items, result)
	}
	return report.CourseTotal(s.Board.Workbook, verdict.NewReport(items))
}
