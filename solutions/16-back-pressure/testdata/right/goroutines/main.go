// Sixty-four goroutines share a channel, and each waits for the answer to its own
// order. When the broker is silent, main reports the rest and exits without closing.
package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

const senders = 64

type link struct {
	ch       *amqp.Channel
	returns  chan amqp.Return
	returned map[string]bool
}

var (
	mu      sync.Mutex
	current *link
)

func connect() *link {
	mu.Lock()
	defer mu.Unlock()
	for current == nil || current.ch.IsClosed() {
		if conn, err := amqp.Dial(shop.URL()); err == nil {
			if ch, err := conn.Channel(); err == nil && ch.Confirm(false) == nil {
				current = &link{ch, ch.NotifyReturn(make(chan amqp.Return, senders)), map[string]bool{}}
				break
			}
		}
		time.Sleep(50 * time.Millisecond)
	}
	return current
}

func send(id string) bool {
	body := fmt.Appendf(nil, `{"order_id":%q,"amount_cents":1250}`, id)
	for {
		l := connect()
		confirm, err := l.ch.PublishWithDeferredConfirm("", "orders", true, false, amqp.Publishing{MessageId: id, DeliveryMode: amqp.Persistent, Body: body})
		if err != nil || (!confirm.Wait() && l.ch.IsClosed()) {
			continue
		}
		mu.Lock()
		defer mu.Unlock()
		for len(l.returns) > 0 {
			l.returned[(<-l.returns).MessageId] = true
		}
		return confirm.Acked() && !l.returned[id]
	}
}

func main() {
	type result struct {
		id   string
		sent bool
	}
	todo, results, open := make(chan string, len(os.Args)), make(chan result), map[string]bool{}
	for _, id := range os.Args[1:] {
		todo <- id
		open[id] = true
	}
	close(todo)
	for range senders {
		go func() {
			for id := range todo {
				results <- result{id, send(id)}
			}
		}()
	}
	status := 0
	for len(open) > 0 {
		select {
		case r := <-results:
			if delete(open, r.id); r.sent {
				fmt.Println("Sent", r.id)
			} else {
				fmt.Printf("Not sent %s: refused\n", r.id)
				status = 1
			}
		case <-time.After(5 * time.Second):
			for id := range open {
				fmt.Printf("Not sent %s: no answer\n", id)
			}
			os.Exit(1)
		}
	}
	os.Exit(status)
}
