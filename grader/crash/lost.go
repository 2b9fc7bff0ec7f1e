package crash

import (
	"fmt"
	"slices"

	"ackbook/grader/crash/amqp"
)

const (
	deadLetterExchange = "x-dead-letter-exchange"
	// defaultDeliveryLimit is a quorum queue's, from RabbitMQ 4.0.
	defaultDeliveryLimit = 20
)

// LostToAutoAck is the cause of whatever a consumer with auto-ack loses.
const LostToAutoAck = "With auto-ack on, the broker forgets a message the moment it sends it, " +
	"whether or not the work is ever done."

// WhyNotDrained words the failure of a run whose messages are not all settled.
func (r *Run) WhyNotDrained() Finding {
	if unsettled := r.Unsettled(); len(unsettled) > 0 {
		name := unsettled[0]
		f := Finding{
			What: name + " was never acked or rejected.",
			Why: "The broker keeps an unacked delivery for as long as the channel is open, and gives it to nobody else. " +
				"Settle each delivery, on every path through the code.",
		}
		if last := r.History().About(name).Last(); last.Err != nil && (last.Kind == Work || last.Kind == Request) {
			f.Why = "After the call failed, the program neither tried it again nor settled the delivery. " +
				"Look for a path that does neither, or for a pause that grows too long."
		}
		if last := r.Events(Deliver, Ack, Reject).About(name).Last(); last.InTransaction {
			f.What, f.Blame = "The broker never acted on the ack of "+name+".", last
			f.Why = "The channel is in a transaction, and an ack there counts only when TxCommit is called. Commit it, or do not call Tx."
		}
		return f
	}
	for _, sent := range r.Events(Sent) {
		// A message that nobody settled, and that the queue no longer holds, is one that the broker has dropped.
		last := r.Events(Deliver, Ack, Reject).About(sent.Subject).Last()
		settled := last.Kind == Ack || (last.Kind == Reject && !last.Wire.Requeue) || last.Wire.AutoAck
		if f := r.whyDropped(sent.Subject, sent.Text); !settled && f.Why != "" && r.Ready(sent.Text) == 0 {
			mark(&r.auditResults.lost, sent.Subject)
			f.What = sent.Subject + " was lost."
			return f
		}
	}
	if !r.Events(Consume).Any() {
		return Finding{What: "The program left messages in the queue.", Why: "It never started to consume."}
	}
	return Finding{What: "The program left messages in the queue.", Why: "A consumer must go on taking deliveries until it is stopped."}
}

// whyDropped finds what in a queue's settings makes the broker itself drop a message. Its Why is empty if nothing does.
func (r *Run) whyDropped(name, queue string) Finding {
	declaration := r.declaration(queue)
	arguments := amqp.ReadTable(declaration.Wire.Arguments)
	has := func(argument string) bool { _, ok := arguments[argument]; return ok }
	limit, limited := arguments["x-delivery-limit"].(int64)
	if !limited {
		limit = defaultDeliveryLimit
	}
	f := Finding{Blame: declaration}
	switch purge := r.Events(Purge).Where(func(e Event) bool { return e.Wire.Queue == queue }).Last(); {
	case purge.Kind != 0:
		f.Why, f.Blame = "The program purged or deleted the queue, and with it every message that was waiting there.", purge
	case arguments["x-queue-type"] == "quorum" && limit >= 0 && int64(len(r.Events(Deliver).About(name))) >= limit:
		f.Why = fmt.Sprintf("A quorum queue gives a message up at its delivery limit, which is %d here. Every reject and every crash "+
			"counts towards it, and up to RabbitMQ 4.2 every nack. To retry for as long as it takes, declare the queue with x-delivery-limit set to -1.", limit)
	case declaration.Wire.AutoDelete || declaration.Wire.Exclusive:
		f.Why = "The queue is auto-delete or exclusive, so the broker deleted it, with all that it held, when its consumer left."
	case has("x-message-ttl"), has("x-expires"):
		f.Why = "The queue has a time to live, after which the broker drops what is still waiting there."
	case has("x-max-length"), has("x-max-length-bytes"):
		f.Why = "The queue has a length limit, and the broker drops what does not fit."
	}
	return f
}

// whyLost says how the broker came to forget a message that has had no effect.
func (r *Run) whyLost(name string) Finding {
	history := r.History()
	own := history.About(name)
	settled := own.OfKind(Ack, Reject).Last()
	if own.OfKind(Deliver).Last().Wire.AutoAck || (settled.Kind == 0 && r.AutoAckConsumers().Any()) {
		return Finding{Why: LostToAutoAck, Blame: own.OfKind(Deliver).Last()}
	}
	if f := history.WhyNotPublished(name); f.Why != "" && (settled.Kind != Reject || settled.Wire.Requeue) {
		return f
	}
	if !own.OfKind(Sent).Any() { // the program made it, so its last write is what set it aside
		return Finding{Blame: own.Where(Event.commits).Last()}
	}
	if settled.Kind == 0 || settled.Wire.Requeue || own.OfKind(Deliver).Since(settled).Any() {
		return r.whyDropped(name, own.OfKind(Sent).Last().Text)
	}
	// Of several copies, the first that was let go is the one that should have had the effect.
	settled = own.OfKind(Ack, Reject).Where(func(e Event) bool { return !e.Wire.Requeue }).First()
	f := Finding{Why: history.whySettled(name, settled), Blame: settled}
	if settled.Kind == Reject && history.deadLetters(name) {
		f.What = name + " was given up."
	}
	return f
}

// deadLetters reports whether the queue that last delivered the message has a dead-letter exchange.
func (es Events) deadLetters(name string) bool {
	queue := es.OfKind(Deliver).About(name).Last().Wire.Queue
	_, has := amqp.ReadTable(es.Declarations(queue).Last().Wire.Arguments)[deadLetterExchange]
	return has
}

// WhyNotPublished says how the last publish of a message came to nothing. Its Why is empty if there was none, or it did not.
func (es Events) WhyNotPublished(name string) Finding {
	own := es.About(name)
	publish := own.OfKind(Publish).Last()
	answers := own.Since(publish).OfKind(Return, Confirm, Refuse)
	// moved is where the program took the message for safe.
	moved := es.Since(publish).By(publish.Worker).Where(func(e Event) bool {
		return (e.Kind == Ack && e.concerns(name)) || (e.Writes && (e.concerns(name) || e.Subject == ""))
	}).First()
	f := Finding{Blame: publish}
	switch {
	case publish.Kind == 0:
	case publish.Unconfirmed:
		f.Why = "It was published on a channel without confirms, so the program could not know that no queue had taken it. Turn confirms on, and wait for the answer."
	case moved.Kind == 0:
	case answers.OfKind(Return).Any():
		f.Why = "The broker returned it, because it reached no queue, and the program went on as if it were safe. " +
			"An unroutable message is confirmed too, so look for a return after each confirm."
	case !answers.Until(moved).Any():
		f.Why, f.Blame = "The program went on before the confirm had come. Until the broker answers, it may not have the message, and a timeout is no answer.", moved
	case answers.OfKind(Refuse).Any():
		f.Why = "The broker had refused it with a nack, and the program went on as if it were safe. Only a true confirm says that a queue has it."
	case publish.Injected && !publish.Wire.Mandatory:
		f.Why = "It reached no queue, and was confirmed all the same. Publish as mandatory, and look for the return."
	}
	return f
}

// whySettled says what was wrong with the ack or reject by which a message left its queue.
func (es Events) whySettled(name string, settled Event) string {
	own := es.About(name)
	delivery := own.OfKind(Deliver).Until(settled).Last()
	handling := es.Since(delivery).Until(settled).By(settled.Worker)
	failures := es.OfKind(Begin, Statement, Commit).Failed().Where(func(e Event) bool { return e.Subject == name || e.Subject == "" })
	attempt := own.OfKind(Work, Request).Last()
	work := "the work was done"
	if es.OfKind(Statement).Any() {
		work = "the transaction was committed"
	}
	outcome := "drops it"
	if es.deadLetters(name) {
		outcome = "dead-letters it"
	}
	wroteEarlier := slices.ContainsFunc(own.Until(delivery), Event.hasCommitted)
	failed := failures.OfKind(Statement).Until(delivery).Last()
	ending := es.OfKind(Begin, Commit, Rollback).By(failed.Worker).Since(failed).First()
	committedPastFailure := failed.InTransaction && ending.Kind == Commit && ending.Err == nil

	switch redelivered := delivery.Wire.Redelivered; {
	case settled.Kind == Reject && len(own.OfKind(Deliver)) > 1:
		return fmt.Sprintf("At its delivery number %d it was rejected without requeue, which %s, although it could have succeeded. "+
			"An outage can last longer than a few tries.", len(own.OfKind(Deliver)), outcome)
	case settled.Kind == Reject:
		return "It was rejected without requeue, which " + outcome + ", although it could have succeeded."
	case failures.Since(delivery).Until(settled).Where(wasInjected).Any():
		return "It was acked although the database had failed. Only a duplicate key means that the work is done: " +
			"after any other error, from a statement or the commit, do not ack."
	case attempt.Err != nil && attempt.At.Before(delivery.At):
		return "It was remembered as done although the work had failed, so its redelivery was skipped. " +
			"Remember an ID only once its work has succeeded."
	case attempt.Err != nil:
		return "It was acked although the work had failed. An ack tells the broker to forget the message."
	case settled.Subject != name:
		return "An ack with multiple=true covered it before " + work + ". Such an ack settles every earlier tag as well."
	case es.Since(settled).OfKind(Killed).By(settled.Worker).Any() || failures.Since(settled).Any():
		return "The ack went out before " + work + "."
	case redelivered && failures.Any() && !handling.OfKind(Begin, Statement).Any():
		return "The database had failed and the message came back, as it should. But then it was acked with no look at the database. " +
			"Something in the program's memory, such as a cache that is filled before the commit, called it done."
	case redelivered && committedPastFailure:
		return "A statement failed, and its transaction was committed all the same. So the ID was recorded without its effect, " +
			"and the redelivery looked like a duplicate. After any error, roll back."
	case redelivered && wroteEarlier:
		return "Its ID was committed apart from its effect, and the work stopped between the two, " +
			"so the redelivery looked like a duplicate. Commit both in one transaction."
	case redelivered && !handling.OfKind(Begin, Statement, Work, Request).Any():
		return "It was skipped because it was redelivered. That flag says that a message may have been seen, not that its work was done."
	case handling.OfKind(Statement).Failed().Any():
		return "It was acked although a statement had failed: " + handling.OfKind(Statement).Failed().Last().Err.Error()
	case handling.OfKind(Rollback).Any() && !handling.OfKind(Commit).Any():
		return "It was acked after a rollback, so nothing of its transaction remains."
	default:
		return "The ack went out before " + work + ", and no work followed."
	}
}

// whyRepeated says how a message came to take effect again.
func (es Events) whyRepeated(name string) Finding {
	own := es.About(name)
	effects := own.Where(Event.IsEffect)
	requests := effects.OfKind(Request)
	switch {
	case len(requests) > 1 && requests[0].Text == "":
		return Finding{Why: "The calls had no idempotency key, so the service took each for a new one.", Blame: requests[1]}
	case len(requests) > 1:
		return Finding{Why: "Each attempt had a new idempotency key, so the service took it for a new request. " +
			"Make the key from the message's own ID alone.", Blame: requests[1]}
	case len(effects) > 1:
		return Finding{Why: "The work was done again for a message that had been done before.", Blame: effects[1]}
	default:
		committed := own.Where(Event.hasCommitted)
		return Finding{Why: "It came again, and nothing told the program that it had been done before.", Blame: committed.Last()}
	}
}
