package pgtables

import (
	"slices"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"ackbook/grader/lab"
)

// leastClaim is how long a relay that claims rows for a time must be left alone with them.
const leastClaim = time.Second

// StartTwo starts Alice, and Bob when she has made the tables.
func (b *Books) StartTwo() {
	b.run.StartConsumer("Alice", b.Queue)
	b.run.StartConsumer("Bob", b.Queue)
}

// ProvideEventQueue declares a topic exchange, and binds the queue of events to it, as that queue's consumer would.
func (b *Books) ProvideEventQueue(exchange string) {
	b.run.Must(b.run.ProvideExchange(exchange, func(ch *amqp091.Channel) error {
		return ch.ExchangeDeclare(exchange, amqp091.ExchangeTopic, true, false, false, false, nil)
	}))
	b.run.Must(b.run.ProvideQueue(b.EventQueue, func(ch *amqp091.Channel) error {
		if _, err := ch.QueueDeclare(b.EventQueue, true, false, false, false, nil); err != nil {
			return err
		}
		return ch.QueueBind(b.EventQueue, b.EventKey, exchange, false, nil)
	}))
}

// Place publishes orders.
func (b *Books) Place(orders ...lab.Message) { b.run.Publish(b.Queue, orders...) }

// PlaceCopies publishes more duplicates of an order than a program may have connections, so it must leak none.
func (b *Books) PlaceCopies(order lab.Message) {
	b.Place(slices.Repeat([]lab.Message{order.Resent()}, maxConnections+1)...)
}

// HoldCommit places the order, and stops the commit that would record it. A program
// that records it in a single statement has no such moment, and is not stopped.
func (b *Books) HoldCommit(order lab.Message) *lab.Hold {
	commit := b.run.Hold(lab.Before(lab.Commit).Of(order))
	b.Place(order)
	b.run.Await(func() bool { return commit.Reached() || b.run.Drained() })
	return commit
}

// RaceDuplicate has a second worker handle copies of an order while the first has yet to commit it.
func (b *Books) RaceDuplicate(order lab.Message) {
	r := b.run
	commit := b.HoldCommit(order)
	b.Place(order.Resent(), order.Resent())
	// The second worker acks, or waits for the first one's lock, or keeps asking for it.
	const keepsAsking = 20
	r.Await(func() bool {
		return r.Events(lab.Ack).Any() || len(r.Events(lab.Statement, lab.Deliver)) > keepsAsking || b.waitsForLock()
	})
	commit.Release()
}

// CommitInsideBatch commits a row while the relay is sending a batch that has the rows on both sides of it.
// A relay may also take its rows one by one, so each wait here is short, and no requirement.
func (b *Books) CommitInsideBatch() {
	const moment = 10 * lab.QuietPeriod
	r := b.run
	earlier, first, late, last := r.Order(), r.Order(), r.Order(), r.Order()
	busy, sending := r.Hold(lab.Before(lab.Confirm).Of(earlier)), r.Hold(lab.Before(lab.Confirm).Of(first))
	b.AddEvents(earlier)
	b.await(moment, busy.Reached)

	b.AddEvents(first)
	commit := b.BeginEvents(late)
	b.Place(last)
	b.await(moment, r.Drained)
	busy.Release()
	b.await(moment, sending.Reached)
	commit()
	sending.Release()
}

// RequireRelaysShare stops Alice's relay as it publishes, and then starts Bob. It fails the run unless
// he sends later events, and not that one. The function add brings each order's event into the outbox.
func (b *Books) RequireRelaysShare(add func(...lab.Message)) {
	r, held := b.run, b.run.Order()
	publish := r.Hold(lab.Before(lab.Publish).Of(held))
	r.StartConsumer("Alice", b.Queue)
	began := time.Now()
	add(held)
	if !publish.Await() {
		b.RequireAnnounced()
	}
	r.Observe("is slow to take " + held.Name)
	r.StartConsumer("Bob", b.Queue)

	// The stopped process may have room to take a later row as well.
	sentAny := func() bool { return r.Events(lab.Publish).Where(b.isEvent).Any() }
	for range 2 {
		if add(r.Order()); b.await(5*lab.QuietPeriod, sentAny) {
			break
		}
	}
	if add(r.Order()); !b.await(lab.Patience, sentAny) {
		why := "The other relay sent nothing. Each must take only some rows, and leave the rest."
		if b.waitsForLock() {
			why = "The other relay is waiting for the first one's lock. Add SKIP LOCKED, so that it takes the rows which are free."
		}
		r.Fail("While one relay waited for the broker, no other event was sent.", why)
	}
	// A claim that is written into the row may rightly have run out by now.
	claimed := r.History().Of(held).Where(func(e lab.Event) bool { return e.Found && e.Writes }).Any() || len(r.Events(lab.Commit).Of(held)) > 1
	if again := b.Publishes(held); !claimed || again.First().At.Sub(began) < leastClaim {
		r.Forbid(again, "Both relays took the event of "+held.Name+".",
			"Lock the rows with FOR UPDATE SKIP LOCKED, in a transaction that lasts until they are marked. Outside a transaction the lock ends with its statement.")
	}
	publish.Release()
	b.RequireAnnounced()
}

// PlaceWhileDown takes the database down and places an order. The database is back when the program has
// been turned away, and the given time has passed.
func (b *Books) PlaceWhileDown(order lab.Message, least time.Duration) {
	r := b.run
	bringBack := b.TakeDown()
	b.Place(order)
	r.Await(func() bool {
		delivery := r.Events(lab.Deliver).Of(order).First()
		return r.Drained() || (delivery.Kind != 0 && len(r.Events(lab.Statement).Failed().Since(delivery)) > 2)
	})
	r.Watch(least, func() bool { return r.Drained() || r.Quitters().Any() })
	bringBack()
}
