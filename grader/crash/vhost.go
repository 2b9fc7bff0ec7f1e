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
	// untidy is set when a run has left something that cannot be deleted by name.
	untidy bool
	// blocked is the broker's reason for an alarm.
	blocked string
	// plain is a queue that is durable and has no other setting, and that nobody has bound or deleted.
	plain plainQueue
	// spare is the last run's plain queue, emptied. Making and deleting a queue is most of
	// a short run's cost to the broker, so this one stays until the next run shows that it has no use for it.
	spare plainQueue

	// feedMu guards backlog, and keeps messages in order.
	feedMu sync.Mutex
	// backlog holds the messages that wait for their queue to be declared. exists names those that are.
	backlog map[string][]Message
	exists  map[string]bool
}

type plainQueue struct {
	name string
	// byProgram is true if the program declares it so, and not only the scenario.
	byProgram bool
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
		v.untidy = true
	case m.Kind == amqp.QueueDeclare && m.Queue == "":
		v.unnamed++
		v.untidy = v.untidy || m.NoWait || !m.Exclusive // the broker's name for it may never pass the tap
	case m.Kind == amqp.QueueDeclare:
		v.queues[m.Queue] = true
	case (m.Kind == amqp.QueueBind || m.Kind == amqp.QueueDelete) && (m.Queue == v.plain.name || m.Queue == ""):
		v.plain = plainQueue{}
	case m.Kind == amqp.ExchangeDeclare && m.Exchange != "" && !strings.HasPrefix(m.Exchange, "amq."):
		v.exchanges[m.Exchange] = true
	}
	return len(v.queues) + len(v.exchanges) + v.unnamed
}

func (v *vhost) markPlain(queue plainQueue) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.plain = queue
}

func (v *vhost) markUntidy() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.untidy = true
}

// declare declares a durable queue for the scenario.
func (v *vhost) declare(queue string, args amqp091.Table) (refused, err error) {
	v.track(amqp.Method{Kind: amqp.QueueDeclare, Queue: queue})
	return v.call(func(ch *amqp091.Channel) error {
		_, err := ch.QueueDeclare(queue, true, false, false, false, args)
		return err
	})
}

// useSpare keeps the spare queue if this run would make the same one, and otherwise deletes it.
func (v *vhost) useSpare(wanted func(plainQueue) bool) error {
	spare := v.spare
	if v.spare = (plainQueue{}); spare.name == "" {
		return nil
	}
	if wanted(spare) {
		v.track(amqp.Method{Kind: amqp.QueueDeclare, Queue: spare.name})
		return nil
	}
	err := v.insist(func(ch *amqp091.Channel) error {
		_, err := ch.QueueDelete(spare.name, false, false, false)
		return err
	})
	if err != nil {
		v.markUntidy()
	}
	return err
}

func (v *vhost) dropSpare() error { return v.useSpare(func(plainQueue) bool { return false }) }

// empty readies the vhost for its next run, which is far quicker than making a
// new one, and reports whether it could. No program is running any more.
func (v *vhost) empty() bool {
	if v.untidy {
		return false
	}
	err := v.dropSpare()
	delete(v.queues, v.plain.name)
	err = errors.Join(err, v.insist(func(ch *amqp091.Channel) (err error) {
		for queue := range v.queues {
			_, failed := ch.QueueDelete(queue, false, false, false)
			err = errors.Join(err, failed)
		}
		for exchange := range v.exchanges {
			err = errors.Join(err, ch.ExchangeDelete(exchange, false, false))
		}
		if v.plain.name != "" { // last, when no other queue can still dead-letter into it
			_, failed := ch.QueuePurge(v.plain.name, false)
			err = errors.Join(err, failed)
		}
		return err
	}))
	clear(v.queues)
	clear(v.exchanges)
	clear(v.backlog)
	clear(v.exists)
	v.plain, v.spare, v.unnamed = plainQueue{}, v.plain, 0
	v.untidy = v.untidy || err != nil || v.ch.IsClosed()
	return !v.untidy
}

// release ends the lease of a vhost that has been emptied.
func (v *vhost) release() {
	clean := !v.untidy && v.dropSpare() == nil
	v.conn.Close()
	v.lease.Release(clean)
}
