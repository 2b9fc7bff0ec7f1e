package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// LongestQueueName is AMQP's limit, in bytes.
const LongestQueueName = 255

// Queue describes one of the playground's queues.
type Queue struct {
	Name    string `json:"name"`
	Durable bool   `json:"durable"`
	// Type is "classic", "quorum" or "stream".
	Type string `json:"type"`
	// Node is the queue's leader, or the home of a classic one. It counts from 1, and is 0 outside a cluster.
	Node int `json:"leader_node,omitempty"`
	// Ready counts the messages that wait for a consumer.
	Ready int `json:"messages_ready"`
	// Unacked counts those that a consumer holds.
	Unacked int `json:"messages_unacknowledged"`
}

// queueInfo is a queue as the management API describes it.
type queueInfo struct {
	Queue
	Leader string `json:"leader"`
	Home   string `json:"node"`
}

func (q queueInfo) leader() string { return cmp.Or(q.Leader, q.Home) }

// Queues lists the playground's queues by name.
func (b *Broker) Queues(ctx context.Context) ([]Queue, error) {
	var queues []Queue
	err := b.withPlayground(ctx, func(ctx context.Context, in *instance) error {
		var found []queueInfo
		if err := in.get(ctx, &found, "queues", playground); err != nil {
			return err
		}
		queues = make([]Queue, len(found))
		for i, q := range found {
			if queues[i] = q.Queue; b.role.IsCluster() {
				queues[i].Node = in.nodeIndex(q.leader()) + 1
			}
		}
		return nil
	})
	slices.SortFunc(queues, func(a, b Queue) int { return strings.Compare(a.Name, b.Name) })
	return queues, err
}

// Fill publishes persistent messages to a queue in the playground, and waits for
// their confirms. If the queue is missing, it declares a durable one and says so.
func (b *Broker) Fill(ctx context.Context, queue string, bodies []string) (declared bool, err error) {
	err = b.onQueue(ctx, queue, func(ch *amqp.Channel) error { return publish(ctx, ch, queue, bodies) })
	if !errors.Is(err, ErrNoQueue) {
		return false, err
	}
	return true, b.onPlayground(ctx, func(ch *amqp.Channel) error { return declareAndPublish(ctx, ch, queue, bodies) })
}

func declareAndPublish(ctx context.Context, ch *amqp.Channel, queue string, bodies []string) error {
	if _, err := ch.QueueDeclare(queue, true, false, false, false, nil); err != nil {
		return err
	}
	return publish(ctx, ch, queue, bodies)
}

func publish(ctx context.Context, ch *amqp.Channel, queue string, bodies []string) error {
	if err := ch.Confirm(false); err != nil {
		return err
	}
	for i, body := range bodies {
		confirm, err := ch.PublishWithDeferredConfirmWithContext(ctx, "", queue, false, false,
			amqp.Publishing{DeliveryMode: amqp.Persistent, MessageId: rand.Text(), Body: []byte(body)})
		if err != nil {
			return err
		}
		if acked, err := confirm.WaitContext(ctx); !acked {
			return errors.Join(fmt.Errorf("queue %q took only %d of the %d messages", queue, i, len(bodies)), err)
		}
	}
	return nil
}

// Purge drops the ready messages of a queue in the playground, and counts them.
func (b *Broker) Purge(ctx context.Context, queue string) (dropped int, err error) {
	err = b.onQueue(ctx, queue, func(ch *amqp.Channel) (err error) {
		dropped, err = ch.QueuePurge(queue, false)
		return err
	})
	return dropped, err
}

// Delete removes a queue from the playground, and counts the messages that went with it.
func (b *Broker) Delete(ctx context.Context, queue string) (dropped int, err error) {
	err = b.onQueue(ctx, queue, func(ch *amqp.Channel) (err error) {
		dropped, err = ch.QueueDelete(queue, false, false, false)
		return err
	})
	return dropped, err
}

// ErrNoQueue means that the named queue does not exist.
var ErrNoQueue = errors.New("the playground has no queue")

// onQueue is onPlayground for a queue that must exist.
func (b *Broker) onQueue(ctx context.Context, queue string, use func(*amqp.Channel) error) error {
	if queue == "" || len(queue) > LongestQueueName {
		return fmt.Errorf("a queue's name must be 1 to %d bytes long", LongestQueueName)
	}
	return b.onPlayground(ctx, func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclarePassive(queue, false, false, false, false, nil)
		if refusal := new(amqp.Error); errors.As(err, &refusal) && refusal.Code == amqp.NotFound {
			return fmt.Errorf("%w named %q", ErrNoQueue, queue)
		}
		if err != nil {
			return err
		}
		return use(ch)
	})
}

func (b *Broker) onPlayground(ctx context.Context, use func(*amqp.Channel) error) error {
	return b.withPlayground(ctx, func(ctx context.Context, in *instance) error { return in.onChannel(ctx, playground, use) })
}

// onChannel calls use with a channel into a vhost, which closes if ctx ends.
func (in *instance) onChannel(ctx context.Context, vhost string, use func(*amqp.Channel) error) error {
	n, err := in.contact()
	if err != nil {
		return err
	}
	conn, err := amqp.Dial(in.vhostURL(n, vhost))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.CloseDeadline(time.Now()) })()
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	return use(ch)
}
