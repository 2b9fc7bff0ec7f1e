// Lesson 15: A worker pool
//
// A worker that runs four orders at a time, and each customer's one after another.
//
// A kill or a cut repeats orders, so the work must be idempotent. If the connection is cut in
// mid-work, a standby may start the same order at once. A customer who stays busy fills the
// prefetch in the end, and then everybody waits.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/signal"
	"runtime/debug"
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

// serve hands each delivery to its customer's lane, until ctx or the deliveries end.
// It returns when no order is running any more.
func serve(ctx context.Context, deliveries <-chan amqp.Delivery) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	var lanes [workers]chan amqp.Delivery
	for i := range lanes {
		// One customer may have the whole prefetch, and a send must never wait for a slow lane.
		lanes[i] = make(chan amqp.Delivery, prefetch)
		running.Go(func() { runLane(ctx, lanes[i]) })
	}
	for {
		d, ok := next(ctx, deliveries)
		if !ok {
			return errors.New("the deliveries have ended")
		}
		customer, err := customerOf(d.Body)
		if err != nil {
			settle(d, err)
			continue
		}
		lanes[crc32.ChecksumIEEE([]byte(customer))%workers] <- d
	}
}

// runLane does a lane's orders one after another. What it leaves unsettled goes back
// to its place in the queue when the connection closes.
func runLane(ctx context.Context, lane <-chan amqp.Delivery) {
	for {
		d, ok := next(ctx, lane)
		if !ok {
			return
		}
		err := do(d.Body)
		// A requeue would let the orders behind this one go first, so it is tried again here.
		for failures := 0; errors.Is(err, shop.ErrBusy); failures++ {
			if !pause(ctx, failures) {
				return
			}
			err = do(d.Body)
		}
		settle(d, err)
	}
}

// do turns a panic into an error, so that it ends one order and not the process.
func do(body []byte) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			debug.PrintStack()
		}
	}()
	return shop.Do(body)
}

// settle acks an order that is done, and parks one that has failed for good.
func settle(d amqp.Delivery, failure error) {
	var err error
	if failure == nil {
		err = d.Ack(false)
	} else {
		slog.Error("parking an order", "body", string(d.Body), "cause", failure)
		err = d.Reject(false /* requeue */)
	}
	if err != nil { // the channel has closed, so the deliveries end too
		slog.Warn("the order will be delivered again", "body", string(d.Body), "cause", err)
	}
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
		"x-single-active-consumer":  true,
	}
	if _, err := ch.QueueDeclare(queue, true /* durable */, false, false, false, args); err != nil {
		return fmt.Errorf("declare %s: %w", queue, err)
	}
	if err := ch.Qos(prefetch, 0, false); err != nil {
		return fmt.Errorf("set the prefetch: %w", err)
	}
	// The consumer is never cancelled: that would start the standby while orders are still running here.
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
