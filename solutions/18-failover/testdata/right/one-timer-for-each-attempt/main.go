// A producer that keeps one connection, and ends it with a timer in each attempt.
package main

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

const (
	queue      = "replicated_tasks"
	retryPause = 100 * time.Millisecond
)

func main() {
	if len(os.Args) < 2 || os.Args[1] != "send" {
		work(shop.URLs())
	} else if !send(shop.URLs()) {
		os.Exit(1)
	}
}

// work consumes for ever.
func work(urls []string) {
	for i := 0; ; i++ {
		conn, err := dial(urls[i%len(urls)])
		if err == nil {
			err = consume(conn)
			conn.Close()
		}
		log.Println(err)
		time.Sleep(retryPause)
	}
}

func dial(url string) (*amqp.Connection, error) {
	return amqp.DialConfig(url, amqp.Config{Dial: amqp.DefaultDial(time.Second)})
}

// send publishes each line of the input as a task, and reports whether all were confirmed.
func send(urls []string) (allSent bool) {
	p := &producer{urls: urls}
	defer p.drop()
	allSent = true
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		task := lines.Text()
		if p.send(task) {
			fmt.Println("Sent", task)
		} else {
			fmt.Println("Unconfirmed", task)
			allSent = false
		}
	}
	return allSent
}

type producer struct {
	urls    []string
	at      int
	conn    *amqp.Connection
	ch      *amqp.Channel
	returns chan amqp.Return
}

func (p *producer) drop() {
	if p.conn != nil {
		p.conn.Close()
	}
	p.conn, p.ch = nil, nil
}

func (p *producer) send(task string) bool {
	msg := amqp.Publishing{MessageId: rand.Text(), DeliveryMode: amqp.Persistent, Body: []byte(task)}
	for limit := time.Now().Add(4 * time.Second); time.Now().Before(limit); {
		err := p.try(msg)
		if err == nil {
			return true
		}
		log.Println(err)
		p.drop()
		p.at++
		time.Sleep(retryPause)
	}
	return false
}

func (p *producer) try(msg amqp.Publishing) error {
	if p.conn == nil {
		conn, err := dial(p.urls[p.at%len(p.urls)])
		if err != nil {
			return err
		}
		p.conn = conn
	}
	conn := p.conn
	timer := time.AfterFunc(2*time.Second, func() {
		conn.CloseDeadline(time.Now())
	})
	defer timer.Stop()
	if p.ch == nil {
		ch, err := p.conn.Channel()
		if err != nil {
			return err
		}
		if err := declare(ch); err != nil {
			return err
		}
		if err := ch.Confirm(false); err != nil {
			return err
		}
		p.ch, p.returns = ch, ch.NotifyReturn(make(chan amqp.Return, 1))
	}
	confirm, err := p.ch.PublishWithDeferredConfirm("", queue, true, false, msg)
	if err != nil {
		return err
	}
	if !confirm.Wait() {
		return errors.New("not confirmed")
	}
	if len(p.returns) > 0 {
		return errors.New("returned")
	}
	return nil
}

// declare is for both the worker and the producer.
func declare(ch *amqp.Channel) error {
	_, err := ch.QueueDeclare(queue, true /* durable */, false, false, false, amqp.Table{"x-queue-type": "quorum"})
	return err
}

// consume serves one connection, which the caller closes.
func consume(conn *amqp.Connection) error {
	ch, err := conn.Channel()
	if err != nil {
		return fmt.Errorf("open a channel: %w", err)
	}
	if err := declare(ch); err != nil {
		return fmt.Errorf("declare %s: %w", queue, err)
	}
	if err := ch.Qos(1 /* prefetch */, 0, false); err != nil {
		return fmt.Errorf("set the prefetch: %w", err)
	}
	deliveries, err := ch.Consume(queue, "", false /* autoAck */, false, false, false, nil)
	if err != nil {
		return fmt.Errorf("consume %s: %w", queue, err)
	}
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
