package main_test

import (
	"strings"
	"testing"

	"ackbook/grader/lab"
	"ackbook/grader/lab/tables"
)

const queue = "orders"

var databaseCalls = []lab.Kind{lab.Begin, lab.Statement, lab.Commit}

func TestTransactionalInbox(t *testing.T) {
	lesson := lab.Open(t)
	lesson.Teaches(lab.OwnLock, 3)

	lesson.Check("an order is paid and acked", func(r *lab.Run) {
		db := tables.Open(r)
		r.StartConsumer("worker", queue)

		for _, order := range r.Orders(3) {
			r.Publish(queue, order)
			r.Require(r.Await(r.Drained), order.Name+" was not acked.", "Insert its row into payments, and return nil so that it is.")
			r.Require(db.Rows("payments")()[order.Name] == 1, order.Name+" was acked without its one payment.", "Commit one row in payments before the ack.")
			r.RequireDropsNonOrder(queue, lab.NoOrderID)
		}
		db.RequireAmounts("payments")
		r.Require(r.Events(lab.Statement).Any(), "The lab saw no SQL.", "Open the database with shopdb.Open.")
		r.Forbid(r.Events(lab.Work, lab.Charge), "The program called the shop.", "No transaction can undo that call. In this lesson the payment is the row.")
	})

	lesson.Check("what is not an order is dropped", func(r *lab.Run) {
		db := tables.Open(r)
		r.StartConsumer("worker", queue)

		r.RequireDropsNonOrder(queue, lab.NoOrderID)
		db.RequireAmounts("payments")
	})

	lesson.Check("a duplicate is acked and not paid", func(r *lab.Run) {
		db, orders := tables.Open(r), r.Orders(3)
		r.Publish(queue, orders[0], orders[1], orders[0].Resent(), orders[2])
		r.Start("worker")

		r.Await(func() bool { return r.Drained() || len(r.Events(lab.Reject)) > 3 })
		if failed := r.Events(lab.Statement).Of(orders[0]).Failed(); !r.Drained() {
			r.Forbid(failed, "The duplicate of "+orders[0].Name+" stopped the worker.",
				"A duplicate key is no failure: it says that the order is paid, so ack. ON CONFLICT DO NOTHING turns the error into zero rows.")
		}
		r.RequireSettledOnce()
		requirePaidOnce(r, db, "The duplicate was taken for a new order. Claim each order ID in an inbox table where it is the primary key, and pay only if the claim is new.")
		r.Forbid(r.Events(lab.Reject), "A duplicate was rejected.", "It is no failure, so ack it.")

		changed := orders[0]
		changed.Cents++
		r.Publish(queue, changed.Resent())
		r.RequireDrained()
		requirePaidOnce(r, db, "The copy had another amount. Key on the order ID alone.")
		r.RequireLookalikesKeptApart(queue, db.Rows("payments"))
	})

	lesson.Check("two workers pay an order once", func(r *lab.Run) {
		db, order := tables.Open(r), r.Order()
		r.StartConsumer("Alice", queue)
		r.StartConsumer("Bob", queue)

		r.RaceToWrite(queue, order, order)
		r.RequireDrained()
		requirePaidOnce(r, db, "Both workers found the order new, because a check outside the transaction is stale at once. "+
			"Let a unique key decide, by inserting the order ID.")
	})

	lesson.CheckKills("each order is paid once wherever the worker dies", func(r *lab.Run) {
		db, orders := tables.Open(r), r.Orders(2)
		r.Publish(queue, orders[0], orders[1], orders[0])
		r.Start("worker")

		r.RequireDrained()
		cause := "The payment was committed apart from the order ID, so the redelivery looked new. Commit both in one transaction."
		if r.Events(lab.Statement).Where(wipes).Any() {
			cause = "The fresh worker wiped a table, and with it the memory of what is paid. The inbox must outlive the process."
		}
		requirePaidOnce(r, db, cause)
	})

	lesson.CheckAll("an order outlives a failure of the database", lab.Errors(payThroughFailures, databaseCalls...))

	lesson.CheckLong("an order outlives a long outage and a long queue", lab.Outages(payThroughFailures, databaseCalls...), lab.Play(func(r *lab.Run) {
		db := tables.Open(r)
		r.StartIdle("worker", queue)
		r.Publish(queue, r.Order())

		r.RequireDrained()
		requirePaidOnce(r, db, "Nothing went wrong in this run, so the order needs one row.")
	}), lab.Play(func(r *lab.Run) {
		db, orders := tables.Open(r), r.Orders(lab.Backlog)
		r.Publish(queue, orders...)
		r.Start("worker")
		r.RequireDrained()

		r.Publish(queue, orders[0].Resent())
		r.RequireDrained()
		requirePaidOnce(r, db, "The duplicate came after many other orders, and its ID had been forgotten. Keep them all.")
	}))
}

// payThroughFailures sends an order, and then its duplicate and a new order.
func payThroughFailures(r *lab.Run) {
	db, order := tables.Open(r), r.Order()
	r.Revive() // to exit without an ack is one right answer
	r.StartConsumer("worker", queue)
	r.StayUnderDeliveryLimit(queue)

	const cause = "A failed call was taken for an answer, or a part of the work outlived the failure. Do it all in one transaction, and stop at any error."
	r.Publish(queue, order)
	r.RequireDrained()
	requirePaidOnce(r, db, cause)

	r.Publish(queue, order.Resent(), r.Order())
	r.RequireDrained()
	requirePaidOnce(r, db, cause)
}

func requirePaidOnce(r *lab.Run, db *tables.Database, whyTwice string) {
	r.RequireExactlyOnce(db.Rows("payments"), "paid", whyTwice)
	db.RequireAmounts("payments")
}

func wipes(statement lab.Event) bool {
	return statement.Subject == "" && (strings.HasPrefix(statement.Text, "DELETE") || strings.HasPrefix(statement.Text, "DROP"))
}
