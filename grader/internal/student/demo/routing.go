package demo

import (
	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash"
)

// An exchange, the key of its events, and the two services that want them. A service's queue has its name.
const (
	events, placed    = "events", "placed"
	billing, shipping = "billing", "shipping"
)

// declareExchange is off the timeline.
func (c *client) declareExchange(name, kind string, args amqp.Table) {
	c.s.Must(c.ch.ExchangeDeclare(name, kind, true, false, false, false, args))
}

func (c *client) bind(queue, key, exchange string) {
	c.called(crash.Bind, c.ch.QueueBind(queue, key, exchange, false, nil))
}

// listen connects a service that has a queue, and binds that to the events.
func (s *stage) listen(service, queue string) *client {
	s.DeclareQueueWith(queue, nil)
	c := s.connect(service)
	c.declareExchange(events, amqp.ExchangeTopic, nil)
	c.bind(queue, placed, events)
	return c
}

func sharedQueue(e *experiment) {
	for _, design := range []struct{ title, first, second string }{
		{"Two services on one queue", tasks, tasks},
		{"A queue for each service", billing, shipping},
	} {
		e.act(design.title, func(s *stage) {
			first, second := s.listen(billing, design.first), s.listen(shipping, design.second)
			first.consume(design.first, false)
			second.consume(design.second, false)
			s.PublishTo(events, placed, persistent("order-1"), persistent("order-2"))
			s.seen("Billing got %s. Shipping got %s.", first.receiveAll(), second.receiveAll())
		})
	}
}

func missingBinding(e *experiment) {
	for _, trial := range []struct {
		title string
		bound []string
	}{
		{"A mandatory event, and neither service has bound its queue", nil},
		{"The same, when only billing has", []string{billing}},
	} {
		e.act(trial.title, func(s *stage) {
			s.DeclareQueueWith(billing, nil)
			s.DeclareQueueWith(shipping, nil)
			for _, service := range trial.bound {
				s.listen(service, service)
			}
			producer := s.producer("producer")
			producer.declareExchange(events, amqp.ExchangeTopic, nil)
			answer, returned := producer.submit(events, placed, true, order)
			s.seen("Confirm: %s. Returned: %s. Billing has %s, and shipping %s.", answer, returned, s.left(billing), s.left(shipping))
		})
	}
}

func alternateExchange(e *experiment) {
	const unrouted = "unrouted" // an exchange, and its queue
	for _, trial := range []struct {
		title string
		args  amqp.Table
	}{
		{"A mandatory event, just before its queue is bound", nil},
		{"The same, with unrouted as the alternate exchange", amqp.Table{"alternate-exchange": unrouted}},
	} {
		e.act(trial.title, func(s *stage) {
			s.DeclareQueueWith(unrouted, nil)
			producer := s.producer("producer")
			producer.declareExchange(events, amqp.ExchangeTopic, trial.args)
			producer.declareExchange(unrouted, amqp.ExchangeFanout, nil)
			producer.bind(unrouted, "", unrouted)
			_, returned := producer.submit(events, placed, true, order)
			producer.bind(tasks, placed, events)
			s.seen("Returned: %s. Kept: %s.", returned, append(s.left(tasks), s.left(unrouted)...))
		})
	}
}
