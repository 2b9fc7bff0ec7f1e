package crash

import (
	"net"
	"os"
)

// Tap stands between a program and something other than the broker, such as a
// database or an outside service. It reports each call with [Worker.Before] and
// [Worker.After], which is how calls become events and crash points.
type Tap interface {
	// Attach is called for each process, before it starts.
	Attach(w *Worker) (Attachment, error)
}

// Attachment joins one process to a Tap.
type Attachment struct {
	// Env tells the process where the tap is.
	Env []string
	// Files are for the process to inherit. The engine closes them.
	Files []*os.File
	// Address, if set, asks for a TCP port that only this process can reach, also in a sandbox. It returns the
	// variables that name the port. Accept serves it, and returns when the engine has closed the listener
	// and all that the process sent is dealt with.
	Address func(addr string) (env []string)
	Accept  func(net.Listener)
	// Serve, if set, returns when the process is [Worker.Dead], and all that it sent is dealt with.
	Serve func()
	// Close, if set, frees what the attachment holds, and so makes Serve and Accept return. It may be called twice.
	Close func()
}

// Attach gives the tap to every process that is started from now on.
func (r *Run) Attach(tap Tap) { r.taps = append(r.taps, tap) }

// attach returns the attachments that it made, also after an error.
func (r *Run) attach(w *Worker) (attachments []Attachment, err error) {
	for _, tap := range r.taps {
		attachment, err := tap.Attach(w)
		if err != nil {
			return attachments, err
		}
		attachments = append(attachments, attachment)
	}
	return attachments, nil
}

func closeTaps(attachments []Attachment) {
	for _, attachment := range attachments {
		if attachment.Close != nil {
			attachment.Close()
		}
	}
}

// Decision says what a Tap must do with a call.
type Decision int

// The decisions.
const (
	// Proceed makes the call.
	Proceed Decision = iota
	// Fail answers with an error that may pass, and does nothing. Report it to After with Err and Injected set.
	Fail
	// Drop closes the connection with no answer. It is not reported to After.
	Drop
)

// Before announces a call that is about to be made, and blocks while a Hold keeps it.
func (w *Worker) Before(e Event) Decision {
	e.Worker = w
	h, ok := w.run.beforeEvent(e, nil)
	switch {
	case !ok || (w.killed.Load() && e.isCall()):
		return Drop
	case h != nil && h.action == fail:
		return Fail
	default:
		return Proceed
	}
}

// After records a call that has been made, and blocks while a Hold keeps its answer.
// It returns false if the tap must close the connection, and not answer.
//
// Unless it is nil, decide completes the event. Calls of decide never overlap in a
// run, and must not use the Run.
func (w *Worker) After(e Event, decide func(*Event)) bool {
	e.Worker = w
	if decide == nil {
		decide = func(*Event) {}
	}
	return w.run.afterEvent(e, nil, decide, nothing)
}

// Dead closes when the process has ended.
func (w *Worker) Dead() <-chan struct{} { return w.dead }

// Run returns the run that the process belongs to.
func (w *Worker) Run() *Run { return w.run }
