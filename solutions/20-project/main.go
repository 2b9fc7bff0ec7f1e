// Lesson 20: The project
//
// A billing service. It charges each order once, records it once, and announces it at least
// once. Any number of copies may run, and any of them may be killed at any moment.
//
// It does not survive a payment service that forgets a key before the order is recorded.
// An order that keeps killing it may take the orders beside it to the parking queue.
// It has one address for the broker (lesson 18), waits for each confirm in turn (lesson 16),
// and handles orders in no fixed sequence (lesson 15).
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
	"regexp"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
)

const (
	exchange    = "shop.orders"
	placedKey   = "order.placed"
	paidKey     = "order.paid"
	queue       = "billing.orders"
	parkedQueue = "billing.parked"

	workers       = 8
	deliveryLimit = 5
	batchSize     = 100
	pollInterval  = 100 * time.Millisecond

	dialTimeout     = 10 * time.Second
	confirmTimeout  = 8 * time.Second
	databaseTimeout = 20 * time.Second
	// shutdownTimeout is below the 30 seconds after which Kubernetes sends SIGKILL.
	shutdownTimeout = 25 * time.Second
	firstPause      = 120 * time.Millisecond
	maxPause        = time.Second
)

// The key of payments makes it the inbox too. The lock lets two copies start together.
const schema = `
SELECT pg_advisory_xact_lock(20);
CREATE TABLE IF NOT EXISTS payments (order_id text PRIMARY KEY, amount_cents bigint NOT NULL);
CREATE TABLE IF NOT EXISTS outbox (
	id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	message_id text NOT NULL,
	body       bytea NOT NULL
);
`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop() // a second signal now ends the program at once
		slog.Info("shutting down")
		time.Sleep(shutdownTimeout)
		slog.Error("the shutdown took too long")
		os.Exit(1) // which is as safe as a kill
	})
	if err := run(ctx); err != nil {
		slog.Error("cannot start", "error", err)
		os.Exit(1)
	}
}

// run serves until ctx ends, and then finishes the work in hand.
func run(ctx context.Context) error {
	db, err := pgxpool.New(context.WithoutCancel(ctx), shop.DatabaseURL())
	if err != nil {
		return fmt.Errorf("read the database's URL: %w", err)
	}
	defer db.Close()
	_ = retry(ctx, "create the tables", func() error { return migrate(ctx, db) }) // it fails only when ctx has ended

	// Each has a connection of its own, so a blocked or failed publish disturbs no delivery.
	var jobs sync.WaitGroup
	jobs.Go(func() { _ = retry(ctx, "consume", func() error { return consume(ctx, db) }) })
	jobs.Go(func() { _ = retry(ctx, "relay", func() error { return relay(ctx, db) }) })
	jobs.Wait()
	return nil
}

func migrate(ctx context.Context, db *pgxpool.Pool) error {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	_, err := db.Exec(ctx, schema)
	return err
}

// retry calls try until it succeeds, or fails for good, or fails after ctx has ended.
func retry(ctx context.Context, what string, try func() error) error {
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		began := time.Now()
		err := try()
		if err == nil || errors.Is(err, shop.ErrInvalid) || ctx.Err() != nil {
			return err
		}
		if time.Since(began) > maxPause { // it had been working, so this is a new outage
			pause = firstPause
		}
		slog.Warn("will try again", "what", what, "error", err)
		if !sleep(ctx, pause/2+rand.N(pause/2)) {
			return err
		}
	}
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, period time.Duration) bool {
	select {
	case <-time.After(period):
		return true
	case <-ctx.Done():
		return false
	}
}

// dial opens a connection with one channel, and declares the exchange. A broker that blocks
// a connection does not answer on it, so hangUp closes the socket if Close takes too long.
func dial() (ch *amqp.Channel, hangUp func(), err error) {
	var socket net.Conn
	conn, err := amqp.DialConfig(shop.URL(), amqp.Config{Dial: func(network, addr string) (_ net.Conn, err error) {
		socket, err = amqp.DefaultDial(dialTimeout)(network, addr)
		return socket, err
	}})
	if err != nil {
		return nil, nil, fmt.Errorf("dial: %w", err)
	}
	hangUp = func() {
		defer time.AfterFunc(time.Second, func() { socket.Close() }).Stop()
		conn.Close()
	}
	if ch, err = conn.Channel(); err == nil {
		err = ch.ExchangeDeclare(exchange, amqp.ExchangeTopic, true /* durable */, false, false, false, nil)
	}
	if err != nil {
		hangUp()
		return nil, nil, fmt.Errorf("declare %s: %w", exchange, err)
	}
	return ch, hangUp, nil
}

// Taking orders.

func declareQueues(ch *amqp.Channel) error {
	if _, err := ch.QueueDeclare(parkedQueue, true /* durable */, false, false, false, amqp.Table{"x-queue-type": "quorum"}); err != nil {
		return err
	}
	if _, err := ch.QueueDeclare(queue, true /* durable */, false, false, false, amqp.Table{
		"x-queue-type":              "quorum",
		"x-delivery-limit":          deliveryLimit,
		"x-dead-letter-exchange":    "",
		"x-dead-letter-routing-key": parkedQueue,
		"x-dead-letter-strategy":    "at-least-once",
		"x-overflow":                "reject-publish",
	}); err != nil {
		return err
	}
	return ch.QueueBind(queue, placedKey, exchange, false, nil)
}

// consume serves one connection, until that breaks or ctx ends.
func consume(ctx context.Context, db *pgxpool.Pool) error {
	ch, hangUp, err := dial()
	if err != nil {
		return err
	}
	defer hangUp()
	if err := declareQueues(ch); err != nil {
		return fmt.Errorf("declare the queues: %w", err)
	}
	// A crash counts against every delivery that is held, so hold no more than are being worked on.
	if err := ch.Qos(workers, 0, false); err != nil {
		return fmt.Errorf("set the prefetch: %w", err)
	}
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	// When ctx ends the consumer is cancelled. The channel stays open for the last acks.
	deliveries, err := ch.ConsumeWithContext(ctx, queue, "", false /* autoAck */, false, false, false, nil)
	if err != nil {
		return fmt.Errorf("consume %s: %w", queue, err)
	}
	slog.Info("waiting for orders")

	// Once the channel has closed, the broker has taken its deliveries back, so stop retrying them.
	held, release := context.WithCancel(ctx)
	defer release()
	go func() {
		<-closed
		release()
	}()
	var pool sync.WaitGroup
	for range workers {
		pool.Go(func() {
			for d := range deliveries {
				if err := handle(held, db, d); err != nil {
					slog.Warn("cannot settle a delivery, so it will come again", "error", err)
				}
			}
		})
	}
	pool.Wait()
	return errors.New("the broker stopped delivering")
}

type order struct {
	ID          string `json:"order_id"`
	AmountCents int    `json:"amount_cents"`
}

var orderID = regexp.MustCompile(`^[\w-]{1,64}$`)

// handle settles one delivery. It retries in place: a requeue would count towards
// the delivery limit, and an outage would then park good orders.
func handle(ctx context.Context, db *pgxpool.Pool, d amqp.Delivery) error {
	var o order
	if err := json.Unmarshal(d.Body, &o); err != nil || !orderID.MatchString(o.ID) || o.AmountCents <= 0 {
		slog.Warn("parking what is not an order", "message", d.MessageId)
		return d.Reject(false /* requeue */)
	}
	// The end of ctx stops further tries, and lets the one under way finish.
	err := retry(ctx, "pay "+o.ID, func() error { return pay(context.WithoutCancel(ctx), db, o) })
	switch {
	case err == nil:
		return d.Ack(false)
	case errors.Is(err, shop.ErrInvalid):
		slog.Warn("parking a declined order", "order", o.ID)
		return d.Reject(false /* requeue */)
	default:
		return nil // closing the channel gives it back. A requeue now could bring it straight here again
	}
}

// pay charges and records the order. It is safe to repeat from any point.
func pay(ctx context.Context, db *pgxpool.Pool, o order) error {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	// This spares a late duplicate the charge, whose key may be forgotten. In a race, the two keys decide.
	var paid bool
	if err := db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM payments WHERE order_id = $1)`, o.ID).Scan(&paid); err != nil || paid {
		return err
	}
	if err := shop.Charge("charge-"+o.ID, o.ID, o.AmountCents); err != nil {
		return err
	}
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		claim, err := tx.Exec(ctx, `INSERT INTO payments (order_id, amount_cents) VALUES ($1, $2) ON CONFLICT DO NOTHING`, o.ID, o.AmountCents)
		if err != nil || claim.RowsAffected() == 0 {
			return err
		}
		_, err = tx.Exec(ctx, `INSERT INTO outbox (message_id, body) VALUES ($1, $2)`, "paid-"+o.ID, body)
		return err
	})
}

// Announcing payments.

// event is a row of the outbox.
type event struct {
	ID        int64
	MessageID string
	Body      []byte
}

// relay sends what the outbox holds, until something fails or ctx ends.
func relay(ctx context.Context, db *pgxpool.Pool) error {
	ch, hangUp, err := dial()
	if err != nil {
		return err
	}
	defer hangUp()
	if err := ch.Confirm(false); err != nil {
		return fmt.Errorf("turn confirms on: %w", err)
	}
	out := publisher{ch, ch.NotifyReturn(make(chan amqp.Return, 1))}
	for ctx.Err() == nil {
		sent, err := relayBatch(context.WithoutCancel(ctx), db, out)
		if err != nil {
			return err
		}
		if sent < batchSize {
			sleep(ctx, pollInterval)
		}
	}
	return nil
}

// relayBatch locks some rows, sends their events, and deletes the rows of those that were confirmed.
func relayBatch(ctx context.Context, db *pgxpool.Pool, out publisher) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	var sent []int64
	var sendErr error
	err := pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `SELECT id, message_id, body FROM outbox ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED`, batchSize)
		events, err := pgx.CollectRows(rows, pgx.RowToStructByPos[event]) // which also returns the error of Query
		if err != nil {
			return err
		}
		began := time.Now()
		for _, e := range events {
			if time.Since(began) > confirmTimeout {
				break // the broker is slow, and the batch must commit in time
			}
			if sendErr = out.send(ctx, e); sendErr != nil {
				break
			}
			sent = append(sent, e.ID)
		}
		if len(sent) > 0 {
			_, err = tx.Exec(ctx, `DELETE FROM outbox WHERE id = ANY($1)`, sent)
		}
		return err
	})
	return len(sent), errors.Join(sendErr, err)
}

// publisher sends one event at a time. After an error, its connection must be replaced.
type publisher struct {
	ch      *amqp.Channel
	returns chan amqp.Return
}

// send returns nil only if a queue has the event.
func (p publisher) send(ctx context.Context, e event) error {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	confirm, err := p.ch.PublishWithDeferredConfirm(exchange, paidKey, true /* mandatory */, false, amqp.Publishing{
		MessageId: e.MessageID, ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: e.Body,
	})
	if err != nil {
		return fmt.Errorf("publish %s: %w", e.MessageID, err)
	}
	switch confirmed, err := confirm.WaitContext(ctx); {
	case err != nil:
		return fmt.Errorf("publish %s: no answer: %w", e.MessageID, err)
	case len(p.returns) > 0: // a return comes before its confirm
		return fmt.Errorf("publish %s: returned: %s", e.MessageID, (<-p.returns).ReplyText)
	case !confirmed:
		return fmt.Errorf("publish %s: not confirmed", e.MessageID)
	}
	slog.Info("published", "event", e.MessageID)
	return nil
}
