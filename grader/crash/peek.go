package crash

import (
	"errors"

	"github.com/rabbitmq/amqp091-go"
)

// Peek takes the first message of a queue and puts it back, as an operator's tool does.
// A quorum queue counts that as a failed delivery.
func (r *Run) Peek(queue string) (d amqp091.Delivery, found bool) {
	r.ask(func(ch *amqp091.Channel) (err error) {
		if d, found, err = ch.Get(queue, false); !found {
			return err
		}
		return d.Reject(true)
	})
	return d, found
}

// TakeAndCount empties a queue that no program is using, and counts its messages by name.
// Unlike [Run.Take], it makes no round trip for each.
func (r *Run) TakeAndCount(queue string) map[string]int {
	const tag = "count"
	counts := map[string]int{}
	ready, _ := r.inspect(queue)
	r.ask(func(ch *amqp091.Channel) error {
		deliveries, err := ch.Consume(queue, tag, true, false, false, false, nil)
		if err != nil {
			return err
		}
		for range ready {
			d, open := <-deliveries
			if !open {
				return errors.New("the broker stopped delivering " + queue)
			}
			counts[r.NameOf(string(d.Body))]++
		}
		err = ch.Cancel(tag, false)
		for d := range deliveries { // those that were still on their way to the queue
			counts[r.NameOf(string(d.Body))]++
		}
		return err
	})
	return counts
}
