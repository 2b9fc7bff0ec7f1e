// Package postgres is a [crash.Tap] between a program and a real PostgreSQL. It
// follows the simple and the extended protocol, and reports each BEGIN,
// statement, commit and rollback before the server has it and before the program hears its result.
//
// A statement concerns the messages that its text or its arguments name, or else
// those that its transaction has met so far, or else those that its rows name.
// The tap refuses TLS, and passes the login on as it is.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"ackbook/grader/crash"
)

// The limits on one process: connections that are open at once, and bytes sent on all of them.
const (
	maxConnections = 200
	maxTraffic     = 64 << 20
)

var errDown = errors.New("the database is down")

// Tap joins each process of one run to a database.
type Tap struct {
	// Addr is the server's.
	Addr string
	// Env returns the variables that send a process to the given address instead.
	Env func(addr string) []string
	// HidePolls keeps out of the history each call that concerns no message, changes no row and does not
	// fail. How many of those a polling program makes depends on timing, so they cannot be crash points.
	HidePolls bool
	// MaxConnections bounds those that one process has open. The default is 200.
	MaxConnections int
	// MaxInvalid, if set, ends the run when the server has refused so many statements for a reason that no retry can mend.
	MaxInvalid int

	reached atomic.Bool

	mu       sync.Mutex
	down     bool
	open     map[net.Conn]bool
	lastPoll time.Time
	hidden   int
	invalid  int
}

// Reached reports whether any process has connected.
func (t *Tap) Reached() bool { return t.reached.Load() }

// LastPoll returns when a query of a table last found nothing, while HidePolls was set.
func (t *Tap) LastPoll() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lastPoll
}

// SetDown breaks every connection and turns new ones away, or ends that.
// Each that is turned away is recorded as a failed statement.
func (t *Tap) SetDown(down bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.down = down; down {
		for conn := range t.open {
			conn.Close()
		}
	}
}

// Attach gives the process an address of its own.
func (t *Tap) Attach(w *crash.Worker) (crash.Attachment, error) {
	ctx, cancel := context.WithCancel(context.Background())
	return crash.Attachment{Address: t.Env, Accept: func(listener net.Listener) { t.accept(ctx, w, listener) }, Close: cancel}, nil
}

// accept returns when the listener is closed and the sessions have ended, or ctx has.
func (t *Tap) accept(ctx context.Context, w *crash.Worker, listener net.Listener) {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	var traffic atomic.Int64
	for open := make(chan struct{}, cmp.Or(t.MaxConnections, maxConnections)); ; {
		conn, err := listener.Accept()
		if err != nil {
			if !errors.Is(err, net.ErrClosed) {
				w.Run().Abort(fmt.Errorf("cannot take the program's connection to PostgreSQL: %w", err))
			}
			return
		}
		if t.reached.Store(true); len(open) == cap(open) {
			conn.Close()
			w.Run().Stop(crash.Finding{
				What: fmt.Sprintf("The program had more than %d connections to the database at once.", cap(open)),
				Why:  "Each is a process on the server. Use one pool, with a limit, and end every transaction so that its connection goes back.",
			})
			continue
		}
		open <- struct{}{}
		sessions.Go(func() {
			defer func() { <-open }()
			t.serve(ctx, w, meteredConn{conn, &traffic})
		})
	}
}

func (t *Tap) serve(ctx context.Context, w *crash.Worker, conn net.Conn) {
	if !t.admit(conn) {
		w.After(crash.Event{Kind: crash.Statement, Text: "connect", Err: errDown, Injected: true}, nil)
		conn.Close()
		return
	}
	defer t.forget(conn)
	switch err := relay(ctx, conn, t.Addr, &reporter{tap: t, worker: w}); {
	case errors.Is(err, ErrServer):
		w.Run().Abort(err)
	case err != nil:
		w.Run().Stop(crash.Finding{What: "The program's connection to the database cannot be followed.", Why: err.Error()})
	}
}

func (t *Tap) admit(conn net.Conn) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.down {
		return false
	}
	if t.open == nil {
		t.open = map[net.Conn]bool{}
	}
	t.open[conn] = true
	return true
}

func (t *Tap) forget(conn net.Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.open, conn)
}

// meteredConn keeps a process from filling the tap's memory.
type meteredConn struct {
	net.Conn
	traffic *atomic.Int64
}

func (c meteredConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.traffic.Add(int64(n)) > maxTraffic {
		return 0, fmt.Errorf("%w: the program has sent more than %d MiB", ErrProtocol, maxTraffic>>20)
	}
	return n, err
}
