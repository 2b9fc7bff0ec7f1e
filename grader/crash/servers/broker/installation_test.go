package broker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/cachedir"
)

// layOut makes scripts that only fail, and links written as "name -> target".
func layOut(t *testing.T, entries ...string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		name = filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		if isLink {
			require.NoError(t, os.Symlink(target, name))
		} else {
			require.NoError(t, os.WriteFile(name, []byte("#!/bin/sh\necho broken installation; exit 1\n"), 0o700))
		}
	}
	return root
}

func TestScriptsAreFoundBehindEachPackagesWrapper(t *testing.T) {
	for _, layout := range []struct {
		name, server, scripts, erlang string
		entries                       []string
	}{
		{"Debian", "sbin/rabbitmq-server", "lib/rabbitmq/lib/server/sbin", "lib/erlang/bin", []string{
			"sbin/rabbitmq-server", "lib/rabbitmq/bin/rabbitmq-env -> ../lib/server/sbin/rabbitmq-env"}},
		{"conda", "bin/rabbitmq-server", "lib/rabbitmq/sbin", "lib/erlang/bin", []string{
			"lib/rabbitmq/sbin/wrapper", "bin/rabbitmq-server -> ../lib/rabbitmq/sbin/wrapper"}},
		{"conda's prefix", ".", "lib/rabbitmq/sbin", "lib/erlang/bin", nil},
		{"Homebrew", "sbin/rabbitmq-server", "Cellar/rabbitmq/4/sbin", "opt/erlang/bin", []string{
			"Cellar/rabbitmq/4/sbin/rabbitmq-server", "sbin/rabbitmq-server -> ../Cellar/rabbitmq/4/sbin/rabbitmq-server"}},
	} {
		t.Run(layout.name, func(t *testing.T) {
			root := layOut(t, append(layout.entries, layout.scripts+"/rabbitmq-env", layout.erlang+"/erl")...)
			scripts := scriptsAt(filepath.Join(root, layout.server))
			assert.Equal(t, filepath.Join(root, layout.scripts), scripts)
			assert.Equal(t, []string{filepath.Join(root, layout.erlang)}, erlangDirs(scripts))
		})
	}
}

func TestOwnInstallationComesBeforeOneOnPath(t *testing.T) {
	root := layOut(t, "rabbitmq/current/sbin/rabbitmq-env", "other/rabbitmq-env", "other/rabbitmq-server")
	t.Setenv("PATH", filepath.Join(root, "other"))
	t.Setenv(cachedir.Env, root)
	assert.Equal(t, filepath.Join(root, "rabbitmq/current/sbin"), usualScripts())
	t.Setenv(cachedir.Env, t.TempDir())
	assert.Equal(t, filepath.Join(root, "other"), usualScripts())
}

func TestFailedBootShowsTheOutputAndLeavesNoNode(t *testing.T) {
	root := layOut(t, "sbin/rabbitmq-env", "sbin/rabbitmq-server", "erlang/bin/erl", "erlang/bin/epmd")
	t.Setenv(cachedir.Env, t.TempDir())
	choose(t, "", "", root)
	_, err := Open(t.Context(), Shared, nil)
	assert.ErrorContains(t, err, "broken installation")

	brokers, err := everyBroker()
	require.NoError(t, err)
	require.Len(t, brokers, 1)
	assert.Nil(t, brokers[0].manager.Load())
}
