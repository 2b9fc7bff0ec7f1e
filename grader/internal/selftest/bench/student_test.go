package bench_test

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/selftest"
)

func BenchmarkEditToVerdict(b *testing.B) {
	w, figures, programs := newWorkspace(b), newTable(b), load(b, "02")
	afterEdit := func(program selftest.Program, code int, name string, args ...string) time.Duration {
		return median(7, func() time.Duration {
			w.save(program)
			return w.time(code, name, args...)
		})
	}
	right, folder := programs.Solution, "./exercises/"+programs.Solution.Lesson.ID

	build := afterEdit(right, 0, "go", "build", "-o", filepath.Join(b.TempDir(), "program"), folder)
	viaMake := afterEdit(right, 0, "make", "check", "EX=02")
	figures.seconds("go build of the edit", build)
	figures.seconds("make check EX=02", viaMake)
	figures.seconds("grader check 02", afterEdit(right, 0, w.grader, "check", "02"))
	figures.seconds("grader watch 02, from the save", watch(w, right))
	figures.seconds("go test", afterEdit(right, 0, "go", "test", folder))
	for _, mistake := range programs.Mistakes {
		if mistake.Shown || mistake.Name == "never acks" {
			figures.seconds("grader check 02, of a program that "+mistake.Name, afterEdit(mistake, 1, w.grader, "check", "02"))
		}
	}
	conventional := median(3, func() time.Duration { return w.conventional(right) })
	figures.seconds("go test on a new broker", conventional)
	figures.ratio("make check over go build (goal: at most 3)", viaMake, build)
	figures.ratio("new broker over make check (goal: at least 8)", conventional, viaMake)
}

// watch times a save until its verdict is printed.
func watch(w workspace, program selftest.Program) time.Duration {
	cmd := w.command(w.grader, "watch", program.Lesson.Short())
	out, err := cmd.StdoutPipe()
	require.NoError(w.b, err)
	require.NoError(w.b, cmd.Start())
	lines := bufio.NewScanner(out)
	awaitScreen := func() {
		for lines.Scan() {
			if strings.HasPrefix(lines.Text(), "Waiting for a save") {
				return
			}
		}
	}
	awaitScreen()
	broken := program
	broken.Source += "not Go"
	took := median(7, func() time.Duration {
		w.save(broken) // so that the lesson is the one on the screen, as it is for a student
		awaitScreen()
		start := time.Now()
		w.save(program)
		awaitScreen()
		return time.Since(start)
	})
	require.NoError(w.b, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // which reports the interrupt
	return took
}

func BenchmarkQuickCommands(b *testing.B) {
	w, figures := newWorkspace(b), newTable(b)
	repeat := func(code int, name string, args ...string) time.Duration {
		return median(15, func() time.Duration { return w.time(code, name, args...) })
	}
	figures.seconds("make check, untouched, nothing changed (goal: 0.3 s)", repeat(0, "make", "check"))
	figures.seconds("grader hint 01 (goal: 0.1 s)", repeat(0, w.grader, "hint", "01"))
	figures.seconds("grader quiz quiz/01 (goal: 0.1 s)", repeat(0, w.grader, "quiz", "quiz/01"))
	edited := load(b, "02").Solution
	figures.seconds("grader reset 02 (goal: 0.1 s)", median(15, func() time.Duration {
		w.save(edited)
		return w.time(0, w.grader, "reset", "02")
	}))
	figures.seconds("grader doctor", repeat(0, w.grader, "doctor"))
	figures.seconds("grader handout", median(3, func() time.Duration { return w.time(0, w.grader, "handout", b.TempDir()) }))
	for _, lesson := range coursetest.Lessons(b) {
		w.save(load(b, lesson.ID).Solution)
	}
	figures.seconds("make check, all solved, nothing changed (goal: 0.3 s)", repeat(0, "make", "check"))
}

func BenchmarkAllSolutions(b *testing.B) {
	w, figures := newWorkspace(b), newTable(b)
	all := median(3, func() time.Duration { return w.time(0, w.grader, "check", "--solutions", "--fresh") })
	var solutions []selftest.Program
	for _, lesson := range coursetest.Lessons(b) {
		solutions = append(solutions, load(b, lesson.ID).Solution)
		figures.seconds("grader check --solutions --fresh "+lesson.Short(), w.time(0, w.grader, "check", "--solutions", "--fresh", lesson.ID))
	}
	w.stopBroker()
	conventional := conventionally(b, solutions)
	figures.seconds("grader check --solutions --fresh", all)
	figures.seconds("go test, a new broker per package, a package per core", conventional)
	figures.ratio("new brokers over grader (goal: at least 5)", conventional, all)
}

// BenchmarkFirstCheck starts twice from an empty build cache, with the modules downloaded.
// The check also has no RabbitMQ in its cache folder.
func BenchmarkFirstCheck(b *testing.B) {
	w, figures := newWorkspace(b), newTable(b)
	cold := func(target string) time.Duration {
		require.NoError(b, os.Remove(w.grader))
		w.env = append(w.env, "GOCACHE="+b.TempDir())
		return w.time(0, "make", target)
	}
	build, check := cold("build"), cold("check")
	figures.seconds("make build", build)
	figures.seconds("make check, which also installs and starts the broker", check)
	figures.ratio("make check over make build (goal: at most 1.3)", check, build)
}
