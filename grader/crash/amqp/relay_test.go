package amqp_test

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/crash/amqp"
	"ackbook/grader/crash/servers/broker"
)

// bench is a tap in front of a real vhost, and a way into that vhost that bypasses it.
type bench struct {
	addr   string
	direct *amqp091.Channel
	ended  chan error
}

func forwardAll(_ *amqp.Method, forward func()) bool {
	forward()
	return true
}

func newBench(t *testing.T, toBroker, toProgram amqp.Gate) bench {
	t.Helper()
	node, err := broker.Open(t.Context(), broker.Shared, nil)
	require.NoError(t, err)
	lease, err := node.Lease(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { lease.Release(false) })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })

	b := bench{addr: listener.Addr().String(), direct: dial(t, lease.URL()), ended: make(chan error, 1)}
	_, err = b.direct.QueueDeclare("q", true, false, false, false, nil)
	require.NoError(t, err)
	route := amqp.Route{
		Program: amqp.Login{User: "student", Password: "secret"}, Broker: amqp.Login{User: lease.User, Password: lease.Password},
		Addr: lease.Addr, Vhost: lease.Vhost,
	}
	go func() {
		if conn, err := listener.Accept(); err == nil {
			b.ended <- amqp.Relay(context.Background(), conn, route, toBroker, toProgram)
		}
	}()
	return b
}

func dial(t *testing.T, url string) *amqp091.Channel {
	t.Helper()
	conn, err := amqp091.Dial(url)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	ch, err := conn.Channel()
	require.NoError(t, err)
	return ch
}

func TestAMessageIsSeenWholeAndArrivesWhole(t *testing.T) {
	published := make(chan amqp.Method, 1)
	b := newBench(t, func(m *amqp.Method, forward func()) bool {
		if m.Kind == amqp.Publish {
			published <- *m
		}
		return forwardAll(m, forward)
	}, forwardAll)

	ch := dial(t, "amqp://student:secret@"+b.addr+"/any-vhost-leads-to-its-own")
	body := strings.Repeat("several frames ", 20_000)
	require.NoError(t, ch.Publish("", "q", true, false, amqp091.Publishing{
		ContentType: "text/plain", Headers: amqp091.Table{"attempts": 2}, DeliveryMode: amqp091.Persistent,
		CorrelationId: "c", MessageId: "m-1", Body: []byte(body),
	}))

	m := <-published
	assert.True(t, m.Mandatory && m.Persistent)
	assert.Equal(t, []string{"q", "m-1", body}, []string{m.RoutingKey, m.MessageID, string(m.Body)})
	assert.Contains(t, m.Headers, "attempts")
	deliveries, err := b.direct.Consume("q", "", true, false, false, false, nil)
	require.NoError(t, err)
	assert.Equal(t, body, string((<-deliveries).Body))
}

func TestWhenRelayReturnsTheBrokerHasRequeued(t *testing.T) {
	b := newBench(t, func(m *amqp.Method, forward func()) bool {
		return (m.Kind != amqp.Ack || m.Tag == 1) && forwardAll(m, forward)
	}, forwardAll)
	ch := dial(t, "amqp://student:secret@"+b.addr)
	deliveries, err := ch.Consume("q", "", false, false, false, false, nil)
	require.NoError(t, err)
	for _, body := range []string{"acked", "cut"} {
		require.NoError(t, b.direct.Publish("", "q", false, false, amqp091.Publishing{Body: []byte(body)}))
		require.NoError(t, (<-deliveries).Ack(false))
	}

	require.NoError(t, <-b.ended)
	left, ok, err := b.direct.Get("q", true)
	require.NoError(t, err)
	require.True(t, ok)
	assert.Equal(t, "cut", string(left.Body))
	assert.True(t, left.Redelivered)
	assert.Zero(t, left.MessageCount)
}

func TestAnotherPasswordIsRefused(t *testing.T) {
	b := newBench(t, forwardAll, forwardAll)
	_, err := amqp091.Dial("amqp://student:guess@" + b.addr)
	require.Error(t, err)
	require.ErrorIs(t, <-b.ended, amqp.ErrProtocol)
}

func TestAnotherProtocolIsRefused(t *testing.T) {
	b := newBench(t, forwardAll, forwardAll)
	conn, err := net.Dial("tcp", b.addr)
	require.NoError(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte("AMQP\x03\x01\x00\x00")) // AMQP 1.0, which the broker speaks and the tap cannot follow
	require.NoError(t, err)
	require.ErrorIs(t, <-b.ended, amqp.ErrProtocol)
}
