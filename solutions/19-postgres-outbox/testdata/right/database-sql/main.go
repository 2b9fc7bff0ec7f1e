// It uses database/sql and one AMQP connection, relays one row in each transaction,
// knows a duplicate by its error, and exits after any failure.
package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"log"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	_ "github.com/jackc/pgx/v5/stdlib"
	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

func check(err error) {
	if err != nil {
		time.Sleep(500 * time.Millisecond) // whoever starts it again does so at once
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	db := must(sql.Open("pgx", shop.DatabaseURL()))
	must(db.Exec(`CREATE TABLE IF NOT EXISTS payments (order_id text PRIMARY KEY, amount_cents int);
		CREATE TABLE IF NOT EXISTS outbox (message_id text PRIMARY KEY, body bytea)`))
	ch := must(must(amqp.Dial(shop.URL())).Channel())
	must(ch.QueueDeclare("orders", true, false, false, false, nil))
	must(ch.QueueDeclare("order_events", true, false, false, false, nil))
	check(ch.Confirm(false))
	returns := ch.NotifyReturn(make(chan amqp.Return, 1))
	go func() {
		for range time.Tick(200 * time.Millisecond) {
			for relayOne(db, ch, returns) {
			}
		}
	}()
	for d := range must(ch.Consume("orders", "", false, false, false, false, nil)) {
		var o struct {
			ID    string `json:"order_id"`
			Cents int    `json:"amount_cents"`
		}
		if json.Unmarshal(d.Body, &o) != nil || o.ID == "" {
			check(d.Reject(false))
			continue
		}
		tx := must(db.Begin())
		_, err := tx.Exec(`INSERT INTO payments VALUES ($1, $2)`, o.ID, o.Cents)
		if refusal := new(pgconn.PgError); errors.As(err, &refusal) && refusal.Code == "23505" {
			check(tx.Rollback())
		} else {
			check(err)
			must(tx.Exec(`INSERT INTO outbox VALUES ($1, $2)`, o.ID, d.Body))
			check(tx.Commit())
		}
		check(d.Ack(false))
	}
	check(amqp.ErrClosed)
}

func relayOne(db *sql.DB, ch *amqp.Channel, returns chan amqp.Return) bool {
	tx := must(db.Begin())
	defer tx.Rollback()
	message := amqp.Publishing{DeliveryMode: amqp.Persistent}
	err := tx.QueryRow(`DELETE FROM outbox WHERE message_id = (SELECT message_id FROM outbox LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING message_id, body`).Scan(&message.MessageId, &message.Body)
	if errors.Is(err, sql.ErrNoRows) {
		return false
	}
	check(err)
	if !must(ch.PublishWithDeferredConfirm("", "order_events", true, false, message)).Wait() || len(returns) > 0 {
		check(errors.New("the broker did not take an event"))
	}
	check(tx.Commit())
	return true
}
