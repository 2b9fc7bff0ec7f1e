package broker

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/cachedir"
)

const childEnv = "ACKBOOK_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childEnv) == "" {
		os.Exit(m.Run())
	}
	if err := leaseAndLitter(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// leaseAndLitter is all that a child does: it exits holding a lease, with a queue left in it.
// If the lease is for an outage, it begins that and waits to be killed.
func leaseAndLitter() error {
	ctx := context.Background()
	var role Role
	var outage Outage
	if _, err := fmt.Sscan(os.Getenv(childEnv), &role, &outage); err != nil {
		return err
	}
	b, err := Open(ctx, role, func(news string) { fmt.Println(news) })
	if err != nil {
		return err
	}
	lease, err := b.For(outage).Lease(ctx)
	if err != nil {
		return err
	}
	conn, err := amqp.Dial(lease.URL())
	if err != nil {
		return err
	}
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	fmt.Println("leased on", lease.Addr)
	if _, err = ch.QueueDeclare("litter", true, false, false, false, nil); err != nil || outage == noOutage {
		return err
	}
	if _, err := lease.BeginOutage(ctx); err != nil {
		return err
	}
	time.Sleep(time.Hour)
	lease.Release(false)
	return nil
}

func child(t *testing.T, role Role, outage Outage) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), fmt.Sprintf("%s=%d %d", childEnv, role, outage))
	return cmd
}

// useOwnHome gives a test nodes that it may kill, of the kind that the user's are.
func useOwnHome(t *testing.T) {
	t.Helper()
	if usual := record(t, open(t, Shared)); usual.local() {
		t.Setenv(EnvRabbitMQ, usual.Nodes[0].Local.Programs) // rather than install another
	}
	t.Setenv(cachedir.Env, filepath.Join(t.TempDir(), "Zoë's cache"))
	t.Cleanup(func() {
		_, err := Stop(context.Background(), nil)
		assert.NoError(t, err)
	})
}

func open(t *testing.T, role Role) *Broker {
	t.Helper()
	b, err := Open(t.Context(), role, nil)
	require.NoError(t, err)
	return b
}

func record(t *testing.T, b *Broker) *instance {
	t.Helper()
	n := b.manager.Load()
	require.NotNil(t, n)
	return n
}

func lease(t *testing.T, b *Broker) *Lease {
	t.Helper()
	l, err := b.Lease(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { l.Release(false) })
	return l
}

func channel(t *testing.T, l *Lease) *amqp.Channel {
	t.Helper()
	conn, err := amqp.Dial(l.URL())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	require.NoError(t, err)
	return ch
}

// send declares a durable queue, and has one message confirmed in it for each delivery mode.
func send(t *testing.T, l *Lease, queue string, modes ...uint8) {
	t.Helper()
	ch := channel(t, l)
	_, err := ch.QueueDeclare(queue, true, false, false, false, nil)
	require.NoError(t, err)
	require.NoError(t, ch.Confirm(false))
	for _, mode := range modes {
		confirm, err := ch.PublishWithDeferredConfirm("", queue, false, false, amqp.Publishing{DeliveryMode: mode})
		require.NoError(t, err)
		require.True(t, confirm.Wait())
	}
}

const missing = -1

// depth counts a queue's ready messages.
func depth(t *testing.T, l *Lease, queue string) int {
	t.Helper()
	q, err := channel(t, l).QueueDeclarePassive(queue, false, false, false, false, nil)
	if err != nil {
		require.ErrorContains(t, err, "NOT_FOUND - no queue")
		return missing
	}
	return q.Messages
}

// lost reports whether the node has died or been stopped since the lease began.
func lost(l *Lease) bool { return !l.broker.manager.Load().upAs(l.instanceID) }
