package lab

import (
	"errors"
	"fmt"

	"ackbook/exercises/shop"
)

// customers differ in length and in their first and last letters, so that even a poor hash spreads them.
// None is the end of another, or one order's name would mention another's.
var customers = []string{
	"carol", "dave", "erin", "farid", "grace", "hiro", "ines", "jamal", "kofi", "lena", "mateo", "nadia", "omar", "priya", "quinn", "rosa",
	"sven", "tomoko", "uma", "viktor", "wei", "ximena", "yusuf", "zoe", "amir", "bruno", "chloe", "dmitri", "elif", "fatima", "goran", "hana",
}

// OrdersOf makes a customer's next n orders, whose names give their place: carol-1, carol-2 and so on.
func (r *Run) OrdersOf(customer string, n int) []Message {
	return several(n, func() Message {
		name := fmt.Sprintf("%s-%d", customer, len(r.earlierOrders(Message{Customer: customer}))+1)
		body := fmt.Sprintf(`{"order_id":%q,"customer":%q,"amount_cents":%d}`, name, customer, 100+r.random.IntN(9900))
		return r.introduce(Message{Name: name, Body: body, ID: r.messageID(), Customer: customer})
	})
}

// OneOrderEach makes the next order of each of n customers, at most 32. The first is carol.
func (r *Run) OneOrderEach(n int) (orders []Message) {
	for _, customer := range customers[:n] {
		orders = append(orders, r.OrdersOf(customer, 1)...)
	}
	return orders
}

// CustomerOf returns whose order an event is about.
func (r *Run) CustomerOf(e Event) string {
	order, _ := r.madeAs(e.Subject)
	return order.Customer
}

// earlierOrders returns those that the same customer made before this one.
func (r *Run) earlierOrders(order Message) (earlier []Message) {
	for _, m := range r.made {
		if m.Name == order.Name {
			break
		}
		if m.Customer == order.Customer {
			earlier = append(earlier, m)
		}
	}
	return earlier
}

// RequireCustomerOrder fails the run if an order was given to the shop while an earlier one of its
// customer was neither done nor refused for good. Repeats of orders that are done do not count.
func (r *Run) RequireCustomerOrder() {
	finished := map[string]bool{}
	for _, work := range r.Events(Work) {
		order := Message{Name: work.Subject, Customer: r.CustomerOf(work)}
		if order.Customer == "" {
			continue
		}
		for _, earlier := range r.earlierOrders(order) {
			if !finished[earlier.Name] {
				r.FailWith(Finding{What: fmt.Sprintf("%s overtook %s.", work.Subject, earlier), Why: r.whyOvertaken(earlier, work), Blame: work})
			}
		}
		if !errors.Is(work.Err, shop.ErrBusy) {
			finished[work.Subject] = true
		}
	}
}

// whyOvertaken says how the work came to pass an earlier order.
func (r *Run) whyOvertaken(earlier Message, work Event) string {
	before := r.History().Until(work)
	own := r.History().Of(earlier) // not only those before: a frame may be recorded after a call that it preceded
	holder := own.OfKind(Deliver).First().Worker
	elsewhere := holder != nil && holder.Name != work.Worker.Name
	busy := own.Until(work).OfKind(Work).Failed().Last()
	switch {
	case elsewhere && r.Events(Cancel).By(holder).Any():
		r.Show(Cancel)
		return holder.Name + " cancelled the consumer while it still held orders, so the broker made " + work.Worker.Name + " the active one too early. " +
			"Stay subscribed until the running orders are acked, and then close the connection."
	case elsewhere && !before.OfKind(Killed, Exit).By(holder).Any():
		return "The broker shared one customer's orders between two processes, and neither knows what the other is doing. " +
			"Declare the queue with a single active consumer."
	case own.OfKind(Reject).Where(func(e Event) bool { return e.Wire.Requeue }).Any():
		return "The earlier order was requeued, and the later one was already in the worker, so it went first. " +
			"Keep the delivery, and try again in the same goroutine."
	case own.Until(work).OfKind(Ack, Reject).Any():
		return "The earlier order was settled before it was done. Keep its delivery until shop.Do has succeeded."
	case busy.Kind != 0 && before.OfKind(Terminate, Cut).Any():
		return "The worker stopped trying the earlier order, and went on to the next. Once it leaves one order undone, it must start no later one of that customer."
	case busy.Kind != 0:
		return "The worker went on while the earlier order was waiting for its next try. A customer's later orders must wait with it."
	default:
		return "Both were in the worker, and nothing made the later one wait for the earlier. " +
			"Give all of a customer's orders to one goroutine, in the sequence of their delivery. A mutex does not keep that sequence."
	}
}

// HoldWork keeps the next n calls of shop.Do from returning.
func (r *Run) HoldWork(n int) (holds Holds) {
	for range n {
		holds = append(holds, r.Hold(Before(Work)))
	}
	return holds
}

// Holds are several holds, to be counted and released together.
type Holds []*Hold

// Reached counts those that have caught something.
func (hs Holds) Reached() (n int) {
	for _, h := range hs {
		if h.Reached() {
			n++
		}
	}
	return n
}

// Release releases them all.
func (hs Holds) Release() {
	for _, h := range hs {
		h.Release()
	}
}

// RequireUnsettled fails the run if an order on which a pool is still working has been acked or rejected.
func (r *Run) RequireUnsettled(running Message) {
	settled := r.Events(Ack, Reject).Of(running)
	verb, why := "acked", "To hand an order to a goroutine is not to finish it. Settle it in that goroutine, when its work has ended."
	if settled.First().Kind == Reject {
		verb = "rejected"
	}
	if settled.First().Subject != running.Name {
		why = "An ack or nack with multiple=true covers every earlier tag, and in a pool those may still be running. Settle each order by itself."
	}
	r.Forbid(settled, running.Name+" was "+verb+" before its work was done.", why)
}

// RequireParked fails the run unless each message ends in the parking queue, with no call of the shop after
// the one that refused it for good. A message that is no customer's order may have no call at all.
func (r *Run) RequireParked(queue string, messages ...Message) {
	const park = "Reject it without requeue, which parks it."
	for _, m := range messages {
		r.Excuse(m)
		refusals := func() Events {
			return r.Events(Work).Of(m).Where(func(e Event) bool { return !errors.Is(e.Err, shop.ErrBusy) })
		}
		needless := func() Events {
			calls := refusals()
			if m.Customer != "" && calls.Any() {
				return calls[1:]
			}
			return calls
		}
		// While the shop is only busy, nobody can know that the order is bad, and a requeue is no fault here.
		settlements := func() Events {
			return r.Events(Ack, Reject).Of(m).Where(func(e Event) bool {
				return !e.Wire.Requeue || m.Customer == "" || refusals().Until(e).Any()
			})
		}
		r.Await(func() bool { return settlements().Any() || needless().Any() })
		r.Forbid(needless(), m.Name+" can never be done, and was tried all the same.", park)

		settled, why := settlements(), park
		switch panicked := errors.Is(refusals().Last().Err, ErrPanic); {
		case panicked && !settled.Any():
			r.Fail(m.Name+" was never settled after a panic.", "Recover in a function that handles one order, so that it can be rejected, and its goroutine lives on.")
		case !settled.Any():
			r.FailWith(r.WhyNotDrained())
		case panicked:
			why = "After a panic, a function returns its named results as they are, so set the error there. Then reject."
		}
		r.Forbid(settled.Where(func(e Event) bool { return e.Wire.Requeue }), m.Name+" can never be done, and was requeued.", park)
		if !r.Events(Publish).Of(m).Any() {
			r.Forbid(settled.OfKind(Ack), m.Name+" was acked, though it was never done.", "It is gone, and nobody can look at it. "+why)
		}
	}
	r.Await(func() bool { return r.Ready(queue) >= len(messages) })
	found := Count(r.Take(queue))
	for _, m := range messages {
		r.Require(found[m.Name] > 0, m.Name+" is not in "+queue+".", "Keep the stub's dead-letter arguments, and reject without requeue.")
	}
}
