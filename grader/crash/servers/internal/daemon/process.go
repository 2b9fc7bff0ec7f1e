package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// Process names one process for good: a PID can be reused, but not with the same start time.
type Process struct {
	PID     int    `json:"pid"`
	Started string `json:"started"`
}

// Alive reports whether the process is still running.
func (p Process) Alive() bool { return p.Started != "" && startOf(p.PID) == p.Started }

// Kill sends SIGKILL to the group that p leads, and waits until p has let go of its ports and files.
func (p Process) Kill(ctx context.Context) error {
	if err := p.signal(syscall.SIGKILL); err != nil {
		return err
	}
	return Await(ctx, func() (bool, error) { return !p.Alive(), nil }, nil)
}

// signal sends any signal but SIGKILL to p alone, which decides what becomes of its children.
func (p Process) signal(signal syscall.Signal) error {
	if !p.Alive() {
		return nil
	}
	target := p.PID
	if signal == syscall.SIGKILL {
		target = -p.PID
	}
	if err := syscall.Kill(target, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("signal process %d: %w", p.PID, err)
	}
	return nil
}

// RaiseOpenFiles is a shell command. Go raises its own soft limit, but hands its children
// the original, which is 256 on macOS. That system allows no more than 10,240 by default.
const RaiseOpenFiles = `ulimit -S -n 10240 2>/dev/null || ulimit -S -n "$(ulimit -H -n)"`

// launcher becomes the command once a line arrives, and exits if none does. It
// leaves a loop behind, which ends its own process group if the marker
// file goes: someone who deletes the cache deletes the record too.
const launcher = `read -r _ || exit
exec </dev/null
` + RaiseOpenFiles + `
{ while kill -0 $$ && [ -e "$0" ]; do sleep 5; done; kill -KILL 0; } 2>/dev/null &
exec "$@"`

// detach starts cmd in a session of its own, out of reach of Ctrl-C, for as long
// as the file named marker exists. The command is held back until
// record has returned, so that nothing ever runs unrecorded.
func detach(cmd *exec.Cmd, marker string, record func(Process) error) error {
	cmd.Args = append([]string{"sh", "-c", launcher, marker}, cmd.Args...)
	cmd.Path, cmd.Err = "/bin/sh", nil // the shell searches cmd's own PATH
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	gate, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	defer gate.Close()
	withholdInheritedFiles()
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	if err := record(Process{PID: cmd.Process.Pid, Started: startOf(cmd.Process.Pid)}); err != nil {
		return err
	}
	_, err = fmt.Fprintln(gate)
	return err
}

// withholdInheritedFiles keeps from children the pipes and locks that make or a
// shell left open in this process. A server would hold them for days.
func withholdInheritedFiles() {
	open, _ := os.ReadDir("/dev/fd")
	for _, file := range open {
		if fd, _ := strconv.Atoi(file.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
