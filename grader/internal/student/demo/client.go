package demo

import (
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash"
	"ackbook/grader/internal/judge/verdict"
)

// client is one party to an act, with a channel that goes through the engine's tap.
type client struct {
	*crash.Worker
	s       *stage
	process *process
	conn    *amqp.Connection
	ch      *amqp.Channel
	// read says how far the act has come through the client's events of each kind.
	read map[crash.Kind]time.Time
}

func (s *stage) connect(name string) *client {
	worker := s.Start(name)
	c := &client{Worker: worker, s: s, process: s.host.latest, read: map[crash.Kind]time.Time{}}
	c.dial()
	return c
}

func (c *client) dial() {
	conn, err := c.process.dial()
	c.s.Must(err)
	c.conn, c.s.version = conn, fmt.Sprint(conn.Properties["version"])
	c.ch, err = conn.Channel()
	c.s.Must(err)
}

func (c *client) unread(kinds ...crash.Kind) crash.Events {
	return c.s.Events(kinds...).By(c.Worker).Where(func(e crash.Event) bool { return e.At.After(c.read[e.Kind]) })
}

// next waits for the client's next event of one of these kinds.
func (c *client) next(kinds ...crash.Kind) crash.Event {
	c.s.await(func() bool { return c.unread(kinds...).Any() })
	e := c.unread(kinds...).First()
	c.read[e.Kind] = e.At
	return e
}

// draw is next, and puts the event on the timeline.
func (c *client) draw(kinds ...crash.Kind) crash.Event { return c.s.draw(c.next(kinds...)) }

// called draws a call that has returned err.
func (c *client) called(kind crash.Kind, err error) {
	c.s.Must(err)
	c.draw(kind)
}

// report tells the engine of what its tap cannot see.
func (c *client) report(e crash.Event) {
	c.After(e, nil)
	c.draw(e.Kind)
}

// does reports what happens inside the client.
func (c *client) does(format string, args ...any) {
	c.report(crash.Event{Kind: crash.Aside, Text: fmt.Sprintf(format, args...)})
}

// work has the shop do a message's job. The note may be empty.
func (c *client) work(body, note string) {
	c.report(crash.Event{Kind: crash.Work, Party: verdict.Shop, Subject: body, Note: note})
}

func (c *client) kill() {
	c.Kill()
	c.draw(crash.Killed)
}

func (c *client) exit() {
	c.process.end()
	c.draw(crash.Exit)
}

// declared draws a declaration that has returned err. It returns the code of the broker's refusal, or 0.
func (c *client) declared(_ amqp.Queue, err error) (code int) {
	if refusal := (*amqp.Error)(nil); errors.As(err, &refusal) && refusal.Server {
		c.draw(crash.Declare)
		return c.draw(crash.BrokerError).Wire.ReplyCode
	}
	c.called(crash.Declare, err)
	return 0
}
