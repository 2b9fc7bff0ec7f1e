package main_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ackbook/exercises/shop"
	"ackbook/grader/lab"
	"ackbook/grader/lab/tables"
)

const (
	queue      = "orders"
	eventQueue = "order_events"
	leastPause = 50 * time.Millisecond
)

func TestExactlyOnce(t *testing.T) {
	lesson := lab.Open(t)

	lesson.Check("an order is charged once however often it arrives", func(r *lab.Run) {
		tables.Open(r)
		orders := r.Orders(2)
		r.Publish(queue, orders[0], orders[1], orders[0].Resent())
		r.Start("Alice")

		r.RequireSettledOnce()
		requireChargedOnce(r)
	})

	lesson.Check("what is not an order is dropped", func(r *lab.Run) {
		tables.Open(r)
		r.StartConsumer("Alice", queue)
		r.RequireDropsNonOrder(queue)
	})

	lesson.Check("each order gets one payment and one event", func(r *lab.Run) {
		db, orders := tables.Open(r), r.Orders(2)
		r.Publish(queue, orders[0], orders[1], orders[0].Resent())
		r.Start("Alice")

		requireOneEffectEach(r, db)
		require.Equal(r, orders[0].Cents, db.Cents("payments")[orders[0].Name], "%s was paid the wrong amount. Store its amount_cents.", orders[0])
		require.LessOrEqual(r, len(r.Events(lab.Publish).Of(orders[0])), 2, // two relays may race
			"The event of %s is sent again and again. Mark its row once the broker has confirmed it.", orders[0])
		r.RequireDurable()
	})

	lesson.Check("two workers give an order one effect", func(r *lab.Run) {
		db, order := tables.Open(r), r.Order()
		r.StartConsumer("Alice", queue)
		r.StartConsumer("Bob", queue)

		r.RaceToWrite(queue, order, order.Resent())
		requireOneEffectEach(r, db)
	})

	lesson.Check("an order outlives a failure of the database", func(r *lab.Run) {
		db, orders := tables.Open(r), r.Orders(2)
		r.FailAt(lab.Before(lab.Statement).Of(orders[0]).Again())
		r.FailAt(lab.Before(lab.Commit).Of(orders[1]))
		r.Revive()
		r.Publish(queue, orders...)
		r.Start("Alice")

		requireOneEffectEach(r, db)
	})

	twoWorkers := func(r *lab.Run) {
		db, orders := tables.Open(r), r.Orders(2)
		r.StartConsumer("Alice", queue)
		r.StartConsumer("Bob", queue)
		r.Publish(queue, orders...)
		r.RequireDrained()
		r.Publish(queue, orders[0].Resent())

		requireOneEffectEach(r, db)
	}
	lesson.CheckKills("each order has one effect wherever a worker dies", twoWorkers)
	lesson.CheckCuts("each order has one effect wherever the connection is cut", func(r *lab.Run) {
		r.Revive()
		twoWorkers(r)
	})

	lesson.Check("a returned event is sent again", func(r *lab.Run) {
		db := tables.Open(r)
		publish, confirm := r.Hold(lab.Before(lab.Publish)), r.Hold(lab.Before(lab.Confirm))
		r.Revive()
		r.Publish(queue, r.Order())
		r.Start("Alice")
		require.True(r, publish.Await(), "No event was published. Insert a row into outbox, for the relay to send.")

		r.DeleteQueue(eventQueue)
		publish.Release()
		confirm.Await()
		r.DeclareQueue(eventQueue)
		confirm.Release()
		r.Publish(queue, r.Order()) // for a relay that runs only after a delivery
		requireOneEffectEach(r, db)
	})

	lesson.Check("a failed charge is neither recorded nor lost", func(r *lab.Run) {
		db, orders := tables.Open(r), r.Orders(2)
		busy, declined := orders[0], orders[1]
		r.Refuse(busy, shop.ErrBusy, shop.ErrBusy)
		r.RefuseAlways(declined, shop.ErrInvalid)
		r.Publish(queue, orders...)
		r.Start("Alice")

		triedAgain := func() bool { return len(r.Events(lab.Charge).Of(declined)) > 1 }
		r.Await(func() bool { return triedAgain() || r.Events(lab.Ack, lab.Reject).Of(declined).Any() })
		require.False(r, triedAgain(), "%s keeps coming back. Its charge can never succeed, so reject it without requeue.", declined)
		requireOneEffectEach(r, db)
		require.Zero(r, db.Rows("payments")()[declined.Name], "%s has a payment although its charge failed. Record an order only after its charge.", declined)
		for _, gap := range r.Events(lab.Charge).Of(busy).Gaps()[:2] { // those after its two refusals
			require.GreaterOrEqual(r, gap, leastPause, "%s was retried at once. The broker hands a requeued message straight back, so pause first.", busy)
		}
	})
}

// requireOneEffectEach audits the payment service, the database and the queue of events.
func requireOneEffectEach(r *lab.Run, db *tables.Database) {
	r.RequireDrained()
	r.AwaitCalm() // the relay may have more to do, and to be killed in
	r.RequireDrained()

	requireChargedOnce(r)
	r.RequireExactlyOnce(db.Rows("payments"), "recorded as paid",
		"Claim the order ID in the inbox, in the same transaction as the payment, and pay only if the claim is new.")

	var events []lab.Message
	var missing []lab.Message
	r.Await(func() bool {
		events = append(events, r.Take(eventQueue)...)
		missing = r.Audit(lab.Count(events))
		return len(missing) == 0
	})
	why := "The input was acked, or marked in the inbox, before its output was safe. " +
		"Commit the outbox row in the same transaction as the inbox row, and ack after that."
	if r.Events(lab.Aside).Any() { // the check has deleted the queue
		why = "It reached no queue, and was confirmed all the same. Keep the stub's relay, which publishes as mandatory and looks for the return."
	}
	require.Empty(r, missing, "The event of %s was lost. %s", strings.Join(lab.Names(missing...), " and "), why)

	ids := map[string]string{}
	for _, event := range events {
		ids[event.Name] = cmp.Or(ids[event.Name], event.ID)
		require.True(r, event.ID != "" && event.ID == ids[event.Name],
			"%s has events that a consumer cannot tell are one. Every copy must have the same message ID, from its row in the outbox.", event)
	}
	requireChargedOnce(r) // last, because the last audit is the one that the verdict counts
}

func requireChargedOnce(r *lab.Run) {
	keys := map[string]string{}
	for _, charge := range r.Events(lab.Charge) {
		owner := cmp.Or(keys[charge.Text], charge.Subject)
		require.False(r, charge.Text != "" && owner != charge.Subject,
			"%s was not charged. Its idempotency key had been used for another order, so make the key from the order ID.", charge.Subject)
		keys[charge.Text] = owner
	}
	r.RequireExactlyOnce(r.Effects, "charged",
		"Each attempt had a new idempotency key, or none, so the payment service took it for a new charge. Make the key from the order ID alone.")
}
