// Lesson 17: Quorum queues
//
// A worker whose queue parks a job that keeps killing it, and a command that
// sends the parked jobs back.
//
// Read docs/lessons/17-quorum-queues.md, and check with: make check EX=17
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

const (
	queue       = "labels"
	parkedQueue = "labels.parked"

	deliveryLimit = 3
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
	defer conn.Close()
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
	// Step 1: two quorum queues. What passes deliveryLimit in the one is parked in the other.

	// Step 2: no job is lost on its way to parkedQueue, or while it waits there.

	return errors.New("step 1 is not done yet")
}

func work(ctx context.Context, ch *amqp.Channel) error {
	// Step 1, continued: do each job with shop.Do, until ctx ends.

	// Step 2, continued: park an invalid job at once.

	// Step 3: a busy job is done in the end, however long the shop is busy.

	return errors.New("step 1 is not done yet")
}

func replay(ctx context.Context, ch *amqp.Channel) error {
	// Step 4: move the jobs that are in parkedQueue now back to queue.

	return errors.New("step 4 is not done yet")
}
