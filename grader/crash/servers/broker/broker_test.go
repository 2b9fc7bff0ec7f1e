package broker

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"ackbook/grader/crash/servers/internal/daemon"
)

// TestOneNode is one story, because every boot costs seconds.
func TestOneNode(t *testing.T) {
	useOwnHome(t)
	for _, chapter := range []struct {
		name string
		test func(*testing.T)
	}{
		{"processes that start together share one node", testSharedStart},
		{"a vhost is reused only after a clean release", testReuse},
		{"a lease's user can enter no other vhost", testIsolation},
		{"a lease waits while every slot is held", testFullPool},
		{"one restart serves all who wait", testRestart},
		{"a restart waits for a lease in use", testRestartWaits},
		{"a crash keeps what was confirmed", testCrash},
		{"one alarm serves all who wait", testAlarm},
		{"a holder that dies leaves no alarm", testAbandonedAlarm},
		{"leases for different outages take turns", testTurns},
		{"a node is not ready until it counts itself as running", testReadiness},
		{"a dead node is replaced, even after a boot is killed", testReplacement},
		{"stop leaves nothing behind", testStop},
	} {
		if !t.Run(chapter.name, chapter.test) {
			return
		}
	}
}

func testSharedStart(t *testing.T) {
	// The children inherit a pipe, as from make. It closes only if the node does not hold it.
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	said := make([]string, 3)
	var children errgroup.Group
	for i := range said {
		cmd := child(t, Restartable, noOutage)
		cmd.ExtraFiles = []*os.File{writer}
		children.Go(func() error {
			output, err := cmd.CombinedOutput()
			said[i] = string(output)
			return err
		})
	}
	require.NoError(t, children.Wait(), said)
	require.NoError(t, writer.Close())
	_, err = io.ReadAll(reader)
	require.NoError(t, err)

	all := strings.Join(said, "")
	assert.Equal(t, 1, strings.Count(all, "grader broker stop"), all)
	assert.Equal(t, len(said), strings.Count(all, "leased on "+record(t, open(t, Restartable)).Nodes[0].Addr()), all)
}

func testReuse(t *testing.T) {
	b := open(t, Restartable)
	first := lease(t, b)
	assert.Equal(t, missing, depth(t, first, "litter"), "left by a holder that exited")
	send(t, first, "kept")
	first.Release(true)

	second := lease(t, b)
	require.Equal(t, first.Vhost, second.Vhost)
	assert.Zero(t, depth(t, second, "kept"), "the vhost is taken on trust")
	second.Release(false)
	second.Release(true)

	assert.Equal(t, missing, depth(t, lease(t, b), "kept"))
}

func testIsolation(t *testing.T) {
	b := open(t, Restartable)
	alice, bob := lease(t, b), lease(t, b)
	_, err := amqp.Dial(amqpURL(alice.Addr, alice.User, alice.Password, bob.Vhost))
	assert.ErrorContains(t, err, "NOT_ALLOWED")
	assert.NotEqual(t, alice.Password, bob.Password)
	assert.ErrorIs(t, record(t, b).get(t.Context(), nil, "users", "guest"), errNotFound)
}

func testFullPool(t *testing.T) {
	b := open(t, Restartable)
	held := make([]*flock.Flock, slots)
	for i := range held {
		l := Lease{broker: b}
		locked, err := l.trySlot()
		require.NoError(t, err)
		require.True(t, locked)
		held[i] = l.slot
		t.Cleanup(func() { _ = l.slot.Close() })
	}
	locked, err := (&Lease{broker: b}).trySlot()
	require.NoError(t, err)
	require.False(t, locked)

	go held[1].Close()
	assert.Equal(t, "lease-001", lease(t, b).Vhost)
}

func testRestart(t *testing.T) {
	b := open(t, Restartable)
	before := record(t, b)
	leases := []*Lease{lease(t, b), lease(t, b), lease(t, b)}
	var waiters errgroup.Group
	for _, l := range leases {
		send(t, l, "tasks", amqp.Persistent, amqp.Transient)
		waiters.Go(func() error { return l.Restart(t.Context()) })
	}
	require.NoError(t, waiters.Wait())
	assert.Equal(t, before.Strikes+1, record(t, b).Strikes)
	for _, l := range leases {
		assert.Equal(t, 1, depth(t, l, "tasks"), "only the persistent message survives")
		assert.False(t, lost(l))
	}
}

func testRestartWaits(t *testing.T) {
	b := open(t, Restartable)
	busy := lease(t, b)
	send(t, busy, "tasks", amqp.Transient)

	ctx, cancel := context.WithCancel(t.Context())
	impatient, err := Open(ctx, Restartable, func(string) { cancel() }) // it reports the wait
	require.NoError(t, err)
	assert.ErrorIs(t, impatient.Restart(ctx), context.Canceled)
	assert.Equal(t, 1, depth(t, busy, "tasks"))
}

func testCrash(t *testing.T) {
	l := lease(t, open(t, Restartable))
	send(t, l, "tasks", amqp.Transient)
	refusal := errors.New("not now")
	require.ErrorIs(t, l.CrashAfter(t.Context(), func() error { return refusal }), refusal)
	require.Equal(t, 1, depth(t, l, "tasks"))

	var closed chan *amqp.Error
	require.NoError(t, l.CrashAfter(t.Context(), func() error {
		closed = channel(t, l).NotifyClose(make(chan *amqp.Error, 1))
		send(t, l, "tasks", amqp.Persistent)
		return nil
	}))
	assert.False(t, (<-closed).Server, "a killed broker says no goodbye")
	assert.Equal(t, 1, depth(t, l, "tasks"))
	assert.False(t, lost(l))
}

// testReadiness puts the node back into the last moment of its boot, which is too short to catch.
func testReadiness(t *testing.T) {
	n := record(t, open(t, Restartable))
	eval := func(script string) error { return n.eval(t.Context(), script) }

	// RabbitMQ 3.10 counts itself as running even then, and so is safe to use.
	counted := eval(`rabbit_boot_state:set(core_started), [_] = rabbit_nodes:all_running().`) == nil
	assert.Equal(t, counted, n.countsAsRunning(t.Context(), n.Nodes[0]))

	require.NoError(t, eval(`rabbit_boot_state:set(ready).`))
	assert.True(t, n.countsAsRunning(t.Context(), n.Nodes[0]))
}

func testReplacement(t *testing.T) {
	b := open(t, Restartable)
	old, dead := lease(t, b), record(t, b)
	require.NoError(t, dead.Nodes[0].Host().Stop(t.Context(), syscall.SIGKILL))
	assert.True(t, lost(old))
	assert.ErrorIs(t, old.Restart(t.Context()), errLost)

	starter := child(t, Restartable, noOutage)
	require.NoError(t, starter.Start())
	var abandoned *instance
	require.NoError(t, daemon.Await(t.Context(), func() (bool, error) {
		abandoned = b.manager.Load()
		return abandoned != nil && abandoned.ID != dead.ID && abandoned.Nodes[0].Host().Alive(), nil
	}, nil))
	require.NoError(t, starter.Process.Kill())
	require.Error(t, starter.Wait())

	old.Release(true) // a promise about the old node says nothing of the new
	send(t, lease(t, b), "tasks")
	assert.True(t, lost(old))
	assertGone(t, dead)
	if record(t, b).ID != abandoned.ID { // unless it was ready before the kill
		assertGone(t, abandoned)
	}
}

func testStop(t *testing.T) {
	n := record(t, open(t, Restartable))
	running, err := Running(t.Context())
	require.NoError(t, err)
	require.Len(t, running, 1)
	assert.Equal(t, n.Nodes[0].Addr(), running[0].Addr)
	assertOnlyOnLoopback(t, n)

	stopped, err := Stop(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, 1, stopped)
	assertGone(t, n)
	assert.NoDirExists(t, filepath.Join(n.Dir(), "data"))
	running, err = Running(t.Context())
	require.NoError(t, err)
	assert.Empty(t, running)
}

func assertGone(t *testing.T, n *instance) {
	t.Helper()
	for _, node := range n.Nodes {
		assert.False(t, node.Host().Alive(), "the server")
	}
	assert.False(t, n.Helper.Alive(), "epmd")
	assert.False(t, n.Watcher.Alive(), "the watcher")
}

// assertOnlyOnLoopback binds the node's ports on another address. On Linux that
// fails for a port which is open on every interface.
func assertOnlyOnLoopback(t *testing.T, n *instance) {
	t.Helper()
	var ports []int
	for _, node := range n.Nodes {
		ports = append(ports, node.Ports...)
	}
	for _, port := range ports {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2), Port: port})
		assert.NotErrorIs(t, err, syscall.EADDRINUSE)
		_ = listener.Close()
	}
}

func TestSharedNodeRefusesToRestartForALease(t *testing.T) {
	l := lease(t, open(t, Shared))
	defer l.Release(true)
	assert.ErrorIs(t, l.Restart(t.Context()), errNotRestartable)
	assert.ErrorIs(t, l.CrashAfter(t.Context(), nil), errNotRestartable)
}

func BenchmarkWarmLease(b *testing.B) {
	for b.Loop() {
		warm, err := Open(b.Context(), Shared, nil)
		require.NoError(b, err)
		l, err := warm.Lease(b.Context())
		require.NoError(b, err)
		l.Release(true)
	}
}
