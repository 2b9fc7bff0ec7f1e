package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/selftest"
)

// workspace is a copy of the workbook with a cache, and so brokers, of its own.
type workspace struct {
	*course.Workbook
	b      *testing.B
	grader string
	env    []string
}

func newWorkspace(b *testing.B) workspace {
	b.Helper()
	workbook := coursetest.Fresh(b)
	w := workspace{Workbook: workbook, b: b, grader: coursetest.Grader(b, workbook)}
	w.env = append(os.Environ(), cachedir.Env+"="+filepath.Join(b.TempDir(), "cache"))
	b.Cleanup(w.stopBroker)
	return w
}

func (w workspace) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = w.Root, w.env
	return cmd
}

// time runs a command that must end with the given code.
func (w workspace) time(code int, name string, args ...string) time.Duration {
	cmd, start := w.command(name, args...), time.Now()
	out, _ := cmd.CombinedOutput()
	took := time.Since(start)
	assert.Equal(w.b, code, cmd.ProcessState.ExitCode(), "%s %v\n%s", name, args, out)
	return took
}

func (w workspace) stopBroker() { w.time(0, w.grader, "broker", "stop") }

var edits atomic.Int64

// novel changes the program's code, so that no cache has seen it.
func novel(program selftest.Program) selftest.Program {
	program.Source += fmt.Sprintf("\nvar edit string\n\nfunc init() { edit = \"%d-%d\" }\n", time.Now().UnixNano(), edits.Add(1))
	return program
}

func (w workspace) save(program selftest.Program) {
	assert.NoError(w.b, novel(program).WriteTo(w.Root))
}

// conventional saves the program, and times its tests on a new broker. Stopping that is not counted.
func (w workspace) conventional(program selftest.Program) time.Duration {
	w.stopBroker()
	w.save(program)
	code := 0
	if program.Check != "" || program.Steps > 0 {
		code = 1
	}
	return w.time(code, "go", "test", "-count=1", "./exercises/"+program.Lesson.ID)
}

// conventionally returns how long the programs take the conventional way, one on each core at a time.
func conventionally(b *testing.B, programs []selftest.Program) time.Duration {
	b.Helper()
	queue := make(chan selftest.Program, len(programs))
	for _, program := range programs {
		queue <- program
	}
	close(queue)
	var workspaces []workspace
	for range runtime.NumCPU() {
		w := newWorkspace(b)
		w.conventional(load(b, "09").Solution) // installs and compiles all that is needed
		workspaces = append(workspaces, w)
	}

	var total atomic.Int64
	var all sync.WaitGroup
	for _, w := range workspaces {
		all.Go(func() {
			defer w.stopBroker()
			for program := range queue {
				total.Add(int64(w.conventional(program)))
			}
		})
	}
	all.Wait()
	return time.Duration(total.Load()) / time.Duration(len(workspaces))
}

func load(b *testing.B, lesson string) selftest.Programs {
	b.Helper()
	programs, err := selftest.Load(coursetest.Workbook(b), coursetest.Item(b, lesson))
	require.NoError(b, err)
	return programs
}

// median measures several times, after one that warms the caches.
func median(times int, measure func() time.Duration) time.Duration {
	measure()
	samples := make([]time.Duration, times)
	for i := range samples {
		samples[i] = measure()
	}
	slices.Sort(samples)
	return samples[times/2]
}

// table gathers a benchmark's figures, which are too many for one line of metrics.
type table struct{ strings.Builder }

func newTable(b *testing.B) *table {
	var t table
	b.Cleanup(func() { fmt.Printf("%s\n%s", b.Name(), t.String()) })
	b.ReportMetric(0, "ns/op")
	return &t
}

func (t *table) seconds(name string, took time.Duration) {
	fmt.Fprintf(t, "  %-62s %8.3f s\n", name, took.Seconds())
}

func (t *table) ratio(name string, over, under time.Duration) {
	fmt.Fprintf(t, "  %-62s %8.2f ×\n", name, float64(over)/float64(under))
}
