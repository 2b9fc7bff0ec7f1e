package crash

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash/amqp"
	"ackbook/grader/crash/deadline"
)

// Publish puts the messages in a queue, in order.
//
// A queue's type and arguments are the program's to choose. So if nobody has declared
// the queue yet, the messages wait, and are in it before the program hears that its
// declaration has succeeded. For a program that declares nothing, the engine makes a durable queue.
func (r *Run) Publish(queue string, messages ...Message) {
	r.Introduce(messages...)
	r.mu.Lock()
	r.pending[queue] += len(messages)
	for _, m := range messages {
		r.record(Event{Kind: Sent, Subject: m.Name, Text: queue})
	}
	r.mu.Unlock()

	v := r.vhost
	v.feedMu.Lock()
	defer v.feedMu.Unlock()
	if v.backlog[queue] = append(v.backlog[queue], messages...); v.exists[queue] {
		r.Must(r.flush(queue))
	}
}

// PublishTo sends the messages to an exchange, which must exist. [Run.Drained] does not follow them.
func (r *Run) PublishTo(exchange, key string, messages ...Message) {
	r.Introduce(messages...)
	for _, m := range messages {
		r.note(Event{Kind: Sent, Subject: m.Name, Text: exchange})
	}
	r.Must(r.send(exchange, key, messages))
}

// feed empties the backlog of a queue that a method, on its way through the tap, shows to be needed.
func (c *channel) feed(m, requested amqp.Method) error {
	r, v := c.run(), c.run().vhost
	queue, exists := m.Queue, true
	switch {
	case m.Kind == amqp.QueueDeclareOK:
	case m.Kind == amqp.ConsumeOK, m.Kind == amqp.GetEmpty:
		queue = requested.Queue
	case m.Kind == amqp.Consume, m.Kind == amqp.Get, m.Kind == amqp.QueueDeclare && m.Passive:
		exists = r.declaration(queue).Kind != 0
		if exists && !m.NoWait {
			return nil // the broker's answer will tell
		}
	default:
		return nil
	}

	v.feedMu.Lock()
	defer v.feedMu.Unlock()
	if !exists && !v.exists[queue] {
		if len(v.backlog[queue]) == 0 {
			return nil
		}
		if _, err := v.declare(queue, nil); err != nil {
			return err
		}
	}
	v.exists[queue] = true
	return r.flush(queue)
}

// flush publishes a queue's backlog. The caller holds feedMu.
func (r *Run) flush(queue string) error {
	messages := r.vhost.backlog[queue]
	delete(r.vhost.backlog, queue)
	// When two connections declare a new quorum queue together, one hears of success before the queue serves.
	// Only a length limit makes its nack final.
	arguments := amqp.ReadTable(r.declaration(queue).Wire.Arguments)
	if len(messages) > 0 && arguments["x-queue-type"] == "quorum" && arguments["x-max-length"] == nil && arguments["x-max-length-bytes"] == nil {
		if err := r.sendOnceServed(queue, messages[0]); err != nil {
			return err
		}
		messages = messages[1:]
	}
	return r.send("", queue, messages)
}

// sendOnceServed publishes the message again and again, until the queue confirms it.
func (r *Run) sendOnceServed(queue string, m Message) error {
	ctx, cancel := deadline.WithTimeout(r.engine.ctx, brokerDeadline, errors.New("the queue found no leader"))
	defer cancel()
	for taken := false; ; time.Sleep(tick) {
		err := r.vhost.insist(func(ch *amqp091.Channel) error {
			confirm, err := ch.PublishWithDeferredConfirm("", queue, false, false, m.Publishing)
			if err == nil {
				taken, _ = confirm.WaitContext(ctx) // its only error is the context's
			}
			return cmp.Or(err, context.Cause(ctx))
		})
		if taken || err != nil {
			return err
		}
		// RabbitMQ 3.10 goes on nacking a channel that first published during an election.
		if err := r.vhost.replaceChannel(); err != nil {
			return err
		}
	}
}

func (r *Run) send(exchange, key string, messages []Message) error {
	ctx, cancel := context.WithTimeout(r.engine.ctx, brokerDeadline)
	defer cancel()
	return r.vhost.insist(func(ch *amqp091.Channel) (err error) {
		confirms := make([]*amqp091.DeferredConfirmation, len(messages))
		for i, m := range messages {
			if confirms[i], err = ch.PublishWithDeferredConfirm(exchange, key, false, false, m.Publishing); err != nil {
				return err
			}
		}
		for _, confirm := range confirms {
			taken, err := confirm.WaitContext(ctx)
			if err != nil {
				return fmt.Errorf("the broker did not confirm a message: %w", err)
			}
			if !taken && ch.IsClosed() {
				return errors.New("the broker closed the channel on which the messages were being sent")
			}
		}
		return nil
	})
}
