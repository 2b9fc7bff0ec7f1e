package crash

import (
	"fmt"

	"github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash/amqp"
	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/internal/safetext"
)

// DeclareQueue declares a durable queue with no arguments.
func (r *Run) DeclareQueue(queue string) { r.DeclareQueueWith(queue, nil) }

// DeclareSmallQueue declares a queue with room for so many messages. The broker nacks any more.
func (r *Run) DeclareSmallQueue(queue string, room int) {
	r.DeclareQueueWith(queue, withRoomFor(room))
	r.Observe(fmt.Sprintf("%s has room for %d more", queue, room))
}

func withRoomFor(messages int) amqp091.Table {
	return amqp091.Table{amqp091.QueueMaxLenArg: messages, amqp091.QueueOverflowArg: amqp091.QueueOverflowRejectPublish}
}

// DeclareQueueWith declares a durable queue with arguments.
func (r *Run) DeclareQueueWith(queue string, args amqp091.Table) {
	refused, err := r.vhost.declare(queue, args)
	if r.Must(err); refused != nil {
		r.FailWith(Finding{
			What: "The check could not declare " + safetext.Line(queue, nameWidth) + ".",
			Why:  "The program has declared it with other settings.", Blame: r.declaration(queue),
		})
	}
	r.vhost.feedMu.Lock()
	defer r.vhost.feedMu.Unlock()
	r.vhost.exists[queue] = true
	r.Must(r.flush(queue))
}

// declaration returns the last that a program made of the queue, or the zero Event.
func (r *Run) declaration(queue string) Event { return r.History().Declarations(queue).Last() }

// Declarations returns the programs' declarations of a queue, other than passive ones.
func (es Events) Declarations(queue string) Events {
	return es.Where(func(e Event) bool {
		return e.Wire.Kind == amqp.QueueDeclare && e.Wire.Queue == queue && !e.Wire.Passive
	})
}

// DeleteQueue deletes a queue, which makes the broker cancel its consumers.
func (r *Run) DeleteQueue(queue string) {
	r.Observe(queue + " is deleted")
	r.vhost.feedMu.Lock()
	defer r.vhost.feedMu.Unlock()
	delete(r.vhost.exists, queue)
	delete(r.vhost.backlog, queue)
	r.ask(func(ch *amqp091.Channel) error {
		_, err := ch.QueueDelete(queue, false, false, false)
		return err
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.pending, queue)
}

// ask makes requests that the broker may refuse, and reports whether it granted them.
func (r *Run) ask(requests func(*amqp091.Channel) error) bool {
	refused, err := r.vhost.call(requests)
	r.Must(err)
	return refused == nil
}

// SetUp lends out a channel in confirm mode, for declaring what the programs expect to find.
// The vhost is then made anew for the next run, which takes time.
func (r *Run) SetUp(declare func(*amqp091.Channel) error) {
	r.vhost.markDirty()
	r.Must(r.vhost.insist(declare))
}

// Take removes and returns all that a queue holds ready, which is nothing if it does not exist.
func (r *Run) Take(queue string) (messages []Message) {
	if messages = r.backlog(queue, true); len(messages) > 0 {
		return messages
	}
	r.ask(func(ch *amqp091.Channel) error {
		for len(messages) < r.engine.params.Limits.Events {
			d, ok, err := ch.Get(queue, true)
			if !ok {
				return err
			}
			messages = append(messages, Message{Name: r.NameOf(string(d.Body)), Publishing: amqp091.Publishing{
				Headers: d.Headers, ContentType: d.ContentType, DeliveryMode: d.DeliveryMode,
				CorrelationId: d.CorrelationId, MessageId: d.MessageId, Body: d.Body,
			}})
		}
		return nil
	})
	return messages
}

func (r *Run) backlog(queue string, remove bool) []Message {
	r.vhost.feedMu.Lock()
	defer r.vhost.feedMu.Unlock()
	messages := r.vhost.backlog[queue]
	if remove {
		delete(r.vhost.backlog, queue)
	}
	return messages
}

// Ready counts the messages that a queue holds and has not delivered.
func (r *Run) Ready(queue string) int {
	waiting := len(r.backlog(queue, false))
	ready, _ := r.inspect(queue)
	return max(waiting, ready)
}

// QueueExists asks the broker.
func (r *Run) QueueExists(queue string) bool {
	_, exists := r.inspect(queue)
	return exists
}

func (r *Run) inspect(queue string) (ready int, exists bool) {
	exists = r.ask(func(ch *amqp091.Channel) error {
		q, err := ch.QueueDeclarePassive(queue, true, false, false, false, nil)
		ready = q.Messages
		return err
	})
	return ready, exists
}

// RestartBroker stops the broker cleanly and starts it again. It must be a [broker.Restartable] one.
func (r *Run) RestartBroker() {
	r.Interrupt(func(lease *broker.Lease) error { return lease.Restart(r.engine.ctx) })
	r.note(Event{Kind: Restart})
}

// Interrupt calls outage, which may stop the broker and must leave it serving again. The engine's
// own connection is closed meanwhile, so outage must not wait on the Run or ask it about a queue.
func (r *Run) Interrupt(outage func(*broker.Lease) error) {
	v := r.vhost
	v.chMu.Lock()
	defer v.chMu.Unlock()
	v.conn.Close()
	r.mu.Lock()
	r.interrupted = true
	r.mu.Unlock()
	r.Must(outage(v.lease))
	r.Must(v.dial())
}

// SetReachable decides whether the programs' dials succeed from now on.
func (r *Run) SetReachable(reachable bool) {
	r.mu.Lock()
	r.unreachable = !reachable
	r.mu.Unlock()
	if reachable {
		r.Observe("can be reached again")
	} else {
		r.Observe("cannot be reached")
	}
}

// Observe adds news of the broker to the timeline.
func (r *Run) Observe(news string) { r.note(Event{Kind: Aside, Text: news}) }
