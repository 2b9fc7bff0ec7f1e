package broker

import (
	"context"
	"testing"

	"github.com/gofrs/flock"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"ackbook/grader/crash/servers/internal/daemon"
)

// beginTogether returns the end of each lease's outage.
func beginTogether(t *testing.T, leases ...*Lease) []func() error {
	t.Helper()
	ends := make([]func() error, len(leases))
	var waiters errgroup.Group
	for i, l := range leases {
		waiters.Go(func() (err error) {
			ends[i], err = l.BeginOutage(t.Context())
			return err
		})
	}
	require.NoError(t, waiters.Wait())
	return ends
}

// leaseLater asks for a lease, and delivers it when it comes.
func leaseLater(t *testing.T, b *Broker) <-chan *Lease {
	leased := make(chan *Lease, 1)
	go func() {
		l, _ := b.Lease(t.Context())
		leased <- l
	}()
	return leased
}

// awaitQueue returns when somebody has waited so long that new leases queue behind.
func awaitQueue(t *testing.T, b *Broker) {
	t.Helper()
	require.NoError(t, daemon.Await(t.Context(), func() (bool, error) {
		open, err := available(b.manager.Dir, queueLock, (*flock.Flock).TryRLock)
		return !open, err
	}, nil))
}

func testAlarm(t *testing.T) {
	b := open(t, Restartable)
	before := record(t, b)
	alice, bob := lease(t, b.For(Alarm)), lease(t, b.For(Alarm))
	assert.ErrorIs(t, alice.Restart(t.Context()), errNotRestartable)
	conn, err := amqp.Dial(alice.URL())
	require.NoError(t, err)
	defer conn.Close()
	blocked := conn.NotifyBlocked(make(chan amqp.Blocking, 2))
	ch, err := conn.Channel()
	require.NoError(t, err)

	ends := beginTogether(t, alice, bob)
	assert.Equal(t, before.Strikes+1, record(t, b).Strikes)
	require.NoError(t, ch.Publish("", "tasks", false, false, amqp.Publishing{}))
	assert.True(t, (<-blocked).Active)

	t.Log("A planned alarm is no fault.")
	require.NoError(t, Mend(t.Context(), nil))
	assert.Equal(t, before.ID, record(t, open(t, Restartable)).ID)
	faults, err := Faults(t.Context())
	require.NoError(t, err)
	assert.Empty(t, faults)

	t.Log("It lasts until the last holder ends it.")
	require.NoError(t, alice.leaveOutage(t.Context()))
	assert.ErrorIs(t, record(t, b).alarm(t.Context()), ErrAlarm)
	require.NoError(t, ends[1]())
	require.NoError(t, ends[0]())
	assert.NoError(t, record(t, b).alarm(t.Context()))
	assert.False(t, (<-blocked).Active)
}

func testAbandonedAlarm(t *testing.T) {
	b := open(t, Restartable)
	before := record(t, b)
	holder := child(t, Restartable, Alarm)
	require.NoError(t, holder.Start())
	require.NoError(t, daemon.Await(t.Context(), func() (bool, error) { return record(t, b).LimitChanges > before.LimitChanges, nil }, nil))
	require.NoError(t, holder.Process.Kill())
	require.Error(t, holder.Wait())

	send(t, lease(t, open(t, Restartable)), "tasks", amqp.Persistent)
	assert.Equal(t, before.ID, record(t, b).ID)
	assert.NoError(t, record(t, b).alarm(t.Context()))
}

func testTurns(t *testing.T) {
	b := open(t, Restartable)
	plain := lease(t, b)
	_, err := plain.BeginOutage(t.Context())
	require.ErrorIs(t, err, errNoOutage)

	first, second := leaseLater(t, b.For(Alarm)), leaseLater(t, b.For(Alarm))
	awaitQueue(t, b)
	late := leaseLater(t, b)
	assert.Empty(t, first, "a plain lease is in use")
	plain.Release(true)

	alice, bob := <-first, <-second
	assert.Empty(t, late, "it came after those for the alarm")
	alice.Release(true)
	bob.Release(true)
	(<-late).Release(true)

	t.Log("New leases queue behind an outage that waits, too.")
	alice, bob = lease(t, b.For(Alarm)), lease(t, b.For(Alarm))
	ctx, cancel := context.WithCancel(t.Context())
	var waiter errgroup.Group
	waiter.Go(func() error {
		_, err := alice.BeginOutage(ctx)
		return err
	})
	awaitQueue(t, b)
	cancel()
	assert.ErrorIs(t, waiter.Wait(), context.Canceled)
	send(t, bob, "tasks", amqp.Persistent)
}
