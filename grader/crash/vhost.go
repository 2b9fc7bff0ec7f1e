package crash

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash/amqp"
	"ackbook/grader/crash/servers/broker"
)

// brokerDeadline catches a broker that hangs.
const brokerDeadline = time.Minute

// vhost is the engine's own connection to a vhost, which one run has at a time.
type vhost struct {
	lease *broker.Lease

	// chMu lets one goroutine at a time use the connection.
	chMu sync.Mutex
	conn *amqp091.Connection
	ch   *amqp091.Channel

	mu sync.Mutex
	// queues and exchanges are what the scenario and the programs have declared, or tried to.
	queues, exchanges map[string]bool
	// unnamed counts the queues that the broker was asked to name.
	unnamed int
	// actsLater is set once the broker may move a message at a time of its own choosing.
	actsLater bool
	// dirty is set when a run has left something that cannot be deleted by name.
	dirty bool
	// blocked is the broker's reason for an alarm.
	blocked string

	// feedMu guards backlog, and keeps messages in order.
	feedMu sync.Mutex
	// backlog holds the messages that wait for their queue to be declared. exists names those that are.
	backlog map[string][]Message
	exists  map[string]bool
}

func leaseVhost(ctx context.Context, b *broker.Broker) (*vhost, error) {
	lease, err := b.Lease(ctx)
	if err != nil {
		return nil, err
	}
	v := &vhost{
		lease: lease, queues: map[string]bool{}, exchanges: map[string]bool{},
		backlog: map[string][]Message{}, exists: map[string]bool{},
	}
	if err := v.dial(); err != nil {
		lease.Release(true)
		return nil, err
	}
	return v, nil
}

func (v *vhost) dial() error {
	var socket net.Conn
	// Heartbeats catch a frozen broker, and are slow enough for a crowded machine.
	conn, err := amqp091.DialConfig(v.lease.URL(), amqp091.Config{
		Heartbeat: brokerDeadline,
		Dial: func(network, addr string) (_ net.Conn, err error) {
			socket, err = amqp091.DefaultDial(brokerDeadline)(network, addr)
			return socket, err
		},
	})
	if err != nil {
		return err
	}
	alarms := conn.NotifyBlocked(make(chan amqp091.Blocking, 1))
	go func() {
		for alarm := range alarms {
			v.mu.Lock()
			v.blocked += alarm.Reason
			v.mu.Unlock()
			socket.Close() // the broker no longer reads it, so every call would hang
		}
	}()
	v.conn = conn
	return v.openChannel()
}

func (v *vhost) alarm() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.blocked == "" {
		return nil
	}
	return fmt.Errorf("%w: %s", amqp.ErrAlarm, v.blocked)
}

func (v *vhost) openChannel() (err error) {
	if v.ch, err = v.conn.Channel(); err != nil {
		return err
	}
	return v.ch.Confirm(false)
}

func (v *vhost) replaceChannel() error {
	v.chMu.Lock()
	defer v.chMu.Unlock()
	return errors.Join(v.ch.Close(), v.openChannel())
}

// call makes requests of the broker. The broker may refuse one, such as for a queue
// that is missing or is a program's own. That is no error, and call replaces the channel.
func (v *vhost) call(requests func(*amqp091.Channel) error) (refused, err error) {
	v.chMu.Lock()
	defer v.chMu.Unlock()
	err = requests(v.ch)
	if refusal := (*amqp091.Error)(nil); errors.As(err, &refusal) && refusal.Server && refusal.Recover {
		return err, v.openChannel()
	}
	return nil, err
}

// insist is call for requests that must not be refused.
func (v *vhost) insist(requests func(*amqp091.Channel) error) error {
	return errors.Join(v.call(requests))
}

func (v *vhost) ping() error {
	return v.insist(func(ch *amqp091.Channel) error {
		return ch.ExchangeDeclarePassive("amq.direct", "direct", true, false, false, false, nil)
	})
}

// track remembers what a method creates, for empty to delete. It returns the count of queues and exchanges.
func (v *vhost) track(m amqp.Method) (declarations int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case m.Kind == amqp.ExchangeBind:
		v.dirty = true
	case m.Kind == amqp.QueueDeclare && m.Queue == "":
		v.unnamed++
		v.dirty = v.dirty || m.NoWait || !m.Exclusive // the broker's name for it may never pass the tap
	case m.Kind == amqp.QueueDeclare:
		v.queues[m.Queue] = true
		v.actsLater = v.actsLater || mayActLater(amqp.ReadTable(m.Arguments))
	case m.Expiration != "":
		v.actsLater = true
	case m.Kind == amqp.ExchangeDeclare && m.Exchange != "" && !strings.HasPrefix(m.Exchange, "amq."):
		v.exchanges[m.Exchange] = true
	}
	return len(v.queues) + len(v.exchanges) + v.unnamed
}

// addQueue is track for a queue that the scenario declares.
func (v *vhost) addQueue(name string, actsLater bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.queues[name], v.actsLater = true, v.actsLater || actsLater
}

func (v *vhost) markDirty() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.dirty = true
}

// declare declares a durable queue for the scenario.
func (v *vhost) declare(queue string, args amqp091.Table) (refused, err error) {
	v.addQueue(queue, mayActLater(args))
	return v.call(func(ch *amqp091.Channel) error {
		_, err := ch.QueueDeclare(queue, true, false, false, false, args)
		return err
	})
}

// empty readies the vhost for its next run, which is far quicker than making a
// new one, and reports whether it could. No program is running any more.
func (v *vhost) empty() bool {
	if v.dirty {
		return false
	}
	err := v.insist(func(ch *amqp091.Channel) (err error) {
		for queue := range v.queues {
			_, failed := ch.QueueDelete(queue, false, false, false)
			err = errors.Join(err, failed)
		}
		for exchange := range v.exchanges {
			err = errors.Join(err, ch.ExchangeDelete(exchange, false, false))
		}
		return err
	})
	clear(v.queues)
	clear(v.exchanges)
	clear(v.backlog)
	clear(v.exists)
	v.unnamed, v.actsLater = 0, false
	v.dirty = v.dirty || err != nil || v.ch.IsClosed()
	return !v.dirty
}

// release ends the lease of a vhost that has been emptied.
func (v *vhost) release() {
	v.conn.Close()
	v.lease.Release(!v.dirty)
}
