package database

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/crash/servers/internal/daemon"
	"ackbook/grader/internal/cachedir"
)

func open(t *testing.T) *Server {
	t.Helper()
	s, err := Open(t.Context(), nil)
	require.NoError(t, err)
	return s
}

func lease(t *testing.T, s *Server, template *Lease) *Lease {
	t.Helper()
	l, err := s.Lease(t.Context(), template)
	require.NoError(t, err)
	t.Cleanup(l.Release)
	return l
}

// query returns the first value of the last result, in a session of its own.
func query(t *testing.T, l *Lease, sql string) (string, error) {
	t.Helper()
	conn, err := l.Connect(t.Context())
	if err != nil {
		return "", err
	}
	defer conn.Close(t.Context())
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	if err != nil || len(results[len(results)-1].Rows) == 0 {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

func TestALeaseCannotReachAnother(t *testing.T) {
	s := open(t)
	ours, theirs := lease(t, s, nil), lease(t, s, nil)
	for _, database := range []string{theirs.Name, "postgres", "template1"} {
		_, err := connect(t.Context(), postgresURL(ours.Addr, ours.Name, ours.Password, database), "")
		assert.ErrorContains(t, err, "no pg_hba.conf entry", database)
	}
	_, err := connect(t.Context(), postgresURL(ours.Addr, theirs.Name, ours.Password, theirs.Name), "")
	assert.ErrorContains(t, err, "password authentication failed")

	for _, sql := range []string{"DROP DATABASE " + theirs.Name, "SET ROLE " + theirs.Name, "CREATE DATABASE more", "SELECT pg_read_file('PG_VERSION')"} {
		_, err := query(t, ours, sql)
		refusal := new(pgconn.PgError)
		require.ErrorAs(t, err, &refusal, sql)
		assert.Equal(t, "42501", refusal.Code, sql)
	}
}

func TestCopiesStartFromTheTemplateAndStayApart(t *testing.T) {
	s := open(t)
	template := lease(t, s, nil)
	_, err := query(t, template, "CREATE EXTENSION pgcrypto; CREATE TABLE t (n serial); INSERT INTO t DEFAULT VALUES")
	require.NoError(t, err)
	for range 2 {
		count, err := query(t, lease(t, s, template), "ALTER TABLE t ADD m int; INSERT INTO t DEFAULT VALUES; SELECT count(*) FROM t")
		require.NoError(t, err)
		assert.Equal(t, "2", count)
	}
}

func TestReleasedAndAbandonedDatabasesAreDropped(t *testing.T) {
	s := open(t)
	kept, released, abandoned := lease(t, s, nil), lease(t, s, nil), lease(t, s, nil)
	inUse, err := released.Connect(t.Context())
	require.NoError(t, err)
	released.Release()
	assert.Error(t, inUse.Ping(t.Context()))

	require.NoError(t, abandoned.keeper.Close(t.Context()))
	require.NoError(t, daemon.Await(t.Context(), func() (bool, error) {
		sessions, err := query(t, kept, "SELECT count(*) FROM pg_stat_activity WHERE application_name = '"+abandoned.Name+"'")
		return sessions == "0", err
	}, nil))
	open(t)
	names, err := query(t, kept, "SELECT string_agg(datname, ' ') FROM pg_database")
	require.NoError(t, err)
	assert.Contains(t, names, kept.Name)
	assert.NotContains(t, names, released.Name)
	assert.NotContains(t, names, abandoned.Name)
}

func TestTheUsersOwnSettingsAreIgnored(t *testing.T) {
	t.Setenv("PGOPTIONS", "-c default_transaction_read_only=on")
	t.Setenv("PGSSLMODE", "require")
	_, err := query(t, lease(t, open(t), nil), "CREATE TABLE t ()")
	assert.NoError(t, err)
}

// useOwnHome gives a test a server that it may stop.
func useOwnHome(t *testing.T) {
	t.Helper()
	if usual := open(t).manager.Load().node(); usual.Local != nil {
		t.Setenv(EnvPostgres, usual.Local.Programs) // rather than install another
	}
	t.Setenv(cachedir.Env, filepath.Join(t.TempDir(), "Zoë's cache"))
	t.Cleanup(func() { _, _ = Stop(context.Background(), nil) })
}

func TestAnIdleServerStopsAndKeepsThePlayground(t *testing.T) {
	useOwnHome(t)
	t.Setenv(daemon.EnvIdle, "2s")
	s := open(t)
	url, err := s.Playground(t.Context())
	require.NoError(t, err)
	conn, err := connect(t.Context(), url, "")
	require.NoError(t, err)
	in := s.manager.Load()
	require.NoError(t, execute(t.Context(), conn, "CREATE TABLE kept AS SELECT 1", "SELECT pg_sleep(4)"), "it runs on while a program is connected")
	require.NoError(t, conn.Close(t.Context()))
	require.NoError(t, daemon.Await(t.Context(), func() (bool, error) { return !in.Watcher.Alive(), nil }, nil))
	assert.False(t, in.node().Host().Alive())

	open(t)
	conn, err = connect(t.Context(), url, "")
	require.NoError(t, err)
	defer conn.Close(t.Context())
	kept, err := anyRow(t.Context(), conn, "SELECT FROM kept")
	require.NoError(t, err)
	assert.True(t, kept)
}

func TestADeadServerIsStartedAgainAndStopLeavesNothing(t *testing.T) {
	useOwnHome(t)
	s := open(t)
	first := lease(t, s, nil)
	require.NoError(t, s.manager.Load().node().Host().Stop(t.Context(), syscall.SIGQUIT))
	assert.Error(t, first.Ping(t.Context()))
	assert.NoError(t, lease(t, s, nil).Ping(t.Context()))

	second := s.manager.Load()
	running, err := Running()
	require.NoError(t, err)
	require.Len(t, running, 1)
	assert.Equal(t, second.addr(), running[0].Addr)

	stopped, err := Stop(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, 1, stopped)
	assert.False(t, second.node().Host().Alive())
	if second.node().Local != nil {
		assert.NoDirExists(t, second.node().Local.Data)
	}
}

func TestSettings(t *testing.T) {
	for _, c := range []struct {
		kind, image, path string
		want              settings
		refusal           string
	}{
		{want: settings{image: DefaultImage, local: true}},
		{kind: "Local", want: settings{local: true}},
		{kind: "docker", want: settings{image: DefaultImage}},
		{kind: "local", image: "postgis", want: settings{image: "postgis"}},
		{kind: "docker", path: "/opt/pg", want: settings{local: true, path: "/opt/pg"}},
		{path: "pg", refusal: "give the full path"},
		{image: "postgis", path: "/opt/pg", refusal: "unset one"},
	} {
		t.Setenv(broker.EnvKind, c.kind)
		t.Setenv(EnvImage, c.image)
		t.Setenv(EnvPostgres, c.path)
		got, err := readSettings()
		if assert.Equal(t, c.want, got); c.refusal != "" {
			assert.ErrorContains(t, err, c.refusal)
		}
	}
}

func TestComposeRunsTheSameImage(t *testing.T) {
	compose, err := os.ReadFile("../../../../docker-compose.yml")
	require.NoError(t, err)
	assert.Contains(t, string(compose), "image: "+DefaultImage+"\n")
}

func TestAnOldInstallationIsPassedOver(t *testing.T) {
	for version, usable := range map[string]bool{"9.6.24": false, "12.22": false, "13.1": true, "18beta1": true} {
		prefix, err := filepath.EvalSymlinks(t.TempDir())
		require.NoError(t, err)
		program := filepath.Join(prefix, "bin", "postgres")
		require.NoError(t, os.Mkdir(filepath.Dir(program), 0o700))
		require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\necho 'postgres (PostgreSQL) "+version+"'\n"), 0o700))
		for _, place := range []string{prefix, filepath.Dir(program), program} {
			assert.Equal(t, usable, strings.HasPrefix(programsAt(place), prefix), "%s at %s", version, place)
		}
	}
}
