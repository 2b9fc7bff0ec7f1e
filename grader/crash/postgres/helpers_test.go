package postgres

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/crash/servers/database"
)

// script is an observer that writes down what it sees.
type script struct {
	decide    func(call) action
	dropAfter string

	mu    sync.Mutex
	lines []string
	texts string
}

func (c call) String() string {
	return map[kind]string{ordinary: c.gist, begin: "BEGIN", commit: "COMMIT", rollback: "ROLLBACK"}[c.kind]
}

func (s *script) before(c call) action {
	if s.decide == nil {
		return proceed
	}
	return s.decide(c)
}

func (s *script) after(c call, r result) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	line := c.String()
	if c.inTransaction {
		line = "  " + line
	}
	if r.err != nil {
		line += " fails"
	} else if r.rows > 0 {
		line += fmt.Sprint(" ", r.rows)
	}
	s.lines, s.texts = append(s.lines, line), s.texts+c.text+string(r.text)
	return c.String() != s.dropAfter
}

func (s *script) seen() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lines
}

// once takes the action at the first call of that name.
func once(name string, next action) *script {
	var used bool
	return &script{decide: func(c call) action {
		if used || c.String() != name {
			return proceed
		}
		used = true
		return next
	}}
}

// bench is a real database with the tables a and b, and a direct connection to it.
type bench struct {
	lease  *database.Lease
	direct *pgx.Conn
}

func newBench(t *testing.T) bench {
	t.Helper()
	server, err := database.Open(t.Context(), nil)
	require.NoError(t, err)
	lease, err := server.Lease(t.Context(), nil)
	require.NoError(t, err)
	t.Cleanup(lease.Release)
	direct, err := pgx.Connect(t.Context(), lease.URL())
	require.NoError(t, err)
	_, err = direct.Exec(t.Context(), "CREATE TABLE a (id text PRIMARY KEY); CREATE TABLE b (id text UNIQUE DEFERRABLE INITIALLY DEFERRED)")
	require.NoError(t, err)
	return bench{lease, direct}
}

// connect returns a connection through the relay, and a function that ends it and waits for the relay.
// Like most clients, it asks for TLS first.
func (b bench) connect(t require.TestingT, watch observer) (conn *pgx.Conn, end func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var relays sync.WaitGroup
	relays.Go(func() {
		for {
			program, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() { assert.NoError(t, relay(context.Background(), program, b.lease.Addr, watch)) })
		}
	})
	conn, err = pgx.Connect(context.Background(), b.lease.URLVia(listener.Addr().String())+"?sslmode=prefer")
	require.NoError(t, err)
	return conn, sync.OnceFunc(func() {
		conn.PgConn().Conn().Close()
		listener.Close()
		relays.Wait()
	})
}

// take empties the tables, and returns what they held.
func (b bench) take(t require.TestingT) (rows string) {
	require.NoError(t, b.direct.QueryRow(context.Background(), `WITH x AS (DELETE FROM a RETURNING id), y AS (DELETE FROM b RETURNING id)
		SELECT coalesce(string_agg(id, ' ' ORDER BY id), '') FROM (TABLE x UNION ALL TABLE y) AS both_tables`).Scan(&rows))
	return rows
}

// The ways in which a client can send statements. Each returns the first error.
var styles = map[string]func(context.Context, *pgx.Conn, []string) error{
	"simple":   oneByOne(pgx.QueryExecModeSimpleProtocol),
	"unnamed":  oneByOne(pgx.QueryExecModeExec),
	"prepared": oneByOne(pgx.QueryExecModeCacheStatement),
	"one string": func(ctx context.Context, conn *pgx.Conn, statements []string) error {
		return conn.PgConn().Exec(ctx, strings.Join(statements, ";")).Close()
	},
	"pipeline": func(ctx context.Context, conn *pgx.Conn, statements []string) error {
		var batch pgconn.Batch
		for _, sql := range statements {
			batch.ExecParams(sql, nil, nil, nil, nil)
		}
		return conn.PgConn().ExecBatch(ctx, &batch).Close()
	},
}

func oneByOne(mode pgx.QueryExecMode) func(context.Context, *pgx.Conn, []string) error {
	return func(ctx context.Context, conn *pgx.Conn, statements []string) error {
		for _, sql := range statements {
			rows, _ := conn.Query(ctx, sql, mode)
			if rows.Close(); rows.Err() != nil {
				return rows.Err()
			}
		}
		return nil
	}
}

const insertA, insertB = "INSERT INTO a VALUES ('a')", "INSERT INTO b VALUES ('b')"
