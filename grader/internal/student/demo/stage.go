package demo

import (
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash"
)

const (
	// tasks is the queue that every act starts with.
	tasks = "task_queue"
	// order and task are the messages of an act that needs only one.
	order, task = "order-1", "task-1"
	// patience only catches hangs: no outcome depends on it.
	patience = time.Minute
)

var errSilent = errors.New("the broker fell silent")

// stage is the run of one act.
//
// Frames to two clients race, and so does a delivery with its client's next call. So the
// timeline has the run's events in the order in which the act waits for them.
type stage struct {
	*crash.Run
	Act
	host *host
	// version is the broker's, once a client has dialled it.
	version string
}

func (s *stage) draw(e crash.Event) crash.Event {
	s.Timeline = append(s.Timeline, e.Line())
	return e
}

// drawBroker draws what has last befallen the broker, or been found in it.
func (s *stage) drawBroker() { s.draw(s.History().By(nil).Last()) }

// observe draws news of the broker.
func (s *stage) observe(format string, args ...any) {
	s.Observe(fmt.Sprintf(format, args...))
	s.drawBroker()
}

// seen ends an act with its outcome.
func (s *stage) seen(format string, args ...any) { s.Seen = fmt.Sprintf(format, args...) }

// await is patient where Run.Await is not, as after an ack that the broker will refuse.
func (s *stage) await(condition func() bool) {
	if !s.Watch(patience, condition) {
		s.Must(errSilent)
	}
}

func persistent(body string) crash.Message {
	return crash.Message{Name: body, Publishing: amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)}}
}

// fill returns once task_queue has the messages.
func (s *stage) fill(bodies ...string) {
	for _, body := range bodies {
		s.Publish(tasks, persistent(body))
	}
}

// left empties a queue, and returns the messages that were ready in it. It
// fetches them, as a count of them could overtake a requeue inside the broker.
func (s *stage) left(queue string) (found bodies) {
	for _, m := range s.Take(queue) {
		found = append(found, m.Name)
	}
	s.observe("%s holds %s", queue, found)
	return found
}
