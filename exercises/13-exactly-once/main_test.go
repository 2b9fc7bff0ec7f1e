package main_test

import (
	"cmp"
	"testing"
	"time"

	"ackbook/exercises/shop"
	"ackbook/grader/lab"
	"ackbook/grader/lab/tables"
)

const (
	queue      = "orders"
	eventQueue = "order_events"
	leastPause = 50 * time.Millisecond
)

var (
	databaseCalls           = []lab.Kind{lab.Begin, lab.Statement, lab.Commit}
	publishAndDatabaseCalls = append([]lab.Kind{lab.Publish}, databaseCalls...)
)

func TestExactlyOnce(t *testing.T) {
	lesson := lab.Open(t)
	lesson.Teaches(lab.OwnLock, 2)

	lesson.Check("an order is charged once however often it arrives", func(r *lab.Run) {
		tables.Open(r)
		sendWithDuplicate(r)

		r.RequireSettledOnce()
		requireChargedOnce(r)
		r.RequireDropsNonOrder(queue)
		r.Publish(queue, r.Order())
		r.RequireDrained()
		requireChargedOnce(r)
		r.RequireLookalikesKeptApart(queue, r.Effects)
	})

	lesson.Check("what is not an order is dropped", func(r *lab.Run) {
		tables.Open(r)
		r.StartConsumer("Alice", queue)

		r.RequireDropsNonOrder(queue)
	})

	lesson.Check("each order gets one payment and one event", func(r *lab.Run) {
		books := openBooks(r)
		first := sendWithDuplicate(r)
		books.requireOneEffectEach()
		r.RequireDurable(queue, eventQueue)
		requireMarkedSent(r, first)

		r.Workers()[0].Kill()
		r.Start("Alice")
		r.Publish(queue, first.Resent(), r.Order())
		books.requireOneEffectEach()
		requireNotSentSinceKill(r, first)
	})

	lesson.Check("two workers give an order one effect", func(r *lab.Run) {
		books, order := openBooks(r), r.Order()
		r.StartConsumer("Alice", queue)
		r.StartConsumer("Bob", queue)

		r.RaceToWrite(queue, order, order.Resent())
		books.requireOneEffectEach()
	})

	lesson.CheckAll("an order outlives a failure of the database", lab.Errors(orderAndDuplicate, databaseCalls...))

	lesson.CheckAll("each order has one effect wherever a worker dies", lab.Kills(twoWorkers), lab.Kills(lastOrderOfTheDay))

	lesson.CheckCuts("each order has one effect wherever the connection is cut", func(r *lab.Run) {
		r.Revive()
		twoWorkers(r)
	})

	lesson.CheckAll("a returned event is sent again", lab.Errors(orderAndDuplicate, lab.Publish), lab.Errors(onSecondConnection, lab.Publish))

	lesson.Check("a failed charge is neither recorded nor lost", func(r *lab.Run) {
		books, orders := openBooks(r), r.Orders(3)
		busy, declined := orders[0], orders[1]
		r.Refuse(busy, shop.ErrBusy, shop.ErrBusy)
		r.RefuseAlways(declined, shop.ErrInvalid)
		r.Publish(queue, orders...)
		r.Start("Alice")

		requireTriedOnce(r, declined)
		books.requireOneEffectEach()
		books.requireUnpaid(declined)
		r.RequireRequeued(lab.Charge)
		r.RequirePauses(r.Events(lab.Charge).Of(busy), leastPause, "The broker hands a requeued message straight back, so pause first.")
	})

	lesson.CheckLong("no order is given up in a long outage",
		lab.Outages(orderAndDuplicate, publishAndDatabaseCalls...), lab.Outages(pausingBetweenCharges, lab.Charge), lab.Play(orderAfterIdling))
}

// The scenarios that the checks name.

func twoWorkers(r *lab.Run) {
	books, orders := openBooks(r), r.Orders(2)
	r.StartConsumer("Alice", queue)
	r.StartConsumer("Bob", queue)
	r.Publish(queue, orders...)
	r.RequireDrained()
	r.Publish(queue, orders[0].Resent())

	books.requireOneEffectEach()
}

// lastOrderOfTheDay leaves no later delivery, and no second worker, to finish what a kill has left.
func lastOrderOfTheDay(r *lab.Run) {
	books := openBooks(r)
	r.Publish(queue, r.Order())
	r.Start("Alice")

	books.requireOneEffectEach()
}

// orderAndDuplicate sends an order, and its duplicate when that is settled.
func orderAndDuplicate(r *lab.Run) {
	books, order := openBooks(r), r.Order()
	r.Revive()
	r.Publish(queue, order)
	r.Start("Alice")
	r.RequireDrained()
	r.RequireAtLeastOnce(books.db.Rows("payments"))
	r.Publish(queue, order.Resent())

	// A relay may wait for the next delivery before it tries again, so orders keep coming.
	for strikes := 0; !r.AwaitFor(5*lab.QuietPeriod, books.allAnnounced) && r.Strikes() > strikes; {
		strikes = r.Strikes()
		r.Publish(queue, r.Order())
	}
	books.requireOneEffectEach()
}

func onSecondConnection(r *lab.Run) {
	r.CutAt(lab.Before(lab.Deliver))
	orderAndDuplicate(r)
}

func pausingBetweenCharges(r *lab.Run) {
	orderAndDuplicate(r)
	r.RequirePauses(r.Events(lab.Charge).Of(r.Made()[0]), leastPause, "The pause must hold for every try, however many there have been.")
}

func orderAfterIdling(r *lab.Run) {
	books := openBooks(r)
	r.StartIdle("Alice", queue)
	r.Publish(queue, r.Order())

	books.requireOneEffectEach()
}

// Their steps and diagnoses.

// sendWithDuplicate starts Alice on three orders and a second click on the first, which it returns.
func sendWithDuplicate(r *lab.Run) lab.Message {
	orders := r.Orders(3)
	r.Publish(queue, orders[0], orders[1], orders[0].Resent(), orders[2])
	r.StartConsumer("Alice", queue)
	return orders[0]
}

// books are the three records that must agree: the payment service's, the database and the queue of events.
type books struct {
	r     *lab.Run
	db    *tables.Database
	taken []lab.Message
}

func openBooks(r *lab.Run) *books { return &books{r: r, db: tables.Open(r)} }

func (b *books) events() map[string]int {
	b.taken = append(b.taken, b.r.Take(eventQueue)...)
	return lab.Count(b.taken)
}

func (b *books) allAnnounced() bool { return len(b.r.Audit(b.events())) == 0 }

func (b *books) requireOneEffectEach() {
	r := b.r
	r.RequireDrained()
	r.AwaitCalm() // the relay may have more to do, and to be killed in
	r.RequireDrained()

	requireChargedOnce(r)
	r.RequireExactlyOnce(b.db.Rows("payments"), "recorded as paid",
		"Claim the order ID in the inbox, in the same transaction as the payment, and pay only if the claim is new.")
	b.db.RequireAmounts("payments")

	r.Await(b.allAnnounced)
	r.Verify(lab.Audit{Count: b.events, Noun: "The event of ", WhyLost: b.whyUnannounced})
	r.RequireOrderBodies(b.taken)
	r.RequireMessageIDs(b.taken, "Give each event an ID of its own, and keep it in its row of the outbox.")
}

func (b *books) requireUnpaid(order lab.Message) {
	b.r.Require(b.db.Rows("payments")()[order.Name] == 0 && b.events()[order.Name] == 0,
		order.Name+" has a payment or an event although its charge failed.", "Record an order only after its charge.")
	b.r.Forbid(b.r.Events(lab.Ack).Of(order), order.Name+" was acked as if it had been paid.", "Reject it without requeue.")
}

func (b *books) whyUnannounced(name string) string {
	history := b.r.History()
	inserts := history.OfKind(lab.Statement).About(name).Where(func(e lab.Event) bool { return e.Text == "INSERT INTO outbox" })
	switch last, found := inserts.Last(), history.WhyNotPublished(name).Why; {
	case found != "":
		return found
	case last.Err != nil:
		return "The insert into the outbox failed, and the order was recorded without it. After any error, commit nothing and do not ack."
	case last.Kind != 0 && (!last.InTransaction || history.Since(last).OfKind(lab.Commit).By(last.Worker).Any()):
		return "Its row was committed, and no relay sent it. Relay every unsent row, also as the worker starts, and mark one only after its confirm."
	default:
		return "The input was acked, or marked in the inbox, before its output was safe. " +
			"Commit the outbox row in the same transaction as the inbox row, and ack after that."
	}
}

// requireMarkedSent allows an event two publishes, because two relays may race.
func requireMarkedSent(r *lab.Run, order lab.Message) {
	if len(r.Events(lab.Publish).Of(order)) > 2 {
		r.Fail("The event of "+order.Name+" is sent again and again.", r.WhyUnmarked(order))
	}
}

func requireNotSentSinceKill(r *lab.Run, order lab.Message) {
	if r.Events(lab.Publish).Of(order).Since(r.Events(lab.Killed).Last()).Any() {
		r.Fail("The event of "+order.Name+" was sent again by the next worker.", r.WhyUnmarked(order))
	}
}

func requireTriedOnce(r *lab.Run, declined lab.Message) {
	triedAgain := func() bool { return len(r.Events(lab.Charge).Of(declined)) > 1 }
	r.Await(func() bool { return r.Drained() || triedAgain() })
	r.Require(!triedAgain(), declined.Name+" keeps coming back.", "Its charge can never succeed, so reject it without requeue.")
}

func requireChargedOnce(r *lab.Run) {
	r.Forbid(r.Events(lab.Work), "The program called shop.Do.", "That takes no key, and no money. Call shop.Charge instead.")
	r.RequireAmountsCharged()
	keys := map[string]string{}
	for _, charge := range r.Events(lab.Charge) {
		keys[charge.Text] = cmp.Or(keys[charge.Text], charge.Subject)
		if charge.Text != "" && keys[charge.Text] != charge.Subject {
			r.Forbid(lab.Events{charge}, charge.Subject+" was not charged.", "Its idempotency key had been used for another order, so make the key from the order ID.")
		}
	}
	r.RequireExactlyOnce(r.Effects, "charged",
		"Each attempt had a new idempotency key, or none, so the payment service took it for a new charge. Make the key from the order ID alone.")
}
