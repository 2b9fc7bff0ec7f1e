package broker

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/crash/servers/internal/daemon"
)

// shortIdle is long enough for a test to connect. Watchers look four times as often.
const shortIdle = "4s"

// awaitIdleStop returns when the watcher has ended the broker, and then itself.
func awaitIdleStop(t *testing.T, in *instance) {
	t.Helper()
	require.NoError(t, daemon.Await(t.Context(), func() (bool, error) { return !in.Watcher.Alive(), nil }, nil))
	assertGone(t, in)
}

// assertKeptInUse makes the broker look long unused, and waits for its watcher to find otherwise.
func assertKeptInUse(t *testing.T, in *instance) {
	t.Helper()
	used := filepath.Join(in.Dir(), "used")
	require.NoError(t, os.Chtimes(used, time.Unix(1, 0), time.Unix(1, 0)))
	require.NoError(t, daemon.Await(t.Context(), func() (bool, error) {
		info, err := os.Stat(used)
		return !in.Watcher.Alive() || err == nil && info.ModTime().Unix() > 1, nil
	}, nil))
	require.True(t, in.Up())
}

func TestIdlePlaygroundStopsAndKeepsItsMessages(t *testing.T) {
	useOwnHome(t)
	t.Setenv(daemon.EnvIdle, shortIdle)
	for _, role := range []Role{Shared, PlaygroundCluster} {
		t.Run(role.String(), func(t *testing.T) {
			b := open(t, role)
			url, err := b.Playground(t.Context())
			require.NoError(t, err)
			conn, err := amqp.Dial(url)
			require.NoError(t, err)
			ch, err := conn.Channel()
			require.NoError(t, err)
			for _, kind := range []string{"classic", "quorum"} {
				_, err = ch.QueueDeclare(kind, true, false, false, false, amqp.Table{"x-queue-type": kind})
				require.NoError(t, err)
				require.NoError(t, publish(t.Context(), ch, kind, []string{"kept"}))
			}
			in := record(t, b)
			assertKeptInUse(t, in)
			assertMaySetPolicy(t, in)
			if role.IsCluster() {
				_, err = b.SetState(t.Context(), Killed, 0)
				require.NoError(t, err)
			}
			require.NoError(t, conn.Close())
			awaitIdleStop(t, in)

			t.Log("The playground is not given up for a port that is taken.")
			squatter, err := net.Listen("tcp", in.Nodes[0].Addr())
			require.NoError(t, err)
			_, err = Open(t.Context(), role, nil)
			require.ErrorContains(t, err, "is taken")
			require.NoError(t, squatter.Close())

			again, err := open(t, role).Playground(t.Context())
			require.NoError(t, err)
			assert.Equal(t, url, again)
			for _, queue := range []string{"classic", "quorum"} {
				dropped, err := b.Delete(t.Context(), queue)
				require.NoError(t, err)
				assert.Equal(t, 1, dropped, queue)
			}
		})
	}
}

// assertMaySetPolicy logs in as the web UI's user does.
func assertMaySetPolicy(t *testing.T, in *instance) {
	t.Helper()
	access := in.statuses(true)[0].Playground
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, access.Management+"/api/policies/playground/limit",
		strings.NewReader(`{"pattern": "^jobs$", "definition": {"max-length": 1}}`))
	require.NoError(t, err)
	request.SetBasicAuth(access.User, access.Password)
	response, err := managementClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusCreated, response.StatusCode)
}

func TestIdleBrokerOfTheChecksIsDeleted(t *testing.T) {
	useOwnHome(t)
	t.Setenv(daemon.EnvIdle, "four hours")
	_, err := Open(t.Context(), Restartable, nil)
	require.ErrorContains(t, err, "such as 30m")

	t.Setenv(daemon.EnvIdle, shortIdle)
	b := open(t, Restartable)
	l := lease(t, b)
	in := record(t, b)
	assertKeptInUse(t, in)
	l.Release(true)
	awaitIdleStop(t, in)
	assert.Nil(t, b.manager.Load())
	assert.NoDirExists(t, filepath.Join(in.Dir(), "data"))
}
