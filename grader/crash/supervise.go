package crash

// maxRevivals keeps a program that always exits from being started for ever.
const maxRevivals = 5

// Revive makes the engine start a service again if it exits, as a service manager would.
func (r *Run) Revive() { r.reviving, r.mayExit = true, true }

// MayExit allows a service to end by itself from now on.
func (r *Run) MayExit() { r.mayExit = true }

// faultIsDue is true from the moment that the explored point is reached until the scenario's goroutine injects the fault.
func (r *Run) faultIsDue() bool {
	return r.fault != nil && (r.fault.action == kill || r.fault.action == disturb) && !r.faultInjected && r.fault.Reached()
}

// toRevive returns a process that has exited and is to be replaced, or nil.
func (r *Run) toRevive() *Worker {
	if !r.reviving || r.revivals >= maxRevivals+r.Strikes() {
		return nil
	}
	for _, w := range r.Workers() {
		if w.Exited() && !w.replaced {
			return w
		}
	}
	return nil
}

// supervise injects a fault that is due, and replaces what has ended. Every wait
// calls it, so that a scenario need not know where the fault will happen.
func (r *Run) supervise() {
	if r.faultIsDue() {
		r.faultInjected = true
		r.inject(r.fault)
	}
	if w := r.toRevive(); w != nil {
		r.revivals++
		r.replace(w)
	}
}

func (r *Run) inject(h *Hold) {
	if h.action == disturb {
		r.note(Event{Kind: Aside, Text: h.String(), Injected: true})
		h.inject(r)
		h.Release()
		return
	}
	w := h.event.Worker
	w.replaced = true
	// The rest of the program may be about to do what it should have waited for.
	r.Watch(QuietPeriod, w.Exited)
	w.killAt(h.point.String())
	r.replace(w)
}

func (r *Run) replace(w *Worker) {
	w.replaced = true
	r.recount()
	r.note(Event{Kind: Restart, Worker: w})
	if r.engine.params.EndsByItself {
		r.Start(w.Name) // its arguments were its job, which must not be asked for twice
	} else {
		r.Start(w.Name, w.args...)
	}
}

// Quitters returns the exits of services that nobody had told to stop, and nobody has replaced.
func (r *Run) Quitters() Events {
	return r.Events(Exit).Where(func(e Event) bool {
		return !r.engine.params.EndsByItself && !e.Worker.replaced && !e.Worker.toldToStop
	})
}

// RequireRunning fails the run if a service has ended by itself, unless it may.
func (r *Run) RequireRunning() {
	if !r.mayExit {
		r.Forbid(r.Quitters(), "The program did not keep running.", "")
	}
}
