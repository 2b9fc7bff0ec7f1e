package crash

import (
	"runtime"
	"slices"
	"time"
)

// The engine's clock advances one tick at a time and, for all but the start of a wait, only after
// the time of a round trip to the broker. So a crowded machine stretches a wait, and never shortens it.
const (
	tick         = 50 * time.Millisecond
	pingInterval = 5 * tick
	// slowMachine divides the time in which the program is waiting for the broker, a processor or the disk.
	slowMachine = 10
)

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

// roundTrip takes as long as a round trip to the broker does. It makes a real one, and looks at the processes,
// only now and then: on a crowded machine every run is waiting, and their pings would be half of the broker's traffic.
func (r *Run) roundTrip() error {
	if time.Since(r.pingedAt) > pingInterval {
		r.starved = r.anyStarved()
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
	// In an outage the broker is meant not to answer, and it is for the program to give up.
	if r.starved || (r.outage.unresponsive.Err() == nil && slices.ContainsFunc(r.workers, (*Worker).awaitsBroker)) {
		return r.progress, len(r.firsts), tick / slowMachine
	}
	return r.progress, len(r.firsts), tick
}

func (r *Run) anyStarved() bool {
	return slices.ContainsFunc(r.Workers(), func(w *Worker) bool {
		process, ok := w.process.(Observable)
		return ok && !w.Exited() && process.IsStarved()
	})
}

// awaitsBroker is true while the next move on a connection or channel is the broker's. The caller holds run.mu.
func (w *Worker) awaitsBroker() bool {
	ungreeted := func(s *session) bool { return s.dialled && len(s.channels) == 0 && !isClosed(s.over) }
	return slices.ContainsFunc(w.channels, (*channel).awaitsBroker) || (!w.run.muted && slices.ContainsFunc(w.sessions, ungreeted))
}
