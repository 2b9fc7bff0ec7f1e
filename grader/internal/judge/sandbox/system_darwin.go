package sandbox

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var errNotLinux = errors.New("no sandbox: it needs Linux 5.14 or later; grade in a Linux virtual machine, or on Gradescope")

// Require fails: only Linux has the sandbox.
func Require(context.Context, string) (Policy, error) { return Policy{}, errNotLinux }

// AsUser fails: only Linux has the sandbox.
func AsUser(context.Context, string, string) (Policy, error) { return Policy{}, errNotLinux }

// namespace is what only Linux has.
type namespace struct{}

func (*namespace) isDirty() bool { return false }
func (*namespace) close() error  { return nil }

func (b *Box) start(process *Process, c Command, stdout, stderr *os.File) error {
	if b.policy != (Policy{}) {
		return errNotLinux
	}
	return startUnconfined(process, c, stdout, stderr)
}

// Tethered puts a child in a process group of its own. Only Linux can also
// signal it when its parent dies.
func Tethered(syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

// FavourThroughput does nothing: only Linux takes the hint.
func FavourThroughput() {}

// applyLimits does nothing: macOS cannot set the limits of another process.
func applyLimits(int, Command) {}

// sleepOf cannot tell: macOS does not show what a thread is waiting for.
func sleepOf(int) time.Duration { return 0 }

// MachineIsCrowded assumes the worst.
func MachineIsCrowded() bool { return true }

// demandOf cannot tell either.
func demandOf(int) (wants bool, used time.Duration) { return false, 0 }

// awaitDeath returns when the child has ended, and leaves it to be reaped.
func awaitDeath(pid int) error {
	queue, err := unix.Kqueue()
	if err != nil {
		return err
	}
	defer unix.Close(queue)
	// A child that has ended already is answered at once, with an error event.
	events := []unix.Kevent_t{{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}}
	_, err = unix.Kevent(queue, events, make([]unix.Kevent_t, 1), nil)
	return err
}
