package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"ackbook/grader/crash/deadline"
	"ackbook/grader/crash/servers/internal/daemon"
)

var (
	errNotRestartable = errors.New("only a plain lease on the restartable node may restart or crash it")
	errLost           = errors.New("RabbitMQ died or was stopped")
)

// stopAndStart is stop_app and start_app, at the cost of one rabbitmqctl. It first
// removes the statistics handler, for which RabbitMQ 3.10 waits five seconds in vain.
const stopAndStart = `catch gen_event:delete_handler(rabbit_event, rabbit_mgmt_db_handler, []),
	ok = rabbit:stop(), ok = rabbit:start().`

// Restart returns after a clean restart that began during the call. It waits
// until every other lease on the node is released or is in Restart too, and one
// restart then serves them all. The lease's address stays the same.
func (l *Lease) Restart(ctx context.Context) error {
	if !l.mayRestart() {
		return errNotRestartable
	}
	return l.together(ctx, restart)
}

func (l *Lease) mayRestart() bool { return l.broker.role == Restartable && l.broker.outage == noOutage }

// Restart cleanly restarts the node as soon as no lease is using it.
func (b *Broker) Restart(ctx context.Context) error {
	in, err := b.running(ctx)
	if err != nil {
		return err
	}
	use := b.manager.Lock(useLock)
	defer use.Close()
	if err := daemon.Await(ctx, use.TryLock, func() { b.manager.Say("Waiting for running checks to finish") }); err != nil {
		return err
	}
	return b.interrupt(ctx, in.ID, restart)
}

func restart(ctx context.Context, in *instance) error {
	if err := in.SetReady(false); err != nil {
		return err
	}
	if err := in.eval(ctx, stopAndStart); err != nil {
		return fmt.Errorf("cannot restart RabbitMQ: %w", err)
	}
	if err := in.awaitNodes(ctx); err != nil {
		return fmt.Errorf("RabbitMQ did not start: %w", err)
	}
	return in.SetReady(true)
}

// together waits until every other lease is released or is here too. Then one of them calls strike for all.
func (l *Lease) together(ctx context.Context, strike func(context.Context, *instance) error) (err error) {
	b := l.broker
	// Nothing is struck while the lock is shared, so the next strike to be counted is a later one.
	before := b.manager.Load()
	if !before.upAs(l.instanceID) {
		return errLost
	}
	if err := l.use.Unlock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.use.Unlock(), l.share(ctx)) }()
	served := false
	err = b.awaitOthers(ctx, func() (bool, error) {
		locked, err := l.use.TryLock()
		now := b.manager.Load()
		if now == nil || now.ID != before.ID {
			return false, errLost
		}
		served = now.Strikes > before.Strikes
		return locked || served, err
	})
	if err != nil || served {
		return err
	}
	return b.interrupt(ctx, before.ID, func(ctx context.Context, in *instance) error {
		if err := strike(ctx, in); err != nil {
			return errors.Join(err, in.SetReady(false))
		}
		in.Strikes++
		return in.Save()
	})
}

// CrashAfter waits until every other lease on the node is released or wants a
// crash too, and calls last. The moment that returns, it kills the node with SIGKILL,
// and boots it again on the same data and address. If last fails, there is no crash.
//
// Connect inside last, since other holders may restart the node during the wait, but
// declare queues beforehand: only those are sure to be on disk.
func (l *Lease) CrashAfter(ctx context.Context, last func() error) (err error) {
	if !l.mayRestart() {
		return errNotRestartable
	}
	if err := errors.Join(l.use.Unlock(), l.crash.Unlock()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.crash.Unlock(), l.share(ctx)) }()
	if err := l.broker.awaitOthers(ctx, l.crash.TryLock); err != nil {
		return err
	}
	return l.broker.interrupt(ctx, l.instanceID, func(ctx context.Context, in *instance) error {
		// RabbitMQ 3 can lose its latest declaration in a crash, and with it a whole
		// queue. Any later change of metadata takes that declaration to disk.
		err := in.put(ctx, map[string]string{"value": rand.Text()}, "global-parameters", "crash")
		if err == nil {
			err = last()
		}
		if err != nil {
			return err
		}
		if err := errors.Join(in.SetReady(false), in.takeDown(ctx, Killed, 0)); err != nil {
			return err
		}
		if err := in.Boot(ctx); err != nil {
			return fmt.Errorf("RabbitMQ did not start: %w", err)
		}
		return in.SetReady(true)
	})
}

// interrupt runs outage on the node with the given ID, while no one else can alter its record.
func (b *Broker) interrupt(ctx context.Context, id string, outage func(context.Context, *instance) error) error {
	return b.manager.Locked(ctx, func(in *instance) error {
		if !in.upAs(id) {
			return errLost
		}
		// Others depend on the outage ending, so this caller's cancellation does not cut it short.
		ctx, cancel := deadline.WithTimeout(context.WithoutCancel(ctx), daemon.BootLimit, context.DeadlineExceeded)
		defer cancel()
		return outage(ctx, in)
	})
}
