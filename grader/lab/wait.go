package lab

import (
	"slices"
	"time"
)

// The lab's clock advances one tick at a time and, for all but the start of a wait,
// only after a round trip to the broker. So a crowded machine stretches these
// periods, and never shortens them.
const (
	// QuietPeriod is how long the lab watches to show that something does not happen.
	QuietPeriod = 100 * time.Millisecond
	// Patience is how long a program may make no progress before the lab stops waiting.
	Patience = 3 * time.Second

	tick = 50 * time.Millisecond
	// maxWait bounds a run that makes progress and never gets anywhere.
	maxWait = 30 * time.Second
	// slowBroker divides the time in which the program is waiting for the broker.
	slowBroker = 10
)

// SetPatience changes how long the run waits for a program that makes no progress.
func (r *Run) SetPatience(patience time.Duration) { r.patience = patience }

// Await waits for the condition, which it tries after every event. It gives up
// when nothing more can happen, or nothing has for the run's patience.
func (r *Run) Await(condition func() bool) bool { return r.await(r.patience, condition) }

func (r *Run) await(patience time.Duration, condition func() bool) bool {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var idle time.Duration
	r.stalled = false
	for seen := -1; ; {
		r.supervise()
		hopeless := len(r.allWorkers()) > 0 && !r.anyRunning()
		if met := condition(); r.killIsDue() || r.toRevive() != nil {
			continue
		} else if met || hopeless {
			return met
		}
		// Most waits are over long before patience is, and need not trouble the broker.
		if !r.sleep(ticker, idle+tick > patience/10) {
			continue
		}
		progress, step := r.pace()
		if idle += step; progress != seen {
			seen, idle = progress, 0
		}
		if r.waited += step; r.waited > maxWait {
			r.exceed(endless)
		}
		// After a stray ack the broker closes the channel, so there is no need for patience.
		if idle >= patience || (idle >= QuietPeriod && r.strays().Any()) {
			r.stalled = patience == r.patience && (len(r.Unsettled()) > 0 || r.autoAcked().Any() || !r.history().OfKind(Consume).Any())
			return condition()
		}
	}
}

// Watch lets the programs run for the given time, or until the condition holds,
// and reports whether it did.
func (r *Run) Watch(period time.Duration, condition func() bool) bool {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for r.supervise(); period > 0 && !condition(); r.supervise() {
		if r.sleep(ticker, true) {
			period -= tick
		}
	}
	return condition()
}

// AwaitEvent waits for an event of the given kind.
func (r *Run) AwaitEvent(kind Kind) bool { return r.Await(func() bool { return r.Events(kind).Any() }) }

// AwaitCalm waits until the programs have made no progress for the QuietPeriod.
func (r *Run) AwaitCalm() { r.await(QuietPeriod, never) }

func never() bool { return false }

// AwaitEnd waits until no program is running.
func (r *Run) AwaitEnd() bool { return r.Await(func() bool { return !r.anyRunning() }) }

// Quiet lets the programs run for the QuietPeriod.
func (r *Run) Quiet() { r.Watch(QuietPeriod, never) }

// sleep returns at the next event, or, reporting true, at the next tick.
func (r *Run) sleep(ticker *time.Ticker, roundTrip bool) (ticked bool) {
	r.mu.Lock()
	excess, fault := r.excess, r.brokerFault
	r.mu.Unlock()
	r.must(fault)
	if excess != nil {
		r.FailNow()
	}
	select {
	case <-r.wake:
	case <-r.ctx.Done():
		r.must(r.ctx.Err())
	case <-ticker.C:
		if roundTrip {
			r.must(r.vhost.ping())
		}
		return true
	}
	return false
}

// pace returns the count of progress so far, and how much of a tick to hold against the program.
func (r *Run) pace() (progress int, step time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range r.workers {
		if slices.ContainsFunc(w.channels, (*channel).awaitsBroker) {
			return r.progress, tick / slowBroker
		}
	}
	return r.progress, tick
}
