// Lesson 14: Routing
//
// A publisher, and two services that each get their own copy of the events that concern them.
//
// Read docs/lessons/14-routing.md, and check with: make check EX=14
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

const (
	exchange       = "shop_events"
	unrouted       = "unrouted_events"
	confirmTimeout = 10 * time.Second
	retryPause     = 100 * time.Millisecond
)

// serve runs one process of a service: "billing" or "shipping".
func serve(ctx context.Context, ch *amqp.Channel, service string) error {
	// Step 1: declare the exchange and the service's queue, bind them, and call consume.

	// Step 2: let in only the events that the service wants.

	// Step 3: keep the events that no service wants.

	return errors.New("step 1 is not done yet")
}

// publish returns nil only if the broker has stored the event.
func publish(ctx context.Context, ch *amqp.Channel, key string, body []byte) error {
	// Step 4: publish the event so that no service can miss it.

	return errors.New("step 4 is not done yet")
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		slog.Error("stopped", "cause", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	conn, err := amqp.Dial(shop.URL())
	if err != nil {
		return fmt.Errorf("dial: %w", err)
	}
	defer conn.Close()
	ch, err := conn.Channel()
	if err != nil {
		return fmt.Errorf("open a channel: %w", err)
	}

	switch {
	case len(args) == 0:
		return serve(ctx, ch, "billing")
	case len(args) == 1 && (args[0] == "billing" || args[0] == "shipping"):
		return serve(ctx, ch, args[0])
	case len(args) == 3 && args[0] == "publish":
		return publish(ctx, ch, args[1], []byte(args[2]))
	default:
		return errors.New("the arguments must be billing, shipping, or publish KEY BODY")
	}
}

// consume does the events of a queue, one at a time, until ctx ends.
func consume(ctx context.Context, ch *amqp.Channel, queue string) error {
	if err := ch.Qos(1 /* prefetch */, 0, false); err != nil {
		return fmt.Errorf("set the prefetch: %w", err)
	}
	deliveries, err := ch.Consume(queue, "", false /* autoAck */, false, false, false, nil)
	if err != nil {
		return fmt.Errorf("consume %s: %w", queue, err)
	}
	fmt.Println("Waiting for messages. To exit press CTRL+C")
	for {
		select {
		case <-ctx.Done():
			return nil
		case d, open := <-deliveries:
			if !open {
				return errors.New("the broker stopped delivering")
			}
			if err := handle(d); err != nil {
				return err
			}
		}
	}
}

func handle(d amqp.Delivery) error {
	fmt.Printf("Received %s: %s\n", d.RoutingKey, d.Body)
	switch err := shop.Do(d.Body); {
	case err == nil:
		return d.Ack(false)
	case errors.Is(err, shop.ErrInvalid):
		return d.Reject(false /* requeue */)
	default:
		time.Sleep(retryPause)
		return d.Reject(true /* requeue */)
	}
}
