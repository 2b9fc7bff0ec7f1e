package crashtest

import (
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"ackbook/grader/crash"
	"ackbook/grader/internal/crashtest/plan"
	"ackbook/grader/internal/crashtest/proctree"
)

// host starts the service as its plan says: unconfined, in the plan's folder.
type host struct {
	plan *plan.Plan
	cpu  *cpuMeter
}

// cpuMeter adds up the processor time of a run's processes.
type cpuMeter struct{ atomic.Int64 }

func (m *cpuMeter) total() time.Duration { return time.Duration(m.Load()) }

func listen() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }

// Start implements [crash.Host].
func (h host) Start(c crash.Command) (crash.Process, error) {
	listeners, env, err := c.Listen()
	if err != nil {
		return nil, err
	}
	urls := map[string]string{}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if len(urls) == 0 { // the broker's comes first
			name = h.plan.RabbitMQ.Env
		}
		urls[name] = value
	}
	tree, err := startCommand(h.plan, h.plan.Run, urls, proctree.Command{Output: c.Output})
	if err != nil {
		crash.CloseAll(listeners)
		return nil, err
	}
	return process{tree, listeners, h.cpu}, nil
}

// Reset implements [crash.Host].
func (host) Reset() {}

// Close implements [crash.Host].
func (host) Close() {}

// startCommand starts one of the plan's commands, with the given values for its URL variables.
func startCommand(p *plan.Plan, command plan.Command, urls map[string]string, c proctree.Command) (*proctree.Tree, error) {
	free, err := listen()
	if err != nil {
		return nil, err
	}
	free.Close()
	marks := p.Placeholders(urls)
	marks[plan.PortMark] = strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	c.Dir = p.Dir
	c.Args, c.Env = p.Expand(command, urls, marks)
	return proctree.Start(c)
}

type process struct {
	*proctree.Tree
	listeners []net.Listener
	cpu       *cpuMeter
}

func (p process) Listeners() []net.Listener { return p.listeners }

func (p process) Wait() crash.ExitStatus {
	exit := p.Tree.Wait()
	p.cpu.Add(int64(exit.CPU))
	switch signal := exit.Status.Signal(); {
	case !exit.Status.Signaled():
		return crash.ExitStatus{Code: exit.Status.ExitStatus()}
	case signal == syscall.SIGTERM || signal == syscall.SIGINT:
		// In a session of its own, the service has sent that to itself, as many do to shut down.
		return crash.ExitStatus{Code: 128 + int(signal)}
	default:
		return crash.ExitStatus{Signal: signal}
	}
}
