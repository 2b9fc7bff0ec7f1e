// Lesson 15: A worker pool
//
// A worker that runs four orders at a time, and each customer's one after another.
//
// Read docs/lessons/15-worker-pool.md, and check with: make check EX=15
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

const (
	queue    = "customer_orders"
	parked   = "parked_orders"
	workers  = 4
	prefetch = 32
)

// serve does the orders of one connection, until ctx or the deliveries end.
// The helpers next, pause and customerOf are at the end of the file.
func serve(ctx context.Context, deliveries <-chan amqp.Delivery) error {
	// Step 1: do and ack the orders, several at a time.

	// Step 2: keep each customer's orders in sequence, also when the shop is busy.

	// Step 3: park what can never be done, and survive a panic.

	// Step 4: return only when no order is running any more.

	log.Fatal("step 1 is not done yet")
	return nil
}

// consume serves one connection.
func consume(ctx context.Context) error {
	conn, err := amqp.Dial(shop.URL())
	if err != nil {
		return fmt.Errorf("dial: %w", err)
	}
	defer conn.Close()
	ch, err := conn.Channel()
	if err != nil {
		return fmt.Errorf("open a channel: %w", err)
	}
	if _, err := ch.QueueDeclare(parked, true /* durable */, false, false, false, nil); err != nil {
		return fmt.Errorf("declare %s: %w", parked, err)
	}
	args := amqp.Table{
		"x-dead-letter-exchange":    "",
		"x-dead-letter-routing-key": parked,
		// Step 5: let only one process at a time have orders.
	}
	if _, err := ch.QueueDeclare(queue, true /* durable */, false, false, false, args); err != nil {
		return fmt.Errorf("declare %s: %w", queue, err)
	}
	// Step 1, continued: bound what the broker sends.

	deliveries, err := ch.Consume(queue, "", false /* autoAck */, false, false, false, nil)
	if err != nil {
		return fmt.Errorf("consume %s: %w", queue, err)
	}
	fmt.Println("Waiting for messages. To exit press CTRL+C")
	return serve(ctx, deliveries)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	var working sync.WaitGroup
	working.Go(func() { work(ctx) })

	<-ctx.Done()
	stop() // a second signal ends the program at once
	fmt.Println("Shutting down")
	working.Wait()
}

// work consumes, on one connection after another, until ctx ends.
func work(ctx context.Context) {
	for failures := 0; ; failures++ {
		began := time.Now()
		err := consume(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > time.Minute {
			failures = 0
		}
		slog.Warn("reconnecting", "cause", err)
		if !pause(ctx, failures) {
			return
		}
	}
}

// next waits for a delivery. It reports false once ctx has ended or the Go channel is closed.
func next(ctx context.Context, deliveries <-chan amqp.Delivery) (amqp.Delivery, bool) {
	select {
	case <-ctx.Done():
		return amqp.Delivery{}, false
	case d, open := <-deliveries:
		return d, open && ctx.Err() == nil // when both cases are ready, select picks at random
	}
}

// pause waits from 0.1 to 1.6 seconds: longer after more failures, and partly at random.
// It reports false, at once, if ctx ends.
func pause(ctx context.Context, failures int) bool {
	least := 100 * time.Millisecond << min(failures, 3)
	select {
	case <-ctx.Done():
		return false
	case <-time.After(least + rand.N(least)):
		return true
	}
}

// customerOf returns whose order it is, or an error if the body is no order.
func customerOf(body []byte) (string, error) {
	var order struct {
		Customer string `json:"customer"`
	}
	if err := json.Unmarshal(body, &order); err != nil {
		return "", fmt.Errorf("not an order: %w", err)
	}
	if order.Customer == "" {
		return "", errors.New("not an order: it has no customer")
	}
	return order.Customer, nil
}
