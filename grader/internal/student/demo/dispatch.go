package demo

import amqp "github.com/rabbitmq/amqp091-go"

func roundRobin(e *experiment) {
	jobs := bodies{"slow-1", "quick-2", "slow-3", "quick-4"}

	e.act("No prefetch, and every other job is slow", func(s *stage) {
		alice, bob := s.worker("Alice", 0), s.worker("Bob", 0)
		s.fill(jobs...)
		s.seen("Alice was given %s. Bob was given %s.", alice.receiveAll(), bob.receiveAll())
	})
	e.act("A prefetch of 1, while Alice is busy with her first job", func(s *stage) {
		alice, bob := s.worker("Alice", 1), s.worker("Bob", 1)
		s.fill(jobs...)
		hers, _ := alice.receive()
		var his bodies
		for range len(jobs) - 1 {
			job, tag := bob.receive()
			bob.ack(tag)
			his = append(his, job)
		}
		s.seen("Alice was given %s. Bob was given %s.", hers, his)
	})
}

func prefetch(e *experiment) {
	backlog := numbered(20)

	e.act("Alice sets a prefetch, Bob does not, and neither acks", func(s *stage) {
		alice, bob := s.worker("Alice", 2), s.worker("Bob", 0)
		s.fill(backlog...)
		s.seen("Of %d tasks, Alice was sent %d and Bob %d.", len(backlog), len(alice.receiveAll()), len(bob.receiveAll()))
	})
	e.act("Alice sets her prefetch too late", func(s *stage) {
		alice := s.connect("Alice")
		alice.consume(tasks, false)
		alice.qos(2)
		s.fill(backlog...)
		s.seen("Of %d tasks published after that, Alice was sent %d.", len(backlog), len(alice.receiveAll()))
	})
}

func singleActive(e *experiment) {
	e.act("Two workers, and Alice is slow", func(s *stage) {
		alice, bob := s.worker("Alice", 1), s.worker("Bob", 1)
		s.fill(numbered(2)...)
		first, tag := alice.receive()
		second := bob.finish()
		alice.work(first, "")
		alice.ack(tag)
		s.seen("The order of the work: %s, then %s.", second, first)
	})
	e.actWith("The same with x-single-active-consumer, and Alice dies", amqp.Table{amqp.SingleActiveConsumerArg: true}, func(s *stage) {
		alice, bob := s.worker("Alice", 1), s.worker("Bob", 1)
		s.fill(numbered(2)...)
		alice.receive()
		alice.kill()
		s.seen("The order of the work: %s, then %s.", bob.finish(), bob.finish())
	})
}
