// Publishes a batch, and then waits for all its answers. It waits with a
// context, and closes with a deadline.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

const batchSize = 200

var (
	todo       = os.Args[1:]
	lastAnswer = time.Now()
	status     int
)

func main() {
	for len(todo) > 0 && time.Since(lastAnswer) < 5*time.Second {
		if conn, err := amqp.Dial(shop.URL()); err == nil {
			_ = send(conn) // what it has not reported stays in todo
			_ = conn.CloseDeadline(time.Now().Add(time.Second))
		} else {
			time.Sleep(250 * time.Millisecond)
		}
	}
	for _, id := range todo {
		fmt.Printf("Not sent %s: no answer\n", id)
		status = 2
	}
	os.Exit(status)
}

func send(conn *amqp.Connection) error {
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	if err := ch.Confirm(false); err != nil {
		return err
	}
	returns := ch.NotifyReturn(make(chan amqp.Return, batchSize))
	for len(todo) > 0 {
		batch := todo[:min(batchSize, len(todo))]
		confirms := make([]*amqp.DeferredConfirmation, len(batch))
		for i, id := range batch {
			body := fmt.Appendf(nil, `{"amount_cents": 1250, "order_id": %q}`, id)
			confirms[i], err = ch.PublishWithDeferredConfirm("", "orders", true, false, amqp.Publishing{MessageId: id, DeliveryMode: 2, Body: body})
			if err != nil {
				return err
			}
		}
		for _, confirm := range confirms {
			ctx, cancel := context.WithDeadline(context.Background(), lastAnswer.Add(5*time.Second))
			acked, err := confirm.WaitContext(ctx)
			cancel()
			if err != nil {
				return err
			}
			if !acked && ch.IsClosed() {
				return amqp.ErrClosed
			}
			lastAnswer = time.Now()
		}
		returned := map[string]bool{}
		for len(returns) > 0 {
			returned[(<-returns).MessageId] = true
		}
		for i, id := range batch {
			if confirms[i].Acked() && !returned[id] {
				fmt.Println("Sent", id)
			} else {
				fmt.Printf("Not sent %s: refused\n", id)
				status = 2
			}
		}
		todo = todo[len(batch):]
	}
	return nil
}
