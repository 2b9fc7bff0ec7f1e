package crash

import (
	"fmt"
	"slices"
	"time"

	"ackbook/grader/crash/amqp"
)

// Kind is a kind of event. Those that can be crash points are in the order in
// which a careful program handles a message.
type Kind int

// What passes between a program and the broker, an outside service or a database.
const (
	Deliver   Kind = iota + 1
	Work           // a job that is done each time it is asked for
	Request        // a call that an outside service may know again by its idempotency key
	Begin          // of a database transaction
	Statement      // of SQL
	Commit
	Rollback
	Publish
	Return  // the broker hands an unroutable message back
	Confirm // the broker takes a published message
	Refuse  // the broker nacks a published message
	Ack
	Reject // or nack

	Dial
	OpenChannel
	ConfirmMode // the program turns confirms on
	Declare
	Bind
	Qos
	Consume
	Cancel       // the program stops consuming
	Cancelled    // the broker ends a consumer
	Purge        // the program empties or deletes a queue
	Transaction  // the program turns AMQP transactions on, or commits one
	CloseChannel // or the connection, by the program
	BrokerError  // the broker closes a channel or the connection
	Blocked      // the broker says that it has stopped reading from the connection
	Print
)

// What befalls a program or the broker.
const (
	Restart Kind = iota + Print + 1 // a fresh process takes over
	Exit
	Killed
	Cut
	Terminate
	Sent  // the scenario publishes a message, to the queue in its Text
	Input // the scenario types a line
	Aside // something that the scenario or its Worker did or found, in its Text
)

// setsUp is true of the requests that ready a connection for messages.
func (k Kind) setsUp() bool { return k >= OpenChannel && k <= Consume }

// Event is one thing that happened in a run. A frame or call that is lost while a Hold keeps
// it before its point leaves none. A Consume is recorded when the broker grants it.
type Event struct {
	Kind Kind
	At   time.Time
	// Worker is nil for what the scenario or the broker alone does.
	Worker *Worker
	// Subject names the message concerned. Covers names all that one ack, nack or confirm settles.
	Subject string
	Covers  []string
	// Text is a printed line, a statement's gist, an idempotency key, where a publish goes, or the node of a dial.
	Text string
	// Err is why a call failed. Injected is true if the engine made it, or a publish, fail.
	Err      error
	Injected bool
	// Wire is the AMQP method, if it was one.
	Wire amqp.Method

	// Party is the service that gets a Work or a Request, and Payload is what it is given.
	Party, Payload string
	// Action says what a Request asks for, such as "charge".
	Action string
	// Repeat marks a Request under a key that the service knew, and so had no effect.
	Repeat bool
	// Note, if it is set, says on the timeline how a call ended.
	Note string

	// Writes marks a statement that may change rows, and Unchanged one that is known to have changed none.
	Writes, Unchanged bool
	// Found marks a statement that names no message, but whose rows do.
	Found bool
	// InTransaction is for statements, and for acks and rejects in an AMQP transaction.
	InTransaction bool
	// Unconfirmed marks a publish on a channel that has neither confirms nor a transaction.
	Unconfirmed bool

	// channel is where an AMQP method passed.
	channel *channel
	// badTag says what is wrong with the tag of an ack or reject, if anything is.
	badTag string
}

func (e Event) concerns(name string) bool {
	return e.Subject == name || slices.Contains(e.Covers, name)
}

func (e Event) isCall() bool { return e.Kind == Work || e.Kind == Request }

// commits is true of a commit, and of a write that commits by itself.
func (e Event) commits() bool { return e.Kind == Commit || (e.Writes && !e.InTransaction) }

func (e Event) hasCommitted() bool { return e.commits() && e.Err == nil }

// IsEffect is true of the calls that cannot be taken back.
func (e Event) IsEffect() bool { return e.isCall() && e.Err == nil && !e.Repeat }

// isProgress is false of what an idle program may do for ever, such as logging and polling its outbox.
func (e Event) isProgress() bool {
	switch e.Kind {
	case Print, Begin, Rollback, Dial, OpenChannel, ConfirmMode, Declare, Bind, Qos, Transaction, CloseChannel, BrokerError, Sent:
		return false
	case Statement, Commit, Request:
		return e.Subject != ""
	default:
		return true
	}
}

// Events is a run's history, or a part of it, oldest first.
type Events []Event

// History returns every event so far.
func (r *Run) History() Events {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.events)
}

// Events returns those of the given kinds so far.
func (r *Run) Events(kinds ...Kind) Events { return r.History().OfKind(kinds...) }

// Dialled reports whether any program has dialled the broker.
func (r *Run) Dialled() bool { return r.Events(Dial).Any() }

// Effects counts, by message, the calls that have taken effect.
func (r *Run) Effects() map[string]int {
	counts := map[string]int{}
	for _, e := range r.History().Where(Event.IsEffect) {
		counts[e.Subject]++
	}
	return counts
}

// Where returns the events that keep accepts.
func (es Events) Where(keep func(Event) bool) (kept Events) {
	for i := range es {
		if keep(es[i]) {
			kept = append(kept, es[i])
		}
	}
	return kept
}

// OfKind returns the events of the given kinds.
func (es Events) OfKind(kinds ...Kind) (kept Events) {
	for i := range es { // not Where, which would copy every event of a history that each wait searches
		if slices.Contains(kinds, es[i].Kind) {
			kept = append(kept, es[i])
		}
	}
	return kept
}

// Of returns the events that concern a message.
func (es Events) Of(message fmt.Stringer) Events { return es.About(message.String()) }

// About returns the events that concern the message of that name.
func (es Events) About(name string) Events {
	return es.Where(func(e Event) bool { return e.concerns(name) })
}

// By returns the events of one process.
func (es Events) By(w *Worker) Events { return es.Where(func(e Event) bool { return e.Worker == w }) }

// Failed returns the calls that ended in an error.
func (es Events) Failed() Events { return es.Where(func(e Event) bool { return e.Err != nil }) }

// Since returns the events that came after the given one.
func (es Events) Since(earlier Event) Events {
	return es.Where(func(e Event) bool { return e.At.After(earlier.At) })
}

// Until returns the events that came before the given one.
func (es Events) Until(later Event) Events {
	return es.Where(func(e Event) bool { return e.At.Before(later.At) })
}

// Any reports whether there are any.
func (es Events) Any() bool { return len(es) > 0 }

// Gaps returns the times from each event to the next.
func (es Events) Gaps() (gaps []time.Duration) {
	for i := 1; i < len(es); i++ {
		gaps = append(gaps, es[i].At.Sub(es[i-1].At))
	}
	return gaps
}

// First returns the earliest event, or the zero Event.
func (es Events) First() Event { return es[:min(1, len(es))].Last() }

// Last returns the latest event, or the zero Event.
func (es Events) Last() Event {
	if len(es) == 0 {
		return Event{}
	}
	return es[len(es)-1]
}

// eventsPerMessage is what each message adds to [Limits.Events].
const eventsPerMessage = 20

// record adds to the history. The caller holds r.mu.
func (r *Run) record(e Event) {
	if r.stop != nil {
		return
	}
	e.At = time.Now()
	if last := r.events.Last(); !e.At.After(last.At) {
		e.At = last.At.Add(1) // so that time orders events, however coarse the clock
	}
	r.events = append(r.events, e)
	if e.isProgress() {
		r.progress++
		r.firsts[Point{kind: e.Kind, subject: e.Subject}] = true
	}
	if limit := r.engine.params.Limits.Events + eventsPerMessage*len(r.messages); r.progress > limit || len(r.events) > 10*limit {
		r.stopLocked(Spins)
	}
	r.signal()
}

// insert puts an event into the history before the one at place. The caller holds r.mu.
func (r *Run) insert(place int, e Event) {
	e.At = r.events[:place].Last().At.Add(1)
	r.events = slices.Concat(r.events[:place], Events{e}, r.events[place:])
}

// note records an event that no Hold can catch.
func (r *Run) note(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record(e)
}

func (r *Run) signal() { notify(r.wake) }

// notify wakes the one reader of c, now or when it next waits.
func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
