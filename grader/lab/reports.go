package lab

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
)

// ManyOrders makes n orders for a producer, in time that grows only with n. Their IDs do not sort by age.
func (r *Run) ManyOrders(n int) []Message {
	orders := make([]Message, n)
	for i, number := range r.random.Perm(10 * n)[:n] {
		name := "order" + strconv.Itoa(number+1)
		orders[i] = r.introduce(Message{Name: name, Cents: producersCents}.withOrderBody())
	}
	return orders
}

// SilenceRule says whether a producer may report an order as not sent although the broker has not refused it.
type SilenceRule bool

// The rules.
const (
	MustWait  SilenceRule = false
	MayGiveUp SilenceRule = true
)

var reportLine = regexp.MustCompile(`(Sent|Not sent) (order\d+)`)

// sending is what has become of one order so far.
type sending struct {
	publishes int
	// These are the latest of their kind, or zero. refusal is a nack or a return.
	publish, confirm, refusal, report Event
}

// RequireTrueReports fails the run unless the producer has printed Sent or Not sent for each order,
// once, and in keeping with the broker's answers and with what the queue holds. It reads
// the history once, so it suits thousands of orders.
func (r *Run) RequireTrueReports(queue string, rule SilenceRule) (allSent bool) {
	queued, cuts := r.TakeAndCount(queue), len(r.Events(Cut))
	orders := map[string]*sending{}
	for _, m := range r.made {
		orders[m.Name] = &sending{}
	}
	allSent = true
	for _, e := range r.History() {
		report := reportLine.FindStringSubmatch(e.Text)
		if e.Kind == Print && report != nil {
			e.Subject = report[2]
		}
		switch order := orders[e.Subject]; {
		case e.Kind == Confirm, e.Kind == Refuse, e.Kind == Return:
			noteAnswer(orders, e)
		case e.Kind == Publish:
			r.requireOwnMessage(e, order != nil)
			if order.publish, order.publishes = e, order.publishes+1; rule == MustWait && order.publishes > 1+cuts {
				r.Forbid(Events{e}, e.Subject+" was published again.", "A confirm, a nack and a return are all final. Resend only what a lost connection has left without an answer.")
			}
		case e.Kind != Print || order == nil:
		case order.report.Kind != 0:
			r.Forbid(Events{e}, e.Subject+" was reported twice.", "Print one line for each order, when its fate is known.")
		case report[1] == "Sent":
			order.report = e
			r.requireTrulySent(order, queued[e.Subject] > 0)
		default:
			order.report, allSent = e, false
			if r.Excuse(Message{Name: e.Subject}); rule == MustWait && order.refusal.Kind == 0 {
				r.Forbid(Events{e}, e.Subject+" was reported as not sent, and the broker had not refused it.", r.whyGivenUp(order))
			}
		}
	}
	for _, m := range r.made {
		r.Require(orders[m.Name].report.Kind != 0, m.Name+" was reported neither as sent nor as not sent.",
			"Print one line for every order, with those that are still in the window at the end, and those that were never published.")
	}
	r.RequireAtLeastOnce(func() map[string]int { return queued })
	return allSent
}

func noteAnswer(orders map[string]*sending, answer Event) {
	for _, name := range append(slices.Clip(answer.Covers), answer.Subject) {
		switch order := orders[name]; {
		case order == nil:
		case answer.Kind == Confirm:
			order.confirm = answer
		default:
			order.refusal = answer
		}
	}
}

func (r *Run) requireOwnMessage(publish Event, isOrder bool) {
	var fields map[string]any
	_ = json.Unmarshal(publish.Wire.Body, &fields) // what is not JSON has no fields
	if !isOrder || fields["order_id"] != publish.Subject || fields["amount_cents"] != float64(producersCents) || publish.Wire.MessageID != publish.Subject {
		r.Forbid(Events{publish}, publish.Subject+" was published with another body or message ID.",
			"Publish what the stub's message gives. Its message ID is the order's, so that a consumer can recognise a resend.")
	}
}

func (r *Run) requireTrulySent(order *sending, queued bool) {
	if order.confirm.Kind != 0 && queued {
		return
	}
	name := order.report.Subject
	what, why := name+" was reported as sent, and no queue has it.", "Publish to the default exchange, with the routing key orders."
	switch {
	case order.refusal.Kind == Refuse && r.wasCoveredLater(order):
		why = "The broker nacked it before it had confirmed earlier orders, and a later confirm covered several at once. " +
			"NotifyPublish reports such a nack as an ack. Look at the value of each order's own DeferredConfirmation."
	case order.refusal.Kind == Refuse:
		why = "The broker nacked it. Look at the value of each order's own confirm."
	case order.refusal.Kind == Return:
		why = "The broker returned it, and then confirmed it. Listen for returns on every channel that you open. They may be for any order in the window, " +
			"so after each confirm, read all that are waiting, and match them by MessageId."
	case order.confirm.Kind == 0:
		what = name + " was reported as sent before its confirm."
		why = "Only its own confirm says that a queue has it. Confirms can come out of order, and a new channel counts them from 1 again."
	case order.publish.Injected && !order.publish.Wire.Mandatory:
		why = "It was not mandatory, so the broker dropped it and confirmed it all the same."
	}
	r.Forbid(Events{order.report}, what, why)
}

// wasCoveredLater reports whether the order's nack overtook an earlier confirm, and then lay in the range of a later one.
func (r *Run) wasCoveredLater(order *sending) bool {
	earlier := map[string]bool{}
	for _, e := range r.Events(Publish).Until(order.publish) {
		earlier[e.Subject] = true
	}
	return slices.ContainsFunc(r.Events(Confirm).Since(order.refusal), func(e Event) bool {
		return e.Wire.Multiple && e.Wire.Tag > order.refusal.Wire.Tag && len(e.Covers) > 0 && earlier[e.Covers[0]]
	})
}

func (r *Run) whyGivenUp(order *sending) string {
	before := r.History().Until(order.report)
	answer := before.OfKind(Confirm, Refuse, Return).Last()
	switch {
	case before.OfKind(Cut).Any() || before.OfKind(Dial).Failed().Any():
		return "A failed dial and a lost connection are no answer, although Wait gives false for every order in the window. " +
			"Ask ch.IsClosed, dial again, and resend."
	case !before.OfKind(Publish).Any():
		return "Nothing had been published. Publish each order to the queue orders."
	case answer.Kind != 0 && order.report.At.Sub(answer.At) > Patience:
		return whyAnswerUnheard
	case order.confirm.Kind != 0 && before.OfKind(Refuse, Return).Any():
		return "The broker confirmed it. The nack or return was another order's: match a return by its MessageId, and a confirm by its handle."
	default:
		return "The broker was still answering. Count the 5 seconds from its last answer, even a nack or a return, and not from the start."
	}
}

// WhyNotFinished words the failure of a producer of many orders that has stalled.
func (r *Run) WhyNotFinished() Finding {
	f := Finding{What: "The producer did not finish.", Why: "It should report each order as sent or not sent, and exit."}
	reported := map[string]bool{}
	for _, e := range r.Events(Print) {
		if report := reportLine.FindStringSubmatch(e.Text); report != nil {
			reported[report[2]] = true
		}
	}
	if i := slices.IndexFunc(r.made, func(m Message) bool { return !reported[m.Name] }); i >= 0 {
		f.What = "The producer stalled before it had reported " + r.made[i].Name + "."
		switch cut := r.Events(Cut).Last(); {
		case cut.Kind != 0 && !r.Events(Publish).Since(cut).Any():
			f.Why = "The answers that a lost connection owed will never come. Dial again, and resend those orders."
		case r.Events(Confirm, Refuse, Return).Of(r.made[i]).Any():
			f.Why = whyAnswerUnheard
		}
	}
	return f
}
