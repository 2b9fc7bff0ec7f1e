package sandbox

import (
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// child is a program that this process started itself, as the leader of a
// process group.
type child struct {
	cmd *exec.Cmd

	mu    sync.Mutex
	ended bool // from here on, the group's number may be another's
}

func startUnconfined(process *Process, c Command, stdout, stderr *os.File) error {
	env, err := process.listenOnLoopback(c)
	if err != nil {
		return err
	}
	cmd := exec.Command(c.Path, c.Args...)
	cmd.Env, cmd.Dir, cmd.ExtraFiles = append([]string{}, env...), c.Dir, c.Files // a nil Env would be ours
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, stdout, stderr
	cmd.SysProcAttr = Tethered(syscall.SIGKILL)
	process.started = time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	applyLimits(cmd.Process.Pid, c)
	process.program = &child{cmd: cmd}
	return nil
}

// listenOnLoopback opens the ports of a process that shares our network,
// and returns the process's environment.
func (p *Process) listenOnLoopback(c Command) (env []string, err error) {
	var addrs []string
	for range c.Ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		p.Listeners, addrs = append(p.Listeners, listener), append(addrs, listener.Addr().String())
	}
	return c.environ(addrs), nil
}

func (c *child) pid() int { return c.cmd.Process.Pid }

func (c *child) terminate() { c.signal(c.cmd.Process.Pid, syscall.SIGTERM) }

func (c *child) kill() {
	c.signal(c.cmd.Process.Pid, syscall.SIGKILL) // it may have left its group
	c.signal(-c.cmd.Process.Pid, syscall.SIGKILL)
}

func (c *child) signal(target int, signal syscall.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.ended {
		_ = syscall.Kill(target, signal)
	}
}

// wait ends the group while its leader is dead but not yet reaped, because
// until then no other process can be given its number.
func (c *child) wait() syscall.WaitStatus {
	for awaitDeath(c.cmd.Process.Pid) == syscall.EINTR { //nolint:errorlint,revive // a bare errno; the call is the loop's work
	}
	c.kill()
	c.mu.Lock()
	c.ended = true
	c.mu.Unlock()
	_ = c.cmd.Wait() // the state says all that the error does
	return c.cmd.ProcessState.Sys().(syscall.WaitStatus)
}
