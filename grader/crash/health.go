package crash

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	// longPause is a stop that could set off a right program's own timeouts.
	longPause = 3 * time.Second
	// leastRoom is far more than the files of a run take.
	leastRoom = 8 << 20
)

var (
	errPaused = errors.New("the machine was paused, or too busy to run the checks. Let it wake up, close other programs, and check again")
	errSlow   = errors.New("RabbitMQ stopped answering for some seconds. Close other programs, and check again")
)

// disturbance returns what, other than the program, may have made a finished run go wrong.
func (r *Run) disturbance(paused bool) error {
	for _, w := range r.workers {
		if w.signalledFromOutside() {
			return fmt.Errorf("the program was ended by a signal that the checks did not send (%v), as when the machine runs out of memory. "+
				"Close other programs, and check again", w.exit.Signal)
		}
	}
	var disk syscall.Statfs_t
	switch dir := r.engine.params.Dir; {
	case syscall.Statfs(dir, &disk) == nil && disk.Bavail*uint64(disk.Bsize) < leastRoom:
		return fmt.Errorf("the disk that holds %s is full. Make room there, and check again", dir)
	case paused:
		return errPaused
	case r.brokerWasSlow:
		return errSlow
	default:
		return nil
	}
}

// signalledFromOutside leaves out the signals that a program brings on itself, such as SIGSEGV.
func (w *Worker) signalledFromOutside() bool {
	sent := w.killed.Load() || (w.toldToStop && w.exit.Signal == syscall.SIGTERM)
	return !sent && slices.Contains([]syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP}, w.exit.Signal)
}

// ping makes one round trip to the broker.
func (r *Run) ping() error {
	began := time.Now()
	err := r.vhost.ping()
	r.pingedAt, r.pingTook = time.Now(), time.Since(began)
	r.brokerWasSlow = r.brokerWasSlow || r.pingTook > longPause
	return err
}

// pauseCounter notices when this process has not run for a while.
type pauseCounter struct {
	mu     sync.Mutex
	last   time.Time
	pauses int
}

func countPauses(ctx context.Context) *pauseCounter {
	c := &pauseCounter{last: time.Now()}
	go func() {
		for ticks := time.Tick(longPause / 6); ; c.count() {
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
		}
	}()
	return c
}

// count returns the pauses so far, including one that has only just ended.
func (c *pauseCounter) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	// The monotonic clock stops while a laptop sleeps, and the wall clock does not.
	if max(now.Sub(c.last), now.Round(0).Sub(c.last.Round(0))) > longPause {
		c.pauses++
	}
	c.last = now
	return c.pauses
}
