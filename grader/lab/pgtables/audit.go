package pgtables

import (
	"fmt"
	"slices"
	"time"

	"ackbook/grader/lab"
)

// RequirePaidOnce fails the run unless each order is settled, and has one row in payments with its amount.
func (b *Books) RequirePaidOnce() {
	r := b.run
	r.RequireDrained()
	// An order that was copied or dead-lettered to a waiting queue may still come back.
	r.Await(func() bool {
		return !slices.ContainsFunc(r.Audit(b.Payments()), func(m lab.Message) bool {
			return r.Events(lab.Publish, lab.Reject).Of(m).Where(func(e lab.Event) bool { return !b.isEvent(e) }).Any()
		})
	})
	r.RequireManualAck()
	r.RequireExactlyOnce(b.Payments, "recorded as paid",
		"Claim the order ID under a unique key, in the same transaction as the payment, and pay only if the claim is new. "+
			"A SELECT cannot see a claim that another transaction has yet to commit.")
	rows, cents := b.payments()
	for _, order := range r.Made() {
		r.Require(cents[order.Name] == rows[order.Name]*order.Cents,
			fmt.Sprintf("%s is for %d cents, and payments has %d for it.", order, order.Cents, cents[order.Name]), "Store each order's own amount_cents.")
		delete(rows, order.Name)
	}
	r.Require(len(rows) == 0, "The table payments has a row for no order that was sent.", "Store each order's own order_id.")
}

// RequireNoneIn waits for the orders to be settled, and fails the run as soon as one is parked in the given queue.
func (b *Books) RequireNoneIn(parkedQueue string) {
	r := b.run
	if !r.Await(func() bool { return r.Drained() || r.Ready(parkedQueue) > 0 }) && !r.Drained() {
		r.FailWith(r.WhyNotDrained())
	}
	for _, m := range r.Take(parkedQueue) {
		r.Fail(m.Name+" was parked, although it could have been paid.", whyParked(r.History().Of(m)))
	}
}

func (b *Books) isEvent(e lab.Event) bool {
	return e.Kind == lab.Publish && e.Wire.RoutingKey == b.EventKey
}

// Publishes returns each try at publishing the order's event.
func (b *Books) Publishes(order fmt.Stringer) lab.Events {
	return b.run.Events(lab.Publish).Of(order).Where(b.isEvent)
}

// Events counts, by order, the events that have reached their queue.
func (b *Books) Events() map[string]int {
	b.taken = append(b.taken, b.run.Take(b.EventQueue)...)
	return lab.Count(b.taken)
}

// announced asks the broker only once the history shows a publish of each event, since every wait calls it often.
func (b *Books) announced() bool {
	published := map[string]int{}
	for _, e := range b.run.Events(lab.Publish).Where(b.isEvent) {
		if !e.Injected {
			published[e.Subject]++
		}
	}
	return len(b.run.Audit(published)) == 0 && len(b.run.Audit(b.Events())) == 0
}

// await is AwaitFor. A relay that repeats itself would keep that waiting, so it fails the run at once.
func (b *Books) await(patience time.Duration, condition func() bool) bool {
	met := b.run.AwaitFor(patience, func() bool { return condition() || b.endlessRelay().What != "" })
	if f := b.endlessRelay(); f.What != "" {
		b.run.FailWith(f)
	}
	return met
}

// AwaitOvertaking gives the relay a chance to send and mark the order's event, while an earlier row is not committed.
// A relay may also wait for that row, so this is no requirement.
func (b *Books) AwaitOvertaking(order lab.Message) {
	if b.await(lab.Patience, func() bool { return b.Publishes(order).Any() }) {
		b.awaitMarked(order)
		b.run.Observe("gets the event of " + order.Name + ", whose row was added later")
	}
}

// awaitMarked waits until a write has been committed after the last publish of the order's event.
// A relay may also mark its rows later, so this is no requirement.
func (b *Books) awaitMarked(order lab.Message) {
	b.await(10*lab.QuietPeriod, func() bool {
		last := b.Publishes(order).Last()
		return last.Kind != 0 && b.run.History().Since(last).By(last.Worker).Where(hasCommitted).Any()
	})
}

func hasCommitted(e lab.Event) bool {
	return e.Err == nil && (e.Kind == lab.Commit || (e.Writes && !e.InTransaction))
}

// RequireAnnounced fails the run unless an event of each order reaches the queue, with the right body and ID.
func (b *Books) RequireAnnounced() {
	r := b.run
	if b.await(lab.Patience, b.announced) {
		b.awaitMarked(r.Made()[len(r.Made())-1]) // the run's fault may be there
	}
	r.Verify(lab.Audit{Count: b.Events, Noun: "The event of ", WhyLost: b.whyUnannounced})
	r.RequireOrderBodies(b.taken)
	r.RequireMessageIDs(b.taken, "Give each event an ID of its own, and keep it in its row of the outbox.")
	r.RequireDurable(b.Queue, b.EventQueue)
}

// RequireSentOnce fails the run if one of the events has been published twice. It is for a run in which no publish was disturbed.
func (b *Books) RequireSentOnce(orders ...lab.Message) {
	for _, order := range orders {
		if publishes := b.Publishes(order); len(publishes) > 1 {
			b.run.Forbid(publishes[1:], "The event of "+order.Name+" was sent again after its confirm.", b.run.WhyUnmarked(order))
		}
	}
}
