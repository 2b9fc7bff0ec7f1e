// Package pgtables gives a run a PostgreSQL database, and audits a service that records payments
// there and announces them through an outbox. It is apart from lab so that other lessons never link pgx.
//
// A relay that runs all the time polls. Calls that find nothing are left out of
// the history, so they are neither progress nor crash points.
package pgtables

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"ackbook/grader/crash"
	"ackbook/grader/crash/deadline"
	"ackbook/grader/crash/postgres"
	"ackbook/grader/crash/servers/database"
	"ackbook/grader/crash/timeline"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/lab"
)

// Limits on one process, and on reading the tables that it has written.
const (
	maxConnections = 40
	maxInvalid     = 3
	queryDeadline  = 20 * time.Second
)

// Service says where a lesson's program takes its orders from, and where its events go.
type Service struct {
	Queue, EventQueue string
	// EventKey is an event's routing key.
	EventKey string
}

// Server lends databases to the runs of one lesson.
type Server struct {
	service Service
	ctx     context.Context
	pool    *database.Pool
}

// Start gets the private PostgreSQL. Call it before adding any check.
func Start(lesson *lab.Lesson, service Service) *Server {
	s := &Server{service: service}
	lesson.Use(func(ctx context.Context, progress func(string)) (func(), error) {
		server, err := database.Open(ctx, progress)
		if err != nil {
			return nil, err
		}
		s.ctx, s.pool = ctx, server.NewPool()
		return s.pool.Close, nil
	})
	return s
}

// Books are the records of one run that must agree: the database and the queue of events.
type Books struct {
	Service
	run   *lab.Run
	ctx   context.Context
	db    *database.Pooled
	tap   *postgres.Tap
	taken []lab.Message
	// added names the events whose rows the lab itself has written.
	added map[string]bool
}

// Open gives the run an empty database, which shop.DatabaseURL names. Call it before starting a program.
func (s *Server) Open(r *lab.Run) *Books {
	db, err := s.pool.Take(s.ctx)
	r.Must(err)
	b := &Books{Service: s.service, run: r, ctx: s.ctx, db: db, added: map[string]bool{}}
	b.tap = &postgres.Tap{
		Addr: db.Addr, HidePolls: true, MaxConnections: maxConnections, MaxInvalid: maxInvalid,
		Env: func(addr string) []string { return []string{"DATABASE_URL=" + db.URLVia(addr) + "?sslmode=disable"} },
	}
	r.Attach(b.tap)
	r.Explain(b.failedStatement)
	r.Explain(b.openTransaction)
	r.Cleanup(func() {
		if err := b.ping(); err != nil {
			r.Abort(err)
		}
		s.pool.Return(s.ctx, db)
	})
	return b
}

// AtOrders narrows faults to the calls that a program makes for an order, or to those of the given kinds.
// It leaves out a query that finds the order, since before it has run nobody knows that it will.
func AtOrders(faults crash.Faults, kinds ...lab.Kind) crash.Faults {
	return faults.Where(func(e lab.Event) bool {
		return (e.Subject != "" || e.Writes) && !e.Found && (len(kinds) == 0 || lab.Events{e}.OfKind(kinds...).Any())
	})
}

// ping returns an error unless the server has stayed well.
func (b *Books) ping() error {
	ctx, cancel := deadline.WithTimeout(b.ctx, queryDeadline, context.DeadlineExceeded)
	defer cancel()
	if err := b.db.Ping(ctx); err != nil {
		return fmt.Errorf("%w: %w", postgres.ErrServer, err)
	}
	return nil
}

// query runs a statement as the database's owner. A table that is missing has no rows.
func (b *Books) query(what, sql string, args ...string) [][][]byte {
	const undefinedTable = "42P01"
	ctx, cancel := deadline.WithTimeout(b.ctx, queryDeadline, context.DeadlineExceeded)
	defer cancel()
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	result := b.db.Conn.ExecParams(ctx, sql, values, nil, nil, nil).Read()
	var refusal *pgconn.PgError
	switch {
	case result.Err == nil:
	case !errors.As(result.Err, &refusal):
		b.run.Fail(what, "The database gave no answer. Look for a lock on the table that is never released.")
	case refusal.Code != undefinedTable || len(args) > 0:
		b.run.Fail(what, "Keep the columns that the lesson gives it. The database says: "+safetext.Line(refusal.Message, 100))
	}
	return result.Rows
}

// payments returns the count of committed rows, and the sum of their amounts, by order.
func (b *Books) payments() (rows, cents map[string]int) {
	rows, cents = map[string]int{}, map[string]int{}
	for _, row := range b.query("The table payments cannot be read.",
		"SELECT left(order_id::text, 100), count(*), sum(amount_cents)::bigint FROM payments GROUP BY 1 LIMIT 1000") {
		rows[string(row[0])], _ = strconv.Atoi(string(row[1]))
		cents[string(row[0])], _ = strconv.Atoi(string(row[2])) // NULL is no amount
	}
	return rows, cents
}

// Payments counts the committed rows of the table payments, by order.
func (b *Books) Payments() map[string]int {
	rows, _ := b.payments()
	return rows
}

// waitsForLock reports whether a statement of the program's is waiting for another transaction.
func (b *Books) waitsForLock() bool {
	return len(b.query("The database cannot be read.",
		"SELECT FROM pg_stat_activity WHERE usename = current_user AND wait_event_type = 'Lock' LIMIT 1")) > 0
}

// AddEvents adds a row to the table outbox for each order, as another program would.
func (b *Books) AddEvents(orders ...lab.Message) { b.BeginEvents(orders...)() }

// BeginEvents is AddEvents in a transaction that stays open until commit is called.
func (b *Books) BeginEvents(orders ...lab.Message) (commit func()) {
	const what = "Another program cannot add a row to outbox."
	b.query(what, "BEGIN")
	for _, order := range orders {
		b.added[order.Name] = true
		b.query(what, "INSERT INTO outbox (message_id, body) VALUES ($1, $2)", "paid-"+order.Name, order.Body)
	}
	rows := fmt.Sprintf("%d rows", len(orders))
	if len(orders) == 1 {
		rows = "the row of " + orders[0].Name
	}
	b.run.ObserveAt(timeline.Database, "another program adds "+rows)
	return func() {
		b.run.ObserveAt(timeline.Database, "it commits "+rows)
		b.query(what, "COMMIT")
	}
}

// TakeDown breaks every connection to the database, and turns new ones away until the returned function is called.
func (b *Books) TakeDown() (bringBack func()) {
	b.run.ObserveAt(timeline.Database, "goes down")
	b.tap.SetDown(true)
	return func() {
		b.tap.SetDown(false)
		b.run.ObserveAt(timeline.Database, "is back")
	}
}
