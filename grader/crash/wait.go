package crash

import (
	"fmt"
	"slices"
	"time"
)

// These periods are by the engine's clock, which a crowded machine slows down.
const (
	// QuietPeriod is how long the engine watches to show that something does not happen.
	QuietPeriod = 100 * time.Millisecond
	// Patience is how long a program may make no progress before the engine stops waiting.
	Patience = 3 * time.Second

	// maxRefusals is how often a service may meet one error of the broker's. It will fare no better later.
	maxRefusals = 3
)

// SetPatience changes how long the run waits for a program that makes no progress.
func (r *Run) SetPatience(patience time.Duration) { r.patience = patience }

// Await waits for the condition, which it tries after every event. It gives up
// when nothing more can happen (see [Observable]), or nothing has for the run's patience. After an ack of a tag
// that is not open, which costs the program its channel, a QuietPeriod is patience enough.
func (r *Run) Await(condition func() bool) bool { return r.AwaitFor(r.patience, condition) }

// AwaitFor is Await with another patience.
func (r *Run) AwaitFor(patience time.Duration, condition func() bool) bool {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var idle, stuck time.Duration
	r.stalled = false
	for seen := -1; ; {
		r.supervise()
		cannotHappen := (len(r.Workers()) > 0 && !r.anyRunning()) || r.keepsBeingRefused()
		if met := condition(); r.faultIsDue() || r.toRevive() != nil {
			continue
		} else if met || cannotHappen {
			return met
		}
		// Most waits are over long before patience is, and need not trouble the broker.
		if !r.sleep(ticker, idle+tick > patience/10) {
			continue
		}
		r.starved = r.starved && r.anyStarved()
		progress, firsts, step := r.pace()
		if idle += step; progress != seen {
			seen, idle = progress, 0
		}
		if r.onStall != nil && idle >= noticeableStall && patience >= Patience {
			r.onStall(r.waitingFor())
			r.onStall = nil
		}
		if r.waited += step; firsts != r.seenFirsts {
			r.seenFirsts, r.waited = firsts, 0
		}
		if r.waited > r.engine.params.Limits.Wait {
			r.Stop(Finding{
				What: fmt.Sprintf("For %v the program only repeated itself.", r.engine.params.Limits.Wait),
				Why:  "It kept busy without getting through its messages. Look for an endless loop, such as a retry with no limit.",
			})
		}
		if stuck += step; idle < noticeableStall || patience < Patience || step < tick || !r.isStuck(patience-idle) {
			stuck = 0
		}
		// After an ack of a tag that is not open, the broker closes the channel, so there is no need for patience.
		if idle >= patience || stuck > QuietPeriod || (idle >= QuietPeriod && r.Strays().Any()) {
			met := condition()
			r.stalled = !met && patience == r.patience && (len(r.Unsettled()) > 0 || r.AutoAckConsumers().Any() || !r.Events(Consume).Any())
			return met
		}
	}
}

// keepsBeingRefused is true of a service that meets one error of the broker's again and again, and settles nothing in between.
func (r *Run) keepsBeingRefused() bool {
	if r.engine.params.EndsByItself {
		return false
	}
	refusals := r.Events(BrokerError)
	if len(refusals) < maxRefusals {
		return false
	}
	refusals = refusals[len(refusals)-maxRefusals:]
	same := refusals.Where(func(e Event) bool { return e.Wire.ReplyText == refusals[0].Wire.ReplyText })
	return len(same) == maxRefusals && !r.Events(Ack, Reject).Since(refusals[0]).Any() && !r.Events(Publish).Since(refusals[0]).Where(wasInjected).Any()
}

func wasInjected(e Event) bool { return e.Injected }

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

// AwaitConsumer waits for the named worker to start consuming from the queue after the given event.
func (r *Run) AwaitConsumer(name, queue string, since Event) bool {
	return r.Await(func() bool {
		return slices.ContainsFunc(r.Events(Consume).Since(since), func(e Event) bool {
			return e.Worker.Name == name && e.Wire.Queue == queue
		})
	})
}

// AwaitCalm waits until the programs have made no progress for the QuietPeriod.
func (r *Run) AwaitCalm() { r.AwaitFor(QuietPeriod, never) }

func never() bool { return false }

// AwaitEnd waits until no program is running.
func (r *Run) AwaitEnd() bool { return r.Await(func() bool { return !r.anyRunning() }) }

// Quiet lets the programs run for the QuietPeriod.
func (r *Run) Quiet() { r.Watch(QuietPeriod, never) }
