package main_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"ackbook/grader/lab"
)

const (
	exchange, unrouted             = "shop_events", "unrouted_events"
	billing, shipping  lab.Service = "billing", "shipping"
	forBoth                        = "order.placed.eu"
)

// wants has the routing keys that each service must get.
var wants = map[lab.Service]*regexp.Regexp{
	billing:  regexp.MustCompile(`^order\.placed\.\w+$|^payment(\.|$)`),
	shipping: regexp.MustCompile(`^order\.\w+\.eu$`),
}

func TestRouting(t *testing.T) {
	lesson := lab.Open(t)

	lesson.Check("both services get an event that concerns both", func(r *lab.Run) {
		start(r, billing, shipping)
		announce(r, forBoth, forBoth, forBoth)
		requireServed(r, billing, shipping)
		r.RequireWholeBodies()
		r.RequireManualAck()
	})

	lesson.Check("two processes of one service share its events", func(r *lab.Run) {
		start(r, shipping)
		startAs(r, "shipping 2", string(shipping))
		r.Announce(exchange, r.News(forBoth), r.News(forBoth))
		r.Require(r.AwaitDone(r.Made()...), "shipping did not get its events.", r.WhyMissed(shipping, exchange, r.Made()[0]))
		r.Require(len(r.Queues(shipping)) == 1, "The two processes of shipping have a queue each, so both do every event.",
			"A queue belongs to a service, not to a process. Give it a name that never changes.")
		r.Quiet()
		r.RequireExactlyOnce(r.Effects, "done", "Nothing failed in this run, so each event needs one call of shop.Do.")
	})

	lesson.Check("a service that was down misses nothing", func(r *lab.Run) {
		start(r, billing, shipping)
		r.Workers()[1].Kill()
		r.ShowArrivals()
		announce(r, forBoth)
		start(r, shipping)
		requireServed(r, billing, shipping)
		r.RequireLasting()
	})

	lesson.CheckAll("no event is lost wherever a service dies", lab.Kills(billTwoEvents), lab.Errors(billTwoEvents, lab.Work))

	lesson.Check("each service gets its own keys and no others", func(r *lab.Run) {
		start(r, billing, shipping)
		announce(r, "order.placed.?", "order.?.eu", "payment.taken.eu", "payment.refund.?.us", "payment")
		announce(r, matchNothing...)
		requireServed(r, billing, shipping)
		requireOnlyWanted(r)
	})

	lesson.Check("an event that matches nothing is kept", func(r *lab.Run) {
		start(r, billing, shipping)
		announce(r, "order.placed.us", "order.cancelled.eu")
		announce(r, matchNothing...)
		requireServed(r, billing, shipping)
		requireUnmatchedKept(r)
		r.RequireLasting()
	})

	lesson.Check("a published event reaches its services", func(r *lab.Run) {
		start(r, billing, shipping)
		publish(r, forBoth, "payment.?")
		requireServed(r, billing, shipping)
		requireOnlyWanted(r)
		r.RequireLasting()
	})

	lesson.CheckAll("a service that has never run misses nothing", lab.Play(func(r *lab.Run) {
		start(r, billing)
		r.Workers()[0].Kill()
		publish(r, forBoth)
		start(r, shipping)
		requireServed(r, shipping)
	}), lab.Play(func(r *lab.Run) {
		publish(r, forBoth, "stock.?")
		requireUnmatchedKept(r)
		start(r, billing, shipping)
		requireServed(r, billing, shipping)
	}))

	lesson.CheckAll("the publisher fails if no queue has the event", lab.Errors(publishOne, lab.Publish))

	lesson.CheckLong("the publisher claims no success in a long outage", lab.Outages(publishOne, lab.Publish))
}

// matchNothing has keys that come close to those of the services.
var matchNothing = []string{
	"stock.low.eu", "order.cancelled.us", "order.placed", "order.eu", "order.placed.eu.test", "order.gift.wrapped.eu", "payments.taken.us", "old.payment.taken", "",
}

func start(r *lab.Run, services ...lab.Service) {
	for _, service := range services {
		startAs(r, string(service), string(service))
	}
}

func startAs(r *lab.Run, name string, args ...string) {
	process := r.Start(name, args...)
	r.Require(r.Await(func() bool { return process.Exited() || r.Events(lab.Consume).By(process).Any() }) && !process.Exited(),
		name+" did not start to consume.", "Declare its queue, and pass that to consume.")
}

func announce(r *lab.Run, keys ...string) {
	for _, key := range keys {
		r.Announce(exchange, r.News(key))
	}
}

// publish has the program publish an event under each key.
func publish(r *lab.Run, keys ...string) {
	for _, key := range keys {
		event := r.News(key)
		r.Require(runPublisher(r, event).Succeeded(), "The publisher failed to publish "+event.Name+".", "Exit with status 0 once the event is confirmed.")
	}
}

func publishOne(r *lab.Run) {
	event := r.News(forBoth)
	publisher := runPublisher(r, event)
	r.Require(publisher.Succeeded() || r.Strikes() > 0, "The publisher failed, though nothing went wrong.", "Exit with status 0 once the event is confirmed.")
	if last := r.Events(lab.Publish).Last(); publisher.Succeeded() && last.Injected {
		r.Forbid(lab.Events{last}, "No queue has "+event.Name+", and the publisher exited with status 0.", whyUnnoticed(r, last))
	}
}

func runPublisher(r *lab.Run, event lab.Message) *lab.Worker {
	r.MayExit()
	publisher := r.Start("publisher", "publish", event.Key, event.Body)
	r.Require(publisher.AwaitExit(), "The publisher did not exit.", "It ends when the broker has answered. A Go channel from NotifyReturn needs a buffer.")
	sent := r.Events(lab.Publish).By(publisher)
	r.Require(sent.Any(), event.Name+" was not published.", "Publish the body to "+exchange+", under the key.")
	r.Forbid(sent.Where(func(e lab.Event) bool {
		return e.Wire.Exchange != exchange || e.Wire.RoutingKey != event.Key || string(e.Wire.Body) != event.Body
	}),
		event.Name+" was not published as it was given.", "Publish the whole body to "+exchange+", under the key "+event.Key+". The exchange makes the copies.")
	r.Require(len(sent) <= 1+r.Strikes(), event.Name+" was published more than once.", "Publish it once. The exchange makes the copies.")
	return publisher
}

func whyUnnoticed(r *lab.Run, publish lab.Event) string {
	switch {
	case publish.Unconfirmed:
		return "Without confirms, a publish returns before the broker has seen it. Turn them on, and wait for the answer."
	case r.Events(lab.Refuse).Any():
		return "The broker refused it with a nack. Wait for the confirm, and fail unless it is true."
	case !publish.Wire.Mandatory:
		return "It reached no queue, and was confirmed all the same. An alternate exchange can lose its queue too, so publish as mandatory."
	default:
		return "Wait for the confirm, and then look for a return: an event that reaches no queue is confirmed too."
	}
}

func billTwoEvents(r *lab.Run) {
	startAs(r, string(billing))
	events := []lab.Message{r.News(forBoth), r.News(forBoth)}
	r.Announce(exchange, events...)
	r.Await(func() bool {
		if r.Events(lab.Killed).Any() {
			return len(r.Events(lab.Consume)) > 1
		}
		return len(r.Events(lab.Ack, lab.Reject).Where(isFinal)) >= len(events) || r.AutoAckConsumers().Any()
	})
	r.RequireManualAck()
	if r.Strikes() > 0 {
		catchUp(r, billing)
	}
	r.Verify(lab.Audit{Count: r.Effects, WhyLost: func(name string) string {
		if r.Events(lab.Ack, lab.Reject).About(name).Any() {
			return ""
		}
		return r.WhyMissed(billing, exchange, events[0])
	}})
}

func isFinal(settlement lab.Event) bool { return !settlement.Wire.Requeue }

// catchUp sends one more event, and waits until the services have settled it and all before it.
func catchUp(r *lab.Run, services ...lab.Service) {
	last := r.News(forBoth)
	if !r.Announce(exchange, last) {
		return
	}
	r.Await(func() bool {
		behind := func(s lab.Service) bool {
			deliveries := r.Events(lab.Deliver).Of(last)
			return !s.In(deliveries).Any() && (!deliveries.Any() || !r.Rivals(s).Any())
		}
		requeued := func(m lab.Message) bool { return !isFinal(r.Events(lab.Deliver, lab.Reject).Of(m).Last()) }
		return !slices.ContainsFunc(services, behind) && !slices.ContainsFunc(r.Made(), requeued) && len(r.Unsettled()) == 0
	})
	if len(r.Unsettled()) > 0 {
		r.FailWith(r.WhyNotDrained())
	}
}

// requireServed requires that each service has done, once, each event that it wants.
func requireServed(r *lab.Run, services ...lab.Service) {
	catchUp(r, services...)
	r.RequireManualAck()
	for _, event := range r.Made() {
		for _, service := range services {
			if !wants[service].MatchString(event.Key) {
				continue
			}
			if !service.In(r.Events(lab.Deliver).Of(event)).Any() {
				r.Fail(fmt.Sprintf("%s never got %s, which has the key %s.", service, event, event.Key), r.WhyMissed(service, exchange, event))
			}
			done := func() lab.Events { return service.In(r.Events(lab.Work).Of(event)) }
			r.Require(r.Await(func() bool { return done().Any() }), fmt.Sprintf("%s did not do %s.", service, event), "Keep the stub's call of shop.Do.")
			r.Forbid(done()[1:], fmt.Sprintf("%s did %s twice.", service, event),
				"A queue gets one copy however many of its bindings match, so give the service only one queue, and call shop.Do once.")
		}
	}
}

func requireOnlyWanted(r *lab.Run) {
	for _, event := range r.Made() {
		for _, service := range []lab.Service{billing, shipping} {
			if wants[service].MatchString(event.Key) {
				continue
			}
			why := "Its queue is bound with " + r.BindingKeys(service, exchange) + ", which lets in too much. A * stands for exactly one word, and a # for any number."
			if r.Rivals(service).Any() {
				why = r.WhyMissed(service, exchange, event)
			} else if r.ExchangeDeclaration(exchange).Wire.ExchangeType == "fanout" {
				why = "A fanout exchange ignores the keys. Declare a topic exchange."
			}
			r.Forbid(service.In(r.Events(lab.Deliver).Of(event)), fmt.Sprintf("%s was sent %s, which has the key %q.", service, event, event.Key), why)
		}
	}
}

func requireUnmatchedKept(r *lab.Run) {
	kept := lab.Count(r.Take(unrouted))
	for _, event := range r.Made() {
		if wants[billing].MatchString(event.Key) || wants[shipping].MatchString(event.Key) {
			r.Require(kept[event.Name] == 0, fmt.Sprintf("%s is in %s, though a service wants it.", event, unrouted),
				"That queue is only for what matches nothing. Bind it to an alternate exchange, and not to "+exchange+".")
		} else if kept[event.Name] == 0 {
			requireOnlyWanted(r)
			r.Fail(fmt.Sprintf("%s, with the key %q, is not in %s.", event, event.Key, unrouted), r.WhyNotKept(exchange, unrouted))
		}
	}
}
