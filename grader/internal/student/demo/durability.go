package demo

import (
	"fmt"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash"
)

func (c *client) declare(queue string, durable bool) (refusal int) {
	return c.declared(c.ch.QueueDeclare(queue, durable, false, false, false, nil))
}

func persistence(e *experiment) {
	const scratch = "scratch"
	e.act("Two queues and a clean restart", func(s *stage) {
		producer := s.connect("producer")
		s.Must(producer.ch.Confirm(false))
		var sent bodies
		send := func(queue string, mode uint8) {
			m := persistent(fmt.Sprintf("order-%d", len(sent)+1))
			m.DeliveryMode = mode
			producer.publish(queue, m)
			sent = append(sent, producer.next(crash.Confirm).Subject)
		}
		producer.declare(tasks, true)
		send(tasks, amqp.Persistent)
		send(tasks, amqp.Transient)
		if producer.declare(scratch, false) == 0 { // RabbitMQ 4.3 no longer allows such a queue
			send(scratch, amqp.Persistent)
		}
		producer.exit()
		s.RestartBroker()
		s.drawBroker()

		kept := s.left(tasks)
		producer = s.connect("producer")
		if producer.declared(producer.ch.QueueDeclarePassive(scratch, false, false, false, false, nil)) == 0 {
			kept = append(kept, s.left(scratch)...)
		}
		s.seen("Kept: %s. Lost: %s.", kept, sent.without(kept))
	})
}

// unconfirmedLoss kills the broker with a message at each stage of the journey.
// The fates of the first and last are certain. The second is in the broker's
// memory, which it writes out after a moment, and so that one is a race.
func unconfirmedLoss(e *experiment) {
	e.act("Three persistent messages, a durable queue, and a broker crash", func(s *stage) {
		sent := bodies{"order-1", "order-2", "order-3"}
		s.CrashBroker(func() {
			careful, hasty := s.producer("Alice"), s.connect("Bob")
			careful.submit("", tasks, false, sent[0])
			hasty.publish(tasks, persistent(sent[1]))
			// Only a confirm would announce its arrival, and asking for one hurries the write to disk.
			for start := time.Now(); s.Ready(tasks) < 2; {
				if time.Since(start) > patience {
					s.Must(errSilent)
				}
			}
			s.observe("has %s in the queue", sent[1])

			stall := s.Hold(crash.Before(crash.Publish))
			s.Must(hasty.send("", tasks, false, persistent(sent[2])))
			s.await(stall.Reached)
			hasty.does("publishes %s, which the network holds up", sent[2])
		})
		s.drawBroker()

		kept := s.left(tasks)
		s.seen("Every Publish returned nil. Kept: %s. Lost: %s.", kept, sent.without(kept))
		if slices.Contains(kept, sent[1]) {
			s.Aside = "This time the broker wrote " + sent[1] + " out before the kill, which Bob had no way to know."
		}
	})
}

func redeclare(e *experiment) {
	for _, durable := range []bool{true, false} {
		e.act(fmt.Sprintf("A durable queue is declared again with durable=%t", durable), func(s *stage) {
			s.fill(order)
			verb := "accepted"
			if code := s.connect("producer").declare(tasks, durable); code != 0 {
				verb = fmt.Sprintf("refused with %d", code)
			}
			s.seen("The declaration was %s. The queue holds %s.", verb, s.left(tasks))
		})
	}
}
