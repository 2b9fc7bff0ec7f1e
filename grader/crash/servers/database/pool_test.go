package database

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// leftovers is all that a database's owner can make or set.
const leftovers = `CREATE TABLE t (id int); CREATE SCHEMA s; CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1'; SELECT lo_create(0);
ALTER ROLE NAME SET work_mem = '1234kB'; ALTER ROLE NAME IN DATABASE NAME SET work_mem = '1234kB'; ALTER DATABASE NAME SET work_mem = '1234kB';
SELECT pg_advisory_lock(1)`

func takeFromNewPool(t *testing.T) (*Pool, *Pooled) {
	t.Helper()
	server, err := Open(t.Context(), nil)
	require.NoError(t, err)
	pool := server.NewPool()
	t.Cleanup(pool.Close)
	db, err := pool.Take(t.Context())
	require.NoError(t, err)
	return pool, db
}

func valueOf(t *testing.T, conn *pgconn.PgConn, query string) string {
	t.Helper()
	result := conn.ExecParams(t.Context(), query, nil, nil, nil, nil).Read()
	require.NoError(t, result.Err)
	return string(result.Rows[0][0])
}

func TestAReturnedDatabaseIsLentAgainEmpty(t *testing.T) {
	pool, db := takeFromNewPool(t)
	program, err := db.Connect(t.Context())
	require.NoError(t, err)
	require.NoError(t, execute(t.Context(), program, strings.ReplaceAll(leftovers, "NAME", db.Name), "BEGIN; LOCK t"))
	pool.Return(t.Context(), db)

	again, err := pool.Take(t.Context())
	require.NoError(t, err)
	defer pool.Return(context.Background(), again)
	assert.Same(t, db, again)
	next, err := again.Connect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "t", valueOf(t, next, `SELECT to_regclass('t') IS NULL AND to_regnamespace('s') IS NULL AND to_regproc('f') IS NULL
		AND NOT EXISTS (TABLE pg_largeobject_metadata) AND pg_try_advisory_lock(1)`))
	assert.NotEqual(t, "1234kB", valueOf(t, next, "SHOW work_mem"))
}

func TestAProgramReachesOnlyItsOwnDatabase(t *testing.T) {
	pool, own := takeFromNewPool(t)
	defer pool.Return(context.Background(), own)
	otherPool, other := takeFromNewPool(t)
	defer otherPool.Return(context.Background(), other)

	for _, name := range []string{other.Name, "postgres", "template1"} {
		_, err := connect(t.Context(), postgresURL(own.Addr, own.Name, own.Password, name), "")
		assert.ErrorContains(t, err, "pg_hba.conf", name)
	}
	const insufficientPrivilege = "42501"
	file := t.TempDir() + "/file"
	for _, statement := range []string{
		"SET ROLE " + other.Name, "ALTER ROLE " + other.Name + " PASSWORD 'new'", "DROP DATABASE " + other.Name,
		"SELECT pg_terminate_backend(" + valueOf(t, other.Conn, "SELECT pg_backend_pid()") + ")",
		"CREATE ROLE spare", "CREATE DATABASE spare", "ALTER SYSTEM SET work_mem = '1MB'", "CREATE EXTENSION file_fdw",
		"SELECT pg_read_file('PG_VERSION')", "SELECT pg_ls_dir('.')", "SELECT lo_import('PG_VERSION')",
		"COPY (SELECT 1) TO '" + file + "'", "COPY (SELECT 1) TO PROGRAM 'true'",
	} {
		assert.ErrorContains(t, execute(t.Context(), own.Conn, statement), insufficientPrivilege, statement)
	}
}

func TestAClosedPoolLeavesNothing(t *testing.T) {
	pool, db := takeFromNewPool(t)
	require.NoError(t, execute(t.Context(), db.Conn, strings.ReplaceAll(leftovers, "NAME", db.Name), "ALTER DATABASE "+db.Name+" IS_TEMPLATE true"))
	pool.Return(t.Context(), db)
	pool.Close()

	nextPool, next := takeFromNewPool(t)
	defer nextPool.Return(context.Background(), next)
	assert.Equal(t, "0", valueOf(t, next.Conn, strings.ReplaceAll(`SELECT (SELECT count(*) FROM pg_roles WHERE rolname = 'NAME')
		+ (SELECT count(*) FROM pg_database WHERE datname = 'NAME')`, "NAME", db.Name)))
	assert.NotEqual(t, "1234kB", valueOf(t, next.Conn, "SHOW work_mem"))
}
