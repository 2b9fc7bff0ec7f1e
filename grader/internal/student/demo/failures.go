package demo

import (
	"fmt"
	"maps"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash"
)

func redelivery(e *experiment) {
	e.act("Alice requeues a task while Bob is busy", func(s *stage) {
		alice, bob := s.worker("Alice", 1), s.worker("Bob", 1)
		s.fill(numbered(2)...)
		first, tag := alice.receive()
		bob.receive()
		alice.reject(tag, true)
		next, _ := alice.receive()
		s.seen("Alice requeued %s. Next she was sent %s, and Bob %s.", first, next, bob.receiveAll())
	})
}

// requeueEndlessly has a worker reject a task for as long as it comes back.
func requeueEndlessly(s *stage, body string) {
	const (
		rounds = 100 // the demo's limit, for a queue that has none
		drawn  = 2
	)
	s.fill(body)
	worker := s.connect("worker")
	start, deliveries := time.Now(), 0
	for ; deliveries < rounds; deliveries++ {
		// Unlike a consumer, Get is told when there is nothing more.
		d, ok, err := worker.ch.Get(tasks, false)
		if s.Must(err); !ok {
			break
		}
		if s.Must(d.Reject(true)); deliveries < drawn {
			worker.draw(crash.Deliver)
			worker.draw(crash.Reject)
		}
	}
	rate := float64(deliveries) / time.Since(start).Seconds()
	worker.does("and so on, for %d more deliveries", deliveries-drawn)
	worker.exit()
	if len(s.left(tasks)) == 0 {
		s.seen("The broker dropped it after %d deliveries.", deliveries)
	} else {
		s.seen("It was still coming back after %d deliveries.", deliveries)
		s.Aside = fmt.Sprintf("They came at %.0f a second.", rate)
	}
}

func poisonLoop(e *experiment) {
	e.act("A classic queue, and a message that always fails", func(s *stage) { requeueEndlessly(s, "poison") })
}

// The exchange for dead letters, and the queue that keeps them.
const deadLetters, parked = "dead", "parked"

// quorum returns the arguments of a quorum queue with these settings.
func quorum(settings amqp.Table) amqp.Table {
	args := amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum}
	maps.Copy(args, settings)
	return args
}

// parking returns the arguments of a quorum queue with these settings, whose dead letters go straight to parked.
func parking(settings amqp.Table) amqp.Table {
	args := quorum(settings)
	args["x-dead-letter-exchange"], args["x-dead-letter-routing-key"] = "", parked
	return args
}

// seenParked ends an act with what became of a message that has left task_queue.
func (s *stage) seenParked(body string) {
	requeued, kept := s.left(tasks), s.left(parked)
	s.seen("Parked: %s. Lost: %s.", kept, bodies{body}.without(requeued).without(kept))
}

// rejectOne has a worker reject the next task for good.
func rejectOne(worker *client) {
	_, tag := worker.receive()
	worker.reject(tag, false)
	worker.exit()
}

func deadLetter(e *experiment) {
	for _, trial := range []struct {
		title string
		bound bool
	}{
		{"No queue is bound to the dead-letter exchange", false},
		{"The queue parked is bound to it", true},
	} {
		e.actWith(trial.title, amqp.Table{"x-dead-letter-exchange": deadLetters}, func(s *stage) {
			s.DeclareQueueWith(parked, nil)
			worker := s.worker("worker", 0)
			worker.declareExchange(deadLetters, amqp.ExchangeFanout, nil)
			if trial.bound {
				worker.bind(parked, "", deadLetters)
			}
			s.fill(task)
			rejectOne(worker)
			s.seenParked(task)
		})
	}
}

func deliveryLimit(e *experiment) {
	e.actWith("A quorum queue, and a good order while the shop is down", quorum(nil), func(s *stage) { requeueEndlessly(s, order) })

	const limit = 2
	e.actWith("A limit of 2, a dead-letter queue, and a task that kills its worker", parking(amqp.Table{"x-delivery-limit": limit}), func(s *stage) {
		s.DeclareQueueWith(parked, nil)
		s.fill(task)
		for range limit + 1 {
			worker := s.worker("worker", 0)
			worker.receive()
			worker.kill()
		}
		s.await(func() bool { return s.Ready(parked) > 0 })
		s.seenParked(task)
	})
}

func lossyDeadLetter(e *experiment) {
	for _, trial := range []struct {
		strategy string
		// wait outlasts the broker's next try, which on a private node comes within two seconds.
		wait time.Duration
	}{{"at-most-once", 3 * time.Second}, {"at-least-once", patience}} {
		args := parking(amqp.Table{"x-dead-letter-strategy": trial.strategy, amqp.QueueOverflowArg: amqp.QueueOverflowRejectPublish})
		e.actWith("The dead-letter queue is full, and the strategy is "+trial.strategy, args, func(s *stage) {
			s.DeclareSmallQueue(parked, 1)
			s.Publish(parked, persistent("older"))
			s.observe("%s is full", parked)
			s.fill(task)
			rejectOne(s.worker("worker", 0))
			s.Take(tasks) // the queue answers this only after it has acted on the reject
			operator := s.connect("operator")
			_, err := operator.ch.QueuePurge(parked, false)
			operator.called(crash.Purge, err)
			s.Watch(trial.wait, func() bool { return s.Ready(parked) > 0 })
			s.seenParked(task)
		})
	}
}
