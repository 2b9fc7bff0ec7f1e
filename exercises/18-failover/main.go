// Lesson 18: Failover
//
// A producer and a worker that outlive any one node of a cluster. With the
// argument "send" the program is the producer, and with none it is the worker.
//
// Read docs/lessons/18-failover.md, and check with: make check EX=18
package main

import (
	"errors"
	"fmt"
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
	// Step 1: consume from whichever node answers, and from another when that one goes.
}

// send publishes each line of the input as a task, and reports whether all were confirmed.
func send(urls []string) (allSent bool) {
	// Step 2: print "Sent" or "Unconfirmed", and the task, for each line.

	// Step 4: do that in time, even when no node will ever answer.

	return false
}

// declare is for both the worker and the producer.
func declare(ch *amqp.Channel) error {
	// Step 3: make the queue outlive any one node.
	_, err := ch.QueueDeclare(queue, true /* durable */, false, false, false, nil)
	return err
}

// The rest is from lessons 11 and 17.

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
	fmt.Println("Waiting for tasks from", conn.RemoteAddr())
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
