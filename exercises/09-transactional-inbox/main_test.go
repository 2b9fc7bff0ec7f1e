package main_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"ackbook/grader/lab"
	"ackbook/grader/lab/tables"
)

const queue = "orders"

func TestTransactionalInbox(t *testing.T) {
	lesson := lab.Open(t)

	lesson.Check("an order is paid and acked", func(r *lab.Run) {
		db, order := tables.Open(r), r.Order()
		r.StartConsumer("worker", queue)
		r.Publish(queue, order)

		require.True(r, r.Await(r.Drained), "%s was not acked. Insert its row into payments, and return nil so that it is.", order)
		require.Equal(r, 1, db.Rows("payments")()[order.Name], "%s was acked without its one payment. Commit one row in payments before the ack.", order)
		require.Equal(r, order.Cents, db.Cents("payments")[order.Name], "%s was paid the wrong amount. Store its amount_cents.", order)
		require.True(r, r.Events(lab.Statement).Any(), "The lab saw no SQL. Open the database with shopdb.Open.")
	})

	lesson.Check("what is not an order is dropped", func(r *lab.Run) {
		tables.Open(r)
		r.StartConsumer("worker", queue)
		r.RequireDropsNonOrder(queue)
	})

	lesson.Check("a duplicate is acked and not paid", func(r *lab.Run) {
		db, orders := tables.Open(r), r.Orders(2)
		resent := orders[0].Resent()
		r.Publish(queue, orders[0], orders[1], resent)
		r.Start("worker")

		r.Await(func() bool { return r.Drained() || len(r.Events(lab.Reject)) > 3 })
		failed := r.Events(lab.Statement).Of(resent).Where(func(e lab.Event) bool { return e.Err != nil })
		require.False(r, failed.Any() && !r.Drained(), "The duplicate of %s stopped the worker. "+
			"A duplicate key is no failure: it says that the order is paid, so ack. ON CONFLICT DO NOTHING turns the error into zero rows.", resent)
		r.RequireSettledOnce()
		r.RequireExactlyOnce(db.Rows("payments"), "paid", "The duplicate was taken for a new order. Claim each order ID in an inbox table where it is the primary key, and pay only if the claim is new.")
	})

	lesson.Check("two workers pay an order once", func(r *lab.Run) {
		db, order := tables.Open(r), r.Order()
		r.StartConsumer("Alice", queue)
		r.StartConsumer("Bob", queue)

		r.RaceToWrite(queue, order, order)
		r.RequireDrained()
		r.RequireExactlyOnce(db.Rows("payments"), "paid", "Both workers found the order new, because a check outside the transaction is stale at once. "+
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
		r.RequireExactlyOnce(db.Rows("payments"), "paid", cause)
	})

	lesson.Check("an order outlives a failure of the database", func(r *lab.Run) {
		db, orders := tables.Open(r), r.Orders(3)
		r.FailAt(lab.Before(lab.Statement).Of(orders[0]))
		r.FailAt(lab.Before(lab.Statement).Of(orders[1]).Again())
		r.FailAt(lab.Before(lab.Commit).Of(orders[2]))
		r.Revive() // to exit without an ack is one right answer
		r.Publish(queue, orders...)
		r.Start("worker")

		r.RequireDrained()
		r.RequireExactlyOnce(db.Rows("payments"), "paid", "A part of the work outlived the failure. Do it all in one transaction.")
	})
}

func wipes(statement lab.Event) bool {
	return statement.Subject == "" && (strings.HasPrefix(statement.Text, "DELETE") || strings.HasPrefix(statement.Text, "DROP"))
}
