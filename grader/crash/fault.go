package crash

import (
	"math"
	"slices"
	"strings"
	"time"
)

// The bounds of the long faults.
const (
	// OutageFailures is how often a call fails in an outage, unless OutageTime is over first.
	OutageFailures = 30
	// OutageTime is how long an outage lasts at most, or within one run of a program that ends by itself.
	// A service's dials are refused for all of it.
	OutageTime = 12 * time.Second
	// LateAnswer is how long the broker's answer to a publish can take.
	LateAnswer = 6 * time.Second
)

// action is what the engine does at a point.
type action int

const (
	wait  action = iota // until the scenario releases it
	delay               // for a time
	kill
	cut
	disturb
	// fail makes a call return an error. It sends a publish to a full queue, for the broker to nack.
	fail
	// misroute sends a publish where no queue takes it.
	misroute
	// failLate is fail for a publish, and delays the nack.
	failLate
	// failAtOnce is fail for a publish, and lets the nack overtake the confirms of earlier ones.
	failAtOnce
)

// fillsQueue is true of the actions that send a publish to a full queue.
func (a action) fillsQueue() bool { return a == fail || a == failLate || a == failAtOnce }

// fault is one thing that goes wrong at one point.
type fault struct {
	point  Point
	action action
	// times is how many occurrences in a row it meets. Zero is one.
	times int
	// duration is the length of a delay. Any other fault ends after that time, if it is set.
	duration time.Duration
	// name and inject are for disturb.
	name   string
	inject func(*Run)
}

// String names the fault in a list of outcomes.
func (f fault) String() string {
	verb := "fails"
	switch {
	case f.action == kill || f.action == cut:
		return f.point.String()
	case f.action == disturb:
		return f.name + " " + f.point.String()
	case f.action == failLate:
		return f.point.event() + " is refused late"
	case f.action == misroute:
		verb = "reaches no queue"
	case f.point.kind == Publish:
		verb = "is refused"
	}
	switch f.times {
	case 0, 1:
		return f.point.event() + " " + verb
	case 2:
		return f.point.event() + " " + verb + " twice"
	default:
		return f.point.event() + " " + verb + " for a long time"
	}
}

// Faults is a family of faults, from which [Engine.Explore] takes one for each point that a program passes.
type Faults struct {
	// verb begins the summary: "Killed".
	verb string
	at   func(r *Run, p occurrence) []fault
}

// By keeps the family to what the worker of that name does.
func (f Faults) By(name string) Faults {
	return Faults{verb: f.verb, at: func(r *Run, p occurrence) []fault {
		if p.Worker.Name != name {
			return nil
		}
		return f.at(r, p)
	}}
}

// occurrence is one event of the undisturbed run.
type occurrence struct {
	Event
	// point is the moment before it.
	point Point
	// first is true if the program had not made this call before, for any message.
	first bool
}

// sides returns the fault before the event, after it, or both.
func (p occurrence) sides(f fault, before, after bool) (faults []fault) {
	if f.point = p.point; before {
		faults = append(faults, f)
	}
	if f.point.after = true; after {
		faults = append(faults, f)
	}
	return faults
}

// Kills sends SIGKILL before and after each call, statement, commit, publish and ack.
// A fresh process, with no arguments, then takes over.
func Kills() Faults {
	return Faults{verb: "Killed", at: func(_ *Run, p occurrence) []fault {
		switch p.Kind {
		case Ack, Reject, Publish, Work, Request, Commit:
			return p.sides(fault{action: kill}, true, true)
		case Statement: // in a transaction, after one statement is before the next
			return p.sides(fault{action: kill}, true, p.Writes && !p.InTransaction)
		default:
			return nil
		}
	}}
}

// Cuts breaks the connection to the broker at each step of setting it up, and before and after
// each delivery, publish, confirm and ack. Around events of the other kinds given, it breaks their tap's.
func Cuts(others ...Kind) Faults {
	kinds := append([]Kind{Deliver, Publish, Confirm, Ack, Reject}, others...)
	return Faults{verb: "Cut off", at: func(_ *Run, p occurrence) []fault {
		around := slices.Contains(kinds, p.Kind)
		return p.sides(fault{action: cut}, around || p.Kind.setsUp(), around)
	}}
}

// Strikes calls inject before and after each event of the given kinds, while that event is
// held. It is for a fault of a server's, which name describes: "the leader is killed".
func Strikes(name string, inject func(*Run), kinds ...Kind) Faults {
	return Faults{verb: "Disturbed", at: func(_ *Run, p occurrence) []fault {
		around := slices.Contains(kinds, p.Kind)
		return p.sides(fault{action: disturb, name: name, inject: inject}, around, around)
	}}
}

// Errors makes each call of the given kinds fail once, and twice in a row for the same message.
// The kinds may be Dial, Work, Request, Begin, Statement, Commit and Publish. A publish fails in
// both ways that the broker has: a full queue nacks it, or it reaches no queue.
func Errors(kinds ...Kind) Faults {
	return Faults{verb: "Made to fail", at: func(_ *Run, p occurrence) []fault {
		if p.first {
			return slices.Concat(p.failures(kinds, 1, 0), p.failures(kinds, 2, 0))
		}
		return p.failures(kinds, 1, 0)
	}}
}

// Outages makes each call of the given kinds fail [OutageFailures] times in a row, or for
// [OutageTime]. It also has each publish refused after a [LateAnswer].
func Outages(kinds ...Kind) Faults {
	return Faults{verb: "Made to fail", at: func(r *Run, p occurrence) []fault {
		if !p.first {
			return nil
		}
		if p.Kind == Dial && !r.engine.params.EndsByItself {
			return p.failures(kinds, math.MaxInt, OutageTime)
		}
		return slices.Concat(p.failures(kinds, OutageFailures, OutageTime), LateAnswers().at(r, p.ifOneOf(kinds)))
	}}
}

// LateAnswers has each publish refused after a [LateAnswer], which shows what a program makes of a timeout.
func LateAnswers() Faults {
	return Faults{verb: "Made to fail", at: func(_ *Run, p occurrence) []fault {
		if p.Kind != Publish || !p.first {
			return nil
		}
		return []fault{{point: p.point, action: failLate}}
	}}
}

func (p occurrence) ifOneOf(kinds []Kind) occurrence {
	if !slices.Contains(kinds, p.Kind) {
		return occurrence{}
	}
	return p
}

func (p occurrence) failures(kinds []Kind, times int, duration time.Duration) []fault {
	f := fault{point: p.point, action: fail, times: times, duration: duration}
	switch p = p.ifOneOf(kinds); {
	case p.Kind == 0, p.Kind == Statement && !canFail(p.Text):
		return nil
	case p.Kind == Publish:
		lost := f
		lost.action = misroute
		return []fault{f, lost}
	default:
		return []fault{f}
	}
}

// canFail leaves out the statements that set a database up or tidy up after an error. No message is at stake there.
func canFail(gist string) bool {
	verb, _, _ := strings.Cut(gist, " ")
	return !slices.Contains([]string{"CREATE", "ALTER", "PRAGMA", "SET", "SHOW", "ROLLBACK"}, verb)
}
