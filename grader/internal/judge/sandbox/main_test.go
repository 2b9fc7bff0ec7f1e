package sandbox

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const workbookRoot = "../../../.."

// probePath is testdata/probe, compiled.
var probePath string

// starterEnv holds a starterOrder, and makes the test binary a grader that runs one idle program.
const starterEnv = "SANDBOX_TEST_STARTER"

type starterOrder struct {
	Policy  Policy
	Program string
}

func TestMain(m *testing.M) {
	var order starterOrder
	if json.Unmarshal([]byte(os.Getenv(starterEnv)), &order) == nil {
		process, err := order.Policy.Start(Command{Path: order.Program, Args: []string{"idle"}, Stdout: os.Stdout})
		if err != nil {
			panic(err)
		}
		process.Wait()
		return
	}

	dir, err := os.MkdirTemp("", "probe with space-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	probePath = filepath.Join(dir, "probe")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", probePath, "./testdata/probe")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if said, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, said))
	}
	m.Run()
}

// eachPolicy runs the test under each of the policies.
func eachPolicy(t *testing.T, policies map[string]Policy, test func(*testing.T, Policy)) {
	for name, policy := range policies {
		t.Run(name, func(t *testing.T) { test(t, policy) })
	}
}

func probe(t *testing.T, args ...string) Command {
	return Command{Path: probePath, Args: args, Dir: t.TempDir()}
}

// run returns how the command ended and what it printed.
func run(t *testing.T, policy Policy, c Command) (Exit, string) {
	t.Helper()
	var said strings.Builder
	c.Stdout, c.Stderr = &said, &said
	process, err := policy.Start(c)
	require.NoError(t, err)
	exit := process.Wait()
	process.closeListeners()
	return exit, said.String()
}

// startReady returns once the command has printed its first line.
func startReady(t *testing.T, policy Policy, c Command) (*Process, *bufio.Reader) {
	t.Helper()
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	c.Stdout = writer
	process, err := policy.Start(c)
	writer.Close() // so that the program's end is the pipe's
	require.NoError(t, err)
	t.Cleanup(func() {
		process.Kill()
		process.Wait()
		reader.Close()
	})
	lines := bufio.NewReader(reader)
	line, err := lines.ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "ready\n", line)
	return process, lines
}

// connectedPair returns a socket for the test and its other end for a process.
func connectedPair(t *testing.T) (net.Conn, *os.File) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)
	ours := os.NewFile(uintptr(fds[0]), "ours")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn, os.NewFile(uintptr(fds[1]), "theirs")
}
