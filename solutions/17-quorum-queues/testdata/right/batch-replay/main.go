// The worker polls. The replay takes all the parked jobs first, publishes them
// together on another channel, and settles them with one ack.
package main

import (
	"errors"
	"log"
	"os"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	conn, err := amqp.Dial(shop.URL())
	check(err)
	defer conn.Close()
	ch, err := conn.Channel()
	check(err)
	for name, args := range map[string]amqp.Table{
		"labels.parked": {"x-delivery-limit": 1 << 30},
		"labels": {
			"x-delivery-limit": 3, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "labels.parked",
			"x-dead-letter-strategy": "at-least-once", amqp.QueueOverflowArg: amqp.QueueOverflowRejectPublish,
		},
	} {
		args[amqp.QueueTypeArg] = amqp.QueueTypeQuorum
		_, err := ch.QueueDeclare(name, true, false, false, false, args)
		check(err)
	}
	if len(os.Args) > 1 {
		replay(conn, ch)
		return
	}
	for {
		d, found, err := ch.Get("labels", false)
		if check(err); !found {
			time.Sleep(100 * time.Millisecond)
			continue
		}
		for err = shop.Do(d.Body); errors.Is(err, shop.ErrBusy); err = shop.Do(d.Body) {
			time.Sleep(50 * time.Millisecond)
		}
		if err != nil {
			check(d.Reject(false))
		} else {
			check(d.Ack(false))
		}
	}
}

func replay(conn *amqp.Connection, in *amqp.Channel) {
	var jobs []amqp.Delivery
	for {
		d, found, err := in.Get("labels.parked", false)
		if check(err); !found {
			break
		}
		jobs = append(jobs, d)
	}
	if len(jobs) == 0 {
		return
	}
	out, err := conn.Channel()
	check(err)
	check(out.Confirm(false))
	returns := out.NotifyReturn(make(chan amqp.Return, len(jobs)))
	var confirms []*amqp.DeferredConfirmation
	for _, d := range jobs {
		confirm, err := out.PublishWithDeferredConfirm("", "labels", true, false, amqp.Publishing{
			Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding,
			Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, MessageId: d.MessageId,
			Timestamp: d.Timestamp, Type: d.Type, AppId: d.AppId, Body: d.Body,
		})
		check(err)
		confirms = append(confirms, confirm)
	}
	for _, confirm := range confirms {
		if !confirm.Wait() || len(returns) > 0 {
			log.Fatal("a copy was not taken")
		}
	}
	check(jobs[len(jobs)-1].Ack(true))
}
