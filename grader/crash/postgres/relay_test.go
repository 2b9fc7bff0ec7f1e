package postgres

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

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
