package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"ackbook/grader/internal/judge/sandbox/launch"
)

// firstPort is the first that a namespace gives out. It gives none twice.
// None is RabbitMQ's port, which an unconfined program could not rely on.
const firstPort = 20672

// errNamespaceGone means that a namespace's process 1 has died, and so all else in it.
var errNamespaceGone = errors.New("its first process is gone")

// namespace is a running bubblewrap, whose process 1 is the launcher.
type namespace struct {
	options     []string
	bwrap       *exec.Cmd
	errorOutput strings.Builder
	link        launch.Link
	// ports counts those that have been given out.
	ports int
	// dirty is set once the namespace holds a file that a program may have written.
	dirty atomic.Bool
}

func (b *Box) startInBubblewrap(process *Process, c Command, plan launch.Plan, first launch.Init, stdout, stderr *os.File) (err error) {
	c.Dir = cmp.Or(c.Dir, "/tmp")
	first.Scratch = slices.Compact([]string{"/tmp", c.Dir})
	plan.Path = inside(c.Path)
	options := b.policy.options(c, first)

	if b.namespace != nil && slices.Equal(b.namespace.options, options) {
		// An earlier process may have ended the namespace, which is no fault of the machine.
		if err := b.namespace.start(process, c, plan, stdout, stderr); !errors.Is(err, errNamespaceGone) {
			return err
		}
	}
	b.closeNamespace()
	namespace := &namespace{options: options}
	if err := namespace.open(b.policy.Bwrap, first); err != nil {
		return err
	}
	if err := namespace.start(process, c, plan, stdout, stderr); err != nil {
		return fmt.Errorf("the sandbox failed: %w", cmp.Or(namespace.close(), err))
	}
	b.namespace = namespace
	return nil
}

func (n *namespace) start(process *Process, c Command, plan launch.Plan, stdout, stderr *os.File) error {
	if len(c.Writable) > 0 {
		n.dirty.Store(true)
	}
	var addrs []string
	for range c.Ports {
		port := firstPort + n.ports
		plan.Ports, addrs = append(plan.Ports, port), append(addrs, fmt.Sprintf("127.0.0.1:%d", port))
		n.ports++
	}
	plan.Env = c.environ(addrs)
	replies, theirs, err := launch.NewLink()
	if err != nil {
		return err
	}
	err = n.link.Send(plan, append([]*os.File{theirs, c.Stdin, stdout, stderr}, c.Files...)...)
	theirs.Close()

	var started launch.Started
	var handles []*os.File
	if err == nil {
		handles, err = replies.Receive(&started)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("%w: %w", errNamespaceGone, err)
	case started.Error != "":
		err = errors.New(started.Error)
	default:
		err = process.adoptListeners(handles[1:])
	}
	if err != nil {
		replies.Close()
		return err
	}
	process.program = &confinedProcess{namespace: n, replies: replies, pidfd: handles[0]}
	return nil
}

func (p *Process) adoptListeners(sockets []*os.File) (err error) {
	for _, socket := range sockets {
		listener, failed := net.FileListener(socket)
		if failed == nil {
			p.Listeners = append(p.Listeners, listener)
		}
		err = errors.Join(err, failed, socket.Close())
	}
	return err
}

func (n *namespace) isDirty() bool { return n.dirty.Load() }

// close returns what bubblewrap or the launcher has printed as an error, if anything.
func (n *namespace) close() error {
	n.link.Close() // which ends the launcher
	err := n.bwrap.Wait()
	if errorOutput := strings.TrimSpace(n.errorOutput.String()); errorOutput != "" {
		return errors.New(errorOutput)
	}
	return err
}

// confinedProcess is a program in a namespace, where it is the child of the launcher.
type confinedProcess struct {
	namespace *namespace
	replies   launch.Link
	pidfd     *os.File
}

func (p *confinedProcess) pid() (pid int) {
	p.withPidfd(func(fd uintptr) { pid = pidOf(fd) })
	return pid
}

func (p *confinedProcess) terminate() { p.signal(unix.SIGTERM) }

// kill has only one process to end, since the program cannot fork.
func (p *confinedProcess) kill() { p.signal(unix.SIGKILL) }

func (p *confinedProcess) signal(signal unix.Signal) {
	p.withPidfd(func(fd uintptr) { _ = unix.PidfdSendSignal(int(fd), signal, nil, 0) })
}

// withPidfd does nothing once the process has been waited for.
func (p *confinedProcess) withPidfd(use func(fd uintptr)) {
	if raw, err := p.pidfd.SyscallConn(); err == nil {
		_ = raw.Control(use)
	}
}

func (p *confinedProcess) wait() syscall.WaitStatus {
	defer p.replies.Close()
	defer p.pidfd.Close()
	var ended launch.Ended
	if _, err := p.replies.Receive(&ended); err != nil { // the launcher has died, so the kernel kills the program
		ended = launch.Ended{Status: syscall.WaitStatus(syscall.SIGKILL), Dirty: true}
	}
	if ended.Dirty {
		p.namespace.dirty.Store(true)
	}
	return ended.Status
}
