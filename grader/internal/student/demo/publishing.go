package demo

import (
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash"
)

func unroutable(e *experiment) {
	const misspelt = "task-queue"
	for _, mandatory := range []bool{false, true} {
		e.act(fmt.Sprintf("A misspelt routing key, with mandatory=%t", mandatory), func(s *stage) {
			answer, returned := s.producer("producer").submit("", misspelt, mandatory, order)
			s.seen("Confirm: %s. Returned: %s. Queued: %s.", answer, returned, s.left(tasks))
		})
	}
}

func fullQueue(e *experiment) {
	for _, limit := range []struct {
		title string
		args  amqp.Table
	}{
		{"A queue with room for two", amqp.Table{"x-max-length": 2}},
		{"The same, with x-overflow=reject-publish", amqp.Table{"x-max-length": 2, "x-overflow": "reject-publish"}},
	} {
		e.actWith(limit.title, limit.args, func(s *stage) {
			producer := s.producer("producer")
			answers := map[answer]bodies{}
			for _, body := range numbered(3) {
				got, _ := producer.submit("", tasks, false, body)
				answers[got] = append(answers[got], body)
			}
			s.seen("Every Publish returned nil. Nacked: %s. Confirmed, then dropped: %s.", answers[nack], answers[ack].without(s.left(tasks)))
		})
	}
}

func unreadConfirms(e *experiment) {
	// stall is how long amqp091-go waits for room in a listener's Go channel.
	const stall = 5 * time.Second
	e.act("Two confirms, and a Go channel with room for one", func(s *stage) {
		producer := s.producer("producer")
		listener := producer.ch.NotifyPublish(make(chan amqp.Confirmation, 1))
		producer.does("calls NotifyPublish, and never reads")
		sent, start := numbered(2), time.Now()
		for _, body := range sent {
			producer.submit("", tasks, false, body)
		}
		producer.next(crash.OpenChannel) // its first
		_, err := producer.conn.Channel()
		producer.called(crash.OpenChannel, err)

		waited := "less than"
		if time.Since(start) >= stall {
			waited = "at least"
		}
		s.seen("The next call returned %s %v after the first publish. The Go channel got %d of %d confirms.", waited, stall, len(listener), len(sent))
	})
}
