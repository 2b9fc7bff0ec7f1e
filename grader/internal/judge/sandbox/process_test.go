package sandbox

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExitIsTheProgramsOwn(t *testing.T) {
	eachPolicy(t, allPolicies(t), func(t *testing.T, policy Policy) {
		for _, code := range []int{0, 1, 137, 143} {
			exit, said := run(t, policy, probe(t, "exit", fmt.Sprint(code)))
			assert.Equal(t, Exit{Code: code}, exit)
			assert.Empty(t, said)
		}
		exit, said := run(t, policy, probe(t, "panic"))
		assert.Equal(t, Exit{Code: 2}, exit)
		assert.Contains(t, said, "panic: on purpose\n\ngoroutine 1")
	})
}

func TestSignalsReachTheProgram(t *testing.T) {
	eachPolicy(t, allPolicies(t), func(t *testing.T, policy Policy) {
		process, _ := startReady(t, policy, probe(t, "idle"))
		process.Terminate()
		assert.Equal(t, Exit{Code: -1, Signal: syscall.SIGTERM}, process.Wait())

		process, _ = startReady(t, policy, probe(t, "graceful"))
		process.Kill()
		assert.Equal(t, Exit{Code: -1, Signal: syscall.SIGKILL}, process.Wait())

		process, lines := startReady(t, policy, probe(t, "graceful"))
		process.Terminate()
		assert.Equal(t, Exit{}, process.Wait())
		rest, err := io.ReadAll(lines)
		require.NoError(t, err)
		assert.Equal(t, "stopping\n", string(rest))
	})
}

func TestOutputIsWholeAndInOrder(t *testing.T) {
	eachPolicy(t, allPolicies(t), func(t *testing.T, policy Policy) {
		_, said := run(t, policy, probe(t, "print", "300000"))
		assert.Equal(t, "first "+strings.Repeat("x", 300000)+"\n", said)

		var stdout, stderr strings.Builder
		c := probe(t, "print", "1")
		c.Stdout, c.Stderr = &stdout, &stderr
		process, err := policy.Start(c)
		require.NoError(t, err)
		process.Wait()
		assert.Equal(t, []string{"x\n", "first "}, []string{stdout.String(), stderr.String()})
	})
}

func TestEnvIsTheWholeEnvironment(t *testing.T) {
	eachPolicy(t, allPolicies(t), func(t *testing.T, policy Policy) {
		c := probe(t, "env")
		_, said := run(t, policy, c)
		assert.Equal(t, "\n", said)
		c.Env = []string{"A=1", "B=two words"}
		_, said = run(t, policy, c)
		assert.Equal(t, "A=1 B=two words\n", said)
	})
}

func TestTheFirstFileIsDescriptor3(t *testing.T) {
	eachPolicy(t, allPolicies(t), func(t *testing.T, policy Policy) {
		ours, theirs := connectedPair(t)
		fmt.Fprintln(ours, "order")
		c := probe(t, "shop")
		c.Files = []*os.File{theirs}
		exit, said := run(t, policy, c)
		require.Equal(t, Exit{}, exit, said)
		theirs.Close()
		reply, err := io.ReadAll(ours)
		require.NoError(t, err)
		assert.Equal(t, "order\n", string(reply))
	})
}

func TestAPortKeepsWhatADeadProgramSent(t *testing.T) {
	eachPolicy(t, allPolicies(t), func(t *testing.T, policy Policy) {
		c := probe(t, "endpoint")
		c.Ports, c.PortEnv = 2, func(addrs []string) []string { return []string{"ENDPOINT=" + addrs[1]} }
		process, err := policy.Start(c)
		require.NoError(t, err)
		defer process.closeListeners()
		require.Equal(t, Exit{}, process.Wait())
		conn, err := process.Listeners[1].Accept()
		require.NoError(t, err)
		defer conn.Close()
		sent, err := io.ReadAll(conn)
		require.NoError(t, err)
		assert.Equal(t, "hello\n", string(sent))
	})
}

func TestAProgramThatCannotStartIsAnError(t *testing.T) {
	eachPolicy(t, allPolicies(t), func(t *testing.T, policy Policy) {
		var said strings.Builder
		c := Command{Path: filepath.Join(t.TempDir(), "program"), Stdout: &said, Stderr: &said}
		_, err := policy.Start(c)
		require.ErrorContains(t, err, "cannot start program")

		require.NoError(t, os.WriteFile(c.Path, []byte("not a program"), 0o700))
		_, err = policy.Start(c)
		require.ErrorContains(t, err, "exec format error")
		assert.Empty(t, said.String(), "the sandbox's message must not pass for the program's output")
	})
}

func TestWaitEndsTheChildrenOfAnUnconfinedProgram(t *testing.T) {
	leash, theirs := connectedPair(t)
	c := probe(t, "spawn")
	c.Files = []*os.File{theirs}
	_, said := run(t, Policy{}, c)
	assert.Equal(t, "spawned\n", said)
	theirs.Close()
	_, err := leash.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF, "only the child's death closes its end")
}

func TestWaitDoesNotWaitForAChildThatHoldsTheOutput(t *testing.T) {
	_, theirs := connectedPair(t) // the child lives until the test's end closes this
	defer theirs.Close()
	c := probe(t, "daemon")
	c.Files = []*os.File{theirs}
	exit, said := run(t, Policy{}, c)
	assert.Equal(t, Exit{}, exit)
	assert.Equal(t, "spawned\n", said)
}

func TestAPolicyTravelsAsJSON(t *testing.T) {
	names := map[string]bool{}
	for _, policy := range allPolicies(t) {
		encoded, err := json.Marshal(policy)
		require.NoError(t, err)
		var decoded Policy
		require.NoError(t, json.Unmarshal(encoded, &decoded))
		assert.Equal(t, policy, decoded)
		assert.NotContains(t, names, policy.String())
		names[policy.String()] = true
	}
}

func BenchmarkStart(b *testing.B) {
	for name, policy := range allPolicies(b) {
		b.Run(name, func(b *testing.B) {
			c := Command{Path: probePath, Args: []string{"exit", "0"}, Dir: b.TempDir()}
			for b.Loop() {
				process, err := policy.Start(c)
				require.NoError(b, err)
				process.Wait()
			}
		})
	}
}
