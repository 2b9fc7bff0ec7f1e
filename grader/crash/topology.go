package crash

import (
	"github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash/amqp"
	"ackbook/grader/crash/servers/broker"
)

// Lease returns the run's vhost, for what AMQP cannot do.
func (r *Run) Lease() *broker.Lease { return r.vhost.lease }

// OnMethod has see called with each AMQP method before it is passed on, from any
// goroutine. It is for providing what a program is about to need. Call it before Start.
func (r *Run) OnMethod(see func(amqp.Method)) { r.onMethod = see }

// ProvideQueue makes requests that declare or bind the named queue, which is
// deleted after the run. It returns the broker's refusal, and may be called from any goroutine.
func (r *Run) ProvideQueue(name string, requests func(*amqp091.Channel) error) (refused error) {
	r.vhost.addQueue(name, true) // its arguments are the caller's
	return r.provide(requests)
}

// ProvideExchange is ProvideQueue for an exchange.
func (r *Run) ProvideExchange(name string, requests func(*amqp091.Channel) error) (refused error) {
	r.vhost.track(amqp.Method{Kind: amqp.ExchangeDeclare, Exchange: name})
	return r.provide(requests)
}

func (r *Run) provide(requests func(*amqp091.Channel) error) error {
	refused, err := r.vhost.call(requests)
	if err != nil {
		r.Abort(err)
	}
	return refused
}

// PublishIfRouted is [Run.PublishTo] for an exchange that may not be there, or not be bound yet.
// It reports whether a queue took the message.
func (r *Run) PublishIfRouted(exchange, key string, m Message) (routed bool) {
	r.Introduce(m)
	if routed = r.route(exchange, key, m); routed {
		r.note(Event{Kind: Sent, Subject: m.Name, Text: exchange})
	}
	return routed
}

// Offer is [Run.PublishIfRouted] for a message that is sent once, whatever becomes of it.
// The history has it, with its key, before any delivery.
func (r *Run) Offer(exchange, key string, m Message) (routed bool) {
	r.Introduce(m)
	r.note(Event{Kind: Sent, Subject: m.Name, Text: exchange + " with the key " + key})
	return r.route(exchange, key, m)
}

// route publishes on a channel of its own, which the broker closes if the exchange is missing.
func (r *Run) route(exchange, key string, m Message) (routed bool) {
	ch, err := r.vhost.conn.Channel()
	r.Must(err)
	defer ch.Close()
	r.Must(ch.Confirm(false))
	returns := ch.NotifyReturn(make(chan amqp091.Return, 1))
	confirm, err := ch.PublishWithDeferredConfirm(exchange, key, true, false, m.Publishing)
	r.Must(err)
	taken, err := confirm.WaitContext(r.engine.ctx)
	r.Must(err)
	return taken && len(returns) == 0 // a return comes before its confirm
}
