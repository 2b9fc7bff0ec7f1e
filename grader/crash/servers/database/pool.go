package database

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5/pgconn"

	"ackbook/grader/crash/deadline"
	"ackbook/grader/crash/servers/internal/daemon"
)

const (
	// poolSize bounds the databases of one Pool, and pooledPerServer those of all Pools in all
	// processes. The second keeps a class within the server's max_connections.
	poolSize, pooledPerServer = 10, 40
	// maxAnswer bounds a message to the caller's session, which a program's own trigger or view may have worded.
	maxAnswer = 1 << 20
)

// emptying ends a program's sessions, and removes all that it has made or set.
const emptying = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_user AND pid <> pg_backend_pid();
DROP OWNED BY CURRENT_USER CASCADE; ALTER ROLE %[1]s RESET ALL; ALTER ROLE %[1]s IN DATABASE %[1]s RESET ALL; ALTER DATABASE %[1]s RESET ALL;
CREATE SCHEMA IF NOT EXISTS public`

// Pool lends empty databases to the runs of one program. Emptying one costs far less than making
// one. Each Pool has users and databases of its own, and drops them when it is closed, so
// nothing passes from one program to another. It is safe for concurrent use.
type Pool struct {
	server *Server

	mu   sync.Mutex
	idle []*Pooled
	size int
}

// Pooled is a database from a Pool, with a session of its owner's.
type Pooled struct {
	*Lease
	Conn *pgconn.PgConn

	slot *flock.Flock
}

// NewPool makes no database until one is taken.
func (s *Server) NewPool() *Pool { return &Pool{server: s} }

// Take returns an empty database, and waits if the Pool or the server has none to spare.
func (p *Pool) Take(ctx context.Context) (*Pooled, error) {
	var db *Pooled
	err := daemon.Await(ctx, func() (_ bool, err error) {
		db, err = p.tryTake()
		return db != nil, err
	}, nil)
	if err != nil || db.Lease != nil {
		return db, err
	}
	if db.Lease, err = p.server.Lease(ctx, nil); err == nil {
		db.Conn, err = db.Connect(ctx)
	}
	if err != nil {
		p.discard(db)
		return nil, err
	}
	db.Conn.Frontend().SetMaxBodyLen(maxAnswer)
	return db, nil
}

// tryTake returns an idle database, or the slot for a new one, or nil.
func (p *Pool) tryTake() (*Pooled, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) > 0 {
		db := p.idle[0]
		p.idle = p.idle[1:]
		return db, nil
	}
	for i := 0; i < pooledPerServer && p.size < poolSize; i++ {
		slot := flock.New(filepath.Join(p.server.dir, fmt.Sprintf("pooled-%d.lock", i)))
		if locked, err := slot.TryLock(); err != nil {
			return nil, err
		} else if locked {
			p.size++
			return &Pooled{slot: slot}, nil
		}
	}
	return nil, nil
}

// Return takes a database back when its program has ended. One that cannot be emptied is dropped.
func (p *Pool) Return(ctx context.Context, db *Pooled) {
	ctx, cancel := deadline.WithTimeout(ctx, daemon.BootLimit, context.DeadlineExceeded)
	defer cancel()
	if db.Conn.TxStatus() != 'I' {
		_ = execute(ctx, db.Conn, "ROLLBACK") // if this fails, so does the next
	}
	if execute(ctx, db.Conn, fmt.Sprintf(emptying, db.Name)) != nil {
		p.discard(db)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, db)
}

func (p *Pool) discard(db *Pooled) {
	if db.Conn != nil {
		_ = db.Conn.Close(context.Background()) // dropping the database ends the session anyway
	}
	if db.Lease != nil {
		db.Release()
	}
	db.slot.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.size--
}

// Close drops the databases, which must all have been returned.
func (p *Pool) Close() {
	var all sync.WaitGroup // each drop waits for a checkpoint, which several can share
	for _, db := range p.idle {
		all.Go(func() { p.discard(db) })
	}
	all.Wait()
	p.idle = nil
}
