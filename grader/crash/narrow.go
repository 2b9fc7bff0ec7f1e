package crash

import "slices"

// Where keeps only the family's faults at the events that keep accepts.
func (f Faults) Where(keep func(Event) bool) Faults {
	all := f.at
	f.at = func(r *Run, p occurrence) []fault {
		if !keep(p.Event) {
			return nil
		}
		return all(r, p)
	}
	return f
}

// Once keeps only the family's faults that happen a single time.
func (f Faults) Once() Faults {
	all := f.at
	f.at = func(r *Run, p occurrence) []fault {
		return slices.DeleteFunc(all(r, p), func(one fault) bool { return one.times > 1 })
	}
	return f
}

// ObserveAt is [Run.Observe] for news of another party, such as [timeline.Database].
func (r *Run) ObserveAt(party, news string) { r.note(Event{Kind: Aside, Party: party, Text: news}) }
