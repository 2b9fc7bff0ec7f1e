package broker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"ackbook/grader/crash/servers/internal/daemon"
)

// A broker's file locks. The kernel drops a lock when its holder dies, so none is ever stale.
const (
	// queueLock is held by whoever has waited long. No lease is admitted meanwhile.
	queueLock = "queue.lock"
	// crashLock is shared by leases, and exclusive for a crash.
	crashLock = "crash.lock"
	// useLock is shared by the leases that are not ready for a restart or an outage, and exclusive to begin one.
	useLock = "use.lock"
	// outageLock is shared by the leases that need an outage to last, and exclusive to end it.
	outageLock = "outage.lock"
)

// groupLock is shared by the leases for one outage. Only one group has leases at a time.
func groupLock(o Outage) string { return fmt.Sprintf("group-%d.lock", o) }

// available reports whether a lock could be taken in the given way just now.
func available(dir, name string, try func(*flock.Flock) (bool, error)) (bool, error) {
	lock := flock.New(filepath.Join(dir, name))
	defer lock.Close()
	return try(lock)
}

// patience is how long somebody waits before new leases queue behind. It lets a class gather for one outage.
const patience = 3 * time.Second

// admit waits until the lease's group is the only one with leases.
func (l *Lease) admit(ctx context.Context) error {
	queue := l.broker.manager.Lock(queueLock)
	defer queue.Close()
	since, overtaken, behind := time.Now(), 0, false
	return daemon.Await(ctx, func() (bool, error) {
		if !queue.Locked() {
			open, err := available(l.broker.manager.Dir, queueLock, (*flock.Flock).TryRLock)
			if !open {
				// Patience starts again, so that the whole group of the one in front gets in with it.
				since, behind = time.Now(), true
				return false, err
			}
			if behind {
				overtaken, behind = overtaken+1, false
			}
		}
		if admitted, err := l.tryGroup(); admitted || err != nil {
			return admitted, err
		}
		// Whoever has been overtaken most often is the first to lose patience.
		return false, queueAfter(queue, since.Add(patience/3+patience*2/3/time.Duration(1+overtaken)))
	}, nil)
}

// tryGroup joins before it looks, so that of two groups that arrive together at least one sees the other.
func (l *Lease) tryGroup() (bool, error) {
	if joined, err := l.group.TryRLock(); !joined {
		return false, err
	}
	for _, other := range l.broker.role.groups() {
		if other == l.broker.outage {
			continue
		}
		if empty, err := available(l.broker.manager.Dir, groupLock(other), (*flock.Flock).TryLock); !empty {
			return false, errors.Join(err, l.group.Unlock())
		}
	}
	return true, nil
}

// awaitOthers calls try, which waits for other leases, until it succeeds. New leases cannot keep it waiting for ever.
func (b *Broker) awaitOthers(ctx context.Context, try func() (bool, error)) error {
	queue := b.manager.Lock(queueLock)
	defer queue.Close()
	limit := time.Now().Add(patience)
	return daemon.Await(ctx, func() (bool, error) {
		if done, err := try(); done || err != nil {
			return done, err
		}
		return false, queueAfter(queue, limit)
	}, nil)
}

func queueAfter(queue *flock.Flock, limit time.Time) (err error) {
	if time.Now().After(limit) {
		_, err = queue.TryLock() // if another has it, new leases wait all the same
	}
	return err
}
