// Lesson 16: Back-pressure
//
// A producer that sends thousands of orders with a window of outstanding confirms,
// reports the fate of each, and gives up in time when the broker stops answering.
//
// Read docs/lessons/16-back-pressure.md, and check with: make check EX=16
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// The queue belongs to its consumers, so this program does not declare it.
	queue      = "orders"
	windowSize = 100
	maxSilence = 5 * time.Second
)

var (
	errRefused  = errors.New("the broker refused it")
	errReturned = errors.New("no queue took it")
	errSilent   = errors.New("the broker did not answer, and may or may not have it")
)

type order struct {
	ID          string `json:"order_id"`
	AmountCents int    `json:"amount_cents"`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := 0
	sendAll(ctx, os.Args[1:], func(id string, err error) {
		if err != nil {
			fmt.Printf("Not sent %s: %v\n", id, err)
			status = 1
			return
		}
		fmt.Printf("Sent %s\n", id)
	})
	stop()
	os.Exit(status)
}

func message(id string) amqp.Publishing {
	body, _ := json.Marshal(order{ID: id, AmountCents: 1250}) // which cannot fail for this type
	return amqp.Publishing{MessageId: id, DeliveryMode: amqp.Persistent, Body: body}
}

// sendAll calls report once for each order, with nil if a queue has it.
func sendAll(ctx context.Context, ids []string, report func(id string, err error)) {
	// Step 1: publish the orders on one channel, with up to windowSize of them waiting for their confirms.

	// Step 2: report each nack and each return for the order that it belongs to.

	// Step 3: when the connection is lost, dial again, and resend the orders that have no answer.

	// Step 4: after maxSilence with no answer, report the rest and return, whatever the broker does.

	for _, id := range ids {
		report(id, errors.New("step 1 is not done yet"))
	}
}
