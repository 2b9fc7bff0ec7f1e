package main_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"ackbook/exercises/shop"
	"ackbook/grader/lab"
)

const (
	queue    = "task_queue"
	skipping = "Order already processed, skipping."
)

func TestIdempotentOrders(t *testing.T) {
	lesson := lab.Open(t)

	lesson.Check("a new order is processed and acked", func(r *lab.Run) {
		order := r.Order()
		r.StartConsumer("worker", queue)
		r.Publish(queue, order)

		require.True(r, r.AwaitPrinted("Processing order: "+order.Name),
			"%s was not announced. For a new order, print Processing order: and its ID.", order)
		r.RequireSettledOnce()
		r.RequireExactlyOnce(r.Effects, "charged", "A new order needs one call of shop.Do.")
	})

	lesson.Check("what is not an order is dropped", func(r *lab.Run) {
		r.StartConsumer("worker", queue)
		r.RequireDropsNonOrder(queue)
	})

	lesson.Check("each order ID has one effect", func(r *lab.Run) {
		order := r.Order()
		r.Publish(queue, order)
		r.Start("worker")
		r.RequireDrained()

		sendAgain := func(cause string, messages ...lab.Message) {
			r.Publish(queue, messages...)
			require.True(r, r.Await(r.Drained),
				"A duplicate of %s was left unacked. Skipping the work is not enough: until it has an ack, the broker keeps the message.", order)
			r.RequireExactlyOnce(r.Effects, "charged", cause)
		}
		newID, newBytes := order, order
		newID.ID, newBytes.Body = order.Resent().ID, order.Resent().Body

		sendAgain("An exact copy was taken for a new order. Keep the IDs of finished orders, and look there before the work. "+
			"(A delivery tag will not do: it is new each time.)", order)
		sendAgain("Only the last ID is remembered, and a duplicate may come after other orders. Keep a set of them all.", r.Order(), order)
		sendAgain("The copy had another message ID, as when a customer clicks twice. Key on the order ID.", newID)
		sendAgain("The copy's body had the same order in other bytes. Key on the order ID, not the whole body.", newBytes)

		require.True(r, r.Await(func() bool { return len(r.Printed(skipping)) >= 4 }),
			"Not every duplicate was reported. For each one, print: %s", skipping)
		require.Len(r, r.Printed("Processing order: "+order.Name), 1,
			"A duplicate of %s was announced as new. Print Processing order: only when you go on to do the work.", order)
		require.False(r, r.Events(lab.Reject).Any(), "A duplicate was rejected. It is no failure, so ack it.")

		slow := r.Order()
		work := r.Hold(lab.Before(lab.Work))
		r.Publish(queue, slow, slow)
		work.Await()
		r.Quiet()
		work.Release()
		r.RequireDrained()
		r.RequireExactlyOnce(r.Effects, "charged", "The duplicate began while the first copy was still running. The look, the work and the note must be one step.")
	})

	lesson.Check("a redelivery is judged by its order ID", func(r *lab.Run) {
		order := r.Order()
		work := r.Hold(lab.Before(lab.Work))
		r.Publish(queue, order)
		first := r.Start("worker")
		require.True(r, work.Await(), "%s was never processed. Pass its body to shop.Do.", order)
		r.Quiet()
		first.Kill()

		r.Start("worker")
		r.RequireDrained()
		r.RequireAtLeastOnce(r.Effects)

		r.Publish(queue, order)
		r.RequireDrained()
		r.RequireExactlyOnce(r.Effects, "charged", "A redelivered order must be remembered like any other.")
	})

	lesson.Check("a failed order is not remembered", func(r *lab.Run) {
		orders := r.Orders(2)
		r.Refuse(orders[0], shop.ErrBusy, shop.ErrBusy)
		r.Publish(queue, orders...)
		r.Start("worker")

		require.True(r, r.Await(r.Drained), "%s was not tried again. On shop.ErrBusy, requeue the delivery and carry on.", orders[0])
		r.RequireExactlyOnce(r.Effects, "charged", "Requeue only the delivery that failed.")
	})

	lesson.Check("a crash wipes the memory", func(r *lab.Run) {
		order := r.Order()
		work := r.Hold(lab.After(lab.Work))
		r.Publish(queue, order)
		first := r.Start("worker")
		require.True(r, work.Await(), "%s was never processed. Pass its body to shop.Do.", order)
		first.Kill()

		r.Start("worker")
		r.RequireDrained()
		if r.Effects()[order.Name] > 1 {
			r.Remarkf("%s was charged twice.\n\nThis costs no points: memory dies with its process. Lesson 09 cures it.", order)
		}
	})
}
