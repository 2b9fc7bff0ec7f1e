package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// boxed returns a Box, and a function that runs the probe in it and returns what that printed.
func boxed(t *testing.T, writable ...string) (*Box, func(args ...string) string) {
	box, dir := bubblewrap(t).NewBox(), t.TempDir()
	t.Cleanup(box.Close)
	return box, func(args ...string) string {
		var said strings.Builder
		process, err := box.Start(Command{Path: probePath, Args: args, Dir: dir, Writable: writable, Stdout: &said, Stderr: &said})
		require.NoError(t, err)
		process.Wait()
		return said.String()
	}
}

func TestABoxKeepsFilesUntilItIsReset(t *testing.T) {
	for _, name := range []string{"notes.txt", "/tmp/notes.txt"} {
		box, run := boxed(t)
		run("write", name)
		assert.Equal(t, "written", run("read", name))
		box.Reset()
		assert.Contains(t, run("read", name), "no such file")
	}
}

func TestAnUntouchedSandboxOutlastsAReset(t *testing.T) {
	box, run := boxed(t)
	run("exit", "0")
	first := box.namespace
	box.Reset()
	run("exit", "0")
	assert.Same(t, first, box.namespace)
}

func TestAfterAResetABoxShowsTheNewFileOfAnOldName(t *testing.T) {
	db := privateFile(t, t.TempDir(), "shop.db")
	box, run := boxed(t, db)
	run("write", db)
	box.Reset()
	require.NoError(t, os.Remove(db))
	require.NoError(t, os.WriteFile(db, []byte("new"), 0o600))
	assert.Equal(t, "new", run("read", db))
}

func TestAProgramThatEndsItsSandboxDoesNotStopTheNext(t *testing.T) {
	box, run := boxed(t)
	run("exit", "0")
	first := box.namespace
	run("signal", "1") // the sandbox's own first process
	_, err := first.link.Receive(nil)
	require.Error(t, err, "the link ends with the launcher")
	assert.Equal(t, "first x\n", run("print", "1"))
}

func TestEachProcessInABoxHasItsOwnPortsAndThreads(t *testing.T) {
	box, dir := bubblewrap(t).NewBox(), t.TempDir()
	defer box.Close()
	addrs := map[string]bool{}
	var processes []*Process
	for range 3 {
		process, err := box.Start(Command{
			Path: probePath, Args: []string{"idle"}, Dir: dir,
			Ports: 2, PortEnv: func(own []string) []string { addrs[own[0]], addrs[own[1]] = true, true; return nil },
		})
		require.NoError(t, err)
		processes = append(processes, process)
	}
	assert.Len(t, addrs, 2*len(processes))

	// With the threads of the others and of the launcher, these would be too many.
	greedy, err := box.Start(Command{Path: probePath, Args: []string{"threads", fmt.Sprint(maxThreads() - 10)}, Dir: dir, Env: []string{"GOMAXPROCS=2"}})
	require.NoError(t, err)
	assert.Equal(t, Exit{}, greedy.Wait())
	for _, process := range processes {
		process.Kill()
		process.Wait()
		process.closeListeners()
	}
}

func TestASharedFolderKeepsItsListOfFiles(t *testing.T) {
	eachPolicy(t, confinedPolicies(t), func(t *testing.T, policy Policy) {
		shared := t.TempDir()
		db := privateFile(t, shared, "shop.db")
		command := func(args ...string) Command {
			c := probe(t, args...)
			c.Shared = shared
			return c
		}
		_, said := run(t, policy, command("write", db))
		assert.Equal(t, "written", content(t, db), said)
		assertGuarded(t, policy, command("write", filepath.Join(shared, "more.db")))
		assertGuarded(t, policy, command("remove", db))
	})
}
