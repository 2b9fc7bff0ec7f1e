package postgres

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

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

func TestATransactionLooksTheSameInEveryStyle(t *testing.T) {
	b := newBench(t)
	transaction := []string{"BEGIN", insertA, insertB, "COMMIT"}
	whole := []string{"BEGIN", "  INSERT INTO a 1", "  INSERT INTO b 1", "COMMIT"}
	for name, send := range styles {
		t.Run(name, func(t *testing.T) {
			play := func(watch *script) (status byte, err error) {
				conn, end := b.connect(t, watch)
				defer end()
				err = send(t.Context(), conn, transaction)
				return conn.PgConn().TxStatus(), err
			}
			watch := &script{}
			_, err := play(watch)
			require.NoError(t, err)
			assert.Equal(t, whole, watch.seen())
			assert.Equal(t, "a b", b.take(t))

			_, err = play(once("COMMIT", drop))
			assert.Error(t, err)
			assert.Empty(t, b.take(t), "dropped before the commit")

			_, err = play(&script{dropAfter: "COMMIT"})
			assert.Error(t, err, "the program must not hear of the commit")
			assert.Equal(t, "a b", b.take(t), "dropped after the commit")

			status, err := play(once("COMMIT", fail))
			assert.ErrorContains(t, err, "40001")
			assert.EqualValues(t, 'I', status, "a failed commit ends its transaction")
			assert.Empty(t, b.take(t))

			_, err = play(once("INSERT INTO b", fail))
			assert.ErrorContains(t, err, "40001")
			assert.Empty(t, b.take(t))
		})
	}
}

func TestStatementsSentTogetherCommitTogether(t *testing.T) {
	b := newBench(t)
	for _, name := range []string{"pipeline", "one string"} {
		watch := once("COMMIT", fail)
		conn, end := b.connect(t, watch)
		assert.ErrorContains(t, styles[name](t.Context(), conn, []string{insertA, insertB}), "40001")
		assert.Empty(t, b.take(t))
		require.NoError(t, styles[name](t.Context(), conn, []string{insertA, insertB}))
		assert.Equal(t, "a b", b.take(t))
		seen := watch.seen()
		assert.Equal(t, []string{"COMMIT fails", "  INSERT INTO a 1", "  INSERT INTO b 1", "COMMIT"}, seen[len(seen)-4:], name)
		end()
	}
}

func TestALoneStatementHasCommittedWhenItIsReported(t *testing.T) {
	b := newBench(t)
	for name, send := range styles {
		watch := &script{dropAfter: "INSERT INTO a"}
		conn, end := b.connect(t, watch)
		assert.Error(t, send(t.Context(), conn, []string{"INSERT INTO b VALUES ('b'), ('b')"}))
		assert.Error(t, send(t.Context(), conn, []string{"SELECT * FROM missing"}))
		assert.Error(t, send(t.Context(), conn, []string{insertA}))
		end()
		assert.Equal(t, []string{"INSERT INTO b fails", "SELECT FROM missing fails", "INSERT INTO a 1"}, watch.seen(), name)
		assert.Equal(t, "a", b.take(t), name)
	}
}

// Any statements, in any style, end the same through the relay as without it.
func TestTheRelayChangesNothing(t *testing.T) {
	b := newBench(t)
	tapped, end := b.connect(t, &script{})
	defer end()
	plain, err := pgx.Connect(t.Context(), b.lease.URL())
	require.NoError(t, err)
	statement := rapid.SampledFrom([]string{
		"BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT s", "ROLLBACK TO s", insertA, insertB, "TABLE a", "SELECT 1/0", "TABLE missing", "-- ping",
	})
	style := rapid.SampledFrom([]string{"simple", "unnamed", "prepared", "one string", "pipeline"})
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		batches := rapid.SliceOfN(rapid.SliceOfN(statement, 1, 4), 1, 4).Draw(t, "batches")
		names := rapid.SliceOfN(style, len(batches), len(batches)).Draw(t, "styles")
		play := func(conn *pgx.Conn) (outcomes []string) {
			for i, batch := range batches {
				err := styles[names[i]](ctx, conn, batch)
				outcomes = append(outcomes, fmt.Sprintf("%v %c", err, conn.PgConn().TxStatus()))
			}
			require.NoError(t, conn.PgConn().Exec(ctx, "ROLLBACK").Close())
			return append(outcomes, b.take(t))
		}
		require.Equal(t, play(plain), play(tapped))
	})
}

func TestArgumentsAndRowsAreShown(t *testing.T) {
	watch := &script{}
	conn, end := newBench(t).connect(t, watch)
	const id = "0f8fad5b-d9cb-469f-a165-70867728950e"
	_, err := conn.Exec(t.Context(), "SELECT 123456789 + 1 WHERE $1::uuid IS NOT NULL", id)
	require.NoError(t, err)
	end()
	assert.Contains(t, watch.texts, id)
	assert.Contains(t, watch.texts, "123456790")
}

func TestCopyNotifyAndCancelPassThrough(t *testing.T) {
	b, watch := newBench(t), &script{}
	conn, end := b.connect(t, watch)
	defer end()
	_, err := conn.CopyFrom(t.Context(), pgx.Identifier{"a"}, []string{"id"}, pgx.CopyFromRows([][]any{{"x"}, {"y"}}))
	require.NoError(t, err)
	assert.Equal(t, "x y", b.take(t))

	// libpq copies in the extended protocol, with a Sync before the data and another after.
	frontend := conn.PgConn().Frontend()
	for _, m := range []pgproto3.FrontendMessage{
		&pgproto3.Parse{Query: "COPY a FROM STDIN"}, &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Sync{},
		&pgproto3.CopyData{Data: []byte("z\n")}, &pgproto3.CopyDone{}, &pgproto3.Sync{},
	} {
		frontend.Send(m)
	}
	require.NoError(t, frontend.Flush())
	for ready := false; !ready; {
		m, err := conn.PgConn().ReceiveMessage(t.Context())
		require.NoError(t, err)
		_, ready = m.(*pgproto3.ReadyForQuery)
	}
	assert.Equal(t, "z", b.take(t))
	assert.Equal(t, []string{"COPY a 2", "COPY a 1"}, watch.seen())

	_, err = conn.Exec(t.Context(), "LISTEN outbox")
	require.NoError(t, err)
	_, err = b.direct.Exec(t.Context(), "NOTIFY outbox, 'news'")
	require.NoError(t, err)
	notification, err := conn.WaitForNotification(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "news", notification.Payload)

	// A request to cancel does nothing until the statement has begun.
	sleeping := make(chan error)
	go func() { sleeping <- conn.PgConn().Exec(t.Context(), "SELECT pg_sleep(600)").Close() }()
	for {
		require.NoError(t, conn.PgConn().CancelRequest(t.Context()))
		select {
		case err := <-sleeping:
			assert.ErrorContains(t, err, "57014")
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func TestTheLocksOfADeadProgramAreFreeWhenTheRelayReturns(t *testing.T) {
	b := newBench(t)
	conn, end := b.connect(t, &script{})
	_, err := conn.Exec(t.Context(), "BEGIN; LOCK a")
	require.NoError(t, err)
	end()
	_, err = b.direct.Exec(t.Context(), "BEGIN; LOCK a NOWAIT; COMMIT")
	assert.NoError(t, err)
}

func TestABatchBlamesTheStatementThatCannotBePrepared(t *testing.T) {
	watch := &script{}
	conn, end := newBench(t).connect(t, watch)
	defer end()
	var batch pgx.Batch
	for _, sql := range []string{insertA, "INSERT INTO missing VALUES (1)", insertB} {
		batch.Queue(sql)
	}
	require.ErrorContains(t, conn.SendBatch(t.Context(), &batch).Close(), "42P01")
	assert.Equal(t, []string{"INSERT INTO missing fails"}, watch.seen())
}

func TestAFailedCommitLosesNoNotification(t *testing.T) {
	b := newBench(t)
	conn, end := b.connect(t, once("COMMIT", fail))
	defer end()
	require.NoError(t, styles["simple"](t.Context(), conn, []string{"LISTEN outbox", "BEGIN"}))
	_, err := b.direct.Exec(t.Context(), "NOTIFY outbox, 'first'")
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), "COMMIT")
	require.Error(t, err)
	_, err = b.direct.Exec(t.Context(), "NOTIFY outbox, 'second'")
	require.NoError(t, err)

	notification, err := conn.WaitForNotification(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "first", notification.Payload)
}

func TestACopyEndsAtItsFirstBadRow(t *testing.T) {
	b, watch := newBench(t), &script{}
	conn, end := b.connect(t, watch)
	defer end()
	endless := pgx.CopyFromFunc(func() ([]any, error) { return []any{nil}, nil })
	_, err := conn.CopyFrom(t.Context(), pgx.Identifier{"a"}, []string{"id"}, endless)
	require.ErrorContains(t, err, "23502")

	_, err = conn.CopyFrom(t.Context(), pgx.Identifier{"a"}, []string{"id"}, pgx.CopyFromRows([][]any{{"order41"}}))
	require.NoError(t, err)
	assert.Equal(t, []string{"COPY a fails", "COPY a 1"}, watch.seen())
	assert.Contains(t, watch.texts, "order41")
}

func TestOnlyAFullServerIsTheMachinesFault(t *testing.T) {
	refusal := func(text string) error {
		return serverError(encode(&pgproto3.ErrorResponse{Code: "53300", Message: text}))
	}
	assert.ErrorIs(t, refusal("sorry, too many clients already"), ErrServer)
	assert.NotErrorIs(t, refusal(`too many connections for role "lease_a"`), ErrServer)
}
