package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"ackbook/grader/crash/deadline"
	"ackbook/grader/crash/servers/internal/daemon"
)

// Outage is a real fault of a broker, which lasts for as long as its leases need it.
type Outage int

const (
	noOutage Outage = iota
	// Alarm is a memory alarm on the [Restartable] node, which then blocks publishers.
	Alarm
	// NodeKilled is SIGKILL of node 0 of the [Cluster].
	NodeKilled
	// MajorityFrozen suspends nodes 0 and 1 of the [Cluster]. Their connections stay open.
	MajorityFrozen
)

// groups returns the kinds of lease that the role's broker gives.
func (r Role) groups() []Outage {
	switch r {
	case Restartable:
		return []Outage{noOutage, Alarm}
	case Cluster:
		return []Outage{noOutage, NodeKilled, MajorityFrozen}
	}
	return []Outage{noOutage}
}

var errNoOutage = errors.New("the lease is not for an outage that this broker can have")

// For returns a Broker whose leases are for an outage, or are plain if that is zero. Leases
// of different kinds take turns, so never wait for one lease while another is held and idle.
func (b *Broker) For(o Outage) *Broker {
	other := *b
	other.outage = o
	return &other
}

// BeginOutage returns when the lease's outage is in force. It waits until every other lease is
// released or is in BeginOutage too, in any process, and one outage then serves them all. That
// lasts until each has called end, been released or died.
//
// End returns when the broker is well again, except after [NodeKilled]: then it returns at once,
// and the next lease or outage waits for the node. So do not use that lease for another run.
func (l *Lease) BeginOutage(ctx context.Context) (end func() error, err error) {
	b := l.broker
	if b.outage == noOutage || !slices.Contains(b.role.groups(), b.outage) {
		return nil, errNoOutage
	}
	if err := b.awaitRecovery(ctx); err != nil {
		return nil, err
	}
	if err := daemon.Await(ctx, l.outage.TryRLock, nil); err != nil {
		return nil, err
	}
	err = l.together(ctx, func(ctx context.Context, in *instance) error {
		// Recorded first, so that the next user ends an outage that was only half begun.
		in.Outage = b.outage
		if err := in.Save(); err != nil {
			return err
		}
		return in.beginOutage(ctx)
	})
	if err != nil {
		return nil, errors.Join(err, l.leaveOutage(ctx))
	}
	return sync.OnceValue(func() error {
		if err := l.leaveOutage(ctx); err != nil || b.outage == NodeKilled {
			return err
		}
		if err := b.awaitRecovery(ctx); err != nil || b.manager.Load().upAs(l.instanceID) {
			return err
		}
		return errLost
	}), nil
}

// leaveOutage ends the outage if no other lease needs it. It does not wait for a killed node.
func (l *Lease) leaveOutage(ctx context.Context) error {
	if err := l.outage.Unlock(); err != nil {
		return err
	}
	_, err := l.broker.tryRecovery(context.WithoutCancel(ctx), l.broker.outage != NodeKilled)
	return err
}

func (b *Broker) awaitRecovery(ctx context.Context) error {
	return daemon.Await(ctx, func() (bool, error) { return b.tryRecovery(ctx, true) }, nil)
}

// tryRecovery ends an outage that no lease needs any more, and reports whether there is now none.
// A broker that does not recover is left for the next user to replace.
func (b *Broker) tryRecovery(ctx context.Context, wait bool) (over bool, err error) {
	if in := b.manager.Load(); in == nil || in.Outage == noOutage {
		return true, nil
	}
	lock := b.manager.Lock(outageLock)
	defer lock.Close()
	if last, err := lock.TryLock(); !last {
		return false, err
	}
	return wait, b.manager.Locked(ctx, func(in *instance) error {
		if !in.Up() || in.Outage == noOutage {
			return nil
		}
		limited, cancel := deadline.WithTimeout(ctx, daemon.BootLimit, errSilent)
		defer cancel()
		err := in.endOutage(limited)
		if err == nil && wait {
			if err = in.awaitNodes(limited); err == nil {
				in.Outage = noOutage
			}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return in.SetReady(err == nil)
	})
}

func (in *instance) beginOutage(ctx context.Context) error {
	switch in.Outage {
	case NodeKilled:
		return in.takeDown(ctx, Killed, 0)
	case MajorityFrozen:
		return in.takeDown(ctx, Frozen, 0, 1)
	default:
		return in.setAlarm(ctx, true)
	}
}

// endOutage can be called again, however far an earlier call got.
func (in *instance) endOutage(ctx context.Context) error {
	if in.Outage == Alarm {
		return in.setAlarm(ctx, false)
	}
	return in.revive(ctx, in.everyNode()...)
}

// setMemoryLimit takes a serial number, because the rabbitmqctl of a process that died may arrive after a later one.
const setMemoryLimit = `case persistent_term:get(ackbook_change, 0) < %[1]d of
	true -> persistent_term:put(ackbook_change, %[1]d), vm_memory_monitor:set_vm_memory_high_watermark({absolute, %[2]d});
	false -> ok end.`

func (in *instance) setAlarm(ctx context.Context, raised bool) error {
	limit := 1_000_000_000
	if raised {
		limit = 1
	}
	in.LimitChanges++
	if err := in.Save(); err != nil {
		return err
	}
	if err := in.eval(ctx, fmt.Sprintf(setMemoryLimit, in.LimitChanges, limit)); err != nil {
		return err
	}
	return daemon.Await(ctx, func() (bool, error) {
		err := in.alarm(ctx)
		if errors.Is(err, ErrAlarm) {
			return raised, nil
		}
		return !raised, err
	}, nil)
}
