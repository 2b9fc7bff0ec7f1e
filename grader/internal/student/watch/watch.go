// Package watch checks an item again whenever it is saved, and leads a student
// from one item to the next.
package watch

import (
	"context"
	"slices"
	"time"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/ui/report"
	"ackbook/grader/internal/ui/term"
)

// Check judges an item, and ends early when ctx does. Fresh ignores a saved result.
// It may call failing once, with a partial result, when a failure is certain.
type Check func(ctx context.Context, item course.Item, fresh bool, failing func(verdict.Item)) verdict.Item

// Session is one run of "grader watch".
type Session struct {
	Board    report.Board
	Check    Check
	Progress *term.Progress
	// Keys is nil without a terminal.
	Keys <-chan byte

	results map[string]verdict.Item
	queue   []job
	running *run
	// current is the item on the screen.
	current course.Item
	// finished is the item that the last save completed, shown above the one that follows it.
	finished *verdict.Item
}

type job struct {
	item  course.Item
	fresh bool
	// asked is true if the student waits for this result, having saved or pressed a key.
	asked bool
}

type run struct {
	job
	cancel        context.CancelFunc
	failing, done chan verdict.Item
}

// Run watches until ctx ends or the student quits. It starts at the first item
// from start onward that is not done, and leaves no check running.
func (s *Session) Run(ctx context.Context, start course.Item) error {
	items := s.Board.Workbook.Items
	s.results, s.current = map[string]verdict.Item{}, start
	saves := newPoller(s.Board.Work, items)
	for _, item := range items {
		s.queue = append(s.queue, job{item: item})
	}
	pollCurrent, pollAll := time.NewTicker(pollCurrentEvery), time.NewTicker(pollAllEvery)
	defer pollCurrent.Stop()
	defer pollAll.Stop()
	defer s.Progress.Pause()
	defer s.interrupt()

	for {
		s.startNext(ctx)
		var failing, done chan verdict.Item
		if s.running != nil {
			failing, done = s.running.failing, s.running.done
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-pollCurrent.C:
			s.saved(saves.changed(s.current))
		case <-pollAll.C:
			s.saved(saves.changed(items...))
		case partial := <-failing:
			if s.isCurrent(s.running.item) {
				s.drawEarly(partial)
			}
		case result := <-done:
			if ctx.Err() != nil {
				return ctx.Err()
			}
			s.finish(result)
		case key, open := <-s.Keys:
			if !open || key == 'q' || key == term.CtrlC || key == term.CtrlD {
				return nil
			}
			s.press(key)
		}
	}
}

// saved takes up the items whose files have changed. Of several saved at once
// the current one stays current, or else the earliest becomes so.
func (s *Session) saved(items []course.Item) {
	if len(items) == 0 {
		return
	}
	s.interrupt()
	for _, item := range items {
		s.enqueue(job{item: item, asked: true})
	}
	if !slices.ContainsFunc(items, s.isCurrent) {
		s.current = items[0]
	}
}

// enqueue replaces any job that waits for the same item.
func (s *Session) enqueue(next job) {
	s.queue = append(slices.DeleteFunc(s.queue, func(j job) bool { return j.item.ID == next.item.ID }), next)
}

// interrupt stops the running check and puts it back in the queue, so that no save is dropped.
func (s *Session) interrupt() {
	if s.running == nil {
		return
	}
	s.running.cancel()
	<-s.running.done
	s.queue = slices.Insert(s.queue, 0, s.running.job)
	s.running = nil
}

// startNext starts a check if none is running: the current item's first.
func (s *Session) startNext(ctx context.Context) {
	if s.running != nil || len(s.queue) == 0 {
		return
	}
	i := max(0, slices.IndexFunc(s.queue, func(j job) bool { return s.isCurrent(j.item) }))
	ctx, cancel := context.WithCancel(ctx)
	started := &run{job: s.queue[i], cancel: cancel, failing: make(chan verdict.Item, 1), done: make(chan verdict.Item, 1)}
	s.queue, s.running = slices.Delete(s.queue, i, i+1), started
	s.showWaiting()
	go func() {
		started.done <- s.Check(ctx, started.item, started.fresh, func(partial verdict.Item) { started.failing <- partial })
	}()
}

// finish takes in a result, and moves on if it completes the current item.
func (s *Session) finish(result verdict.Item) {
	ended := s.running
	ended.cancel()
	s.running = nil
	s.results[result.ID] = result
	if s.isCurrent(ended.item) {
		if ended.asked {
			s.finished = nil
		}
		if report.Done(result) {
			if ended.asked {
				s.finished = &result
			}
			s.moveOn()
		}
	}
	// The student's own result is shown at once; the rest wait until the course is counted.
	if len(s.queue) == 0 || ended.asked && s.known(s.current) {
		s.draw()
	}
}

// moveOn makes the next item that is not done the current one, going round to the start.
func (s *Session) moveOn() {
	items := s.Board.Workbook.Items
	at := slices.IndexFunc(items, s.isCurrent)
	for _, item := range slices.Concat(items[at+1:], items[:at]) {
		if !s.known(item) || !report.Done(s.results[item.ID]) {
			s.current = item
			return
		}
	}
}

// known reports whether an item has a result, and no newer one is on its way.
func (s *Session) known(item course.Item) bool {
	if s.running != nil && s.running.item.ID == item.ID {
		return false
	}
	return !slices.ContainsFunc(s.queue, func(j job) bool { return j.item.ID == item.ID })
}

func (s *Session) isCurrent(item course.Item) bool { return item.ID == s.current.ID }
