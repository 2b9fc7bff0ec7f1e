package lab

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ackbook/exercises/shop"
	"ackbook/grader/crash"
	"ackbook/grader/crash/amqp"
	"ackbook/grader/internal/safetext"
)

// StartConsumer starts the program, and fails the run unless it comes to consume from the queue.
func (r *Run) StartConsumer(name, queue string) *Worker {
	start := r.History().Last()
	w := r.Start(name)
	if !r.AwaitConsumer(name, queue, start) {
		why := "Call Consume on the queue, and range over the deliveries."
		if other := r.Events(Consume).By(w).Last(); other.Kind != 0 {
			why = "It consumes from " + safetext.Line(other.Wire.Queue, 40) + " instead."
		} else if !r.Dialled() {
			why = "It never dialled the address that shop.URL() gives."
		}
		r.Fail(fmt.Sprintf("The program did not consume from %s.", queue), why)
	}
	r.RequireDurable(queue)
	r.Forbid(r.Events(Purge).Where(func(e Event) bool { return e.Wire.Queue == queue }),
		"The program threw away what was waiting in "+queue+".", "Messages arrive while no worker is running, so never purge or delete the queue.")
	return w
}

// idleSpell outlasts the five seconds that programs often give a context at their start.
const idleSpell = 6 * time.Second

// StartIdle is StartConsumer, and then leaves the program with nothing to do for some seconds.
func (r *Run) StartIdle(name, queue string) {
	w := r.StartConsumer(name, queue)
	began := r.History().Last()
	r.Watch(idleSpell, w.Exited)
	r.Observe("has had no message for 6 seconds")
	if stopped := r.Events(Cancel, Exit).Since(began); !r.Events(Consume).Since(stopped.Last()).Any() {
		r.Forbid(stopped, "The worker stopped while it was idle.", "A worker waits for as long as it takes. Look for a timeout on its context, or in its select.")
	}
}

// RequireDropsNonOrder publishes tasks, as if an earlier lesson had left them, and a message for
// each of the other bodies. It fails the run unless a worker for orders drops each, and does nothing for it.
func (r *Run) RequireDropsNonOrder(queue string, otherBodies ...string) {
	messages := r.Tasks(2 + len(otherBodies))
	calls := len(r.Events(Work, Charge))
	for i, body := range otherBodies {
		messages[2+i].Body = strings.ReplaceAll(body, "NAME", messages[2+i].Name)
	}
	for _, m := range messages {
		r.Excuse(m)
		r.Publish(queue, m)
		r.Await(func() bool { return r.Drained() || len(r.Events(Deliver).Of(m)) > 1 })
		r.Require(r.Drained(), m.Name+" is no order, and was not dropped.",
			"Keep the stub's lines that reject it without requeue, or one stray message stops the worker for good.")
		r.Forbid(r.Events(Work, Charge)[calls:], "The shop was called for "+m.Name+", which is no order.", "Keep the stub's lines that drop what is not JSON, or has no order_id.")
	}
}

// NoOrderID is a body for RequireDropsNonOrder: JSON that is no order.
const NoOrderID = `{"note":"NAME"}`

// RequireManualAck fails the run if a consumer has auto-ack on.
func (r *Run) RequireManualAck() {
	auto := r.Events(Deliver).Where(func(e Event) bool { return e.Wire.AutoAck })
	r.Forbid(auto, fmt.Sprintf("The broker forgot %s as soon as it had sent it.", auto.First().Subject), crash.LostToAutoAck)
}

// RequireDurable fails the run if a restart of the broker would take with it a message that a
// program has published, or one of these queues. With none named, it looks at every queue and exchange.
func (r *Run) RequireDurable(queues ...string) {
	for _, e := range r.Events(Publish, Declare) {
		m := e.Wire
		switch {
		case e.Kind == Publish && !m.Persistent && r.Mentioned(e.Subject) != "":
			r.Forbid(Events{e}, e.Subject+" was published as a transient message.", "A confirm promises the disk only for a persistent one.")
		case e.Kind != Declare || m.Passive || (len(queues) > 0 && !slices.Contains(queues, m.Queue)):
		case !m.Durable || m.AutoDelete || m.Exclusive:
			r.Forbid(Events{e}, safetext.Line(cmp.Or(m.Queue, m.Exchange, "A queue"), 40)+" will not last.",
				"Declare it as durable, and as neither auto-delete nor exclusive.")
		}
	}
}

// RequireUndeclared fails the run if a program has declared a queue that belongs to its consumers.
func (r *Run) RequireUndeclared(queue string) {
	r.Forbid(r.History().Declarations(queue), "The program declared "+queue+".",
		"That queue belongs to its consumers, who choose its settings. Only publish to it.")
}

// RequireSettledOnce fails the run unless the program itself acks or rejects each delivery, exactly once.
func (r *Run) RequireSettledOnce() {
	r.RequireDrained()
	r.Quiet() // a second ack of the last message would come now
	r.Forbid(r.Strays(), "The broker closed the channel.", "")
	r.RequireManualAck()
}

// RequireAtLeastOnce fails the run if one of its messages has had no effect.
// effects counts them by name, as Effects does.
func (r *Run) RequireAtLeastOnce(effects func() map[string]int) { r.Verify(Audit{Count: effects}) }

// RequireExactlyOnce is RequireAtLeastOnce, and also fails the run if a message has had
// several effects. The past participle, such as "paid", and the cause are for that failure.
func (r *Run) RequireExactlyOnce(effects func() map[string]int, participle, cause string) {
	r.Verify(Audit{Count: effects, Times: ExactlyOnce, Verb: participle, WhyRepeated: func(string) string { return cause }})
}

// RequireLookalikesKeptApart publishes orders whose IDs are nearly the same, and fails the run if one is settled with no effect.
func (r *Run) RequireLookalikesKeptApart(queue string, effects func() map[string]int) {
	r.Publish(queue, r.lookalikeOrders()...)
	r.RequireDrained()
	r.Verify(Audit{Count: effects, WhyLost: func(string) string {
		return "Its ID looks like that of another order, and it was taken for a duplicate. Keep IDs as text, and compare them exactly."
	}})
}

// RequireRequeued fails the run if the program itself retried a busy call of the given kind, and kept the delivery.
func (r *Run) RequireRequeued(kind Kind) {
	for _, failed := range r.Events(kind).Where(func(e Event) bool { return errors.Is(e.Err, shop.ErrBusy) }) {
		r.Require(r.Events(Deliver).About(failed.Subject).Where(func(e Event) bool { return e.Wire.Redelivered }).Any(), failed.Subject+" was never requeued.",
			"Retrying in a loop, or sending a copy, is not what this lesson asks. A requeue gives the delivery back, for any worker to take.")
	}
}

// RequirePrefetchKept fails the run if the process that got the last delivery has set a prefetch, and now consumes without one.
func (r *Run) RequirePrefetchKept() {
	w := r.Events(Deliver).Last().Worker
	if w != nil && r.Events(Qos).By(w).Any() && w.Prefetch() == 0 {
		r.Show(Qos, Consume)
		r.Fail("The worker has lost its prefetch.", "Qos belongs to a channel, so set it again on each new one, before you consume.")
	}
}

// RequirePauses fails the run if one of a message's attempts came too soon after one that had failed.
func (r *Run) RequirePauses(attempts Events, least time.Duration, why string) {
	for i, gap := range attempts.Gaps() {
		if attempts[i].Err != nil && gap < least {
			r.Forbid(attempts[i+1:], fmt.Sprintf("%s was retried at once, or after less than %v.", attempts[i].Subject, least), why)
		}
	}
}

// RequireWholeBodies fails the run if shop.Do was given anything but the body of a message that was published.
func (r *Run) RequireWholeBodies() {
	changed := r.Events(Work).Where(func(e Event) bool { return !r.bodies[e.Payload] })
	r.Forbid(changed, fmt.Sprintf("shop.Do was given %q, which is not the body of any message.", safetext.Line(changed.First().Payload, 60)),
		"The shop needs the whole body, as it was sent.")
}

// RequireAmountsCharged fails the run if a charge is for another amount than its order's, or for no order.
func (r *Run) RequireAmountsCharged() {
	for _, charge := range r.Events(Charge) {
		order, found := r.madeAs(charge.Subject)
		if !found {
			r.Forbid(Events{charge}, "A charge names no order that was sent.", "shop.Charge takes the key, then the order's ID, then its amount.")
		}
		if charge.Payload != strconv.Itoa(order.Cents) {
			r.Forbid(Events{charge}, fmt.Sprintf("%s is for %d cents, and was charged %s.", order, order.Cents, charge.Payload),
				"Give shop.Charge the order's own amount_cents.")
		}
	}
}

// RequireOrderBodies fails the run unless the body of each message is one of the run's orders, as JSON.
func (r *Run) RequireOrderBodies(messages []Message) {
	for _, m := range messages {
		var fields map[string]any
		_ = json.Unmarshal([]byte(m.Body), &fields) // what is not JSON has no fields
		r.Require(slices.ContainsFunc(r.made, func(order Message) bool {
			return fields["order_id"] == order.Name && fields["amount_cents"] == float64(order.Cents)
		}), "A message was published with the body "+safetext.Line(cmp.Or(m.Body, `""`), 80)+".",
			"A body is the order as JSON, with its order_id and its own amount_cents.")
	}
}

// RequireMessageIDs fails the run unless two messages share an ID exactly when they are copies of
// one another. The advice says where the ID should come from.
func (r *Run) RequireMessageIDs(messages []Message, advice string) {
	owners, ids := map[string]string{}, map[string]string{}
	for _, m := range messages {
		owners[m.ID], ids[m.Name] = cmp.Or(owners[m.ID], m.Name), cmp.Or(ids[m.Name], m.ID)
		r.Require(m.ID != "", m.Name+" was published with no message ID.", "Without one, a consumer cannot tell a resend from a new message. "+advice)
		r.Require(owners[m.ID] == m.Name, fmt.Sprintf("%s and %s were published under the same message ID.", owners[m.ID], m),
			"A consumer drops all but the first of them as duplicates. "+advice)
		r.Require(ids[m.Name] == m.ID, m.Name+" was resent under a new message ID.", "A consumer cannot tell that the two are one. "+advice)
	}
}

// Published returns every message that the programs have published, whatever became of it.
func (r *Run) Published() (messages []Message) {
	for _, e := range r.Events(Publish) {
		messages = append(messages, Message{Name: e.Subject, Body: string(e.Wire.Body), ID: e.Wire.MessageID})
	}
	return messages
}

// Arguments returns those with which a program last declared the queue.
func (r *Run) Arguments(queue string) amqp.Table {
	return amqp.ReadTable(r.History().Declarations(queue).Last().Wire.Arguments)
}

// Headers returns those of a delivery or a publish.
func Headers(e Event) amqp.Table { return amqp.ReadTable(e.Wire.Headers) }
