package database

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPlaygroundSchemaKeepsItsOwnTablesUntilItIsEmptied(t *testing.T) {
	server, err := Open(t.Context(), nil)
	require.NoError(t, err)
	createTable := func(schema string, empty bool) error {
		url, err := server.PlaygroundSchema(t.Context(), schema, empty)
		require.NoError(t, err)
		conn, err := pgconn.Connect(t.Context(), url)
		require.NoError(t, err)
		defer conn.Close(t.Context())
		return execute(t.Context(), conn, "CREATE TABLE payments ()")
	}
	require.NoError(t, createTable("test one", true))
	assert.NoError(t, createTable("test_two", true))
	assert.ErrorContains(t, createTable("test one", false), "already exists")
	assert.NoError(t, createTable("test one", true))
}
