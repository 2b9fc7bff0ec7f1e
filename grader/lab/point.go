package lab

import (
	"fmt"
	"strings"
)

// Point is a moment in a run, named by its meaning, so that it is the same moment
// in every run however frames and calls race.
type Point struct {
	after bool
	kind  Kind
	// write matches whatever takes the database's write lock, in place of a kind.
	write bool
	// Empty fields match anything.
	subject, statement, worker string
	// earlier is how many matches to let by first.
	earlier int
}

// Before is the moment when something is about to happen: the program has asked,
// or the broker has sent, and nothing has come of it.
func Before(kind Kind) Point { return Point{kind: kind} }

// After is the moment when something has happened, and the program does not yet know.
func After(kind Kind) Point { return Point{kind: kind, after: true} }

// Of narrows the point to one message.
func (p Point) Of(m Message) Point {
	p.subject = m.Name
	return p
}

// By narrows the point to the worker of that name.
func (p Point) By(name string) Point {
	p.worker = name
	return p
}

// Again moves the point to the next time that it is passed.
func (p Point) Again() Point {
	p.earlier++
	return p
}

func (p Point) matches(e Event, after bool) bool {
	kind := p.kind == e.Kind
	if p.write {
		kind = e.Kind == Begin || (e.writes && !e.inTransaction)
	}
	return kind && p.after == after &&
		(p.subject == "" || e.concerns(p.subject)) &&
		(p.statement == "" || p.statement == e.Text) &&
		(p.worker == "" || p.worker == e.Worker.Name)
}

// String names the point as a timeline does: "after the work on task-2".
func (p Point) String() string {
	what, joint := map[Kind]string{
		Deliver: "the delivery", Work: "the work", Charge: "the charge", Begin: "BEGIN", Statement: p.statement,
		Commit: "the commit", Publish: "the publish", Confirm: "the confirm", Ack: "the ack", Reject: "the reject",
		OpenChannel: "the channel opens", ConfirmMode: "confirms are on", Declare: "the declaration", Bind: "the binding",
		Qos: "the prefetch is set", Consume: "the consumer starts",
	}[p.kind], " of "
	switch p.kind {
	case Work:
		joint = " on "
	case Charge, Statement, Commit:
		joint = " for "
	}
	if p.subject != "" {
		what += joint + p.subject
	}
	if p.earlier > 0 {
		what += fmt.Sprintf(" (time %d)", p.earlier+1)
	}
	if p.after {
		return "after " + strings.TrimSpace(what)
	}
	return "before " + strings.TrimSpace(what)
}
