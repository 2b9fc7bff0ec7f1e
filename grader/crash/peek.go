package crash

import "github.com/rabbitmq/amqp091-go"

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
