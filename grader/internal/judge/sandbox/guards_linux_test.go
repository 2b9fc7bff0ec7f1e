package sandbox

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// assertGuarded shows that the command works unconfined and fails under the policy.
func assertGuarded(t *testing.T, policy Policy, c Command) {
	t.Helper()
	exit, said := run(t, policy, c)
	assert.NotEqual(t, Exit{}, exit, "%s got through: %s", c.Args, said)
	c.Dir = t.TempDir()
	exit, said = run(t, Policy{}, c)
	assert.Equal(t, Exit{}, exit, "%s fails even unconfined: %s", c.Args, said)
}

func privateFile(t *testing.T, dir, name string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(name), 0o600))
	return path
}

func content(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestOnlyNamedFilesCanBeUsed(t *testing.T) {
	eachPolicy(t, confinedPolicies(t), func(t *testing.T, policy Policy) {
		dir, sources := t.TempDir(), t.TempDir()
		key, source, db := privateFile(t, t.TempDir(), "key"), privateFile(t, sources, "main.go"), privateFile(t, dir, "shop.db")
		command := func(args ...string) Command {
			return Command{Path: probePath, Args: args, Dir: dir, Readable: []string{sources}, Writable: []string{db}}
		}

		_, said := run(t, policy, command("read", source))
		assert.Equal(t, "main.go", said)
		_, said = run(t, policy, command("write", "shop.db"))
		assert.Equal(t, "written", content(t, db), said)
		exit, said := run(t, policy, command("write", "notes.txt"))
		assert.Equal(t, Exit{}, exit, said)

		assertGuarded(t, policy, command("read", key))
		assertGuarded(t, policy, command("write", key))
		assertGuarded(t, policy, command("write", source))
		assertGuarded(t, policy, command("write", filepath.Join(sources, "new.go")))
		assertGuarded(t, policy, command("remove", db))
	})
}

func TestBubblewrapHidesEvenPublicFiles(t *testing.T) {
	c := probe(t, "read", "classmate.go")
	require.NoError(t, os.Chmod(privateFile(t, c.Dir, "classmate.go"), 0o644))
	_, said := run(t, bubblewrap(t), c)
	assert.Contains(t, said, "no such file")

	c.Args = []string{"write", "notes.txt"}
	run(t, bubblewrap(t), c)
	assert.NoFileExists(t, filepath.Join(c.Dir, "notes.txt"))

	c.Args = []string{"write", "/ackbook-probe"}
	exit, _ := run(t, bubblewrap(t), c)
	assert.Equal(t, 1, exit.Code, "the root folder has no cap on its size, so it must be read-only")
}

func TestOtherSocketsAreOutOfReach(t *testing.T) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer tcp.Close()
	assertGuarded(t, bubblewrap(t), probe(t, "tcp", tcp.Addr().String()))

	dir, err := os.MkdirTemp("", "") //nolint:usetesting // a socket's path must be short
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	for _, addr := range []string{filepath.Join(dir, "s"), "@" + dir} {
		local, err := net.Listen("unix", addr)
		require.NoError(t, err)
		defer local.Close()
		c := probe(t, "unix", addr)
		c.Readable = []string{dir}
		eachPolicy(t, confinedPolicies(t), func(t *testing.T, policy Policy) { assertGuarded(t, policy, c) })
	}
}

func TestOtherProcessesCannotBeSignalled(t *testing.T) {
	eachPolicy(t, confinedPolicies(t), func(t *testing.T, policy Policy) {
		victim, _ := startReady(t, Policy{}, probe(t, "idle"))
		assertGuarded(t, policy, probe(t, "signal", fmt.Sprint(victim.program.(*child).cmd.Process.Pid)))
	})
}

func TestWaysRoundTheLimitsAreRefused(t *testing.T) {
	eachPolicy(t, confinedPolicies(t), func(t *testing.T, policy Policy) {
		for _, action := range []string{"shared-memory", "stack-memory", "memfd", "mprotect", "unshare", "untether", "listen", "chmod"} {
			assertGuarded(t, policy, probe(t, action))
		}
		_, theirs := connectedPair(t)
		defer theirs.Close()
		c := probe(t, "spawn")
		c.Files = []*os.File{theirs}
		assertGuarded(t, policy, c)
	})
}

// runHeld holds the probe until Start has returned, when even an unconfined one has its limits.
func runHeld(t *testing.T, policy Policy, args ...string) (Exit, string) {
	hold, theirs := connectedPair(t)
	defer theirs.Close()
	var said strings.Builder
	c := probe(t, args...)
	c.Env, c.Files, c.Stdout, c.Stderr = []string{"HOLD=1"}, []*os.File{theirs}, &said, &said
	process, err := policy.Start(c)
	require.NoError(t, err)
	hold.Close()
	return process.Wait(), said.String()
}

func TestLimitsAreTheSameUnderEveryPolicy(t *testing.T) {
	eachPolicy(t, allPolicies(t), func(t *testing.T, policy Policy) {
		for _, test := range []struct{ action, within, beyond, message string }{
			{"grow", "128", "300", "memory"},
			{"allocate", "128", "1024", "memory"},
			{"bigfile", "8", "17", "file too large|no space left"},
			{"descriptors", "200", "300", "too many open files"},
		} {
			exit, said := runHeld(t, policy, test.action, test.within)
			assert.Equal(t, Exit{}, exit, said)
			_, said = runHeld(t, policy, test.action, test.beyond)
			assert.Regexp(t, test.message, said)
		}
		_, said := runHeld(t, policy, "cpu-limit")
		assert.Equal(t, "60", said)
	})
}

func TestThreadsAreCapped(t *testing.T) {
	eachPolicy(t, confinedPolicies(t), func(t *testing.T, policy Policy) {
		exit, said := run(t, policy, probe(t, "threads", "64"))
		assert.Equal(t, Exit{}, exit, said)
		_, said = run(t, policy, probe(t, "threads", fmt.Sprint(sharedThreads*maxThreads())))
		assert.Contains(t, said, "failed to create new OS thread")
	})
}

func TestOneSandboxsThreadsDoNotCountAgainstAnother(t *testing.T) {
	for range maxThreads()/6 + 1 { // each has more than 6, with its launcher's
		startReady(t, bubblewrap(t), probe(t, "idle"))
	}
	exit, said := run(t, bubblewrap(t), probe(t, "threads", fmt.Sprint(maxThreads()/2)))
	assert.Equal(t, Exit{}, exit, said)
}

func TestScratchSpaceIsCapped(t *testing.T) {
	_, said := run(t, bubblewrap(t), probe(t, "fill", "17"))
	assert.Contains(t, said, "no space left")
	exit, _ := run(t, bubblewrap(t), probe(t, "litter", "1100"))
	assert.Equal(t, syscall.SIGKILL, exit.Signal)
}
