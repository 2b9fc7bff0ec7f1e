// A busy job waits in a queue of its own, as in lesson 10. Dead letters go through an
// exchange, and the replay consumes, and tries a refused copy again.
package main

import (
	"errors"
	"log"
	"os"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	conn := must(amqp.Dial(shop.URL()))
	defer conn.Close()
	ch := must(conn.Channel())
	check(ch.ExchangeDeclare("labels.dead", "fanout", true, false, false, false, nil))
	must(ch.QueueDeclare("labels", true, false, false, false, amqp.Table{
		"x-queue-type": "quorum", "x-delivery-limit": int64(3), "x-dead-letter-exchange": "labels.dead",
		"x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish",
	}))
	must(ch.QueueDeclare("labels.waiting", true, false, false, false, amqp.Table{
		"x-message-ttl": 50, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "labels",
	}))
	parked := must(ch.QueueDeclare("labels.parked", true, false, false, false, amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 1_000_000}))
	check(ch.QueueBind("labels.parked", "", "labels.dead", false, nil))
	check(ch.Qos(1, 0, false))
	check(ch.Confirm(false))
	returns := ch.NotifyReturn(make(chan amqp.Return, 1))

	move := func(d amqp.Delivery, to string) {
		for {
			confirmed := must(ch.PublishWithDeferredConfirm("", to, true, false, amqp.Publishing{
				Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: amqp.Persistent,
				Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, MessageId: d.MessageId,
				Timestamp: d.Timestamp, Type: d.Type, AppId: d.AppId, Body: d.Body,
			})).Wait()
			if len(returns) > 0 {
				<-returns
			} else if confirmed {
				check(d.Ack(false))
				return
			}
			time.Sleep(50 * time.Millisecond)
		}
	}

	if len(os.Args) > 1 {
		deliveries := must(ch.Consume("labels.parked", "", false, false, false, false, nil))
		for range parked.Messages {
			move(<-deliveries, "labels")
		}
		return
	}
	for d := range must(ch.Consume("labels", "", false, false, false, false, nil)) {
		switch err := shop.Do(d.Body); {
		case err == nil:
			check(d.Ack(false))
		case errors.Is(err, shop.ErrInvalid):
			check(d.Nack(false, false))
		default:
			move(d, "labels.waiting")
		}
	}
}
