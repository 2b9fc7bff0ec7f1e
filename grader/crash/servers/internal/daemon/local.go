package daemon

import (
	"context"
	"fmt"
	"os"
	"syscall"
)

// Local is the record of a node that runs from installed programs, apart from any system service.
type Local struct {
	// Programs is the installation's folder of programs.
	Programs string  `json:"programs"`
	Data     string  `json:"data"`
	Log      string  `json:"log"`
	Server   Process `json:"server"`
}

// Alive reports whether the server, or the script that becomes it, is running.
func (l *Local) Alive() bool { return l.Server.Alive() }

// Freeze sends SIGSTOP or SIGCONT.
func (l *Local) Freeze(frozen bool) error {
	if frozen {
		return l.Server.signal(syscall.SIGSTOP)
	}
	return l.Server.signal(syscall.SIGCONT)
}

// Stop sends a signal to the server, and waits until it is gone.
func (l *Local) Stop(ctx context.Context, signal syscall.Signal) error {
	if err := l.Server.signal(signal); err != nil {
		return err
	}
	return Await(ctx, func() (bool, error) { return !l.Alive(), nil }, nil)
}

func (l *Local) remove(context.Context) error { return os.RemoveAll(l.Data) }

// Output returns what the server has printed since it last started.
func (l *Local) Output(context.Context) string {
	log, _ := os.ReadFile(l.Log)
	return string(log)
}

func (l *Local) String() string { return fmt.Sprintf("process %d, from %s", l.Server.PID, l.Programs) }
