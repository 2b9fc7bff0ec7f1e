package crash

import (
	"fmt"
	"slices"
	"strings"

	"ackbook/grader/crash/timeline"
)

const maxTimeline, maxKeptFaults = 24, 2

// Show adds events of these kinds to the timeline. It always has those that concern
// the messages in question, and the faults.
func (r *Run) Show(kinds ...Kind) {
	for _, kind := range kinds {
		r.shownKinds[kind] = true
	}
}

// ShowPrinted adds to the timeline the printed lines that hold one of these texts.
func (r *Run) ShowPrinted(texts ...string) { r.shownPrints = append(r.shownPrints, texts...) }

// timeline tells the story of the messages that the finding names, or of all if it names none.
func (r *Run) timeline(f Finding) []timeline.Line {
	focus := slices.DeleteFunc(slices.Clone(r.messages), func(m Message) bool { return !Mentions(f.What, m.Name) })
	var lines []timeline.Line
	for _, e := range r.story(f, focus) {
		lines = append(lines, f.draw(e))
	}
	if extra := len(lines) - maxTimeline; extra > 0 {
		from := maxTimeline / 2
		if blamed := slices.IndexFunc(lines, func(l timeline.Line) bool { return l.Mistake }); blamed >= from && blamed <= from+extra {
			// What led to the mistake matters more than what came of it.
			if lines = lines[:min(len(lines), blamed+3)]; len(lines) <= maxTimeline {
				return lines
			}
			extra = len(lines) - maxTimeline
		}
		// What was done to a process, such as a kill or a signal, explains what follows, so the last few stay.
		kept := slices.DeleteFunc(slices.Clone(lines[from:from+extra+1]), func(l timeline.Line) bool { return !l.Fault || l.To != "" })
		kept = kept[max(0, len(kept)-maxKeptFaults):]
		gap := timeline.Line{From: timeline.Broker, Text: fmt.Sprintf("… %d more events …", extra+1-len(kept))}
		lines = slices.Replace(lines, from, from+extra+1, append([]timeline.Line{gap}, kept...)...)
	}
	return lines
}

func (f Finding) blames(e Event) bool { return f.Blame.Kind == e.Kind && f.Blame.At.Equal(e.At) }

func (f Finding) draw(e Event) timeline.Line {
	line := e.Line()
	line.Mistake = f.blames(e)
	return line
}

// story picks the events that are worth a line.
func (r *Run) story(f Finding, focus []Message) (story Events) {
	events := r.events.untilChannelLost()
	// Where no message got anywhere, how the program set itself up is all that there is to tell.
	idle := !events.OfKind(Deliver, Publish, Statement).Any() && f.Blame.Kind == 0
	shown := events.Where(func(e Event) bool {
		return f.blames(e) || r.shows(e, focus) || (idle && (e.Kind == Dial || e.Kind == Declare || e.Kind == Consume))
	})
	if len(shown) > maxTimeline { // then the faults of other messages would hide the story
		shown = shown.Where(func(e Event) bool { return !e.Injected || e.Subject == "" || e.inFocus(focus) || f.blames(e) })
	}
	for i, e := range shown {
		// A fresh process is worth a line only if it has a part in the story.
		if e.Kind != Restart || e.Worker == nil || slices.ContainsFunc(shown[i+1:], func(e Event) bool { return e.Worker != nil }) {
			story = append(story, e)
		}
	}
	return story
}

func (r *Run) shows(e Event, focus []Message) bool {
	switch e.Kind {
	case Killed, Cut, Terminate, Restart, Aside, BrokerError, Blocked, Cancelled, Purge:
		return true
	case Exit:
		return !r.engine.params.EndsByItself || !e.Worker.Succeeded() || r.shownKinds[Exit]
	case Dial, OpenChannel, ConfirmMode, Declare, Bind, Qos, Consume, Cancel, Transaction, CloseChannel, Begin, Sent:
		return r.shownKinds[e.Kind] || e.Injected
	case Print:
		asked := slices.ContainsFunc(r.shownPrints, func(text string) bool { return strings.Contains(e.Text, text) })
		e.Subject = r.Mentioned(e.Text)
		return asked && (e.Subject == "" || e.inFocus(focus))
	case Statement, Commit, Rollback, Request:
		if e.Subject == "" {
			return e.Writes || e.Err != nil
		}
	}
	return e.Injected || e.inFocus(focus)
}

func (e Event) inFocus(focus []Message) bool {
	return len(focus) == 0 || slices.ContainsFunc(focus, func(m Message) bool { return e.concerns(m.Name) })
}

// untilChannelLost ends the history where the broker answers an ack of a tag that is not open. Later events are effects of that one.
func (es Events) untilChannelLost() Events {
	badTag := false
	for i, e := range es {
		if badTag = badTag || e.badTag != ""; badTag && e.Kind == BrokerError {
			return es[:i+1]
		}
	}
	return es
}
