package pgtables

import (
	"fmt"
	"strings"

	"ackbook/grader/lab"
)

// failedStatement puts first a statement that the database refused, if the program did not get over it.
func (b *Books) failedStatement(f lab.Finding) (lab.Finding, bool) {
	calls := b.run.Events(lab.Statement, lab.Commit)
	failed := calls.Failed().Last()
	if failed.Kind == 0 || calls.Failed().Where(wasInjected).Any() || calls.Since(failed).Where(hasCommitted).Any() {
		return f, false
	}
	f.Why, f.Blame = "The database says: "+failed.Err.Error(), failed
	if strings.Contains(f.Why, "duplicate key") || strings.Contains(f.Why, "transaction is aborted") || failed.Kind == lab.Commit {
		f.Why += "\nIn PostgreSQL any error ends the whole transaction. To pass over a duplicate, use ON CONFLICT DO NOTHING."
	}
	return f, true
}

// openTransaction explains a program that has stalled after it settled an order and left its transaction open.
func (b *Books) openTransaction(f lab.Finding) (lab.Finding, bool) {
	settled := b.run.Events(lab.Ack).Last()
	last := b.run.Events(lab.Statement, lab.Commit, lab.Rollback).By(settled.Worker).About(settled.Subject).Last()
	if !b.run.Stalled() || last.Kind != lab.Statement || !last.InTransaction || last.At.After(settled.At) {
		return f, false
	}
	f.Why, f.Blame = "A transaction was neither committed nor rolled back. Each keeps a connection, until the pool has none left. Defer a rollback after each Begin.", last
	return f, true
}

func wasInjected(e lab.Event) bool { return e.Injected }

// endlessRelay finds an event that is published over and over, with no fault to explain it. Its What is empty if there is none.
func (b *Books) endlessRelay() lab.Finding {
	const tooOften = 6
	undisturbed := map[string]int{}
	for _, e := range b.run.Events(lab.Publish) {
		if e.Injected {
			continue
		}
		if undisturbed[e.Subject]++; undisturbed[e.Subject] < tooOften {
			continue
		}
		if len(b.run.Events(lab.Return).About(e.Subject)) >= tooOften-1+b.run.Strikes() {
			return lab.Finding{What: "The event of " + e.Subject + " keeps being returned.", Why: b.misaddressed(e), Blame: e}
		}
		if b.isEvent(e) {
			return lab.Finding{What: "The event of " + e.Subject + " is sent again and again.", Why: b.run.WhyUnmarked(lab.Message{Name: e.Subject})}
		}
	}
	return b.deadPublisher()
}

// deadPublisher finds a relay that has kept taking a row since a cut, for longer than it may pause, and has not dialled.
func (b *Books) deadPublisher() lab.Finding {
	const tooOften = 20
	cut := b.run.Events(lab.Cut, lab.Dial, lab.Publish).Last()
	finds := b.run.Events(lab.Statement).Since(cut).Where(func(e lab.Event) bool { return e.Found })
	if cut.Kind != lab.Cut || len(finds) < tooOften || finds.Last().At.Sub(finds.First().At) < lab.Patience {
		return lab.Finding{}
	}
	return lab.Finding{
		What: "The relay keeps taking the row of " + finds.Last().Subject + ", and does not publish it.",
		Why:  "Its connection was cut, and it has not dialled since. After an error, close the publisher and dial a new one.",
	}
}

func (b *Books) misaddressed(publish lab.Event) string {
	return fmt.Sprintf("It was published to %s, which does not lead to %s. Look at its exchange and its routing key.", publish.Text, b.EventQueue)
}

// whyUnannounced says why no event of the order is in the queue.
func (b *Books) whyUnannounced(name string) string {
	history := b.run.History()
	own := history.About(name)
	publishes, last := own.Where(b.isEvent), own.OfKind(lab.Publish).Last()
	changed := own.Where(func(e lab.Event) bool { return e.Writes && !e.Unchanged && e.Err == nil })
	marks := changed.Where(func(e lab.Event) bool { return !strings.HasPrefix(e.Text, "INSERT") })
	lastSeen := history.Where(func(e lab.Event) bool { return e.Kind == lab.Aside || e.Kind == lab.Restart || e.Subject == name }).Last()

	switch unpublished := history.WhyNotPublished(name).Why; {
	case last.Kind != 0 && !last.Injected && own.Until(last).Where(hasCommitted).Any():
		return b.misaddressed(last)
	case b.isCommitted(marks.First()) && (!publishes.Any() || marks.First().At.Before(publishes.First().At)):
		return "Its row was changed and committed before the broker had the event, and no relay took it again. " +
			"Mark a row only after its confirm. A claim must end by itself when its relay fails or dies, as a row lock does."
	case len(publishes) > 1:
		return fmt.Sprintf("The relay tried it %d times, and then no more. An outage can outlast any number of tries, so never give a row up.", len(publishes))
	case unpublished != "":
		return unpublished
	case b.waitsForLock():
		return "A statement of the program's is waiting for a lock that another of its transactions holds. Inside a transaction, use only tx."
	case b.tap.LastPoll().Before(lastSeen.At):
		return "No relay is looking at the outbox. It must look on a timer, whether or not an order comes, and start again after any error."
	case b.added[name] || b.isCommitted(changed.Where(func(e lab.Event) bool { return e.Text == "INSERT INTO outbox" }).Last()):
		return "Its row is committed, and the relay's query passes over it. An ID is given out at the INSERT, so a row can " +
			"commit after one with a higher ID. Ask for every row that is not sent, remember no position, and mark no range of IDs."
	default:
		return "The relay keeps looking, and finds no row for it. Commit the event's row in the same transaction as the payment."
	}
}

// isCommitted reports whether a write, which may be the zero Event, has lasted.
func (b *Books) isCommitted(write lab.Event) bool {
	if write.Kind == 0 || !write.InTransaction {
		return write.Kind != 0
	}
	end := b.run.Events(lab.Commit, lab.Rollback).By(write.Worker).About(write.Subject).Since(write).First()
	return hasCommitted(end)
}

// whyParked reads the history of one order.
func whyParked(own lab.Events) string {
	switch settled := own.OfKind(lab.Ack, lab.Reject).Last(); {
	case settled.Kind != 0 && !settled.Wire.Requeue:
		return "The program gave it up after an error that would have passed. Park only what can never succeed, and retry the rest for as long as it takes."
	case len(own.OfKind(lab.Deliver)) > 2:
		return "A requeue or a closed channel counts towards the delivery limit. In an outage, keep the delivery and try again in place."
	default:
		return "The delivery limit is too low. When a connection ends, the broker may offer the message to each of its " +
			"consumers in turn, and counts every offer. Set the limit well above the number of consumers in one process."
	}
}
