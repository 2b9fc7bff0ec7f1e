package crash

import (
	"github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash/amqp"
)

// A publish is made to fail by sending it to another exchange, so that the answer is
// the broker's own. Every vhost has these two, and both ignore the routing key.
const (
	// fullExchange leads to fullQueue, which nacks every message.
	fullExchange = "amq.headers"
	fullQueue    = "ackbook.full"
	// emptyExchange leads nowhere.
	emptyExchange = "amq.match"
)

func (r *Run) declareFullQueue() {
	r.vhost.addQueue(fullQueue, false)
	r.Must(r.vhost.insist(func(ch *amqp091.Channel) error {
		if _, err := ch.QueueDeclare(fullQueue, true, false, false, false, withRoomFor(0)); err != nil {
			return err
		}
		return ch.QueueBind(fullQueue, "", fullExchange, false, nil)
	}))
}

// awaitAnswers returns when the broker has answered the channel's publishes so far. A nack would
// overtake their confirms, and amqp091-go's NotifyPublish then takes it for an ack if a later confirm covers several.
func (c *channel) awaitAnswers() {
	for r := c.run(); ; {
		r.mu.Lock()
		waiting := !c.closed && c.awaitsAnswer()
		r.mu.Unlock()
		if !waiting {
			return
		}
		select {
		case <-c.answered:
		case <-c.session.broken:
			return
		case <-c.session.worker.dead:
			return
		}
	}
}

// reroute makes a publish fail if the hold that it has met says so. The caller holds run.mu.
func (c *channel) reroute(m *amqp.Method, e *Event, h *Hold) {
	switch {
	case e.Kind == Return && m.Exchange == emptyExchange:
		m.SetExchange(c.reroutedFrom)
	case e.Kind != Publish || h == nil:
	case h.action == misroute:
		e.Injected, e.Note, c.reroutedFrom = true, "this time no queue is there", m.Exchange
		m.SetExchange(emptyExchange)
	case h.action.fillsQueue():
		e.Injected, e.Note = true, "this time the queue is full"
		if h.action == failLate {
			e.Note = "the queue is full, and slow to say so"
		}
		m.SetExchange(fullExchange)
	}
}
