package main_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
	"ackbook/grader/crash"
	"ackbook/grader/lab"
	"ackbook/grader/lab/pgtables"
)

const (
	exchange    = "shop.orders"
	placedKey   = "order.placed"
	paidKey     = "order.paid"
	queue       = "billing.orders"
	parkedQueue = "billing.parked"
	warehouse   = "warehouse.orders"

	leastPause     = 50 * time.Millisecond
	mostDeliveries = 10
	mostPrefetch   = 32
)

var server *pgtables.Server

func TestProject(t *testing.T) {
	lesson := lab.Open(t)
	server = pgtables.Start(lesson, pgtables.Service{Queue: queue, EventQueue: warehouse, EventKey: paidKey})

	lesson.Check("placed orders reach the service", func(r *lab.Run) {
		server.Open(r)
		r.StartConsumer("Alice", queue)

		r.Require(r.Arguments(queue)["x-queue-type"] == "quorum", queue+" is not a quorum queue.", "Set x-queue-type when you declare it.")
		r.Require(routes(r, placedKey), "An order with the key "+placedKey+" reached no queue.", "Declare "+exchange+", and bind "+queue+" to it before you consume.")
		r.Require(!routes(r, "order.cancelled"), "A message with the key order.cancelled reached the service.", "Bind only "+placedKey+".")
		r.RequireDurable()
	})

	lesson.CheckAll("each order is charged and recorded once", lab.Play(func(r *lab.Run) {
		books, orders := openShop(r), r.Orders(3)
		books.Place(orders...)
		r.StartConsumer("Alice", queue)
		requirePaidOnce(r, books)

		books.PlaceCopies(orders[0])
		requirePaidOnce(r, books)

		books.Place(r.ExtremeOrders()...)
		requirePaidOnce(r, books)
		r.RequireLookalikesKeptApart(queue, books.Payments)
		r.RequireSettledOnce()
	}), lab.Play(func(r *lab.Run) {
		books := openShop(r)
		books.StartTwo()

		books.RaceDuplicate(r.Order())
		requirePaidOnce(r, books)
	}))

	lesson.CheckAll("each payment is announced", lab.Play(func(r *lab.Run) {
		books := startWorking(r)

		books.Place(r.Orders(2)...)
		requireBooksAgree(r, books)
		books.RequireSentOnce(r.Made()...)
		r.RequireUndeclared(warehouse)
	}), lab.Play(func(r *lab.Run) {
		books, order := openShop(r), r.Order()
		books.StartTwo()

		books.RaceDuplicate(order)
		requireBooksAgree(r, books)
		r.Require(!r.Watch(6*lab.QuietPeriod, func() bool { return len(books.Publishes(order)) > 1 }),
			"The event of "+order.Name+" was sent twice, although nothing failed.",
			"Two processes had a copy of the order. Only the one that records the payment may add the event.")
	}))

	lesson.Check("two copies share the events", func(r *lab.Run) {
		books := openShop(r)

		books.RequireRelaysShare(books.Place)
	})

	lesson.Check("a busy charge is tried again", func(r *lab.Run) {
		books, order := openShop(r), r.Order()
		r.Refuse(order, shop.ErrBusy, shop.ErrBusy)
		books.Place(order)
		r.StartConsumer("Alice", queue)

		requirePaidOnce(r, books)
	})

	lesson.CheckAll("what cannot be paid is parked whole", lab.Play(func(r *lab.Run) {
		books, bad := openShop(r), r.Orders(9)
		r.RefuseAlways(bad[0], shop.ErrInvalid)
		bad[1].Body = bad[1].Name + " is not JSON"
		bad[2].Body = fmt.Sprintf(`{"note":%q,"amount_cents":5}`, bad[2])
		bad[3].Body = fmt.Sprintf(`{"order_id":"%s\u0000","amount_cents":5}`, bad[3])
		bad[4].Body = fmt.Sprintf(`{"order_id":%q,"amount_cents":-5}`, bad[4])
		bad[5].Body = fmt.Sprintf(`{"order_id":%q,"amount_cents":0}`, bad[5])
		bad[6].Body = fmt.Sprintf(`{"order_id":"%s_%s","amount_cents":5}`, bad[6], strings.Repeat("x", 64-len(bad[6].Name)))
		bad[7].Body = fmt.Sprintf(`{"order_id":"%sé","amount_cents":5}`, bad[7])
		bad[8].Body = fmt.Sprintf(`{"order_id":"%s x","amount_cents":5}`, bad[8])
		r.StartConsumer("Alice", queue)

		requireParkedWhole(r, bad[0], 1)
		for _, m := range bad[1:] {
			requireParkedWhole(r, m, 0)
		}
		books.Place(r.Order())
		books.RequirePaidOnce()
		r.Require(len(books.Payments()) == 1, "A parked message has a row in payments.", "Record an order only after its charge has succeeded.")
	}), lab.Play(parkBesideSlowCharge))

	lesson.Check("an order that kills the service is parked", func(r *lab.Run) {
		openShop(r).Place(r.Order())

		requireParkedAfterKills(r, r.Made()[0])
		arguments := r.Arguments(queue)
		r.Require(arguments["x-dead-letter-strategy"] == "at-least-once" && arguments["x-overflow"] == "reject-publish",
			"The broker may lose a message as it parks it.", "Set x-dead-letter-strategy to at-least-once, which works only with x-overflow set to reject-publish.")
		r.RequireDurable(parkedQueue)
	})

	lesson.CheckAll("a slow order holds up no other", lab.Play(threeSlowCharges), lab.Play(func(r *lab.Run) {
		books, late, quick := openShop(r), r.Order(), r.Order()
		r.StartConsumer("Alice", queue)

		commit := books.HoldCommit(late)
		books.Place(quick)
		books.AwaitOvertaking(quick)
		commit.Release()
		requireBooksAgree(r, books)
	}))

	lesson.CheckAll("the service stops cleanly", lab.Play(stopInMidCharge), lab.Play(stopInOutage), lab.Play(stopWithoutDatabase))

	lesson.CheckAll("the books agree wherever the service dies", lab.Explore(oneOrder, pgtables.AtOrders(crash.Kills())))

	lesson.CheckLong("the books agree whatever fails, and for however long",
		lab.Explore(oneOrder, crash.Outages(lab.Charge, lab.Publish, lab.Dial)),
		lab.Play(databaseOutage), lab.Play(noConfirm),
		lab.Explore(oneOrder,
			pgtables.AtOrders(crash.Errors(lab.Statement, lab.Commit).Once()),
			crash.Cuts(lab.Commit).Where(func(e lab.Event) bool { return e.Kind != lab.Confirm })))
}

// openShop gives the run its database, and the warehouse's queue.
func openShop(r *lab.Run) *pgtables.Books {
	books := server.Open(r)
	books.ProvideEventQueue(exchange)
	return books
}

func routes(r *lab.Run, key string) bool {
	order := r.Order()
	return r.PublishIfRouted(exchange, key, crash.Message{Name: order.Name, Publishing: amqp091.Publishing{Body: []byte(order.Body)}})
}

// startWorking returns when Alice has dealt with a first order.
func startWorking(r *lab.Run) *pgtables.Books {
	books := openShop(r)
	books.Place(r.Order())
	r.StartConsumer("Alice", queue)
	requireBooksAgree(r, books)
	return books
}

// oneOrder sends an order. After a fault it sends a duplicate and a new order, to show that the service still works.
func oneOrder(r *lab.Run) {
	books, order := openShop(r), r.Order()
	books.Place(order)
	r.Start("Alice")
	requireBooksAgree(r, books)

	if r.Strikes() > 0 {
		books.Place(order.Resent(), r.Order())
		requireBooksAgree(r, books)
	}
}

// parkBesideSlowCharge sends a declined order and a message that is no order, while an earlier order is being charged.
func parkBesideSlowCharge(r *lab.Run) {
	books, slow, declined, stray := openShop(r), r.Order(), r.Order(), r.Task()
	r.RefuseAlways(declined, shop.ErrInvalid)
	r.Excuse(stray)
	charge := r.Hold(lab.Before(lab.Charge).Of(slow))
	books.Place(slow, declined, stray)
	r.StartConsumer("Alice", queue)
	r.Require(charge.Await(), slow.Name+" was never charged.", "Call shop.Charge.")

	r.AwaitFor(5*lab.QuietPeriod, func() bool { return len(r.Events(lab.Ack, lab.Reject)) > 1 }) // until step 4, they wait their turn
	r.RequireUnsettled(slow)
	charge.Release()
	books.RequirePaidOnce()
}

func threeSlowCharges(r *lab.Run) {
	books := openShop(r)
	alice := r.StartConsumer("Alice", queue)
	var charges []*lab.Hold
	for _, order := range r.Orders(4) {
		charge := r.Hold(lab.Before(lab.Charge).Of(order))
		books.Place(order)
		r.Require(charge.Await(), order.Name+" had to wait for a slow charge.", "Work on at least 4 orders at once. That takes as many goroutines, and a prefetch to match.")
		charges = append(charges, charge)
	}
	r.Require(alice.Prefetch() > 0 && alice.Prefetch() <= mostPrefetch, "The service takes too many orders at once.",
		fmt.Sprintf("Set a prefetch of at most %d before you consume. A crash counts against every delivery that it holds.", mostPrefetch))
	for _, charge := range charges {
		charge.Release()
	}
	requirePaidOnce(r, books)
}

// holdInCharge starts Alice, and keeps her from hearing that the order's charge has succeeded.
func holdInCharge(r *lab.Run, books *pgtables.Books, order lab.Message) (*lab.Worker, *lab.Hold) {
	charge := r.Hold(lab.After(lab.Charge))
	books.Place(order)
	alice := r.StartConsumer("Alice", queue)
	r.Require(charge.Await(), order.Name+" was never charged.", "Call shop.Charge.")
	return alice, charge
}

func stopInMidCharge(r *lab.Run) {
	books, order := openShop(r), r.Order()
	alice, charge := holdInCharge(r, books, order)

	alice.Terminate()
	r.Watch(10*lab.QuietPeriod, func() bool { return r.Events(lab.Cancel, lab.Exit).Any() })
	charge.Release()
	requireStopped(r, alice)
	r.Require(r.Events(lab.Ack).Of(order).Any(), order.Name+" was being charged at SIGTERM, and was not finished.",
		"Record it under a context that the signal does not end, and close the channel only after its ack.")
	requirePaidOnce(r, books)
}

func stopInOutage(r *lab.Run) {
	books, order := openShop(r), r.Order()
	r.RefuseAlways(order, shop.ErrBusy)
	books.Place(order)
	alice := r.StartConsumer("Alice", queue)
	r.Require(r.AwaitEvent(lab.Charge), order.Name+" was never charged.", "Call shop.Charge.")
	alice.Terminate()
	requireStopped(r, alice)
	r.Forbid(r.Events(lab.Ack, lab.Reject).Where(func(e lab.Event) bool { return !e.Wire.Requeue && !r.Events(lab.Publish).Any() }),
		order.Name+" was given up at SIGTERM.", "Leave an order that is not finished in its queue, for the next copy.")

	books.TakeDown()
	r.SetReachable(false)
	bob := r.Start("Bob")
	r.Await(func() bool { return r.Events(lab.Dial, lab.Statement).By(bob).Any() })
	r.Watch(lab.QuietPeriod, bob.Exited)
	r.Require(!bob.Exited(), "The service ended by itself, when it started during an outage.",
		"The broker and the database were down. Retry the first dial and the creation of the tables like any other call, until SIGTERM comes.")
	bob.Terminate()
	requireStopped(r, bob)
}

func stopWithoutDatabase(r *lab.Run) {
	books, order := openShop(r), r.Order()
	alice, charge := holdInCharge(r, books, order)

	books.TakeDown()
	alice.Terminate()
	charge.Release()
	r.Watch(lab.Patience/2, alice.Exited) // it may use all of its 3 seconds to try the database
	requireStopped(r, alice)
}

func requireStopped(r *lab.Run, w *lab.Worker) {
	r.Require(r.Watch(lab.Patience, w.Exited), "The service did not stop after SIGTERM.", "Every loop, pause and retry must end when the signal has come.")
	r.Require(w.Succeeded(), "The service did not exit with status 0 after SIGTERM.", "Catch the signal, and return from main. Being told to stop is no error.")
}

func databaseOutage(r *lab.Run) {
	books := startWorking(r)

	books.PlaceWhileDown(r.Order(), lab.OutageTime)
	requireBooksAgree(r, books)
}

// noConfirm leaves a publish without an answer, as a blocked connection does.
func noConfirm(r *lab.Run) {
	books, order := openShop(r), r.Order()
	confirm := r.Hold(lab.Before(lab.Confirm))
	books.Place(order)
	r.StartConsumer("Alice", queue)
	r.Require(confirm.Await(), "The event of "+order.Name+" was not published with a confirm.", "Turn confirms on.")

	r.Observe("answers no more on that connection")
	r.Require(r.Watch(lab.OutageTime, func() bool { return len(books.Publishes(order)) > 1 }), "The relay did not send "+order.Name+" again, although no confirm had come.",
		"Give the wait a deadline of under 10 seconds. Then close the socket, since Close would wait for the broker too, and dial again.")
	r.Require(r.Watch(lab.Patience, func() bool { return r.Events(lab.Confirm).Of(order).Any() }), order.Name+" was sent again on the connection that gives no answer.",
		"A timeout is not a nack. A connection that is blocked stays so, so close its socket and dial again.")
	confirm.Release()
	requireBooksAgree(r, books)
}

// requireParkedWhole sends a message that must be parked after at most so many charges.
func requireParkedWhole(r *lab.Run, m lab.Message, mayCharge int) {
	sent := amqp091.Publishing{DeliveryMode: amqp091.Persistent, CorrelationId: "basket-7", Headers: amqp091.Table{"trace-id": "4bf92f35"}}
	charges := len(r.Events(lab.Charge))
	r.Excuse(m)
	r.PublishWith(queue, sent, m)
	tried := func() bool { return len(r.Events(lab.Charge)) > charges+mayCharge }
	r.Await(func() bool { return tried() || r.Ready(parkedQueue) > 0 })
	r.Require(!tried(), m.Name+" can never be paid, and was tried all the same.", "Check the order's ID and amount before you use them, and do not retry after shop.ErrInvalid.")

	parked := r.Run.Take(parkedQueue)
	r.Require(len(parked) > 0, m.Name+" did not reach "+parkedQueue+".", "Declare that queue, make it the dead-letter queue of "+queue+", and reject without requeue.")
	got := parked[0]
	r.Require(string(got.Body) == m.Body && got.MessageId == m.ID && got.CorrelationId == sent.CorrelationId && got.Headers["trace-id"] == sent.Headers["trace-id"],
		m.Name+" was parked without a part of it.", "Whoever looks into it needs its body, headers and properties. A reject keeps them all, and a copy must too.")
}

func requireParkedAfterKills(r *lab.Run, poison lab.Message) {
	for range mostDeliveries + 1 {
		charge := r.Hold(lab.Before(lab.Charge))
		alice := r.StartConsumer("Alice", queue)
		r.Require(r.Await(func() bool { return charge.Reached() || r.Ready(parkedQueue) > 0 }), poison.Name+" was neither charged nor parked.",
			"At its delivery limit the broker drops a message, unless the queue has a dead-letter queue.")
		if !charge.Reached() {
			return
		}
		alice.Kill()
	}
	why := "A dead process can count nothing, so let the broker count: set x-delivery-limit."
	if limit, set := r.Arguments(queue)["x-delivery-limit"]; set {
		why = fmt.Sprintf("Its x-delivery-limit is %v. The limit counts the times that a message comes back, so set it from 2 to %d.", limit, mostDeliveries-1)
	}
	r.Fail(fmt.Sprintf("%s killed the service more than %d times.", poison, mostDeliveries), why)
}

func requirePaidOnce(r *lab.Run, books *pgtables.Books) {
	books.RequireNoneIn(parkedQueue)
	books.RequirePaidOnce()
	r.RequireAmountsCharged()
	r.RequireExactlyOnce(r.Effects, "charged", "")
	for _, order := range r.Made() {
		r.RequirePauses(r.Events(lab.Charge).Of(order), leastPause, "A busy service needs time, so pause before each new try.")
	}
}

func requireBooksAgree(r *lab.Run, books *pgtables.Books) {
	requirePaidOnce(r, books)
	books.RequireAnnounced()
}
