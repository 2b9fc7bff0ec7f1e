package lab

import "strings"

// OwnLock is the topic of a program that uses the database past a transaction of its own. See [Lesson.Teaches].
const OwnLock = "own lock"

// ownLock explains a process that was left waiting, with its transaction still open.
func (r *Run) ownLock(f Finding) (Finding, bool) {
	for _, w := range r.Workers() {
		began := r.Events(Begin, Commit, Rollback).By(w).Last()
		if !r.Stalled() || began.Kind != Begin || began.Err != nil || r.Events(Killed, Exit).By(w).Any() || !r.shop.writing[w] {
			continue
		}
		f.Why = "A write through db is waiting for the program's own transaction to end. Inside a transaction, use only tx."
		if r.Events(Deliver, Ack, Reject).By(w).Since(began).Any() {
			f.Why = "A write is waiting for an earlier transaction, which was neither committed nor rolled back. Defer tx.Rollback after each Begin."
		}
		f.Topic, f.Blame = OwnLock, began
		return f, true
	}
	return f, false
}

// WhyUnmarked says why a relay has published a message again after its confirm.
func (r *Run) WhyUnmarked(m Message) string {
	confirm := r.Events(Confirm).Of(m).First()
	between := r.History().Since(confirm).Until(r.Events(Publish).Of(m).Last())
	mark := between.OfKind(Statement).Where(func(e Event) bool {
		return e.Writes && !strings.HasPrefix(e.Text, "INSERT") && (e.Subject == "" || e.Subject == m.Name)
	}).Last()
	switch {
	case mark.Kind == 0:
		return "No statement marked its row after the confirm. Mark its row with an UPDATE, once the broker has confirmed it."
	case mark.Err != nil:
		return "The statement that marks its row failed: " + mark.Err.Error()
	case mark.Unchanged:
		return "The statement that should mark it changed no row. Its WHERE must match the row: compare message_id with the message ID, not with the order ID."
	case mark.InTransaction && !between.Since(mark).OfKind(Commit).Any():
		return "Its row was marked in a transaction that was never committed."
	default:
		return "A row was changed after the confirm, yet the relay still finds the event unsent. The mark must set the very thing that the relay's query looks at."
	}
}

const whyAnswerUnheard = "The broker answered, and the program did not go on. The usual cause is a full Go channel from NotifyPublish or NotifyReturn: " +
	"the library reads nothing more while one is full. Read each such channel, with room for every publish that is under way, or do not register it."

// unreadNotice explains a producer that fell silent at the broker's answer to its publish.
func (r *Run) unreadNotice(f Finding) (Finding, bool) {
	last := r.History().Where(func(e Event) bool { return e.Worker != nil && e.Kind != Print && e.Kind != CloseChannel }).Last()
	if !r.producer || !r.Stalled() || (last.Kind != Confirm && last.Kind != Refuse && last.Kind != Return) {
		return f, false
	}
	f.Why = whyAnswerUnheard
	return f, true
}
