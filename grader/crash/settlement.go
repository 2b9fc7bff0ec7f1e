package crash

import (
	"slices"

	"ackbook/grader/crash/amqp"
)

// Why the broker does not know the tag of an ack or reject. It closes the channel for any of them.
const (
	badTagAutoAck = "The consumer has auto-ack on, so the broker forgot the message as it sent it. " +
		"Turn auto-ack off to ack by hand."
	badTagTwice = "The delivery was acked twice, or acked and then rejected. " +
		"Settle each delivery exactly once, on every path."
	badTagCovered = "An earlier ack with multiple=true had covered this tag already. " +
		"Such an ack settles every lower tag, even one that is still being worked on."
	badTagNacked = "An earlier nack with multiple=true had covered this tag already. " +
		"Such a nack settles every lower tag, even one that is still being worked on."
	badTagRejected = "The tag had already been rejected. That settled it, so it cannot be settled again, " +
		"not even as the last of a batch."
	badTagOtherChannel = "The ack went out on another channel. " +
		"A delivery tag means something only on the channel that delivered it."
	badTagStale = "The tag is stale: it came from a channel that has closed. " +
		"The broker has requeued that delivery already, and a new channel counts from 1 again."
	badTagUnknown = "No delivery has that tag. Settle a delivery with its own DeliveryTag."
)

// readSettlement works out which deliveries an ack, nack or reject settles.
func (c *channel) readSettlement(e *Event) (apply func()) {
	m := e.Wire
	if e.Kind = Reject; m.Kind == amqp.Ack {
		e.Kind = Ack
	}
	if c.closed {
		e.Kind = 0 // the broker ignores it
		return nothing
	}
	named := upTo(c.deliveries, c.firstUnsettled, m)
	if everything := m.Multiple && m.Tag == 0; !everything && (len(named) == 0 || named[len(named)-1].settledBy != 0) {
		e.Subject, e.badTag = c.explainBadTag(m.Tag)
		return c.close
	}
	open := slices.DeleteFunc(slices.Clone(named), func(d *delivery) bool { return d.settledBy != 0 })
	for _, d := range open {
		e.Subject, e.Covers = d.subject, append(e.Covers, d.subject)
		d.covered = d != named[len(named)-1]
	}
	kind := e.Kind
	settle := func() {
		for _, d := range open {
			c.settle(d, kind, kind == Reject && m.Requeue)
		}
	}
	if !c.transactional {
		return settle
	}
	e.InTransaction = true
	return func() { c.uncommitted = append(c.uncommitted, settle) }
}

func (c *channel) commit() {
	for _, settle := range c.uncommitted {
		settle()
	}
	c.uncommitted = nil
}

func (c *channel) requeueAll() {
	for _, d := range c.deliveries {
		c.settle(d, Reject, true)
	}
}

func (c *channel) settle(d *delivery, by Kind, requeue bool) {
	if d.settledBy != 0 {
		return
	}
	d.settledBy = by
	for c.firstUnsettled < len(c.deliveries) && c.deliveries[c.firstUnsettled].settledBy != 0 {
		c.firstUnsettled++
	}
	if _, followed := c.run().pending[d.queue]; followed && !requeue {
		c.run().pending[d.queue]--
	}
}

func (c *channel) delivery(tag uint64) *delivery {
	if tag == 0 || tag > uint64(len(c.deliveries)) {
		return nil
	}
	return c.deliveries[tag-1]
}

func (c *channel) explainBadTag(tag uint64) (subject, why string) {
	for _, other := range c.session.worker.channels {
		switch d := other.delivery(tag); {
		case other == c || d == nil || d.settledBy != 0:
		case other.closed:
			return d.subject, badTagStale
		default:
			return d.subject, badTagOtherChannel
		}
	}
	switch d := c.delivery(tag); {
	case d == nil:
		return "", badTagUnknown
	case d.settledBy == Deliver:
		return d.subject, badTagAutoAck
	case d.settledBy == Reject && d.covered:
		return d.subject, badTagNacked
	case d.settledBy == Reject:
		return d.subject, badTagRejected
	case d.covered:
		return d.subject, badTagCovered
	default:
		return d.subject, badTagTwice
	}
}

// Unsettled names the deliveries that a running program holds and has neither acked nor rejected.
func (r *Run) Unsettled() (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range r.workers {
		for _, c := range w.channels {
			for _, d := range c.deliveries[c.firstUnsettled:] {
				if !c.closed && d.settledBy == 0 {
					names = append(names, d.subject)
				}
			}
		}
	}
	return names
}

// Drained reports whether all that the scenario has published is acked or dropped.
func (r *Run) Drained() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, count := range r.pending {
		if count > 0 {
			return false
		}
	}
	return true
}

// recount asks the broker what is left once no program holds anything. With auto-ack,
// the count cannot know of deliveries that were still on their way to a program that died.
func (r *Run) recount() {
	if r.anyRunning() || !r.AutoAckConsumers().Any() {
		return
	}
	for queue := range r.pending {
		ready := r.Ready(queue)
		r.mu.Lock()
		r.pending[queue] = ready
		r.mu.Unlock()
	}
}

// AutoAckConsumers returns the consumers that were started with auto-ack on.
func (r *Run) AutoAckConsumers() Events {
	return r.Events(Consume).Where(func(e Event) bool { return e.Wire.AutoAck })
}

// Strays returns the acks and rejects whose tag the channel did not have open.
func (r *Run) Strays() Events {
	return r.Events(Ack, Reject).Where(func(e Event) bool { return e.badTag != "" })
}
