package lab

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash"
	"ackbook/grader/crash/amqp"
	"ackbook/grader/internal/safetext"
)

// News makes the run's next event, for an exchange: event-1, event-2 and so on. A "?" in
// the routing key stands for a word that varies with the seed, so that only a wildcard can match it.
func (r *Run) News(key string) Message {
	word := goods[r.random.IntN(len(goods))] + strconv.Itoa(r.random.IntN(100))
	name := fmt.Sprintf("event-%d", len(r.made)+1)
	return r.introduce(Message{Name: name, Body: name + " Café crème, 10% off", ID: r.messageID(), Key: strings.ReplaceAll(key, "?", word)})
}

// Announce publishes the events under their keys, and reports whether some queue took each.
func (r *Run) Announce(exchange string, events ...Message) (routed bool) {
	routed = true
	for _, m := range events {
		r.bodies[m.Body] = true
		publishing := amqp091.Publishing{MessageId: m.ID, Body: []byte(m.Body)}
		routed = r.Offer(exchange, m.Key, crash.Message{Name: m.Name, Publishing: publishing}) && routed
	}
	return routed
}

// ShowArrivals adds to the timeline each message that the scenario has published.
func (r *Run) ShowArrivals() { r.Show(crash.Sent) }

// Service is the processes whose names begin with it, such as "billing" and "billing 2".
type Service string

// In returns the service's part of the events.
func (s Service) In(events Events) Events {
	return events.Where(func(e Event) bool { return e.Worker != nil && strings.HasPrefix(e.Worker.Name, string(s)) })
}

// Queues lists those that the service has consumed from, in order and without repeats.
func (r *Run) Queues(s Service) (queues []string) {
	for _, e := range s.In(r.Events(Consume)) {
		if !slices.Contains(queues, e.Wire.Queue) {
			queues = append(queues, e.Wire.Queue)
		}
	}
	return queues
}

// Rivals returns the consumers that other services have on a queue of this one's.
func (r *Run) Rivals(s Service) Events {
	queues := r.Queues(s)
	return r.Events(Consume).Where(func(e Event) bool { return slices.Contains(queues, e.Wire.Queue) && !s.In(Events{e}).Any() })
}

// BindingKeys quotes those with which the programs have bound the service's queue to the exchange.
func (r *Run) BindingKeys(s Service, exchange string) string {
	var keys []string
	for _, e := range r.bindings(s, exchange) {
		keys = append(keys, strconv.Quote(safetext.Line(e.Wire.RoutingKey, 40)))
	}
	slices.Sort(keys)
	return safetext.Line(strings.Join(slices.Compact(keys), ", "), 160)
}

func (r *Run) bindings(s Service, exchange string) Events {
	queues := r.Queues(s)
	return r.Events(Bind).Where(func(e Event) bool {
		// An empty name means the channel's last queue.
		return e.Wire.Exchange == exchange && (slices.Contains(queues, e.Wire.Queue) || e.Wire.Queue == "" && s.In(Events{e}).Any())
	})
}

// ExchangeDeclaration returns the last that a program made of the exchange, or the zero Event.
func (r *Run) ExchangeDeclaration(exchange string) Event {
	return r.Events(Declare).Where(func(e Event) bool {
		return e.Wire.Kind == amqp.ExchangeDeclare && e.Wire.Exchange == exchange && !e.Wire.Passive
	}).Last()
}

// WhyMissed says why an event that was published to a topic exchange did not reach a running service, or stay for it.
func (r *Run) WhyMissed(s Service, exchange string, event Message) string {
	queues, bindings := r.Queues(s), r.bindings(s, exchange)
	declared, kind := r.History().Declarations(queues[0]).First(), r.ExchangeDeclaration(exchange).Wire.ExchangeType
	sent := r.Events(crash.Sent, Publish).Of(event).Last()
	wasDown := s.In(r.Events(Killed)).Any()
	switch {
	case r.Rivals(s).Any():
		r.Show(Consume)
		return "Both services consume from one queue, and a queue gives each message to only one consumer. Give each service a queue of its own."
	case wasDown && len(queues) > 1:
		r.Show(Consume)
		return "The service came back to another queue, so nothing that was meant for the old one reaches it. Give the queue a name that never changes."
	case wasDown && (declared.Wire.Exclusive || declared.Wire.AutoDelete):
		return "The service's queue is exclusive or auto-delete, so the broker deleted it, and its bindings, when the process died. Make it durable, and neither of those."
	case r.Events(Purge).Any():
		return "The program purged or deleted a queue. Events arrive while a service is down, so leave its queue as it is."
	case kind == "":
		return "Nothing has declared the exchange " + exchange + "."
	case !bindings.Any():
		return "Its queue has no binding to " + exchange + ", and an exchange copies an event only to the queues that are bound to it."
	case !bindings.Until(sent).Any():
		return "Its queue was not bound yet, and an exchange keeps nothing for later. While any other queue takes an event, " +
			"mandatory returns nothing. Declare every service's queue and bindings before you publish."
	case kind != amqp091.ExchangeTopic:
		return "The exchange has the type " + safetext.Line(kind, 20) + ". Only a topic exchange knows * and #."
	default:
		return "Its queue is bound with " + r.BindingKeys(s, exchange) + ", and the key matches none of that. A * stands for exactly one word, and a # for any number."
	}
}

// WhyNotKept says why an event that matched no binding is not in the queue of an alternate exchange.
func (r *Run) WhyNotKept(exchange, queue string) string {
	alternate, named := amqp.ReadTable(r.ExchangeDeclaration(exchange).Wire.Arguments)["alternate-exchange"].(string)
	kind := r.ExchangeDeclaration(alternate).Wire.ExchangeType
	bound := r.Events(Bind).Where(func(e Event) bool { return e.Wire.Queue == queue && e.Wire.Exchange == alternate })
	switch {
	case !named:
		return "An exchange drops what matches no binding, unless it is declared with the argument alternate-exchange. That name has no x- before it."
	case kind == "" && !strings.HasPrefix(alternate, "amq."):
		return "The alternate exchange has not been declared. The broker does not complain of that, and drops the event."
	case !bound.Any():
		return "The alternate exchange has no binding to " + queue + ", so it drops the event in its turn."
	case kind != amqp091.ExchangeFanout:
		return "The event keeps its routing key in the alternate exchange, and that matched no binding there either. A fanout exchange ignores the key."
	default:
		return ""
	}
}

// RequireLasting is [Run.RequireDurable], and also fails the run if a queue is set to drop what
// waits too long or does not fit, or a message is set to expire.
func (r *Run) RequireLasting() {
	r.RequireDurable()
	expiring := r.Events(Publish).Where(func(e Event) bool { return e.Wire.Expiration != "" })
	r.Forbid(expiring, expiring.First().Subject+" was published with an Expiration.", "A service may be down for days, and its events must wait for it.")
	for _, e := range r.Events(Declare) {
		arguments := amqp.ReadTable(e.Wire.Arguments)
		for _, limit := range []string{"x-expires", "x-message-ttl", "x-max-length", "x-max-length-bytes"} {
			if _, set := arguments[limit]; set {
				r.Forbid(Events{e}, safetext.Line(e.Wire.Queue, 40)+" is declared with "+limit+".", "A service may be down for days, and its events must wait for it. Take that argument out.")
			}
		}
	}
}
