package crash

import (
	"slices"

	"ackbook/grader/crash/timeline"
)

// maxOccurrences is how often Trials takes one point. A message may well pass through several transactions.
const maxOccurrences = 4

// Trial is one fault at one point. Trials are for a caller that wants other
// points than [Engine.Explore] takes, or another order, or to stop at the first failure.
type Trial struct {
	// Event is what happened at the point in the run that the trial was taken from.
	Event Event
	fault fault
}

// Trials lists, in the order of the history, where the family's faults could have hit the named
// message. For the name "", it lists the first of each write that changed rows and names no message.
//
// Each fault happens once, and a publish fails only by being refused.
func (r *Run) Trials(name string, family Faults) (trials []Trial) {
	events, limit := r.History().About(name), maxOccurrences
	if name == "" {
		events, limit = events.Where(func(e Event) bool { return e.Writes && !e.Unchanged }), 1
	}
	passed := map[Point]int{}
	for _, e := range events {
		point := Point{kind: e.Kind, subject: name, call: e.call()}
		if point.earlier, passed[point] = passed[point], passed[point]+1; e.Worker == nil || point.earlier >= limit {
			continue
		}
		for _, f := range family.at(r, occurrence{Event: e, point: point}) {
			trials = append(trials, Trial{e, f})
		}
	}
	// Before a statement has run, nobody knows which messages it will find.
	return slices.DeleteFunc(trials, func(t Trial) bool { return t.fault.action == misroute || (t.Event.Found && t.Before()) })
}

// Before reports whether the fault happens before its event has happened.
func (t Trial) Before() bool { return !t.fault.point.after }

// String names the fault as a list of outcomes does.
func (t Trial) String() string { return t.fault.String() }

// Try plays the scenario with the trial's fault. The Result has its outcome as the
// one entry of Crashes, which is empty if the program took another course and never reached the point.
func (e *Engine) Try(scenario func(*Run), t Trial) Result {
	r := e.play(scenario, &t.fault)
	result := r.result()
	if result.Err == nil && r.fault.Reached() {
		result.Crashes = []timeline.Crash{{Point: t.String(), Outcome: r.outcome(), Passed: result.Passed()}}
	}
	return result
}

// WhySettled says what was wrong with the last ack or reject of a message, in a part of the history.
// Its Why is empty if there was none.
func (es Events) WhySettled(name string) Finding {
	settled := es.About(name).OfKind(Ack, Reject).Last()
	if settled.Kind == 0 || settled.Wire.Requeue {
		return Finding{}
	}
	return Finding{Why: es.whySettled(name, settled), Blame: settled}
}

// WhyRepeated says how a message came to take effect again, in a part of the history.
func (es Events) WhyRepeated(name string) Finding { return es.whyRepeated(name) }
