// Lesson 18: Failover
//
// A producer and a worker that outlive any one node of a cluster.
//
// A resend or a redelivery can repeat a task, so the work must be idempotent. An unconfirmed
// task is only reported: an outbox would keep it. The worker parks nothing, and does
// not yet finish its job on SIGTERM: lessons 17 and 11 add those.
package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"os"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

const (
	queue = "replicated_tasks"
	// answerLimit is how long one node gets to answer before the next is tried.
	answerLimit = 1500 * time.Millisecond
	// sendLimit is how long one task is tried, on any number of nodes.
	sendLimit                = 4 * time.Second
	firstPause, longestPause = 50 * time.Millisecond, time.Second
	retryPause               = 100 * time.Millisecond
)

func main() {
	ctx, nodes := context.Background(), newCluster(shop.URLs())
	if len(os.Args) < 2 || os.Args[1] != "send" {
		work(ctx, nodes)
	} else if !send(ctx, nodes) {
		os.Exit(1)
	}
}

// cluster dials the nodes in turn.
type cluster struct {
	urls []string
	next int
}

// newCluster starts at a random node, so that many clients spread out.
func newCluster(urls []string) *cluster {
	return &cluster{urls: urls, next: mathrand.IntN(len(urls))}
}

// session is one connection, with a channel on which the queue has been declared.
type session struct {
	conn *amqp.Connection
	ch   *amqp.Channel
}

// connect tries the next node.
func (c *cluster) connect(ctx context.Context) (*session, error) {
	url := c.urls[c.next]
	c.next = (c.next + 1) % len(c.urls)
	conn, err := amqp.DialConfig(url, amqp.Config{Dial: amqp.DefaultDial(answerLimit), Heartbeat: 5 * time.Second})
	if err != nil {
		return nil, fmt.Errorf("dial: %w", err)
	}
	s := &session{conn: conn}
	if err := s.within(ctx, s.declare); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *session) declare() (err error) {
	if s.ch, err = s.conn.Channel(); err != nil {
		return fmt.Errorf("open a channel: %w", err)
	}
	arguments := amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum}
	if _, err := s.ch.QueueDeclare(queue, true /* durable */, false, false, false, arguments); err != nil {
		return fmt.Errorf("declare %s: %w", queue, err)
	}
	return nil
}

// within gives the calls answerLimit, and ends the session if they fail. The library's calls
// wait for as long as the connection lasts, so closing it is the only way to interrupt one.
func (s *session) within(ctx context.Context, calls func() error) error {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	defer context.AfterFunc(ctx, s.close)()
	if err := calls(); err != nil {
		s.close()
		return errors.Join(err, ctx.Err())
	}
	return nil
}

// close does not wait for the node's reply, which a frozen node never sends.
func (s *session) close() { _ = s.conn.CloseDeadline(time.Now().Add(100 * time.Millisecond)) }

// pause waits longer after each failure, with jitter, and reports whether ctx still lasts.
func pause(ctx context.Context, failures int) bool {
	longest := min(firstPause<<min(failures, 10), longestPause)
	select {
	case <-time.After(longest/2 + mathrand.N(longest/2)):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// work consumes until ctx ends.
func work(ctx context.Context, nodes *cluster) {
	for failures := 0; ; failures++ {
		began := time.Now()
		err := consume(ctx, nodes)
		if time.Since(began) > 10*longestPause { // that connection was a good one
			failures = 0
		}
		slog.Warn("trying the next node", "err", err)
		if !pause(ctx, failures) {
			return
		}
	}
}

// consume serves one connection.
func consume(ctx context.Context, nodes *cluster) error {
	s, err := nodes.connect(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	var deliveries <-chan amqp.Delivery
	err = s.within(ctx, func() (err error) {
		if err := s.ch.Qos(1 /* prefetch */, 0, false); err != nil {
			return fmt.Errorf("set the prefetch: %w", err)
		}
		deliveries, err = s.ch.Consume(queue, "", false /* autoAck */, false, false, false, nil)
		return err
	})
	if err != nil {
		return err
	}
	slog.Info("waiting for tasks", "node", s.conn.RemoteAddr())
	for d := range deliveries {
		if err := handle(d); err != nil {
			return err
		}
	}
	return errors.New("the node stopped delivering")
}

// handle retries a busy job itself, because each requeue would count towards a quorum queue's delivery limit.
func handle(d amqp.Delivery) error {
	err := shop.Do(d.Body)
	for errors.Is(err, shop.ErrBusy) {
		time.Sleep(retryPause)
		err = shop.Do(d.Body)
	}
	if err != nil {
		return d.Reject(false /* requeue */)
	}
	return d.Ack(false)
}

// send publishes each line of the input as a task, and reports whether all were confirmed.
func send(ctx context.Context, nodes *cluster) (allSent bool) {
	p := producer{nodes: nodes}
	allSent = true
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		task := lines.Text()
		if err := p.send(ctx, task); err != nil {
			slog.Error("giving up", "err", err)
			fmt.Println("Unconfirmed", task)
			allSent = false
		} else {
			fmt.Println("Sent", task)
		}
	}
	if p.session != nil {
		p.session.close()
	}
	if err := lines.Err(); err != nil {
		slog.Error("cannot read the tasks", "err", err)
		return false
	}
	return allSent
}

// producer keeps its session from one task to the next, for as long as that works.
type producer struct {
	nodes   *cluster
	session *session
	returns chan amqp.Return
}

// send returns nil only if a majority of the nodes has the task.
func (p *producer) send(ctx context.Context, task string) error {
	ctx, cancel := context.WithTimeout(ctx, sendLimit)
	defer cancel()
	// Made once, so that a consumer can tell a resend from a new task.
	message := amqp.Publishing{MessageId: rand.Text(), DeliveryMode: amqp.Persistent, Body: []byte(task)}
	for failures := 0; ; failures++ {
		err := p.attempt(ctx, message)
		if err == nil {
			return nil
		}
		p.session = nil
		slog.Warn("trying the next node", "err", err)
		if !pause(ctx, failures) {
			return err
		}
	}
}

// attempt leaves no connection open after an error, so a late answer cannot be taken for the next task's.
func (p *producer) attempt(ctx context.Context, message amqp.Publishing) (err error) {
	if p.session == nil {
		if p.session, err = p.nodes.connect(ctx); err != nil {
			return err
		}
		p.returns = p.session.ch.NotifyReturn(make(chan amqp.Return, 1))
		if err := p.session.within(ctx, func() error { return p.session.ch.Confirm(false) }); err != nil {
			return fmt.Errorf("turn confirms on: %w", err)
		}
	}
	return p.session.within(ctx, func() error { return p.publish(message) })
}

func (p *producer) publish(message amqp.Publishing) error {
	confirm, err := p.session.ch.PublishWithDeferredConfirm("", queue, true /* mandatory */, false, message)
	if err != nil {
		return fmt.Errorf("publish: %w", err)
	}
	if !confirm.Wait() { // which also returns when the connection closes
		return errors.New("not confirmed")
	}
	if len(p.returns) > 0 {
		return errors.New("returned: the queue is gone")
	}
	return nil
}
