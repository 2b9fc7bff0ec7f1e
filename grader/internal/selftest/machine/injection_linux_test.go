package machine

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/selftest"
)

// reportsIn is added to a program, which then tells the test its PID and waits to be let go.
const reportsIn = `package main

import ("fmt"; "net"; "os")

func init() {
	if conn, err := net.Dial("tcp", %q); err == nil {
		fmt.Fprintln(conn, os.Getpid())
		conn.Read(make([]byte, 1))
		conn.Close()
	}
}`

// injectFault causes a fault while a check is running the program.
func (w *workspace) injectFault(t *testing.T, fault func(grader, program int)) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	added := path.Join(path.Dir(w.lesson.File()), "report.go")
	coursetest.Save(t, w.workbook.Root, added, fmt.Sprintf(reportsIn, listener.Addr()))
	defer os.Remove(w.workbook.Path(added))

	grader, result := w.startCheck(t)
	require.NoError(t, listener.SetDeadline(time.Now().Add(5*time.Minute)))
	conn, err := listener.Accept()
	require.NoError(t, err)
	listener.Close() // the program's other processes go on
	var program int
	_, err = fmt.Fscanln(conn, &program)
	require.NoError(t, err)
	fault(grader, program)
	conn.Close()
	w.requireNoFail(t, result())
}

// pause stops the processes, and all that descend from them.
func pause(t *testing.T, pids ...int) (resume func()) {
	t.Helper()
	for i := 0; i < len(pids); i++ {
		_ = syscall.Kill(pids[i], syscall.SIGSTOP) // a child may have ended meanwhile
		pids = append(pids, childrenOf(t, pids[i])...)
	}
	return func() {
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
	}
}

func childrenOf(t *testing.T, parent int) (children []int) {
	t.Helper()
	statuses, err := filepath.Glob("/proc/[0-9]*/status")
	require.NoError(t, err)
	for _, name := range statuses {
		if status, _ := os.ReadFile(name); bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", parent)) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(name))) // the pattern matched digits
			children = append(children, pid)
		}
	}
	return children
}

func (w *workspace) testClosedLaptop(t *testing.T) {
	w.injectFault(t, func(grader, _ int) {
		defer pause(t, grader, w.brokerPID(t))()
		time.Sleep(31 * time.Second)
	})
}

func (w *workspace) testPausedBroker(t *testing.T) {
	w.injectFault(t, func(int, int) { time.AfterFunc(5*time.Second, pause(t, w.brokerPID(t))) })
}

func (w *workspace) testKilledProgram(t *testing.T) {
	w.injectFault(t, func(_, program int) { require.NoError(t, syscall.Kill(program, syscall.SIGKILL)) })
}

func (w *workspace) testAlarmInACheck(t *testing.T) {
	w.injectFault(t, func(grader, _ int) {
		defer pause(t, grader)() // or the check would be over first
		w.raiseAlarm(t)
	})
}

func (w *workspace) testManyQueues(t *testing.T) {
	greedy := *w
	greedy.lesson = coursetest.Item(t, "07")
	program, err := selftest.Edit(coursetest.Solution(t, greedy.lesson), [2]string{"func main() {", `func main() {
		conn, _ := amqp.Dial(shop.URL())
		ch, _ := conn.Channel()
		for i := range 5000 {
			ch.QueueDeclare(fmt.Sprint("queue", i), true, false, false, true /* noWait */, nil)
		}`})
	require.NoError(t, err)
	coursetest.Save(t, w.workbook.Root, greedy.lesson.File(), program)

	_, result := greedy.startCheck(t)
	requirePass(t, w.check(t))
	failure, _ := result().FirstFailure()
	assert.Equal(t, verdict.Fail, failure.Status)
	assert.Contains(t, strings.ToLower(failure.Message), "queues")
}
