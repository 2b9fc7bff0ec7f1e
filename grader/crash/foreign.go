package crash

import (
	"slices"
	"strings"

	"ackbook/grader/crash/amqp"
)

// WithNames puts each message's name in place of its token, so that text is the same in every run.
func (r *Run) WithNames(text string) string {
	for _, m := range r.Messages() {
		if m.Token != "" {
			text = strings.ReplaceAll(text, m.Token, m.Name)
		}
	}
	return text
}

// Concerning returns the event as one that concerns the named messages.
func (e Event) Concerning(names []string) Event {
	if e.Subject, e.Covers = "", names; len(names) > 0 {
		e.Subject = names[0]
	}
	return e
}

// identify names the message that e's method carries.
func (r *Run) identify(e *Event) {
	m := &e.Wire
	if !r.engine.params.OwnTraffic {
		e.Subject = r.NameOf(string(m.Body))
		return
	}
	*e = e.Concerning(r.AllMentioned(strings.Join([]string{string(m.Body), m.MessageID, m.CorrelationID, m.Headers, m.RoutingKey}, "\n")))
	m.RoutingKey = r.WithNames(m.RoutingKey)
}

// dropIfForeign keeps out of the history an event that concerns only the program's own traffic.
func (r *Run) dropIfForeign(e *Event) {
	carries := e.Wire.Kind.CarriesMessage() || e.Wire.Kind == amqp.Ack || e.Wire.Kind == amqp.Nack || e.Wire.Kind == amqp.Reject
	if !r.engine.params.OwnTraffic || !carries || e.badTag != "" {
		return
	}
	if e.Covers = slices.DeleteFunc(e.Covers, func(name string) bool { return name == "" }); len(e.Covers) == 0 {
		e.Kind = 0
	} else if e.Subject == "" {
		e.Subject = e.Covers[0]
	}
}
