package crash

import (
	"fmt"
	"os"
)

// StartWithInput is Start for a program that reads lines, which [Worker.Type] gives it.
func (r *Run) StartWithInput(name string, args ...string) *Worker {
	theirs, ours, err := os.Pipe()
	r.Must(err)
	defer theirs.Close()
	r.Cleanup(func() { ours.Close() })
	w := r.start(name, args, theirs)
	w.input = ours
	return w
}

// Type writes a line that concerns the named message to the process's standard input.
// Lines that it has not read must fit in a pipe.
func (w *Worker) Type(name, line string) {
	w.run.note(Event{Kind: Input, Worker: w, Subject: name})
	_, _ = fmt.Fprintln(w.input, line) // this fails only if the process has ended, which the history shows
}

// EndInput closes the process's standard input, after which it may exit.
func (w *Worker) EndInput() {
	w.toldToStop = true
	w.input.Close()
}
