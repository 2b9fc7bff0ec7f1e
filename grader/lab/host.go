package lab

import (
	"net"
	"time"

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
	return process{started, c.Ports}, err
}

type process struct {
	*sandbox.Process
	ports int
}

// SleepsFor is in doubt whenever input may be on its way: from a server other
// than the broker, or from a thread that is waiting for a processor.
func (p process) SleepsFor() time.Duration {
	if p.ports > 1 || sandbox.MachineIsCrowded() {
		return 0
	}
	return p.Process.SleepsFor()
}

func (p process) Listeners() []net.Listener { return p.Process.Listeners }

func (p process) Wait() crash.ExitStatus {
	exit := p.Process.Wait()
	return crash.ExitStatus{Code: exit.Code, Signal: exit.Signal}
}
