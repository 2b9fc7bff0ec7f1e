package crash

import (
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// Host knows the program under test, and starts its processes. It serves one run at a time.
type Host interface {
	// Start returns an error only for a fault of the machine, never of the program.
	Start(Command) (Process, error)
	// Reset is called after each run, when all its processes have ended.
	Reset()
	Close()
}

// Command is what a run adds to the Host's own command.
type Command struct {
	Args []string
	// Ports is how many TCP ports the Host must open for the process to dial. Given their
	// addresses, Env returns the process's variables: [BrokerEnv] first, then those of the taps.
	Ports int
	Env   func(addrs []string) []string
	// Dir is an empty working folder, and Shared holds the files of [Run.Share].
	Dir, Shared string
	// Input is standard input. If it is nil, that is empty.
	Input *os.File
	// Output takes both standard output and standard error.
	Output io.Writer
	// Files become descriptors 3, 4 and so on.
	Files []*os.File
}

// The variables that tell a process where the broker is.
const (
	// BrokerEnv holds a URL.
	BrokerEnv = "AMQP_URL"
	// ClusterEnv holds one for each of [Params.Addresses], with commas between.
	ClusterEnv = "AMQP_URLS"
)

// Listen opens the ports on loopback, for a process that shares our network, and returns its variables.
func (c Command) Listen() (listeners []net.Listener, env []string, err error) {
	var addrs []string
	for range c.Ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			CloseAll(listeners)
			return nil, nil, err
		}
		listeners, addrs = append(listeners, listener), append(addrs, listener.Addr().String())
	}
	return listeners, c.Env(addrs), nil
}

// CloseAll closes listeners or files whose errors no longer matter.
func CloseAll[T io.Closer](all []T) {
	for _, each := range all {
		_ = each.Close()
	}
}

// Process is a started Command. Its methods must be safe for concurrent use.
type Process interface {
	// Listeners accept what the process dials, one for each port. The engine closes them.
	Listeners() []net.Listener
	// Terminate sends SIGTERM.
	Terminate()
	// Kill ends the process and its children at once.
	Kill()
	// Wait returns when the process and its children have ended, and their output is written.
	Wait() ExitStatus
}

// Observable is a Process whose Host can see why it is silent. The engine then waits
// longer for one that the machine is holding up, and not at all for one that is stuck.
type Observable interface {
	// IsStarved reports whether the process is waiting for a processor or the disk.
	IsStarved() bool
	// SleepsFor returns a time in which the process will do nothing unless it gets input. That is zero if in doubt.
	SleepsFor() time.Duration
}

// ExitStatus says how a process ended.
type ExitStatus struct {
	Code int
	// Signal is zero unless a signal ended it.
	Signal syscall.Signal
}
