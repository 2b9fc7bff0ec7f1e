package crash

import (
	"math"
	"time"

	"ackbook/grader/crash/amqp"
)

// Hold stops the first call or frame that reaches a point. Frames behind a held
// one wait too; the rest of the program runs on.
type Hold struct {
	fault
	run      *Run
	released chan struct{}

	// These are guarded by run.mu.
	passed, caught int
	began          time.Time
	firstCaught    *Worker
	event          Event
}

// Hold sets a hold, for a point that is still to come.
func (r *Run) Hold(point Point) *Hold { return r.addHold(fault{point: point}) }

// FailAt makes the call that first reaches the point fail, as [Errors] does.
func (r *Run) FailAt(point Point) { r.addHold(fault{point: point, action: fail}) }

// NackAt has a full queue refuse the publish that first reaches the point. Unlike with
// [Run.FailAt], the nack may overtake the confirms of earlier publishes.
func (r *Run) NackAt(point Point) { r.addHold(fault{point: point, action: failAtOnce}) }

// MisrouteAt sends the publish that first reaches the point where no queue takes it.
func (r *Run) MisrouteAt(point Point) { r.addHold(fault{point: point, action: misroute}) }

// CutAt breaks the connection that first reaches the point.
func (r *Run) CutAt(point Point) { r.addHold(fault{point: point, action: cut}) }

// Delay keeps back, for a while, each call or frame that reaches the point.
func (r *Run) Delay(point Point, period time.Duration) {
	r.addHold(fault{point: point, action: delay, times: math.MaxInt, duration: period})
}

func (r *Run) addHold(f fault) *Hold {
	if f.point.kind == Publish && f.action.fillsQueue() {
		r.declareFullQueue()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.addHoldLocked(f)
}

func (r *Run) addHoldLocked(f fault) *Hold {
	h := &Hold{fault: f, run: r, released: make(chan struct{})}
	r.holds = append(r.holds, h)
	return h
}

// Strikes counts the times that the run's fault has happened so far. It is 0 in an undisturbed run.
func (r *Run) Strikes() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fault == nil {
		return 0
	}
	return r.fault.caught
}

// ShortenOutage ends the run's outage, if it has one, after so many failures.
func (r *Run) ShortenOutage(failures int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fault != nil {
		r.fault.times = min(r.fault.times, failures)
	}
}

// Reached reports whether the hold has caught anything.
func (h *Hold) Reached() bool {
	h.run.mu.Lock()
	defer h.run.mu.Unlock()
	return h.caught > 0
}

// Wire returns the AMQP method that the hold has caught.
func (h *Hold) Wire() amqp.Method {
	h.run.mu.Lock()
	defer h.run.mu.Unlock()
	return h.event.Wire
}

// Cut breaks the one connection whose frame the hold has caught, and returns when the broker has seen it go.
func (h *Hold) Cut() {
	h.run.mu.Lock()
	caught := h.event
	h.run.mu.Unlock()
	if caught.channel == nil || isClosed(caught.channel.session.broken) {
		return
	}
	h.run.note(Event{Kind: Cut, Worker: caught.Worker, channel: caught.channel})
	caught.channel.session.hangUp()
	<-caught.channel.session.over
}

// Kill is [Worker.Kill] for the process that the hold has caught. The timeline names the point.
func (h *Hold) Kill() {
	h.run.mu.Lock()
	caught := h.event.Worker
	h.run.mu.Unlock()
	caught.killAt(h.point.String())
}

// Await waits until the hold catches something.
func (h *Hold) Await() bool { return h.run.Await(h.Reached) }

// Release lets go of what is held, or lets it by when it comes.
func (h *Hold) Release() {
	if !isClosed(h.released) {
		close(h.released)
	}
}

// beforeEvent takes an event through the holds before it. It returns the one that it
// met, if any, and false if the event is not to happen.
func (r *Run) beforeEvent(e Event, broken <-chan struct{}) (met *Hold, ok bool) {
	r.mu.Lock()
	h, stopped := r.catch(e, false), r.stop != nil
	r.mu.Unlock()
	return h, !stopped && h.block(e.Worker, broken)
}

// afterEvent records the event as decide completes it, under r.mu, calls act, and takes the
// event through the holds after it. It returns false if the program is not to hear the outcome.
// The event is recorded before act, so that nothing which it causes can stand before it in the history.
func (r *Run) afterEvent(e Event, broken <-chan struct{}, decide func(*Event), act func()) bool {
	r.mu.Lock()
	decide(&e)
	if e.Kind != 0 {
		r.record(e)
	}
	h := r.catch(e, true)
	r.mu.Unlock()
	act()
	return h.block(e.Worker, broken)
}

// catch returns the hold that stops e, or nil. The caller holds r.mu.
func (r *Run) catch(e Event, after bool) *Hold {
	for _, h := range r.holds {
		if h.isOver() || !h.point.matches(e, after) {
			continue
		}
		if h.passed++; h.passed <= h.point.earlier {
			continue
		}
		if h.caught++; h.caught == 1 {
			h.event = e
		}
		// Between the runs of a program that ends by itself only the count matters, however slow the machine.
		if h.caught == 1 || (r.engine.params.EndsByItself && e.Worker != h.firstCaught) {
			h.began, h.firstCaught = time.Now(), e.Worker
		}
		switch h.action {
		case cut:
			r.record(Event{Kind: Cut, Worker: e.Worker, Text: h.point.String(), channel: e.channel})
		case failLate:
			r.addHoldLocked(fault{point: Point{kind: Refuse, subject: e.Subject}, action: delay, duration: LateAnswer})
		}
		r.progress++
		r.signal()
		return h
	}
	return nil
}

func (h *Hold) isOver() bool {
	timedOut := h.action != delay && h.duration > 0 && h.caught > 0 && time.Since(h.began) > h.duration
	return timedOut || h.caught >= max(1, h.times)
}

// block returns when the hold is over, and reports whether to go on. A nil Hold lasts no time.
func (h *Hold) block(w *Worker, broken <-chan struct{}) bool {
	if h == nil {
		return true
	}
	var over <-chan time.Time
	switch h.action {
	case fail, misroute, failLate, failAtOnce:
		return true
	case cut:
		return false
	case delay:
		over = time.After(h.duration)
		h.run.countDelay(1)
		defer h.run.countDelay(-1)
	}
	select {
	case <-over:
		return true
	case <-h.released:
	case <-broken:
	case <-w.dead:
	}
	return isClosed(h.released)
}

func (r *Run) countDelay(change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.delays += change
}
