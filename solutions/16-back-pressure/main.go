// Lesson 16: Back-pressure
//
// A producer that sends thousands of orders with a window of outstanding confirms,
// reports the fate of each, and gives up in time when the broker stops answering.
//
// A resend may put an order in the queue twice, so its consumer must be idempotent:
// lesson 09. And the orders are forgotten if this program dies: lessons 12 and 19.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

const (
	// The queue belongs to its consumers, so this program does not declare it.
	queue      = "orders"
	windowSize = 100
	maxSilence = 5 * time.Second

	firstPause   = 40 * time.Millisecond
	longestPause = time.Second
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
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	// Each answer starts the time again, so a long list is no reason to give up.
	silence := time.AfterFunc(maxSilence, func() { giveUp(errSilent) })
	defer silence.Stop()

	pause := firstPause
	answer := func(id string, err error) {
		report(id, err)
		silence.Reset(maxSilence)
		ids, pause = ids[1:], firstPause
	}
	for len(ids) > 0 && ctx.Err() == nil {
		if err := sendOnOneConnection(ctx, ids, answer); err != nil && ctx.Err() == nil {
			slog.Warn("dialling again", "unanswered", len(ids), "error", err)
			select {
			case <-time.After(pause/2 + rand.N(pause/2)):
			case <-ctx.Done():
			}
			pause = min(2*pause, longestPause)
		}
	}
	for _, id := range ids {
		report(id, context.Cause(ctx))
	}
}

// sendOnOneConnection calls answer for each order in turn, until the connection fails or ctx ends.
func sendOnOneConnection(ctx context.Context, ids []string, answer func(id string, err error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := dial(ctx)
	if err != nil {
		return fmt.Errorf("dial: %w", err)
	}
	defer conn.Close()
	go logBlocks(conn.NotifyBlocked(make(chan amqp.Blocking, 1)))
	ch, err := conn.Channel()
	if err != nil {
		return fmt.Errorf("open a channel: %w", err)
	}
	if err := ch.Confirm(false /* noWait */); err != nil {
		return fmt.Errorf("turn confirms on: %w", err)
	}
	// The whole window may be returned before we next look.
	returns := ch.NotifyReturn(make(chan amqp.Return, windowSize))
	returned := map[string]bool{}

	var window []*amqp.DeferredConfirmation // window[i] is the confirm of ids[i]
	for len(ids) > 0 {
		for len(window) < min(windowSize, len(ids)) {
			confirm, err := ch.PublishWithDeferredConfirm("", queue, true /* mandatory */, false, message(ids[len(window)]))
			if err != nil {
				return fmt.Errorf("publish: %w", err)
			}
			window = append(window, confirm)
		}

		id, confirmed := ids[0], window[0].Wait()
		if !confirmed && ch.IsClosed() { // false is also what a lost connection gives
			return amqp.ErrClosed
		}
		for len(returns) > 0 { // a return comes before its own confirm, but it may be for any order in the window
			returned[(<-returns).MessageId] = true
		}
		switch {
		case returned[id]:
			answer(id, errReturned)
		case !confirmed:
			answer(id, errRefused)
		default:
			answer(id, nil)
		}
		delete(returned, id)
		ids, window = ids[1:], window[1:]
	}
	return nil
}

// dial returns a connection whose socket closes when ctx ends. That ends every call that waits on it:
// the handshake, a publish that the broker does not read, the wait for a confirm, and Close.
func dial(ctx context.Context) (*amqp.Connection, error) {
	return amqp.DialConfig(shop.URL(), amqp.Config{
		Dial: func(network, addr string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(ctx, network, addr)
			if err == nil {
				context.AfterFunc(ctx, func() { socket.Close() })
			}
			return socket, err
		},
	})
}

// logBlocks returns when the connection closes.
func logBlocks(blocks <-chan amqp.Blocking) {
	for block := range blocks {
		slog.Warn("the broker's alarm has changed", "blocked", block.Active, "reason", block.Reason)
	}
}
