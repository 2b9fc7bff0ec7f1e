package main_test

import (
	"testing"

	"ackbook/grader/lab"
)

const (
	queue    = "task_queue"
	skipping = "Order already processed, skipping."
)

func TestIdempotentOrders(t *testing.T) {
	lesson := lab.Open(t)

	lesson.Check("a new order is processed and acked", func(r *lab.Run) {
		r.StartConsumer("worker", queue)

		requireProcessed(r, r.Order())
		r.RequireDropsNonOrder(queue, lab.NoOrderID)
		requireProcessed(r, r.Order().Resent()) // with a field that the stub's struct lacks
		r.Forbid(r.Printed(skipping), "A message was reported as a duplicate, and none was one.",
			"Print that line only for an order ID that you have seen. Decode each body into a new variable, or the last order's ID stays in it.")
	})

	lesson.Check("what is not an order is dropped", func(r *lab.Run) {
		r.StartConsumer("worker", queue)
		r.RequireDropsNonOrder(queue, lab.NoOrderID)
	})

	lesson.CheckAll("each order ID has one effect", lab.Play(sendDuplicates), lab.Play(sendDuplicateDuringWork), lab.Play(sendDuplicateLate))

	lesson.Check("a redelivery is judged by its order ID", func(r *lab.Run) {
		order := r.Order()
		work := r.Hold(lab.Before(lab.Work))
		r.Publish(queue, order, order)
		first := r.Start("worker")
		r.Require(work.Await(), order.Name+" was never processed.", "Pass its body to shop.Do.")
		r.Quiet()
		first.Kill()

		r.Start("worker")
		r.RequireDrained()
		r.RequireExactlyOnce(r.Effects, "charged", "A duplicate may be redelivered too. Look up the order ID of every delivery, whatever its flags.")

		r.Publish(queue, order)
		r.RequireDrained()
		r.RequireExactlyOnce(r.Effects, "charged", "A redelivered order must be remembered like any other.")
	})

	lesson.CheckAll("a failed order is not remembered", lab.Errors(busyShop, lab.Work), lab.Outages(busyShop, lab.Work))

	lesson.Check("a crash wipes the memory", func(r *lab.Run) {
		order := r.Order()
		work := r.Hold(lab.After(lab.Work))
		r.Publish(queue, order)
		first := r.Start("worker")
		r.Require(work.Await(), order.Name+" was never processed.", "Pass its body to shop.Do.")
		first.Kill()

		r.Start("worker")
		r.RequireDrained()
		if r.Effects()[order.Name] > 1 {
			r.Remark(order.Name+" was charged twice.", "This costs no points: memory dies with its process. Lesson 09 cures it.")
		}
	})
}

func requireProcessed(r *lab.Run, order lab.Message) {
	r.Publish(queue, order)
	r.Require(r.AwaitPrinted("Processing order: "+order.Name), order.Name+" was not announced.", "For a new order, print Processing order: and its ID.")
	r.RequireSettledOnce()
	r.RequireExactlyOnce(r.Effects, "charged", "A new order needs one call of shop.Do.")
	r.RequireWholeBodies()
	r.Forbid(r.Events(lab.Reject).Of(order), order.Name+" was rejected.", "Work that has succeeded is acked.")
}

func sendDuplicates(r *lab.Run) {
	order := r.Order()
	r.Publish(queue, order)
	r.Start("worker")
	r.RequireDrained()

	sendAgain := func(cause string, messages ...lab.Message) {
		r.Publish(queue, messages...)
		r.Require(r.Await(func() bool { return r.Drained() || r.Events(lab.Reject).Any() }), "A duplicate of "+order.Name+" was left unacked.",
			"Skipping the work is not enough: until it has an ack, the broker keeps the message.")
		r.Forbid(r.Events(lab.Reject), "A duplicate was rejected.", "It is no failure, so ack it.")
		r.RequireExactlyOnce(r.Effects, "charged", cause)
	}
	newID, newBytes, newAmount := order, order, order
	newID.ID, newBytes.Body = order.Resent().ID, order.Resent().Body
	newAmount.Cents++

	sendAgain("An exact copy was taken for a new order. Keep the IDs of finished orders, and look there before the work. "+
		"(A delivery tag will not do: it is new each time.)", order)
	sendAgain("Only the last ID is remembered, and a duplicate may come after other orders. Keep a set of them all.", r.Order(), order)
	sendAgain("The copy had another message ID, as when a customer clicks twice. Key on the order ID.", newID)
	sendAgain("The copy's body had the same order in other bytes. Key on the order ID, not the whole body.", newBytes)
	sendAgain("The copy had another amount. Key on the order ID alone.", newAmount.Resent())

	r.ShowPrinted("Processing order", skipping)
	r.Require(r.Await(func() bool { return len(r.Printed(skipping)) >= 5 }), "Not every duplicate was reported.", "For each one, print: "+skipping)
	r.Require(len(r.Printed("Processing order: "+order.Name)) == 1, "A duplicate of "+order.Name+" was announced as new.",
		"Print Processing order: only when you go on to do the work.")
}

func sendDuplicateDuringWork(r *lab.Run) {
	order := r.Order()
	work := r.Hold(lab.Before(lab.Work))
	r.Publish(queue, order, order)
	r.Start("worker")

	work.Await()
	r.Quiet()
	work.Release()
	r.RequireDrained()
	r.RequireExactlyOnce(r.Effects, "charged", "The duplicate began while the first copy was still running. The look, the work and the note must be one step.")
}

func sendDuplicateLate(r *lab.Run) {
	orders := r.Orders(lab.Backlog)
	r.Publish(queue, orders...)
	r.Start("worker")
	r.RequireDrained()

	r.Publish(queue, orders[0], orders[len(orders)-1])
	r.RequireDrained()
	r.RequireExactlyOnce(r.Effects, "charged", "The duplicate came after many other orders, and its ID had been forgotten. Keep them all.")
	r.RequireLookalikesKeptApart(queue, r.Effects)
}

// busyShop sends a duplicate while an order may be failing, and another when it is done.
func busyShop(r *lab.Run) {
	orders := r.Orders(2)
	r.StartConsumer("worker", queue)
	r.StayUnderDeliveryLimit(queue)
	for _, sent := range [][]lab.Message{orders, {orders[0].Resent(), orders[1]}} {
		r.Publish(queue, sent...)
		if !r.Await(r.Drained) {
			failed := r.Events(lab.Work).Failed().Last()
			r.Require(failed.Kind == 0 || r.Events(lab.Reject).Since(failed).Any(), failed.Subject+" was not tried again.",
				"On shop.ErrBusy, requeue the delivery and carry on.")
			r.FailWith(r.WhyNotDrained())
		}
		r.RequireExactlyOnce(r.Effects, "charged", "Requeue only the delivery that failed, and remember an order that succeeds at a later try.")
	}
	r.RequireRequeued(lab.Work)
}
