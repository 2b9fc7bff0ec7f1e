package crash

import (
	"slices"
	"strings"

	"ackbook/grader/crash/amqp"
	"ackbook/grader/internal/safetext"
)

// channel is the state of one AMQP channel: its consumers, deliveries and publishes. It is guarded by run.mu.
type channel struct {
	session *session
	closed  bool
	// asked is true while the program waits for the broker to answer.
	asked bool

	// prefetch is for consumers yet to come; sharedPrefetch is the channel's own.
	prefetch, sharedPrefetch int
	consumers                map[string]consumer
	latest                   consumer
	// requested is the last consume or get, whose answer does not repeat its flags.
	requested amqp.Method
	polls     bool
	// deliveries is indexed by tag, less one, as is published.
	deliveries []*delivery
	// firstUnsettled and firstUnanswered index the oldest open entry of deliveries and of published.
	firstUnsettled, firstUnanswered int

	// In an AMQP transaction, acks and rejects wait in uncommitted.
	transactional bool
	uncommitted   []func()

	confirming bool
	published  []*publication
	// answered is signalled when the broker answers a publish, or the channel closes.
	answered chan struct{}
	// reroutedFrom is the exchange of the last publish that was sent to emptyExchange instead.
	reroutedFrom string
}

type consumer struct {
	queue    string
	autoAck  bool
	prefetch int
}

type delivery struct {
	subject, queue string
	// settledBy is Ack, Reject, or Deliver for auto-ack. It is zero until then.
	settledBy Kind
	// covered is set if that named a later tag, with multiple.
	covered bool
}

type publication struct {
	subject  string
	answered bool
}

func newChannel(s *session) *channel {
	return &channel{session: s, consumers: map[string]consumer{}, answered: make(chan struct{}, 1)}
}

func (c *channel) close() {
	c.closed = true
	notify(c.answered)
}

func (c *channel) run() *Run { return c.session.worker.run }

func nothing() {}

// fromProgram fills in what a method of the program's means.
func (c *channel) fromProgram(e *Event) (apply func()) {
	m := e.Wire
	switch m.Kind {
	case amqp.Ack, amqp.Nack, amqp.Reject:
		return c.readSettlement(e)
	case amqp.Publish:
		e.Kind, e.Unconfirmed = Publish, !c.confirming && !c.transactional
		e.Text = safetext.Line(strings.Trim(m.Exchange+"/"+m.RoutingKey, "/"), nameWidth)
		return nothing
	case amqp.ChannelCloseOK, amqp.ConnectionCloseOK, amqp.CancelOK:
		return nothing
	}

	c.asked = !m.NoWait
	switch m.Kind {
	case amqp.ChannelOpen:
		e.Kind = OpenChannel
	case amqp.QueueDeclare, amqp.ExchangeDeclare:
		e.Kind = Declare
	case amqp.QueueBind:
		e.Kind = Bind
	case amqp.QueuePurge, amqp.QueueDelete:
		e.Kind = Purge
	case amqp.Cancel:
		e.Kind = Cancel
	case amqp.ConfirmSelect:
		e.Kind, c.confirming = ConfirmMode, true
	case amqp.TxSelect:
		e.Kind, c.transactional = Transaction, true
	case amqp.TxCommit:
		e.Kind = Transaction
		return c.commit
	case amqp.TxRollback:
		c.uncommitted = nil
	case amqp.Recover:
		return c.requeueAll
	case amqp.Qos:
		e.Kind = Qos
		if m.Global {
			c.sharedPrefetch = m.Prefetch
		} else {
			c.prefetch, c.sharedPrefetch = m.Prefetch, 0
		}
	case amqp.Consume:
		if c.requested = m; m.NoWait {
			c.startConsumer(e, m.ConsumerTag)
		}
	case amqp.Get:
		if c.requested = m; !c.polls {
			e.Kind, c.polls = Consume, true
		}
	case amqp.ChannelClose:
		e.Kind = CloseChannel
		return c.close
	case amqp.ConnectionClose:
		e.Kind = CloseChannel
		return c.session.closeChannels
	}
	return nothing
}

// fromBroker fills in what a method of the broker's means.
func (c *channel) fromBroker(e *Event) (apply func()) {
	m := e.Wire
	switch m.Kind {
	case amqp.Deliver:
		return c.readDelivery(e, c.consumers[m.ConsumerTag])
	case amqp.Ack, amqp.Nack:
		return c.readConfirm(e)
	case amqp.Return:
		e.Kind = Return
		return nothing
	case amqp.Cancel:
		e.Kind = Cancelled
		return nothing
	}

	c.asked = false
	switch m.Kind {
	case amqp.ConsumeOK:
		c.startConsumer(e, m.ConsumerTag)
	case amqp.GetOK:
		return c.readDelivery(e, consumer{queue: c.requested.Queue, autoAck: c.requested.AutoAck})
	case amqp.ChannelClose:
		e.Kind = BrokerError
		return c.close
	case amqp.ConnectionClose:
		e.Kind = BrokerError
		return c.session.closeChannels
	}
	return nothing
}

func (c *channel) startConsumer(e *Event, tag string) {
	e.Kind, e.Wire = Consume, c.requested
	c.consumers[tag] = consumer{queue: c.requested.Queue, autoAck: c.requested.AutoAck, prefetch: c.prefetch}
	c.latest = c.consumers[tag]
}

func (c *channel) readDelivery(e *Event, to consumer) (apply func()) {
	e.Kind, e.Wire.Queue, e.Wire.AutoAck = Deliver, to.queue, to.autoAck
	d := &delivery{subject: e.Subject, queue: to.queue}
	return func() {
		c.deliveries = append(c.deliveries, d)
		if to.autoAck {
			c.settle(d, Deliver, false)
		}
	}
}

// follow records a publish that has been let through.
func (c *channel) follow(e Event) {
	if e.Kind != Publish {
		return
	}
	if c.confirming {
		c.published = append(c.published, &publication{subject: e.Subject})
	}
	m := e.Wire
	if _, followed := c.run().pending[m.RoutingKey]; followed && m.Exchange == "" && !e.Injected {
		c.run().pending[m.RoutingKey]++
	}
}

func (c *channel) readConfirm(e *Event) (apply func()) {
	if e.Kind = Confirm; e.Wire.Kind == amqp.Nack {
		e.Kind = Refuse
	}
	for _, p := range upTo(c.published, c.firstUnanswered, e.Wire) {
		if !p.answered {
			p.answered = true // by the broker, whether or not the program gets to hear
			e.Subject, e.Covers = p.subject, append(e.Covers, p.subject)
		}
	}
	for c.awaitsAnswer() && c.published[c.firstUnanswered].answered {
		c.firstUnanswered++
	}
	notify(c.answered)
	return nothing
}

// upTo returns the entries that an ack or nack names: that of its tag or, with
// multiple, all from the first open one as far as that.
func upTo[T any](entries []T, firstOpen int, m amqp.Method) []T {
	switch {
	case m.Multiple && m.Tag == 0:
		return entries[firstOpen:]
	case m.Tag == 0 || m.Tag > uint64(len(entries)):
		return nil
	case m.Multiple:
		return entries[min(uint64(firstOpen), m.Tag):m.Tag]
	default:
		return entries[m.Tag-1 : m.Tag]
	}
}

// awaitsBroker is true while the next move on the channel is the broker's.
func (c *channel) awaitsBroker() bool { return !c.closed && (c.asked || c.awaitsAnswer()) }

// awaitsAnswer is true while a publish has been neither confirmed nor nacked.
func (c *channel) awaitsAnswer() bool { return c.firstUnanswered < len(c.published) }

// Prefetch returns how many unacked messages the broker may send the process's
// latest consumer. Zero means no limit. For a process that polls, it is what its channel has set.
func (w *Worker) Prefetch() int {
	w.run.mu.Lock()
	defer w.run.mu.Unlock()
	for _, c := range slices.Backward(w.channels) {
		switch own, shared := c.latest.prefetch, c.sharedPrefetch; {
		case len(c.consumers) == 0 && c.polls:
			return max(c.prefetch, shared)
		case len(c.consumers) == 0:
		case c.latest.autoAck:
			return 0
		case own == 0 || shared == 0:
			return max(own, shared)
		default:
			return min(own, shared)
		}
	}
	return 0
}
