package crash

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ackbook/grader/crash/timeline"
)

// ErrNoPoints is the error of an exploration in which no fault could be injected.
var ErrNoPoints = fmt.Errorf("%w: the program passed no point at which to try its faults", ErrScenario)

// summarize gives the result of the first run that did not pass or, if all did,
// the totals and a run that shows a repeat. Each run's verb says what was done to it.
func summarize(runs []*Run, verbs []string) Result {
	var (
		summary  Result
		total    tally
		repeat   *Run
		injected = map[string]int{}
	)
	for i, r := range runs {
		result := r.result()
		if result.Err != nil {
			return result
		}
		if result.Failure != nil && summary.Failure == nil {
			result.Crashes = summary.Crashes
			summary = result
		}
		if !r.fault.Reached() {
			continue // the program took another course this time
		}
		crash := timeline.Crash{Point: r.fault.String(), Outcome: r.outcome(), Passed: result.Passed()}
		if r.fault.action == cut && slices.Contains(verbs, Kills().verb) {
			crash.Point = "cut off " + crash.Point
		}
		if r.engine.params.Record {
			crash.Timeline = r.recording(*orZero(result.Failure))
		}
		summary.Crashes = append(summary.Crashes, crash)
		injected[verbs[i]]++
		total.add(r)
		if crash.Outcome == timeline.Repeated && repeat == nil {
			repeat = r
		}
	}
	switch {
	case summary.Failure != nil:
		return summary
	case len(summary.Crashes) == 0:
		return Result{Err: ErrNoPoints}
	}

	var parts []string
	for _, verb := range slices.Compact(verbs) {
		parts = append(parts, fmt.Sprintf("%s at %s", verb, counted(injected[verb], "point")))
	}
	what := parts[0] + strings.ToLower(strings.TrimPrefix(strings.Join(parts, ", "), parts[0])) + ", one in each run." + total.String()
	if missed := len(runs) - len(summary.Crashes); missed > 0 {
		what += fmt.Sprintf(" The program took another course at %d more.", missed)
	}
	summary.Remark.What = what
	if repeat != nil {
		name := slices.Min(slices.Collect(maps.Keys(repeat.auditResults.repeated)))
		summary.Remark.Why = fmt.Sprintf("In this run %s took effect twice. At-least-once delivery allows that.", name)
		summary.Timeline = repeat.timeline(Finding{What: name})
	}
	return summary
}

func orZero(f *Finding) *Finding {
	if f == nil {
		return &Finding{}
	}
	return f
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// tally counts what became of the messages of several runs that passed. Copies count as one message.
type tally struct{ messages, deliveries, once, repeated int }

func (t *tally) add(r *Run) {
	b := r.auditResults
	t.messages += len(b.audited)
	t.deliveries += len(r.events.OfKind(Deliver))
	t.once += len(b.applied)
	if !b.strict {
		t.once -= len(b.repeated)
		t.repeated += len(b.repeated)
	}
}

// String gives a sum that a reader can check, or nothing if no run was audited.
func (t tally) String() string {
	if t.messages == 0 {
		return ""
	}
	text := " Of " + counted(t.messages, "message")
	if t.deliveries > 0 {
		text += fmt.Sprintf(", delivered %d times in all", t.deliveries)
	}
	text += fmt.Sprintf(", %d took effect once, %d more than once", t.once, t.repeated)
	if rest := t.messages - t.once - t.repeated; rest > 0 {
		text += fmt.Sprintf(", %d rightly not at all", rest)
	}
	return text + ", and none was lost."
}
