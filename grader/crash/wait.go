package crash

import (
	"fmt"
	"runtime"
	"slices"
	"time"
)

// The engine's clock advances one tick at a time and, for all but the start of a wait,
// only after a round trip to the broker. So a crowded machine stretches these
// periods, and never shortens them.
const (
	// QuietPeriod is how long the engine watches to show that something does not happen.
	QuietPeriod = 100 * time.Millisecond
	// Patience is how long a program may make no progress before the engine stops waiting.
	Patience = 3 * time.Second

	tick         = 50 * time.Millisecond
	pingInterval = 10 * tick
	// slowBroker divides the time in which the program is waiting for the broker.
	slowBroker = 10
	// maxRefusals is how often a service may meet one error of the broker's. It will fare no better later.
	maxRefusals = 3
)

// SetPatience changes how long the run waits for a program that makes no progress.
func (r *Run) SetPatience(patience time.Duration) { r.patience = patience }

// Await waits for the condition, which it tries after every event. It gives up
// when nothing more can happen (see [Sleeper]), or nothing has for the run's patience. After an ack of a tag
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

// sleep returns at the next event, or, reporting true, at the next tick.
func (r *Run) sleep(ticker *time.Ticker, roundTrip bool) (ticked bool) {
	r.mu.Lock()
	stop, fault := r.stop, r.machineFault
	r.mu.Unlock()
	if r.Must(fault); stop != nil {
		runtime.Goexit()
	}
	select {
	case <-r.wake:
	case <-r.engine.ctx.Done():
		r.Must(r.engine.ctx.Err())
	case <-ticker.C:
		if roundTrip {
			r.Must(r.roundTrip())
		}
		return true
	}
	return false
}

// roundTrip takes as long as a round trip to the broker does. It makes a real one only now and then:
// on a crowded machine every run is waiting, and their pings would be half of the broker's traffic.
func (r *Run) roundTrip() error {
	if time.Since(r.pingedAt) > pingInterval {
		return r.ping()
	}
	time.Sleep(r.pingTook)
	return nil
}

// pace returns the counts of progress and of firsts so far, and how much of a tick to hold against the program.
func (r *Run) pace() (progress, firsts int, step time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.delays > 0 {
		return r.progress, len(r.firsts), 0
	}
	for _, w := range r.workers {
		// In an outage the broker is meant not to answer, and it is for the program to give up.
		if r.outage.unresponsive.Err() == nil && slices.ContainsFunc(w.channels, (*channel).awaitsBroker) {
			return r.progress, len(r.firsts), tick / slowBroker
		}
	}
	return r.progress, len(r.firsts), tick
}
