package bench_test

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/build"
	"ackbook/grader/internal/judge/sandbox"
)

// BenchmarkBuild shows what calling the compiler and linker directly earns where no sandbox
// requires it. It counts CPU time, and gives the go command the same flags.
func BenchmarkBuild(b *testing.B) {
	w, figures := newWorkspace(b), newTable(b)
	for _, lesson := range []string{"02", "09"} { // the second links SQLite
		program := load(b, lesson).Solution
		folder := "exercises/" + program.Lesson.ID
		afterEdit := func(work func()) time.Duration {
			return median(9, func() time.Duration {
				w.save(program)
				return cpuTime(b, work)
			})
		}
		direct := afterEdit(func() {
			builder, err := build.New(b.Context(), w.Root, sandbox.Policy{}, func(string) {})
			require.NoError(b, err)
			source, err := build.ReadSource(w.Root, folder)
			require.NoError(b, err)
			_, err = builder.Program(b.Context(), source, b.TempDir())
			require.NoError(b, err)
		})
		viaGo := afterEdit(func() {
			w.time(0, "go", "build", "-gcflags=-l -dwarf=false", "-ldflags=-s -w", "-o", filepath.Join(b.TempDir(), "program"), "./"+folder)
		})
		figures.seconds("lesson "+lesson+", the compiler and linker, and hashing the workbook", direct)
		figures.seconds("lesson "+lesson+", go build", viaGo)
		figures.ratio("go build over direct calls", viaGo, direct)
	}
}

// cpuTime returns the user and system time that work takes, in this process and its children.
func cpuTime(b *testing.B, work func()) time.Duration {
	b.Helper()
	used := func() (total time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			require.NoError(b, syscall.Getrusage(who, &usage))
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		return total
	}
	before := used()
	work()
	return used() - before
}
