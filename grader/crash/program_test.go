package crash_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"ackbook/grader/crash"
	"ackbook/grader/crash/servers/broker"
)

// The test binary is also the program under test: a forwarder from one queue to another.
const (
	habitsEnv = "FORWARDER_HABITS"
	input     = "input"
	output    = "output"
)

func TestMain(m *testing.M) {
	if habits, ok := os.LookupEnv(habitsEnv); ok {
		fmt.Println(forward(func(habit string) bool { return slices.Contains(strings.Fields(habits), habit) }))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// forward is right unless it has a bad habit.
func forward(has func(habit string) bool) error {
	conn, err := amqp091.Dial(os.Getenv("AMQP_URL"))
	if err != nil {
		return err
	}
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	var arguments amqp091.Table
	if has("quorum") {
		arguments = amqp091.Table{"x-queue-type": "quorum"}
	}
	for i := 0; has("hoards"); i++ {
		if _, err := ch.QueueDeclare(fmt.Sprint("queue-", i), true, false, false, true, nil); err != nil {
			return err
		}
	}
	_, inputErr := ch.QueueDeclare(input, true, false, false, false, arguments)
	_, outputErr := ch.QueueDeclare(output, true, false, false, false, nil)
	if err := errors.Join(inputErr, outputErr, ch.Confirm(false)); err != nil {
		return err
	}
	returns := ch.NotifyReturn(make(chan amqp091.Return, 1))
	deliveries, err := ch.Consume(input, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	for d := range deliveries {
		if has("self-kill") {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			time.Sleep(time.Minute)
		}
		if has("acks-first") {
			_ = d.Ack(false)
		}
		confirm, err := ch.PublishWithDeferredConfirm("", output, !has("not-mandatory"), false, amqp091.Publishing{Body: d.Body})
		if err != nil {
			return err
		}
		if taken := confirm.Wait(); (!taken && !has("ignores-nack")) || len(returns) > 0 {
			return errors.New("not taken")
		}
		if !has("acks-first") {
			_ = d.Ack(false)
		}
	}
	return errors.New("the deliveries ended")
}

// forwarderHost starts the forwarder with the given habits.
type forwarderHost string

func (forwarderHost) Reset() {}
func (forwarderHost) Close() {}

func (h forwarderHost) Start(c crash.Command) (crash.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	listeners, env, err := c.Listen()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	cmd.Env = slices.Concat(env, []string{habitsEnv + "=" + string(h)})
	cmd.Stdout, cmd.Stderr = c.Output, c.Output
	return forwarder{cmd, listeners}, cmd.Start()
}

type forwarder struct {
	cmd       *exec.Cmd
	listeners []net.Listener
}

func (f forwarder) Listeners() []net.Listener { return f.listeners }
func (f forwarder) Terminate()                { _ = f.cmd.Process.Signal(syscall.SIGTERM) }
func (f forwarder) Kill()                     { _ = f.cmd.Process.Kill() }

func (f forwarder) Wait() crash.ExitStatus {
	_ = f.cmd.Wait() // the state says all that the error does
	status := f.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return crash.ExitStatus{Signal: status.Signal()}
	}
	return crash.ExitStatus{Code: status.ExitStatus()}
}

func forwarderEngine(t *testing.T, habits string, record bool) *crash.Engine {
	t.Helper()
	node, err := broker.Open(t.Context(), broker.Shared, nil)
	require.NoError(t, err)
	return crash.New(t.Context(), crash.Params{
		Broker: node, NewHost: func() crash.Host { return forwarderHost(habits) }, Dir: t.TempDir(), Overlap: 4, Record: record,
	})
}

// forwardOne requires that one message reaches the output.
func forwardOne(r *crash.Run) {
	r.Revive()
	r.Publish(input, crash.Message{Name: "parcel-1", Publishing: amqp091.Publishing{Body: []byte("parcel-1")}})
	r.Start("worker")
	r.RequireDrained()
	var arrived []crash.Message
	r.Verify(crash.Audit{Count: func() map[string]int {
		arrived = append(arrived, r.Take(output)...)
		return crash.Count(arrived)
	}})
}
