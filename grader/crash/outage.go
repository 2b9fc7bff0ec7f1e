package crash

import (
	"context"
	"fmt"

	"ackbook/grader/crash/servers/broker"
)

// outage is a fault of the broker itself, which a run shares with all others that ask for the same.
type outage struct {
	// end is set while the outage is in force. It belongs to the scenario's goroutine.
	end func() error
	// unresponsive ends when the broker may stop reading from its connections. It is guarded by run.mu.
	unresponsive     context.Context
	markUnresponsive context.CancelFunc
}

func (o *outage) reset() {
	o.unresponsive, o.markUnresponsive = context.WithCancel(context.Background())
}

// outageNews has the timeline's lines for the start and the end of each outage.
var outageNews = map[broker.Outage]struct{ begins, ends string }{
	broker.Alarm:          {"raises a memory alarm", "clears the alarm"},
	broker.NodeKilled:     {begins: nodeName(0) + " is killed"},
	broker.MajorityFrozen: {"nodes 1 and 2 are frozen", "nodes 1 and 2 run again"},
}

// BeginOutage returns when the outage of the Engine's broker is in force: see [broker.Broker.For].
// Runs of other programs share it, so the wait may be long, and the programs should be idle during it.
//
// Under an alarm or without a majority, the scenario itself must not publish or declare.
func (r *Run) BeginOutage() {
	kind := r.vhost.lease.Outage()
	// The broker blocks a connection that has ever published, so the engine takes a new one.
	r.Interrupt(func(*broker.Lease) error { return nil })
	r.vhost.markDirty() // what the broker has not yet read may arrive after the run
	r.mu.Lock()
	r.alarmExpected = kind == broker.Alarm
	if kind != broker.NodeKilled {
		r.outage.markUnresponsive()
	}
	place := len(r.events)
	r.mu.Unlock()

	end, err := r.vhost.lease.BeginOutage(r.engine.ctx)
	r.Must(err)
	r.outage.end = end

	r.mu.Lock()
	defer r.mu.Unlock()
	r.downNodes[0] = r.downNodes[0] || kind == broker.NodeKilled
	// The programs may have noticed before we were told, and the cause belongs before its effects.
	r.insert(place, Event{Kind: Aside, Text: outageNews[kind].begins, Injected: true})
}

// EndOutage returns when the broker serves again, which waits for the other runs that share the outage.
// A killed node stays away. The end of the run ends its outage too.
func (r *Run) EndOutage() {
	if r.outage.end == nil {
		r.Must(fmt.Errorf("%w: it ends an outage that has not begun", ErrScenario))
	}
	place := len(r.History())
	r.Must(r.endOutage())

	r.mu.Lock()
	defer r.mu.Unlock()
	r.outage.reset()
	if news := outageNews[r.vhost.lease.Outage()].ends; news != "" {
		r.insert(place, Event{Kind: Aside, Text: news})
	}
}

// PublishOnceServed publishes a message to a queue that may be electing a leader, until the broker confirms it.
func (r *Run) PublishOnceServed(queue string, m Message) {
	r.Introduce(m)
	r.note(Event{Kind: Sent, Subject: m.Name, Text: queue})
	r.Must(r.sendOnceServed(queue, m))
}

func (r *Run) endOutage() error {
	end := r.outage.end
	if r.outage.end = nil; end == nil {
		return nil
	}
	return end()
}
