// Lesson 14: Routing
//
// A publisher, and two services that each get their own copy of the events that concern them.
//
// A service ends when it loses its connection, and does an event again after a kill. A publisher
// that fails cannot tell whether the event arrived. A binding that is taken out of routes stays
// in the broker until somebody removes it.
package main

import (
	"context"
	"crypto/rand"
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

// alternate gets the events that match no binding.
const alternate = "shop_events.unrouted"

// routes has each service's binding keys. Its queue has the same name as the service.
var routes = map[string][]string{
	"billing":  {"order.placed.*", "payment.#"},
	"shipping": {"order.*.eu"},
}

// serve runs one process of a service.
func serve(ctx context.Context, ch *amqp.Channel, service string) error {
	if err := declare(ch); err != nil {
		return err
	}
	return consume(ctx, ch, service)
}

// publish returns nil only if the broker has stored the event.
func publish(ctx context.Context, ch *amqp.Channel, key string, body []byte) error {
	// No return would tell of one service's missing queue, so all are declared first.
	if err := declare(ch); err != nil {
		return err
	}
	if err := ch.Confirm(false); err != nil {
		return fmt.Errorf("turn confirms on: %w", err)
	}
	returns := ch.NotifyReturn(make(chan amqp.Return, 1))

	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	event := amqp.Publishing{DeliveryMode: amqp.Persistent, MessageId: rand.Text(), Body: body}
	confirm, err := ch.PublishWithDeferredConfirmWithContext(ctx, exchange, key, true /* mandatory */, false, event)
	if err != nil {
		return fmt.Errorf("publish: %w", err)
	}
	switch taken, err := confirm.WaitContext(ctx); {
	case err != nil:
		return fmt.Errorf("wait for the confirm: %w", err)
	case !taken:
		return errors.New("the broker did not confirm the event")
	case len(returns) > 0:
		return errors.New("the event reached no queue")
	default:
		return nil
	}
}

// declare makes every exchange, queue and binding. To do so again changes nothing.
// The alternate comes first, so that the exchange is never without it.
func declare(ch *amqp.Channel) error {
	if err := ch.ExchangeDeclare(alternate, amqp.ExchangeFanout, true /* durable */, false, false, false, nil); err != nil {
		return fmt.Errorf("declare %s: %w", alternate, err)
	}
	if err := declareQueue(ch, unrouted, alternate, ""); err != nil {
		return err
	}
	args := amqp.Table{"alternate-exchange": alternate}
	if err := ch.ExchangeDeclare(exchange, amqp.ExchangeTopic, true /* durable */, false, false, false, args); err != nil {
		return fmt.Errorf("declare %s: %w", exchange, err)
	}
	for service, keys := range routes {
		if err := declareQueue(ch, service, exchange, keys...); err != nil {
			return err
		}
	}
	return nil
}

// declareQueue declares a queue that outlives its consumers, and binds it to source.
func declareQueue(ch *amqp.Channel, queue, source string, keys ...string) error {
	if _, err := ch.QueueDeclare(queue, true /* durable */, false /* autoDelete */, false /* exclusive */, false, nil); err != nil {
		return fmt.Errorf("declare %s: %w", queue, err)
	}
	for _, key := range keys {
		if err := ch.QueueBind(queue, key, source, false, nil); err != nil {
			return fmt.Errorf("bind %s to %s with %q: %w", queue, source, key, err)
		}
	}
	return nil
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
