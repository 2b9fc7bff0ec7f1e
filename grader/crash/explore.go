package crash

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
)

// maxRepeats is how often one point is tried when a program keeps passing it.
const maxRepeats = 2

// Explore plays the scenario undisturbed, and then once with each fault at each point
// that it passed. The Result is that of the first run that does not pass.
func (e *Engine) Explore(scenario func(*Run), families ...Faults) Result {
	clean := e.play(scenario, nil)
	if result := clean.result(); !result.Passed() {
		return result
	}
	var faults []fault
	var verbs []string
	for _, family := range families {
		for _, p := range clean.occurrences() {
			for _, f := range family.at(clean, p) {
				faults, verbs = append(faults, f), append(verbs, family.verb)
			}
		}
	}
	if limit := e.params.Limits.Points; len(faults) > limit {
		clean.stop = &Finding{
			What: fmt.Sprintf("The program passes more than %d crash points.", limit),
			Why:  "That is far more statements and frames than these few messages call for.",
		}
		return clean.result()
	}

	runs := make([]*Run, len(faults))
	var all sync.WaitGroup
	for i := range faults {
		all.Go(func() { runs[i] = e.play(scenario, &faults[i]) })
	}
	all.Wait()
	return summarize(runs, verbs)
}

// occurrences lists where a fault could have hit the run, message by message.
func (r *Run) occurrences() (occurrences []occurrence) {
	passed, called := map[Point]int{}, map[Point]bool{}
	for _, e := range r.events {
		point, call := Point{kind: e.Kind, subject: e.Subject, call: e.call()}, Point{kind: e.Kind, call: e.call()}
		point.earlier, passed[point] = passed[point], passed[point]+1
		if e.Worker != nil && point.earlier < r.repeats(e) {
			occurrences = append(occurrences, occurrence{Event: e, point: point, first: !called[call]})
		}
		called[call] = true
	}
	position := func(p Point) int {
		if p.kind.setsUp() || p.kind == Dial {
			return len(r.messages) // last, since a failure that concerns a message teaches more
		}
		return slices.IndexFunc(r.messages, func(m Message) bool { return m.Name == p.subject })
	}
	slices.SortStableFunc(occurrences, func(a, b occurrence) int {
		return cmp.Or(cmp.Compare(position(a.point), position(b.point)), cmp.Compare(a.point.earlier, b.point.earlier), cmp.Compare(a.Kind, b.Kind))
	})
	return occurrences
}

// repeats says how many occurrences of e's point to try. Between two workers it is
// down to a race whether both relay one event, and a later run need not do the same.
func (r *Run) repeats(e Event) int {
	if e.Kind.setsUp() {
		return 1
	}
	relays := e.Kind == Publish || e.Kind == Confirm || (e.Kind == Statement && e.Subject != "")
	if relays && len(r.workers) > 1 && !r.engine.params.EndsByItself {
		return 1
	}
	return maxRepeats
}
