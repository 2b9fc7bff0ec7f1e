// It uses database/sql, and one AMQP connection with a channel for each consumer. It keeps an inbox, charges
// inside the transaction, retries at a fixed pace, and wakes its relay after each order.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log"
	"os/signal"
	"regexp"
	"sync"
	"syscall"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

var (
	db      *sql.DB
	wake    = make(chan struct{}, 1)
	validID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	db, _ = sql.Open("pgx", shop.DatabaseURL())
	for ctx.Err() == nil {
		log.Print(serve(ctx))
		pause(ctx)
	}
}

func pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(300 * time.Millisecond):
	}
}

func serve(ctx context.Context) error {
	_, err := db.Exec(`CREATE TABLE IF NOT EXISTS seen (id text PRIMARY KEY);
		CREATE TABLE IF NOT EXISTS payments (order_id varchar(64), amount_cents int);
		CREATE TABLE IF NOT EXISTS events (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), body text, sent boolean DEFAULT false)`)
	if err != nil {
		return err
	}
	conn, err := amqp.Dial(shop.URL())
	if err != nil {
		return err
	}
	hangUp := func() { conn.CloseDeadline(time.Now().Add(time.Second)) }
	defer hangUp()
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	queue := func(name string, args amqp.Table) error {
		_, err := ch.QueueDeclare(name, true, false, false, false, args)
		return err
	}
	if err := errors.Join(
		ch.ExchangeDeclare("shop.orders", "topic", true, false, false, false, nil),
		ch.ExchangeDeclare("billing.dead", "fanout", true, false, false, false, nil),
		queue("billing.parked", nil), ch.QueueBind("billing.parked", "", "billing.dead", false, nil),
		queue("billing.orders", amqp.Table{
			"x-queue-type": "quorum", "x-delivery-limit": 9, "x-dead-letter-exchange": "billing.dead",
			"x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish",
		}),
		ch.QueueBind("billing.orders", "order.placed", "shop.orders", false, nil), ch.Confirm(false),
	); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	var all sync.WaitGroup
	defer all.Wait()
	defer cancel()
	for range 4 {
		own, err := conn.Channel()
		if err != nil {
			return err
		}
		if err := own.Qos(1, 0, false); err != nil {
			return err
		}
		deliveries, err := own.Consume("billing.orders", "", false, false, false, false, nil)
		if err != nil {
			return err
		}
		all.Go(func() {
			defer cancel()
			for ctx.Err() == nil {
				select {
				case <-ctx.Done():
				case d, open := <-deliveries:
					if !open {
						return
					}
					handle(ctx, d)
				}
			}
		})
	}
	for returns := ch.NotifyReturn(make(chan amqp.Return, 1)); ctx.Err() == nil; {
		if err := relayOne(ch, returns); errors.Is(err, context.DeadlineExceeded) {
			return err
		} else if err != nil {
			select {
			case <-wake:
			case <-time.After(250 * time.Millisecond):
			}
		}
	}
	return nil
}

func handle(ctx context.Context, d amqp.Delivery) {
	var o struct {
		ID    string `json:"order_id"`
		Cents int    `json:"amount_cents"`
	}
	if json.Unmarshal(d.Body, &o) != nil || !validID.MatchString(o.ID) || o.Cents < 1 {
		d.Nack(false, false)
		return
	}
	for ; ctx.Err() == nil; pause(ctx) {
		switch err := pay(o.ID, o.Cents, string(d.Body)); {
		case err == nil:
			d.Ack(false)
			select {
			case wake <- struct{}{}:
			default:
			}
			return
		case errors.Is(err, shop.ErrInvalid):
			d.Nack(false, false)
			return
		}
	}
}

func pay(id string, cents int, body string) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := tx.QueryRow(`INSERT INTO seen VALUES ($1) ON CONFLICT DO NOTHING RETURNING id`, id).Scan(&id); errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	if err := shop.Charge(id, id, cents); err != nil {
		return err
	}
	if _, err := tx.Exec(`WITH p AS (INSERT INTO payments VALUES ($1, $2)) INSERT INTO events (body) VALUES ($3)`, id, cents, body); err != nil {
		return err
	}
	return tx.Commit()
}

func relayOne(ch *amqp.Channel, returns chan amqp.Return) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	message := amqp.Publishing{DeliveryMode: amqp.Persistent}
	err = tx.QueryRow(`UPDATE events SET sent = true WHERE id = (SELECT id FROM events WHERE NOT sent LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING id, body`).Scan(&message.MessageId, &message.Body)
	if err != nil {
		return err
	}
	confirm, err := ch.PublishWithDeferredConfirm("shop.orders", "order.paid", true, false, message)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 7*time.Second)
	defer cancel()
	confirmed, err := confirm.WaitContext(ctx)
	if err != nil {
		return err
	}
	if len(returns) > 0 {
		return errors.New((<-returns).ReplyText)
	}
	if !confirmed {
		return errors.New("nacked")
	}
	return tx.Commit()
}
