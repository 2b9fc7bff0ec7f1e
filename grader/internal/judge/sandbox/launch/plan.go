//go:build linux

// Package launch is what the sandbox and its launcher have agreed on.
//
// The launcher is a small program with two roles. As the last step it confines
// itself and becomes the student's program. Under bubblewrap it also serves as
// process 1, which starts that last step as often as it is asked, and reports how
// each program ended: a program that was process 1 itself would not die of
// SIGTERM, and bubblewrap's own report cannot tell a signal from an exit code.
package launch

import (
	"encoding/json"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// settingsEnv carries a Plan or an Init, since other users can read a command line.
const settingsEnv = "ACKBOOK_LAUNCH"

// The launcher's arguments. With none, it takes the last step.
const (
	// InitArg asks it to be process 1.
	InitArg = "init"
	// ProbeArg asks it to play a student's program, and to fail unless it is confined.
	ProbeArg = "probe"
)

// Plan tells the launcher what to run, and how.
type Plan struct {
	Path      string
	Args, Env []string
	// Files counts the descriptors, from 3 up, that the program inherits.
	Files  int
	Limits Limits
	// Ports asks process 1 for a socket that listens at each.
	Ports []int
}

// Init tells the launcher how to be process 1.
type Init struct {
	// UID and GID, unless zero, are who it must become.
	UID, GID uint32
	// Scratch are the folders that programs can fill.
	Scratch []string
}

// Environ returns the environment in which the launcher uses these settings.
func Environ[T Plan | Init](settings T) []string {
	encoded, _ := json.Marshal(settings) // no field can fail to encode
	return []string{settingsEnv + "=" + string(encoded), "GOMAXPROCS=1"}
}

// FromEnviron returns the launcher's own settings.
func FromEnviron[T Plan | Init]() (settings T, err error) {
	if err := json.Unmarshal([]byte(os.Getenv(settingsEnv)), &settings); err != nil {
		return settings, fmt.Errorf("%s: %w", settingsEnv, err)
	}
	return settings, nil
}

// Limits maps resources, such as unix.RLIMIT_DATA, to their caps.
type Limits map[int]uint64

// Apply lowers the limits of a process for good. Zero means this process.
func (l Limits) Apply(pid int) error {
	for resource, limit := range l {
		var old unix.Rlimit
		if err := unix.Prlimit(pid, resource, nil, &old); err != nil {
			return fmt.Errorf("reading limit %d: %w", resource, err)
		}
		limit = min(limit, old.Max)
		if err := unix.Prlimit(pid, resource, &unix.Rlimit{Cur: limit, Max: limit}, nil); err != nil {
			return fmt.Errorf("setting limit %d: %w", resource, err)
		}
	}
	return nil
}
