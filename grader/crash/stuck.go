package crash

import (
	"maps"
	"slices"
	"time"
)

// Sleeper is a [Process] that can prove that waiting for it is pointless.
type Sleeper interface {
	// SleepsFor returns a time in which the process will do nothing unless it gets input. That is zero if in doubt.
	SleepsFor() time.Duration
}

// isStuck reports whether nothing can happen in the given time: every process sleeps for
// longer, and the broker has nothing to send that would wake one.
func (r *Run) isStuck(period time.Duration) bool {
	for _, w := range r.Workers() {
		if sleeper, ok := w.process.(Sleeper); !w.Exited() && (!ok || sleeper.SleepsFor() < period) {
			return false
		}
	}
	queues, plain := r.vhost.plainQueues()
	if !plain || r.vhost.lease.Outage() != 0 {
		return false
	}
	// A queue that answers has sent all that it can. One that is slow to answer shows a crowded machine.
	began := time.Now()
	for _, queue := range queues {
		r.inspect(queue)
	}
	return time.Since(began) < tick
}

// plainQueues names the run's queues. It reports false if the broker may act later, or has queues that the run cannot name.
func (v *vhost) plainQueues() (queues []string, plain bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Keys(v.queues)), !v.actsLater && !v.dirty && v.unnamed == 0
}

// promptArguments are those with which a classic queue still does everything at once.
var promptArguments = []string{deadLetterExchange, "x-dead-letter-routing-key", "x-single-active-consumer", "x-max-length", "x-overflow"}

// mayActLater is true of a queue with any other argument, such as a time to live or a type.
func mayActLater(arguments map[string]any) bool {
	for name := range arguments {
		if !slices.Contains(promptArguments, name) {
			return true
		}
	}
	return false
}
