package broker

import (
	"testing"
	"time"

	"github.com/ory/dockertest/v3/docker"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/crash/servers/internal/daemon"
)

// TestCluster is one story, because every boot costs seconds.
func TestCluster(t *testing.T) {
	useOwnHome(t)
	for _, chapter := range []struct {
		name string
		test func(*testing.T)
	}{
		{"a queue is led by the node that declares it", testLeader},
		{"one failover serves all who wait", testNodeKilled},
		{"nothing is confirmed while a majority is frozen", testMajorityFrozen},
		{"a holder that dies leaves no node down", testAbandonedOutage},
		{"stop leaves nothing behind", testStopCluster},
	} {
		if !t.Run(chapter.name, chapter.test) {
			return
		}
	}
}

// via returns a channel in confirm mode, through one node.
func via(t *testing.T, l *Lease, node int) *amqp.Channel {
	t.Helper()
	ch := channel(t, &Lease{Addr: l.Addrs[node], User: l.User, Password: l.Password, Vhost: l.Vhost})
	require.NoError(t, ch.Confirm(false))
	return ch
}

func declareVia(t *testing.T, l *Lease, node int, queue, kind string) {
	t.Helper()
	_, err := via(t, l, node).QueueDeclare(queue, true, false, false, false, amqp.Table{"x-queue-type": kind})
	require.NoError(t, err)
	leader, err := l.Leader(t.Context(), queue)
	require.NoError(t, err)
	require.Equal(t, node, leader)
}

func publishTask(t *testing.T, ch *amqp.Channel) *amqp.DeferredConfirmation {
	t.Helper()
	confirm, err := ch.PublishWithDeferredConfirm("", "tasks", false, false, amqp.Publishing{DeliveryMode: amqp.Persistent})
	require.NoError(t, err)
	return confirm
}

func testLeader(t *testing.T) {
	l := lease(t, open(t, Cluster))
	require.Len(t, l.Addrs, ClusterSize)
	assert.Equal(t, l.Addrs[2], l.Addr)
	declareVia(t, l, 0, "first", "quorum")
	declareVia(t, l, 1, "second", "classic")
	declareVia(t, l, 2, "third", "quorum")
	_, err := l.Leader(t.Context(), "absent")
	assert.ErrorIs(t, err, errNotFound)
}

func testNodeKilled(t *testing.T) {
	b := open(t, Cluster).For(NodeKilled)
	before := record(t, b)
	// The second round declares the queues again that were deleted while their node was down or booting.
	for round := range 2 {
		leases := []*Lease{lease(t, b), lease(t, b), lease(t, b)}
		for _, l := range leases {
			declareVia(t, l, 0, "tasks", "quorum")
			require.True(t, publishTask(t, via(t, l, 0)).Wait())
		}
		ends := beginTogether(t, leases...)
		assert.Equal(t, before.Strikes+round+1, record(t, b).Strikes)
		assert.False(t, accepts(amqpURL(leases[0].Addrs[0], daemon.AdminUser, before.Password, "")))
		assert.Equal(t, before.ID, record(t, open(t, Cluster)).ID, "a planned kill is no fault")
		for i, l := range leases {
			// On RabbitMQ 3.10, a channel that first publishes before the election is nacked for ever.
			var ch *amqp.Channel
			require.NoError(t, daemon.Await(t.Context(), func() (bool, error) {
				ch = via(t, l, 2)
				return publishTask(t, ch).Wait(), nil
			}, nil))
			require.NoError(t, ends[i]())
			dropped, err := ch.QueueDelete("tasks", false, false, false)
			require.NoError(t, err)
			assert.Equal(t, 2, dropped)
			l.Release(true)
		}
		assert.True(t, record(t, b).Nodes[0].Host().Alive(), "it is started again with nobody waiting")
	}
}

func testMajorityFrozen(t *testing.T) {
	l := lease(t, open(t, Cluster).For(MajorityFrozen))
	declareVia(t, l, 2, "tasks", "quorum")
	ch := via(t, l, 2)
	end := beginTogether(t, l)[0]
	confirm := publishTask(t, ch)

	require.NoError(t, Mend(t.Context(), nil))
	faults, err := Faults(t.Context())
	require.NoError(t, err)
	assert.Empty(t, faults)
	running, err := Running(t.Context())
	require.NoError(t, err)
	require.Len(t, running, ClusterSize)
	assert.Equal(t, []State{Frozen, Frozen, Serving}, []State{running[0].State, running[1].State, running[2].State})
	select {
	case <-confirm.Done():
		require.Fail(t, "one node of three answered for the queue")
	case <-time.After(time.Second):
	}

	require.NoError(t, end())
	assert.True(t, confirm.Wait())
}

func testAbandonedOutage(t *testing.T) {
	b := open(t, Cluster)
	before := record(t, b)
	for _, outage := range []Outage{MajorityFrozen, NodeKilled} {
		holder := child(t, Cluster, outage)
		require.NoError(t, holder.Start())
		require.NoError(t, daemon.Await(t.Context(), func() (bool, error) { return len(record(t, b).Down) > 0, nil }, nil))
		require.NoError(t, holder.Process.Kill())
		require.Error(t, holder.Wait())

		l := lease(t, open(t, Cluster))
		declareVia(t, l, 0, "tasks", "quorum")
		assert.True(t, publishTask(t, via(t, l, 1)).Wait())
		l.Release(false)
	}
	assert.Equal(t, before.ID, record(t, b).ID)
}

func testStopCluster(t *testing.T) {
	b := open(t, Cluster).For(MajorityFrozen)
	end := beginTogether(t, lease(t, b))[0]
	in := record(t, b)
	assertOnlyOnLoopback(t, in)
	stopped, err := Stop(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, 1, stopped)
	assertGone(t, in)
	assert.ErrorIs(t, end(), errLost)
	if c := in.Nodes[0].Docker; c != nil {
		_, err := c.Engine().Client.NetworkInfo(c.Network)
		assert.ErrorAs(t, err, new(*docker.NoSuchNetwork))
	}
}
