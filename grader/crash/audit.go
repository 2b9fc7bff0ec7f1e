package crash

import (
	"cmp"
	"fmt"
	"slices"

	"ackbook/grader/crash/timeline"
)

// lateWork is how long an audit waits for work that follows its own ack.
const lateWork = 5 * QuietPeriod

// Times says how often each message must take effect.
type Times int

// The guarantees.
const (
	AtLeastOnce Times = iota
	ExactlyOnce
	AtMostOnce
)

// Audit says what must have become of every message of a run.
type Audit struct {
	// Count counts the effects by the name of their message, as [Run.Effects] does.
	Count func() map[string]int
	Times Times
	// Noun stands before a message's name in a failure, as in "The event of ". It may be empty.
	Noun string
	// Verb is the past participle of the effect, such as "paid".
	Verb string
	// WhyLost and WhyRepeated give the cause of a failure. Where one is nil or returns "", the history does.
	WhyLost, WhyRepeated func(name string) string
}

// auditResults is what a run's audits have found. Their order makes no difference to it.
type auditResults struct {
	audited, excused, applied, lost map[string]bool
	// doubled took effect too often. repeated took effect several times where that is allowed.
	doubled, repeated map[string]bool
	// strict is set once an audit has forbidden repeats.
	strict bool
}

func mark(set *map[string]bool, name string) {
	if *set == nil {
		*set = map[string]bool{}
	}
	(*set)[name] = true
}

// Excuse tells audits that it is right for a message to have no effect.
func (r *Run) Excuse(message fmt.Stringer) { mark(&r.auditResults.excused, message.String()) }

// Missing returns the messages that have had no effect and are not excused.
func (r *Run) Missing(effects map[string]int) []Message {
	return slices.DeleteFunc(slices.Clone(r.Messages()), func(m Message) bool { return effects[m.Name] > 0 || r.auditResults.excused[m.Name] })
}

// Verify fails the run unless the audit holds.
func (r *Run) Verify(a Audit) {
	if len(r.Messages()) == 0 {
		r.Must(fmt.Errorf("%w: it audits no messages", ErrScenario))
	}
	if a.Times != AtMostOnce {
		r.awaitEffects(a.Count)
	}
	if r.engine.params.Record {
		r.AwaitCalm() // so that the recording does not end with other messages in mid-work
	}
	effects, b := a.Count(), &r.auditResults
	b.strict = b.strict || a.Times != AtLeastOnce
	var lost, doubled []string
	for _, m := range r.Messages() {
		mark(&b.audited, m.Name)
		switch count := effects[m.Name]; {
		case count == 0 && !b.excused[m.Name] && a.Times != AtMostOnce:
			mark(&b.lost, m.Name)
			lost = append(lost, m.Name)
		case count > 1 && a.Times != AtLeastOnce:
			mark(&b.doubled, m.Name)
			doubled = append(doubled, m.Name)
		case count > 1:
			mark(&b.repeated, m.Name)
		}
		if effects[m.Name] > 0 {
			mark(&b.applied, m.Name)
		}
	}

	if len(lost) > 0 {
		f := r.whyLost(lost[0])
		f.What, f.Why = a.Noun+cmp.Or(f.What, lost[0]+" was lost."), cmp.Or(explain(a.WhyLost, lost[0]), f.Why)
		if r.Events(Deliver).About(lost[0]).Any() {
			r.Observe("nothing to redeliver")
		}
		r.FailWith(f)
	}
	if len(doubled) > 0 {
		name := doubled[0]
		f := r.History().whyRepeated(name)
		f.What, f.Why = fmt.Sprintf("%s%s was %s %s.", a.Noun, name, a.Verb, times(effects[name])), cmp.Or(explain(a.WhyRepeated, name), f.Why)
		r.FailWith(f)
	}
}

func explain(why func(name string) string, name string) string {
	if why == nil {
		return ""
	}
	return why(name)
}

// awaitEffects gives a missing effect its chance. A program that has acked early and is still
// alive may yet do the work, and a rejected message may come back by way of a dead-letter exchange.
func (r *Run) awaitEffects(count func() map[string]int) {
	var mayReturn bool
	settled := func() bool {
		missing := r.Missing(count())
		if mayReturn = false; len(missing) == 0 {
			return true
		}
		last := r.Events(Deliver, Ack, Reject).Of(missing[0]).Last()
		if last.Kind == Reject {
			mayReturn = r.History().deadLetters(missing[0].Name)
			return true
		}
		return last.Worker != nil && last.Worker.Exited()
	}
	if r.AwaitFor(lateWork, settled); mayReturn {
		r.Await(func() bool { return len(r.Missing(count())) == 0 })
	}
}

// RequireDrained fails the run unless all that the scenario has published comes to be acked or dropped.
func (r *Run) RequireDrained() {
	if !r.Await(r.Drained) {
		r.FailWith(r.WhyNotDrained())
	}
}

// outcome classes a finished run for the list of crash points.
func (r *Run) outcome() timeline.Outcome {
	switch b := r.auditResults; {
	case len(b.lost) > 0:
		return timeline.Lost
	case len(b.doubled) > 0:
		return timeline.Repeated
	case r.failed():
		return timeline.Broken
	case len(b.repeated) > 0 && !b.strict:
		return timeline.Repeated
	default:
		return timeline.Once
	}
}

func times(n int) string {
	if n == 2 {
		return "twice"
	}
	return fmt.Sprintf("%d times", n)
}
