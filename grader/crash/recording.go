package crash

import (
	"slices"
	"strings"

	"ackbook/grader/crash/amqp"
	"ackbook/grader/crash/timeline"
)

// recording tells the whole run, with where each message is after each line.
func (r *Run) recording(f Finding) (lines []timeline.Line) {
	r.Show(Sent, Begin)
	story := r.story(f, nil)
	p := places{fed: r.pending, deadLetters: map[string]string{}, uncommitted: map[*Worker][]string{}}
	for _, e := range r.events {
		p.apply(e)
		if len(lines) < len(story) && story[len(lines)].At.Equal(e.At) {
			line := f.draw(e)
			line.State = p.state()
			lines = append(lines, line)
		}
	}
	return lines
}

// places follows the messages through a history.
type places struct {
	// fed has the queues to which the scenario publishes.
	fed map[string]int
	// deadLetters gives the queue to which each sends its dead letters, where its declaration names one.
	deadLetters    map[string]string
	ready, applied []string
	unacked        Events
	uncommitted    map[*Worker][]string
}

func (p *places) state() *timeline.State {
	state := &timeline.State{Ready: slices.Clone(p.ready), Applied: slices.Clone(p.applied)}
	for _, delivery := range p.unacked {
		state.Unacked = append(state.Unacked, delivery.Subject)
	}
	return state
}

func (p *places) apply(e Event) {
	switch e.Kind {
	case Sent:
		p.ready = append(p.ready, e.Subject)
	case Publish:
		if !e.Injected {
			p.ready = append(p.ready, p.label(e.Subject, e.Text))
		}
	case Declare:
		if arguments := amqp.ReadTable(e.Wire.Arguments); arguments[deadLetterExchange] == "" {
			p.deadLetters[e.Wire.Queue], _ = arguments["x-dead-letter-routing-key"].(string)
		}
	case Deliver:
		if i := slices.Index(p.ready, p.label(e.Subject, e.Wire.Queue)); i >= 0 {
			p.ready = slices.Delete(p.ready, i, i+1)
		} else if i := slices.IndexFunc(p.ready, func(name string) bool { return strings.HasPrefix(name, e.Subject+" in ") }); i >= 0 {
			p.ready = slices.Delete(p.ready, i, i+1) // it has come by way of another queue
		}
		if !e.Wire.AutoAck {
			p.unacked = append(p.unacked, e)
		}
	case Ack, Reject:
		settled := func(d Event) bool {
			return d.channel == e.channel && e.badTag == "" && (d.Wire.Tag == e.Wire.Tag || (e.Wire.Multiple && d.Wire.Tag < e.Wire.Tag))
		}
		for _, d := range p.unacked.Where(settled) {
			if queue := p.deadLetters[d.Wire.Queue]; queue != "" && e.Kind == Reject && !e.Wire.Requeue {
				p.ready = append(p.ready, p.label(d.Subject, queue))
			}
		}
		p.release(e.Wire.Requeue, settled)
	case CloseChannel, BrokerError:
		p.release(true, func(d Event) bool {
			return d.channel == e.channel || (e.Wire.Kind == amqp.ConnectionClose && d.channel.session == e.channel.session)
		})
	case Cut:
		p.release(true, func(d Event) bool {
			return d.Worker == e.Worker && (e.channel == nil || d.channel.session == e.channel.session)
		})
	case Killed, Exit:
		p.release(true, func(d Event) bool { return d.Worker == e.Worker })
	default:
		p.applyEffect(e)
	}
}

// label names a ready message, with its queue unless the scenario publishes there.
func (p *places) label(name, queue string) string {
	_, fed := p.fed[queue]
	return name + flag(!fed && len(p.fed) > 0, " in "+queue)
}

// release takes deliveries from their program.
func (p *places) release(requeue bool, which func(delivery Event) bool) {
	var back []string
	for _, delivery := range p.unacked.Where(which) {
		back = append(back, p.label(delivery.Subject, delivery.Wire.Queue))
	}
	if p.unacked = slices.DeleteFunc(p.unacked, which); requeue {
		p.ready = append(back, p.ready...)
	}
}

func (p *places) applyEffect(e Event) {
	table, inserts := strings.CutPrefix(e.Text, "INSERT INTO ")
	switch {
	case e.IsEffect():
		p.applied = append(p.applied, e.Subject)
	case e.Kind == Statement && inserts && e.Err == nil && !e.Unchanged && e.Subject != "":
		if row := e.Subject + " in " + table; e.InTransaction {
			p.uncommitted[e.Worker] = append(p.uncommitted[e.Worker], row)
		} else {
			p.applied = append(p.applied, row)
		}
	case e.Kind == Commit && e.Err == nil:
		p.applied = append(p.applied, p.uncommitted[e.Worker]...)
		fallthrough
	case e.Kind == Commit, e.Kind == Rollback:
		delete(p.uncommitted, e.Worker)
	}
}
