// Lesson 19: An outbox on PostgreSQL
//
// A worker that records each order once, and a relay that sends its event. Any number of
// copies may run. Events go out at least once, and in no fixed order.
//
// It does not yet survive an order that the database can never store, which comes back
// for ever. Sent rows are never deleted, and SIGTERM is just a kill. Lesson 20 mends these.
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
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

const (
	queue      = "orders"
	eventQueue = "order_events"

	batchSize    = 100
	pollInterval = 100 * time.Millisecond
	// callTimeout bounds one transaction, with the confirms that it waits for.
	callTimeout = 20 * time.Second
	firstPause  = 100 * time.Millisecond
	maxPause    = time.Second
)

// The lock lets two copies start together: CREATE TABLE IF NOT EXISTS can fail in a race.
const schema = `
SELECT pg_advisory_xact_lock(19);
CREATE TABLE IF NOT EXISTS inbox (order_id text PRIMARY KEY);
CREATE TABLE IF NOT EXISTS payments (order_id text NOT NULL, amount_cents bigint NOT NULL);
CREATE TABLE IF NOT EXISTS outbox (
	id         bigint GENERATED ALWAYS AS IDENTITY,
	message_id text NOT NULL,
	body       bytea NOT NULL,
	sent_at    timestamptz
);
CREATE INDEX IF NOT EXISTS outbox_unsent ON outbox (id) WHERE sent_at IS NULL;
`

type order struct {
	ID          string `json:"order_id"`
	AmountCents int    `json:"amount_cents"`
}

// event is a row of the outbox.
type event struct {
	ID        int64
	MessageID string
	Body      []byte
}

func main() {
	if err := run(context.Background()); err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	db, err := pgxpool.New(ctx, shop.DatabaseURL())
	if err != nil {
		return fmt.Errorf("read the database's URL: %w", err)
	}
	defer db.Close()
	if _, err := db.Exec(ctx, schema); err != nil {
		return fmt.Errorf("create the tables: %w", err)
	}

	go keepRunning("relay", func() error { return relay(ctx, db) })
	keepRunning("consumer", func() error { return consume(ctx, db) })
	return nil
}

// record commits the order's claim, its payment and its event, unless they are there already.
func record(ctx context.Context, db *pgxpool.Pool, o order) error {
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	tx, err := db.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx) // does nothing after a commit

	// If another transaction holds this claim, the INSERT waits to see whether that one commits.
	claim, err := tx.Exec(ctx, `INSERT INTO inbox (order_id) VALUES ($1) ON CONFLICT DO NOTHING`, o.ID)
	if err != nil {
		return err
	}
	if claim.RowsAffected() == 0 {
		slog.Info("already recorded", "order", o.ID)
		return nil
	}
	if _, err := tx.Exec(ctx, `INSERT INTO payments (order_id, amount_cents) VALUES ($1, $2)`, o.ID, o.AmountCents); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, `INSERT INTO outbox (message_id, body) VALUES ($1, $2)`, "paid-"+o.ID, body); err != nil {
		return err
	}
	if err := tx.Commit(ctx); err != nil {
		return err
	}
	slog.Info("recorded", "order", o.ID)
	return nil
}

// relay sends what the outbox holds, until something fails.
func relay(ctx context.Context, db *pgxpool.Pool) error {
	out, err := dialPublisher()
	if err != nil {
		return err
	}
	defer out.close()
	for {
		sent, err := relayBatch(ctx, db, out)
		if err != nil {
			return err
		}
		if sent < batchSize {
			time.Sleep(pollInterval)
		}
	}
}

// relayBatch locks some rows, sends their events and marks them. If the relay
// dies, PostgreSQL ends its transaction, and the rows are free for another.
func relayBatch(ctx context.Context, db *pgxpool.Pool, out *publisher) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	tx, err := db.Begin(ctx)
	if err != nil {
		return 0, fmt.Errorf("begin a batch: %w", err)
	}
	defer tx.Rollback(ctx)

	rows, _ := tx.Query(ctx, `SELECT id, message_id, body FROM outbox WHERE sent_at IS NULL
		ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED`, batchSize) // CollectRows returns its error
	events, err := pgx.CollectRows(rows, pgx.RowToStructByPos[event])
	if err != nil || len(events) == 0 {
		return 0, err
	}

	var sent []int64
	var sendErr error
	for _, e := range events {
		if sendErr = out.send(ctx, e); sendErr != nil {
			break // those before it are still marked, or each retry would send them again
		}
		sent = append(sent, e.ID)
	}
	if len(sent) == 0 {
		return 0, sendErr
	}
	if _, err := tx.Exec(ctx, `UPDATE outbox SET sent_at = now() WHERE id = ANY($1)`, sent); err != nil {
		return 0, fmt.Errorf("mark a batch: %w", err)
	}
	return len(sent), errors.Join(sendErr, tx.Commit(ctx))
}

// The rest is from earlier lessons.

// keepRunning starts the job again whenever it fails, after a pause that grows while it keeps failing.
func keepRunning(name string, job func() error) {
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		began := time.Now()
		err := job()
		if time.Since(began) > maxPause {
			pause = firstPause
		}
		slog.Warn("starting again", "job", name, "error", err)
		time.Sleep(pause/2 + rand.N(pause/2))
	}
}

// consume serves one connection. After an error, the broker delivers the message again.
func consume(ctx context.Context, db *pgxpool.Pool) error {
	conn, err := amqp.Dial(shop.URL())
	if err != nil {
		return fmt.Errorf("dial: %w", err)
	}
	defer conn.Close()
	ch, err := openChannel(conn, queue)
	if err != nil {
		return err
	}
	if err := ch.Qos(1 /* prefetch */, 0, false); err != nil {
		return fmt.Errorf("set the prefetch: %w", err)
	}
	deliveries, err := ch.Consume(queue, "", false /* autoAck */, false, false, false, nil)
	if err != nil {
		return fmt.Errorf("consume %s: %w", queue, err)
	}
	slog.Info("waiting for orders")
	for d := range deliveries {
		if err := handle(ctx, db, d); err != nil {
			return err
		}
	}
	return errors.New("the broker stopped delivering")
}

func handle(ctx context.Context, db *pgxpool.Pool, d amqp.Delivery) error {
	var o order
	if err := json.Unmarshal(d.Body, &o); err != nil || o.ID == "" {
		slog.Warn("dropping what is not an order", "body", d.Body)
		return d.Reject(false /* requeue */)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := record(ctx, db, o); err != nil {
		return fmt.Errorf("record %s: %w", o.ID, err)
	}
	return d.Ack(false)
}

// openChannel also declares the queue that the channel is for.
func openChannel(conn *amqp.Connection, name string) (*amqp.Channel, error) {
	ch, err := conn.Channel()
	if err != nil {
		return nil, fmt.Errorf("open a channel: %w", err)
	}
	if _, err := ch.QueueDeclare(name, true /* durable */, false, false, false, nil); err != nil {
		return nil, fmt.Errorf("declare %s: %w", name, err)
	}
	return ch, nil
}

// publisher sends one event at a time, on a connection of its own. After an error, close it and dial another.
type publisher struct {
	socket  net.Conn
	conn    *amqp.Connection
	ch      *amqp.Channel
	returns chan amqp.Return
}

func dialPublisher() (p *publisher, err error) {
	p = &publisher{}
	p.conn, err = amqp.DialConfig(shop.URL(), amqp.Config{Dial: func(network, addr string) (_ net.Conn, err error) {
		p.socket, err = amqp.DefaultDial(callTimeout)(network, addr)
		return p.socket, err
	}})
	if err != nil {
		return nil, fmt.Errorf("dial: %w", err)
	}
	if p.ch, err = openChannel(p.conn, eventQueue); err == nil {
		err = p.ch.Confirm(false)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	p.returns = p.ch.NotifyReturn(make(chan amqp.Return, 1))
	return p, nil
}

// close does not wait long, because a broker that blocks a connection does not answer on it.
func (p *publisher) close() {
	defer time.AfterFunc(time.Second, func() { p.socket.Close() }).Stop()
	p.conn.Close()
}

// send returns nil only if the queue has the event.
func (p *publisher) send(ctx context.Context, e event) error {
	confirm, err := p.ch.PublishWithDeferredConfirm("", eventQueue, true /* mandatory */, false,
		amqp.Publishing{MessageId: e.MessageID, DeliveryMode: amqp.Persistent, Body: e.Body})
	if err != nil {
		return fmt.Errorf("publish %s: %w", e.MessageID, err)
	}
	switch confirmed, err := confirm.WaitContext(ctx); {
	case err != nil:
		return fmt.Errorf("publish %s: no answer: %w", e.MessageID, err)
	case len(p.returns) > 0:
		return fmt.Errorf("publish %s: returned: %s", e.MessageID, (<-p.returns).ReplyText)
	case !confirmed:
		return fmt.Errorf("publish %s: not confirmed", e.MessageID)
	}
	slog.Info("published", "event", e.MessageID)
	return nil
}
