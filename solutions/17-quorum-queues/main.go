// Lesson 17: Quorum queues
//
// A worker whose queue parks a job that keeps killing it, and a command that
// sends the parked jobs back.
//
// It exits when it loses its connection: lessons 11 and 18. A replay that is killed
// may leave two copies of a job, so the work must be idempotent: lesson 09.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

const (
	queue       = "labels"
	parkedQueue = "labels.parked"

	deliveryLimit = 3
	// RabbitMQ 4 also takes -1 for this, and RabbitMQ 3 does not.
	noDeliveryLimit = math.MaxInt32

	firstPause     = 40 * time.Millisecond
	longestPause   = time.Second
	confirmTimeout = 30 * time.Second
	closeTimeout   = time.Second
)

func main() {
	if err := run(); err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	conn, err := amqp.Dial(shop.URL())
	if err != nil {
		return fmt.Errorf("dial: %w", err)
	}
	defer func() { _ = conn.CloseDeadline(time.Now().Add(closeTimeout)) }()
	ch, err := conn.Channel()
	if err != nil {
		return fmt.Errorf("open a channel: %w", err)
	}
	if err := declare(ch); err != nil {
		return fmt.Errorf("declare the queues: %w", err)
	}
	if len(os.Args) > 1 && os.Args[1] == "replay" {
		return replay(ctx, ch)
	}
	return work(ctx, ch)
}

func declare(ch *amqp.Channel) error {
	// Without a limit of its own, this queue would drop a job that is put back more than 20 times.
	parkedArgs := amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": noDeliveryLimit}
	if _, err := ch.QueueDeclare(parkedQueue, true /* durable */, false, false, false, parkedArgs); err != nil {
		return err
	}
	_, err := ch.QueueDeclare(queue, true /* durable */, false, false, false, amqp.Table{
		"x-queue-type":              "quorum",
		"x-delivery-limit":          deliveryLimit,
		"x-dead-letter-exchange":    "",
		"x-dead-letter-routing-key": parkedQueue,
		// The broker ignores the first of these two unless it has the second.
		"x-dead-letter-strategy": "at-least-once",
		"x-overflow":             "reject-publish",
	})
	return err
}

func work(ctx context.Context, ch *amqp.Channel) error {
	// A crash counts against every job that the worker holds, so it holds only one.
	if err := ch.Qos(1 /* prefetch */, 0, false); err != nil {
		return fmt.Errorf("set the prefetch: %w", err)
	}
	deliveries, err := ch.Consume(queue, "", false /* autoAck */, false, false, false, nil)
	if err != nil {
		return fmt.Errorf("consume %s: %w", queue, err)
	}
	slog.Info("waiting for jobs", "queue", queue)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case d, open := <-deliveries:
			if !open {
				return errors.New("the broker stopped delivering")
			}
			if err := handle(ctx, d); err != nil {
				return err
			}
		}
	}
	return nil
}

// handle keeps the delivery while the shop is busy. A requeue would count towards the limit.
func handle(ctx context.Context, d amqp.Delivery) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		switch err := shop.Do(d.Body); {
		case err == nil:
			return d.Ack(false)
		case errors.Is(err, shop.ErrInvalid):
			slog.Warn("parking an invalid job", "id", d.MessageId)
			return d.Reject(false /* requeue */)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return nil // closing the channel gives the job back
		}
	}
}

func replay(ctx context.Context, ch *amqp.Channel) error {
	if err := ch.Confirm(false); err != nil {
		return fmt.Errorf("turn confirms on: %w", err)
	}
	returns := ch.NotifyReturn(make(chan amqp.Return, 1))
	// A job that still fails is parked again, so the queue may never be empty.
	parked, err := ch.QueueDeclarePassive(parkedQueue, true, false, false, false, nil)
	if err != nil {
		return fmt.Errorf("count the parked jobs: %w", err)
	}
	for range parked.Messages {
		d, found, err := ch.Get(parkedQueue, false /* autoAck */)
		if err != nil {
			return fmt.Errorf("get a parked job: %w", err)
		}
		if !found {
			break // somebody else has taken the rest
		}
		if err := send(ctx, ch, returns, copyOf(d)); err != nil {
			return fmt.Errorf("replay %q: %w", d.MessageId, err)
		}
		if err := d.Ack(false); err != nil {
			return fmt.Errorf("ack %q: %w", d.MessageId, err)
		}
		slog.Info("replayed", "id", d.MessageId, "parked_for", d.Headers["x-first-death-reason"])
	}
	return nil
}

// send returns nil only if the queue has the message.
func send(ctx context.Context, ch *amqp.Channel, returns <-chan amqp.Return, message amqp.Publishing) error {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	confirm, err := ch.PublishWithDeferredConfirmWithContext(ctx, "", queue, true /* mandatory */, false, message)
	if err != nil {
		return err
	}
	switch confirmed, err := confirm.WaitContext(ctx); {
	case err != nil:
		return err
	case !confirmed:
		return errors.New("the broker did not confirm it")
	case len(returns) > 0:
		return errors.New("no queue took it")
	}
	return nil
}

// copyOf returns the job as its producer sent it. It leaves out UserId, which
// the broker accepts only from that user.
func copyOf(d amqp.Delivery) amqp.Publishing {
	headers := maps.Clone(d.Headers)
	maps.DeleteFunc(headers, func(name string, _ any) bool { return addedByBroker(name) })
	return amqp.Publishing{
		Headers: headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding,
		DeliveryMode: d.DeliveryMode, Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo,
		MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, AppId: d.AppId,
		Body: d.Body,
	}
}

// addedByBroker is true of the headers that tell of a job's earlier deliveries.
func addedByBroker(header string) bool {
	return header == "x-death" || header == "x-delivery-count" || header == "x-acquired-count" ||
		strings.HasPrefix(header, "x-first-death-") || strings.HasPrefix(header, "x-last-death-")
}
