package demo

import (
	"context"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash"
)

// longWait is how long an act watches to show that a call hangs, or that no answer comes.
const longWait = 2 * time.Second

// The nodes of a cluster, from 0: every outage strikes the first, and none strikes the last.
const firstNode, middleNode, lastNode = 0, 1, 2

// producerOn connects a producer to one node of the cluster.
func (s *stage) producerOn(node int, name string) *client {
	s.DialOrder(node, middleNode, lastNode-node)
	c := s.connect(name)
	c.draw(crash.Dial)
	s.Must(c.ch.Confirm(false))
	return c
}

func (s *stage) beginOutage() {
	s.BeginOutage()
	s.drawBroker()
}

func (s *stage) endOutage() {
	s.EndOutage()
	s.drawBroker()
}

// background starts a call, and returns a function that reports whether it has returned.
func background(call func() error) (returned func() bool) {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return func() bool { return len(done) > 0 }
}

// fate names what a call does, given whether it has returned.
var fate = map[bool]string{true: "returns", false: "hangs"}

func blocked(e *experiment) {
	const (
		limit = 100 * time.Millisecond
		// Together these are far more than the buffers between a producer and the broker can hold.
		messages, size = 256, 256 << 10
	)
	e.act("A memory alarm, and a context of 100 ms for each publish", func(s *stage) {
		alice, bob := s.connect("Alice"), s.connect("Bob")
		s.beginOutage()
		for i, producer := range []*client{alice, bob} {
			producer.publish(tasks, persistent(numbered(2)[i]))
			producer.draw(crash.Blocked)
		}

		alice.does("goes on publishing, until her socket is full")
		publish := func() bool { return true }
		for i := 0; i < messages && publish(); i++ {
			publish = background(func() error {
				ctx, cancel := context.WithTimeout(context.Background(), limit)
				defer cancel()
				return alice.ch.PublishWithContext(ctx, "", tasks, false, false, amqp.Publishing{Body: make([]byte, size)})
			})
			s.Watch(longWait, publish)
		}
		publishing, closing := fate[publish()], fate[s.Watch(longWait, background(bob.conn.Close))]
		alice.does("calls PublishWithContext, which %s", publishing)
		bob.does("calls Close, which %s", closing)

		s.await(background(func() error { return alice.conn.CloseDeadline(time.Now().Add(limit)) }))
		s.await(publish)
		alice.does("calls CloseDeadline, and both her calls return")
		s.seen("After %v, the publish %s and Close %s. CloseDeadline ends the wait.", longWait, publishing, closing)
	})
}

func nodeLoss(e *experiment) {
	const classic, replicated = amqp.QueueTypeClassic, amqp.QueueTypeQuorum // each queue is named after its type
	e.act("Two queues are declared through node 1, which is then killed", func(s *stage) {
		alice := s.producerOn(firstNode, "Alice")
		for i, queue := range []string{classic, replicated} {
			alice.declared(alice.ch.QueueDeclare(queue, true, false, false, false, amqp.Table{amqp.QueueTypeArg: queue}))
			alice.submit("", queue, true, fmt.Sprintf("order-%d", i+1))
		}
		alice.exit()
		s.beginOutage()

		s.PublishOnceServed(replicated, persistent("order-3"))
		s.drawBroker()
		answer, _ := s.producerOn(lastNode, "Bob").submit("", classic, true, "order-4")
		s.seen("The classic queue's answer: %s. The quorum queue serves %s.", answer, s.left(replicated))
	})
}

func minority(e *experiment) {
	e.actWith("A quorum queue, whose leader is on the one node that runs", quorum(nil), func(s *stage) {
		producer := s.producerOn(lastNode, "producer")
		producer.submit("", tasks, true, order)
		s.beginOutage()
		producer.publish(tasks, persistent("order-2"))
		heard := "nothing"
		if s.Watch(longWait, func() bool {
			return producer.unread(crash.Confirm, crash.Refuse, crash.BrokerError).Any() || producer.conn.IsClosed()
		}) {
			heard = "something"
		}
		producer.does("hears %s for %v", heard, longWait)
		s.endOutage()
		answer, _ := producer.confirm()
		s.seen("Without a majority the producer heard %s. With one again: %s.", heard, answer)
	})
}
