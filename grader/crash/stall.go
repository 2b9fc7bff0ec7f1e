package crash

import (
	"cmp"
	"slices"
	"time"
)

// noticeableStall is how long a program may do nothing before the engine says what it is waiting for.
const noticeableStall = 250 * time.Millisecond

// OnStall has tell called, in the scenario's goroutine, when the program seems to have stalled.
// The sentence says what the program has yet to do. The run may still pass.
func (r *Run) OnStall(tell func(waitingFor string)) { r.onStall = tell }

// OnFailure has tell called as soon as this run is known to have failed, even if it is one of many in an exploration.
func (r *Run) OnFailure(tell func(Result)) { r.onFailure = tell }

// waitingFor words the first thing that the history shows to be missing.
func (r *Run) waitingFor() string {
	workers := r.Workers()
	running := slices.IndexFunc(workers, func(w *Worker) bool { return !w.Exited() })
	if running < 0 {
		return "Waiting for the broker"
	}
	w := workers[running]
	own := r.History().By(w)
	unsettled := r.Unsettled()
	switch {
	case w.toldToStop || r.engine.params.EndsByItself:
		return "Waiting for the program to finish"
	case len(unsettled) > 0 && r.isHolding():
		return "Waiting for the program to go on, while the check holds one of its calls"
	case len(unsettled) > 0:
		return "Waiting for an ack or reject of " + cmp.Or(unsettled[0], "a message")
	case w.Connections() == 0 && own.OfKind(Dial).Any():
		return "Waiting for the program to dial again"
	case w.Connections() == 0:
		return "Waiting for the program to dial the broker"
	case w.input != nil:
		return "Waiting for the program to deal with its input"
	case !own.OfKind(Consume).Since(own.OfKind(Cut, Cancelled, BrokerError).Last()).Any():
		return "Waiting for the program to start consuming"
	default:
		return "Waiting for the program to do the next thing that the lesson asks"
	}
}

func (r *Run) isHolding() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.holds, func(h *Hold) bool { return h.action == wait && h.caught > 0 && !isClosed(h.released) })
}
