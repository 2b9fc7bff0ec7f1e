package broker

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"ackbook/grader/crash/servers/internal/daemon"
)

// slots caps the vhosts that are leased at once.
const slots = 128

// renewals caps the vhosts that are being made at once. A busy node makes them one after
// another, and a long line of requests would time out as if it were broken.
const renewals = 4

// Lease is the sole use of an empty vhost, through a user who can enter no other.
type Lease struct {
	Addr, User, Password, Vhost string
	// Addrs holds the AMQP address of each node, in order. Addr is the last, which is never killed or frozen.
	Addrs []string

	broker     *Broker
	instanceID string
	generation string
	number     int
	slot       *flock.Flock
	crash      *flock.Flock
	group      *flock.Flock
	use        *flock.Flock
	outage     *flock.Flock
	released   sync.Once
}

// Lease takes a vhost from the broker's pool, waiting if all are held.
// If the broker has died, or can no longer make a vhost, it is replaced first.
func (b *Broker) Lease(ctx context.Context) (*Lease, error) {
	lock := b.manager.Lock
	l := &Lease{broker: b, group: lock(groupLock(b.outage)), crash: lock(crashLock), use: lock(useLock), outage: lock(outageLock)}
	if err := l.acquire(ctx); err != nil {
		l.Release(false)
		return nil, fmt.Errorf("cannot lease a vhost: %w", err)
	}
	return l, nil
}

func (l *Lease) acquire(ctx context.Context) error {
	if err := daemon.Await(ctx, l.trySlot, nil); err != nil {
		return err
	}
	if err := l.admit(ctx); err != nil {
		return err
	}
	err := daemon.Await(ctx, func() (bool, error) {
		if err := l.share(ctx); err != nil {
			return false, err
		}
		if over, err := l.broker.tryRecovery(ctx, true); over || err != nil {
			return over, err
		}
		// The outage may be half begun by a holder that died. Another must be able to finish that.
		return false, l.use.Unlock()
	}, nil)
	if err != nil {
		return err
	}
	in, err := l.broker.running(ctx)
	if err != nil || l.take(ctx, in) == nil {
		return err
	}
	if err := l.broker.mend(ctx); err != nil {
		return err
	}
	if in, err = l.broker.running(ctx); err != nil {
		return err
	}
	return l.take(ctx, in)
}

// take gives the lease its slot's vhost, empty.
func (l *Lease) take(ctx context.Context, in *instance) error {
	l.instanceID, l.generation = in.ID, in.Generation
	l.Addrs = nil
	for _, n := range in.Nodes {
		l.Addrs = append(l.Addrs, n.Addr())
	}
	l.Addr, l.User, l.Password = l.Addrs[len(l.Addrs)-1], l.Vhost, in.PasswordOf(l.Vhost)

	// A slot's file holds the broker's generation only while its vhost is known to be empty.
	// Overwriting the mark now leaves the slot dirty if this process dies.
	if mark, _ := os.ReadFile(l.slot.Path()); string(mark) == l.generation {
		return l.mark("-")
	}
	turn := l.broker.manager.Lock(fmt.Sprintf("renewal-%d", l.number%renewals))
	defer turn.Close()
	if err := daemon.Await(ctx, turn.TryLock, nil); err != nil {
		return err
	}
	return in.renewVhost(ctx, l.Vhost)
}

// trySlot takes the lowest free slot, so that few vhosts ever exist.
func (l *Lease) trySlot() (bool, error) {
	for i := range slots {
		name := fmt.Sprintf("lease-%03d", i)
		slot := flock.New(filepath.Join(l.broker.manager.Dir, name))
		if locked, err := slot.TryLock(); locked || err != nil {
			l.slot, l.number, l.Vhost = slot, i, name
			return locked, err
		}
	}
	return false, nil
}

// mark writes in place: truncating a file makes some file systems flush it.
func (l *Lease) mark(text string) error {
	file, err := os.OpenFile(l.slot.Path(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(text)
	return err
}

// share holds off other holders' crashes, restarts and outages.
func (l *Lease) share(ctx context.Context) error {
	if err := daemon.Await(ctx, l.crash.TryRLock, nil); err != nil {
		return err
	}
	return daemon.Await(ctx, l.use.TryRLock, nil)
}

// Outage returns the outage that the lease is for, or zero.
func (l *Lease) Outage() Outage { return l.broker.outage }

// URL returns the address that a client dials.
func (l *Lease) URL() string { return amqpURL(l.Addr, l.User, l.Password, l.Vhost) }

// Leader returns the index in Addrs of the node that leads a quorum queue, or is the home of a classic one.
// Ask outside an outage: the broker may wait for a node that is down.
func (l *Lease) Leader(ctx context.Context, queue string) (node int, err error) {
	in := l.broker.manager.Load()
	if !in.upAs(l.instanceID) {
		return 0, errLost
	}
	var q queueInfo
	if err := in.get(ctx, &q, "queues", l.Vhost, queue); err != nil {
		return 0, err
	}
	if node = in.nodeIndex(q.leader()); node < 0 {
		return 0, fmt.Errorf("the queue %q has no leader", queue)
	}
	return node, nil
}

// SetPolicy gives the vhost a policy, in the form that the management API takes.
// Call unset before a clean Release.
func (l *Lease) SetPolicy(ctx context.Context, name string, policy any) (unset func() error, err error) {
	in := l.broker.manager.Load()
	if !in.upAs(l.instanceID) {
		return nil, errLost
	}
	unset = func() error {
		return in.call(context.WithoutCancel(ctx), http.MethodDelete, nil, nil, "policies", l.Vhost, name)
	}
	return unset, in.call(ctx, http.MethodPut, policy, nil, "policies", l.Vhost, name)
}

// Release ends the lease; later calls do nothing. Clean promises that the holder
// has closed its connections and deleted all that it declared, so that the next
// one can have the vhost as it is.
func (l *Lease) Release(clean bool) {
	l.released.Do(func() {
		if clean {
			_ = l.mark(l.generation) // unmarked, the vhost is merely made again
		}
		for _, lock := range []*flock.Flock{l.outage, l.use, l.crash, l.group, l.slot} {
			if lock != nil {
				_ = lock.Close()
			}
		}
	})
}
