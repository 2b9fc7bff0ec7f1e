package main_test

import (
	"testing"
	"time"

	"ackbook/grader/crash"
	"ackbook/grader/lab"
	"ackbook/grader/lab/pgtables"
)

const (
	queue      = "orders"
	eventQueue = "order_events"
)

var server *pgtables.Server

func TestPostgresOutbox(t *testing.T) {
	lesson := lab.Open(t)
	server = pgtables.Start(lesson, pgtables.Service{Queue: queue, EventQueue: eventQueue, EventKey: eventQueue})

	lesson.Check("an order is recorded once however often it arrives", func(r *lab.Run) {
		books, orders := server.Open(r), r.Orders(3)
		books.Place(orders[0], orders[1], orders[0].Resent(), orders[2])
		r.StartConsumer("Alice", queue)

		requireRecording(r)
		books.RequirePaidOnce()
		books.PlaceCopies(orders[1])
		r.RequireSettledOnce()
		r.RequireDropsNonOrder(queue, lab.NoOrderID)
		books.RequirePaidOnce()
		changed := orders[2]
		changed.Cents++
		books.Place(changed.Resent())
		books.RequirePaidOnce()
		r.RequireLookalikesKeptApart(queue, books.Payments)
	})

	lesson.Check("two workers record an order once", func(r *lab.Run) {
		books := server.Open(r)
		books.StartTwo()

		books.RaceDuplicate(r.Order())
		requireRecording(r)
		books.RequirePaidOnce()
	})

	lesson.CheckAll("each committed row is sent, and then not again", lab.Play(func(r *lab.Run) {
		books, first := server.Open(r), r.Order()
		alice := startWith(r, books, first)
		books.Place(r.Order())
		requireBooksAgree(books)
		books.RequireSentOnce(first)

		alice.Kill()
		startWith(r, books, r.Order())
		books.RequireSentOnce(first)
	}), lab.Play(func(r *lab.Run) {
		books := server.Open(r)
		r.StartConsumer("Alice", queue)

		books.AddEvents(r.Orders(lab.Backlog)...)
		books.RequireAnnounced()
	}))

	lesson.CheckAll("a row that commits late is still sent", lab.Play(func(r *lab.Run) {
		books, late, quick := server.Open(r), r.Order(), r.Order()
		r.StartConsumer("Alice", queue)

		commit := books.BeginEvents(late)
		books.Place(quick)
		books.AwaitOvertaking(quick)
		commit()
		books.RequireAnnounced()
	}), lab.Play(func(r *lab.Run) {
		books := server.Open(r)
		r.StartConsumer("Alice", queue)

		books.CommitInsideBatch()
		books.RequireAnnounced()
	}))

	lesson.Check("two relays share the rows", func(r *lab.Run) {
		books := server.Open(r)

		books.RequireRelaysShare(books.AddEvents)
	})

	lesson.CheckAll("payments and events match wherever the program dies", lab.Explore(oneOrder, pgtables.AtOrders(crash.Kills())))

	lesson.CheckAll("payments and events match whichever call fails",
		lab.Explore(oneOrder,
			pgtables.AtOrders(crash.Errors(lab.Statement, lab.Commit, lab.Publish).Once()),
			pgtables.AtOrders(crash.Cuts(lab.Commit), lab.Commit, lab.Publish)),
		lab.Play(databaseDownFor(0)), failInBatch((*lab.Run).FailAt), failInBatch((*lab.Run).MisrouteAt))

	lesson.CheckLong("no row is given up in a long outage",
		lab.Explore(oneOrder, crash.Outages(lab.Publish)),
		lab.Play(brokerOutage),
		lab.Play(databaseDownFor(lab.OutageTime)),
		lab.Play(func(r *lab.Run) {
			books := server.Open(r)
			r.StartIdle("Alice", queue)

			books.AddEvents(r.Order())
			books.RequireAnnounced()
		}))
}

// oneOrder sends an order. After a fault it sends a duplicate and a new order, to show that the program still works.
func oneOrder(r *lab.Run) {
	books, order := server.Open(r), r.Order()
	r.Revive()
	books.Place(order)
	r.Start("Alice")
	requireRecording(r)
	requireBooksAgree(books)

	if r.Strikes() > 0 {
		books.Place(order.Resent(), r.Order())
		requireBooksAgree(books)
	}
}

// failInBatch adds three rows at once, and has the publish of the second fail.
func failInBatch(failAt func(*lab.Run, lab.Point)) lab.Trial {
	return lab.Play(func(r *lab.Run) {
		books, orders := server.Open(r), r.Orders(3)
		r.Revive()
		failAt(r, lab.Before(lab.Publish).Of(orders[1]))
		r.StartConsumer("Alice", queue)

		books.AddEvents(orders...)
		books.RequireAnnounced()
	})
}

func databaseDownFor(period time.Duration) func(*lab.Run) {
	return func(r *lab.Run) {
		books := server.Open(r)
		startWith(r, books, r.Order())

		books.PlaceWhileDown(r.Order(), period)
		r.Revive()
		requireBooksAgree(books)
	}
}

func brokerOutage(r *lab.Run) {
	books := server.Open(r)
	alice := r.StartConsumer("Alice", queue)

	r.SetReachable(false)
	alice.Cut()
	books.AddEvents(r.Orders(2)...)
	r.Watch(lab.OutageTime, alice.Exited)
	r.SetReachable(true)
	r.Revive()
	books.RequireAnnounced()
}

// startWith starts Alice, and returns when she has recorded and announced the order.
func startWith(r *lab.Run, books *pgtables.Books, order lab.Message) *lab.Worker {
	books.Place(order)
	alice := r.StartConsumer("Alice", queue)
	requireRecording(r)
	requireBooksAgree(books)
	return alice
}

func requireBooksAgree(books *pgtables.Books) {
	books.RequirePaidOnce()
	books.RequireAnnounced()
}

// requireRecording fails the run if an order keeps coming back for no reason that the database has given.
func requireRecording(r *lab.Run) {
	order := r.Made()[0]
	keepsComing := func() bool { return r.Strikes() == 0 && len(r.Events(lab.Deliver).Of(order)) > 5 }
	r.Await(func() bool { return r.Drained() || keepsComing() })
	r.Require(!keepsComing(), order.Name+" keeps coming back.", "record returns an error each time, so the order is never acked. The output says which.")
}
