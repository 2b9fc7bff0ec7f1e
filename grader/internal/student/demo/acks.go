package demo

import (
	"fmt"

	"ackbook/grader/crash"
)

func ackFlag(e *experiment) {
	e.act("Two consumers of one queue, neither of which acks", func(s *stage) {
		alice, bob := s.connect("Alice"), s.connect("Bob")
		alice.consume(tasks, true)
		bob.consume(tasks, false)
		s.fill(numbered(2)...)
		hers, _ := alice.receive()
		his, _ := bob.receive()
		alice.kill()
		bob.kill()
		s.seen("Alice held %s and Bob held %s. The broker kept %s.", hers, his, s.left(tasks))
	})
}

func autoAck(e *experiment) {
	for _, auto := range []bool{true, false} {
		e.act(fmt.Sprintf("Three tasks, a prefetch of 1, autoAck=%t", auto), func(s *stage) {
			sent := numbered(3)
			s.fill(sent...)
			worker := s.connect("worker")
			worker.qos(1)
			worker.consume(tasks, auto)
			held := worker.receiveAll()
			worker.kill()
			s.seen("The worker was sent %d of %d. Lost: %s.", len(held), len(sent), sent.without(s.left(tasks)))
		})
	}
}

func ackOne(e *experiment) {
	for _, multiple := range []bool{false, true} {
		e.act(fmt.Sprintf("With multiple=%t", multiple), func(s *stage) {
			s.fill(numbered(3)...)
			worker := s.worker("worker", 0)
			worker.receive()
			worker.receive()
			_, third := worker.receive()
			worker.called(crash.Ack, worker.ch.Ack(third, multiple))
			worker.exit()
			s.seen("The broker requeued %s.", s.left(tasks))
		})
	}
}

func doubleAck(e *experiment) {
	e.act("One delivery is acked twice while another is in hand", func(s *stage) {
		s.fill(numbered(2)...)
		worker := s.worker("worker", 0)
		_, first := worker.receive()
		worker.receive()
		worker.ack(first)
		worker.ack(first)
		code := worker.draw(crash.BrokerError).Wire.ReplyCode
		s.seen("Both calls returned nil. Then the broker closed the channel with %d, and requeued %s.", code, s.left(tasks))
	})
}

func forgottenAcks(e *experiment) {
	e.act("Four tasks, and a worker that never acks", func(s *stage) {
		sent := numbered(4)
		s.fill(sent...)
		worker := s.worker("worker", 2)
		done := worker.receiveAll()
		for _, task := range done {
			worker.work(task, "")
		}
		worker.exit()
		s.seen("Deliveries stopped after %d of %d. The worker did %s, yet %d tasks are waiting.", len(done), len(sent), done, len(s.left(tasks)))
	})
}

func staleTag(e *experiment) {
	e.act("A tag from the old channel is acked on the new one", func(s *stage) {
		s.fill(numbered(3)...)
		worker := s.worker("worker", 0)
		first, firstTag := worker.receive()
		running, oldTag := worker.receive()
		worker.receive()
		worker.work(first, "")
		worker.ack(firstTag)
		worker.Cut()
		worker.draw(crash.Cut)

		worker.does("reconnects in the middle of %s", running)
		worker.dial()
		s.Must(worker.subscribe(tasks, false))
		held := worker.receiveAll()
		worker.work(running, fmt.Sprintf("done; it came with tag %d", oldTag))
		worker.ack(oldTag)
		worker.exit()
		s.seen("The ack was meant for %s. The broker forgot %s.", running, held.without(s.left(tasks)))
	})
}
