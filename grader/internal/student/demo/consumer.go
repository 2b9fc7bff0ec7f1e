package demo

import "ackbook/grader/crash"

// worker connects a consumer of task_queue that acks by hand. A prefetch of 0 sets none.
func (s *stage) worker(name string, prefetch int) *client {
	c := s.connect(name)
	if prefetch > 0 {
		c.qos(prefetch)
	}
	s.Must(c.subscribe(tasks, false))
	return c
}

func (c *client) qos(prefetch int) { c.called(crash.Qos, c.ch.Qos(prefetch, 0, false)) }

// subscribe is consume, off the timeline. The act reads the deliveries from the run's events.
func (c *client) subscribe(queue string, autoAck bool) error {
	_, err := c.ch.Consume(queue, c.Name, autoAck, false, false, false, nil)
	return err
}

func (c *client) consume(queue string, autoAck bool) {
	c.called(crash.Consume, c.subscribe(queue, autoAck))
}

// receive waits for the next delivery.
func (c *client) receive() (body string, tag uint64) {
	e := c.draw(crash.Deliver)
	return e.Subject, e.Wire.Tag
}

// receiveAll returns all that the broker is willing to send for now. It cancels
// the consumer, because the reply to that comes after the last delivery.
func (c *client) receiveAll() (received bodies) {
	const drawn = 3
	c.s.Must(c.ch.Cancel(c.Name, false))
	for i, e := range c.unread(crash.Deliver) {
		if received = append(received, e.Subject); i < drawn {
			c.draw(crash.Deliver)
		}
	}
	if len(received) > drawn {
		c.does("gets %d more deliveries", len(received)-drawn)
	}
	return received
}

func (c *client) ack(tag uint64) { c.called(crash.Ack, c.ch.Ack(tag, false)) }

func (c *client) reject(tag uint64, requeue bool) { c.called(crash.Reject, c.ch.Reject(tag, requeue)) }

// finish does the job of the next delivery, and acks it.
func (c *client) finish() (body string) {
	body, tag := c.receive()
	c.work(body, "")
	c.ack(tag)
	return body
}
