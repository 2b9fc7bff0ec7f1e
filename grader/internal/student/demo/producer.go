package demo

import "ackbook/grader/crash"

// answer is what a confirm says.
type answer string

const (
	ack  answer = "ack"
	nack answer = "nack"
)

// producer connects a client that has confirms on.
func (s *stage) producer(name string) *client {
	c := s.connect(name)
	c.called(crash.ConfirmMode, c.ch.Confirm(false))
	return c
}

// send publishes a message, and waits for nothing.
func (c *client) send(exchange, key string, mandatory bool, m crash.Message) error {
	c.s.Introduce(m)
	return c.ch.Publish(exchange, key, mandatory, false, m.Publishing)
}

func (c *client) publish(queue string, m crash.Message) {
	c.called(crash.Publish, c.send("", queue, false, m))
}

// submit publishes a persistent message, and waits for its confirm.
func (c *client) submit(exchange, key string, mandatory bool, body string) (_ answer, returned bodies) {
	c.called(crash.Publish, c.send(exchange, key, mandatory, persistent(body)))
	return c.confirm()
}

// confirm waits for the next confirm, and the return that may come before it.
func (c *client) confirm() (_ answer, returned bodies) {
	reply := c.draw(crash.Return, crash.Confirm, crash.Refuse)
	if reply.Kind == crash.Return {
		returned, reply = bodies{reply.Subject}, c.draw(crash.Confirm, crash.Refuse)
	}
	if reply.Kind == crash.Refuse {
		return nack, returned
	}
	return ack, returned
}
