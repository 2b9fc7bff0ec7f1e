package sandbox

import (
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Command describes a process and all that it may touch. Its paths are absolute.
type Command struct {
	// Path is a statically linked program.
	Path string
	Args []string
	// Env is the whole environment.
	Env []string
	// Dir is the working folder. A confined process finds there only what
	// Readable and Writable name, and a little space of its own.
	Dir string
	// Readable are files and folders; Writable are files that already exist.
	Readable, Writable []string
	// Shared is a folder whose files the process may write. It can add none and remove
	// none. The caller may do both, between a [Box.Reset] and the next start.
	Shared string
	// Compiler asks for the larger limits that compiling and linking need, and
	// shows the process the whole folder of Path.
	Compiler bool
	// Stdin is empty if it is nil.
	Stdin *os.File
	// Stdout and Stderr are treated as by exec.Cmd.
	Stdout, Stderr io.Writer
	// Files become descriptors 3, 4 and so on.
	Files []*os.File
	// Ports is how many TCP addresses the process gets to dial. PortEnv returns the environment entries that name them.
	Ports   int
	PortEnv func(addrs []string) []string
}

// environ returns the whole environment, given the addresses of the ports.
func (c Command) environ(addrs []string) []string {
	if c.Ports == 0 {
		return c.Env
	}
	return slices.Concat(c.Env, c.PortEnv(addrs))
}

// Process is a started Command. Its methods are safe for concurrent use.
type Process struct {
	// Listeners accept what the process dials at its ports. The caller closes them.
	Listeners []net.Listener

	program program
	// started is a moment before the start of an unconfined process, and zero for any other.
	started  time.Time
	output   output
	cleanups []func()
	waited   sync.Once
	exit     Exit
}

// program is a running process. Signals sent after its end go nowhere.
type program interface {
	terminate()
	kill()
	wait() syscall.WaitStatus
	pid() int
}

// Exit says how a process ended.
type Exit struct {
	Code   int
	Signal syscall.Signal // zero unless a signal ended it
}

func (p *Process) closeListeners() {
	for _, listener := range p.Listeners {
		listener.Close()
	}
}

// Terminate sends the process SIGTERM.
func (p *Process) Terminate() { p.program.terminate() }

// Kill ends the process and its children at once.
func (p *Process) Kill() { p.program.kill() }

// SleepsFor returns a time in which a Go program will do nothing unless it gets input.
// It is zero wherever that cannot be known: for a confined process, and on macOS.
func (p *Process) SleepsFor() time.Duration {
	if p.started.IsZero() {
		return 0
	}
	// Linux does not say when the sleep began, so assume the earliest.
	return max(0, sleepOf(p.program.pid())-time.Since(p.started))
}

// IsStarved reports whether the process is waiting for a processor or the disk. One that
// has had a second of processor time is taken to be in a loop instead. On macOS it is false.
func (p *Process) IsStarved() bool {
	wants, used := demandOf(p.program.pid())
	return wants && used < time.Second
}

// Wait returns once the process has ended and its output is copied. It leaves
// none of the process's children running.
func (p *Process) Wait() Exit {
	p.waited.Do(func() {
		status := p.program.wait()
		p.output.finish()
		for _, cleanup := range p.cleanups {
			cleanup()
		}
		p.exit = Exit{Code: status.ExitStatus()}
		if status.Signaled() {
			p.exit.Signal = status.Signal()
		}
	})
	return p.exit
}
