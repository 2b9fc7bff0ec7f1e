package lab

import (
	"net"

	"ackbook/grader/crash"
	"ackbook/grader/internal/judge/sandbox"
)

// host starts the student's program, in the sandbox if the grader asks for one.
type host struct {
	*sandbox.Box
	program string
}

func (h host) Start(c crash.Command) (crash.Process, error) {
	started, err := h.Box.Start(sandbox.Command{
		Path: h.program, Args: c.Args, Dir: c.Dir, Shared: c.Shared,
		Stdin: c.Input, Stdout: c.Output, Stderr: c.Output, Files: c.Files,
		Ports: c.Ports, PortEnv: c.Env,
	})
	return process{started}, err
}

type process struct{ *sandbox.Process }

func (p process) Listeners() []net.Listener { return p.Process.Listeners }

func (p process) Wait() crash.ExitStatus {
	exit := p.Process.Wait()
	return crash.ExitStatus{Code: exit.Code, Signal: exit.Signal}
}
