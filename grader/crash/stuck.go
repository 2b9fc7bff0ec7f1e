package crash

import (
	"maps"
	"slices"
	"time"
)

// isStuck reports whether nothing can happen in the given time: every process sleeps for
// longer, and the broker has nothing to send that would wake one.
func (r *Run) isStuck(period time.Duration) bool {
	// A process that keeps calling a tap may make no progress, and be asleep at every look.
	if time.Since(r.History().Last().At) < noticeableStall {
		return false
	}
	for _, w := range r.Workers() {
		if process, ok := w.process.(Observable); !w.Exited() && (!ok || w.awaitsReply() || process.SleepsFor() < period) {
			return false
		}
	}
	queues, plain := r.vhost.plainQueues()
	if !plain || r.vhost.lease.Outage() != 0 {
		return false
	}
	// A queue that answers has sent all that it can. One that is slow to answer shows a crowded machine.
	began := time.Now()
	r.Must(r.ping())
	for _, queue := range queues {
		r.inspect(queue)
	}
	return time.Since(began) < tick
}

// awaitsReply is true if the broker owes the process any reply, even to a close.
func (w *Worker) awaitsReply() bool {
	w.run.mu.Lock()
	defer w.run.mu.Unlock()
	return slices.ContainsFunc(w.channels, func(c *channel) bool { return c.asked && !isClosed(c.session.over) })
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
