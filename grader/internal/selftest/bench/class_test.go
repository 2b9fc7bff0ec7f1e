package bench_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/selftest"
)

// baselineSample is how many of a class's programs are run the conventional way.
const baselineSample = 20

var mostStudents = flag.Int("students", 200, "the largest class to grade")

// courseLessons leaves out the electives, which few classes take.
func courseLessons(b *testing.B) []course.Item {
	return slices.DeleteFunc(coursetest.Workbook(b).Course(), course.Item.IsQuiz)
}

func BenchmarkClass(b *testing.B) {
	d, figures := newWorkspace(b), newTable(b)
	warm, _ := newClass(b, len(courseLessons(b)))
	grade(d, warm, b.TempDir())

	type result struct {
		students, programs int
		took               time.Duration
	}
	var results []result
	var programs []selftest.Program
	for _, students := range []int{20, 200} {
		if students > *mostStudents {
			break
		}
		var class string
		class, programs = newClass(b, students)
		out := b.TempDir()
		took, peak := grade(d, class, out)
		slipped := audit(b, out, programs)
		regrade, _ := grade(d, class, out)
		results = append(results, result{students, len(programs), took})
		figures.seconds(fmt.Sprintf("%d students, %d programs", students, len(programs)), took)
		figures.seconds("  per student", took/time.Duration(students))
		figures.seconds("  per program", took/time.Duration(len(programs)))
		figures.seconds("  regrade, nothing changed", regrade)
		fmt.Fprintf(figures, "  %-62s %8d MB\n", "  the grader's peak memory (goal: under 300)", peak>>10)
		fmt.Fprintf(figures, "  %-62s %8d of %d\n", "  wrong programs that passed", slipped, students)
	}
	d.stopBroker()

	random := rand.New(rand.NewPCG(1, 1))
	random.Shuffle(len(programs), func(i, j int) { programs[i], programs[j] = programs[j], programs[i] })
	each := conventionally(b, programs[:baselineSample]) / baselineSample
	figures.seconds("a new broker per package, a package per core: per program", each)
	for _, r := range results {
		figures.ratio(fmt.Sprintf("new brokers over grader, %d students (goal: at least 10)", r.students), each*time.Duration(r.programs), r.took)
	}
}

// newClass writes a folder for each student. They are spread evenly through the
// course, and each has a mistake or a half-done step in their latest lesson.
func newClass(b *testing.B, students int) (dir string, programs []selftest.Program) {
	b.Helper()
	var lessons []selftest.Programs
	for _, lesson := range courseLessons(b) {
		lessons = append(lessons, load(b, lesson.ID))
	}
	dir = b.TempDir()
	random := rand.New(rand.NewPCG(uint64(students), 0))
	quiz := coursetest.Item(b, "quiz/01")
	for student := range students {
		root := filepath.Join(dir, fmt.Sprintf("student-%03d", student))
		latest := student * len(lessons) / students
		for i, lesson := range lessons[:latest+1] {
			choices := append(slices.Clone(lesson.Right), lesson.Solution)
			if i == latest {
				choices = slices.DeleteFunc(slices.Concat(lesson.Mistakes, lesson.Stages), func(p selftest.Program) bool { return p.Since > 0 })
			}
			program := choices[random.IntN(len(choices))]
			require.NoError(b, novel(program).WriteTo(root))
			programs = append(programs, program)
		}
		coursetest.Save(b, root, quiz.File(), coursetest.Solution(b, quiz))
	}
	return dir, programs
}

// audit fails unless every right program has passed, and counts the wrong ones that have too.
func audit(b *testing.B, out string, programs []selftest.Program) (slipped int) {
	b.Helper()
	data, err := os.ReadFile(filepath.Join(out, "results.json"))
	require.NoError(b, err)
	var results struct{ Students []verdict.Report }
	require.NoError(b, json.Unmarshal(data, &results))
	var judged []verdict.Item
	for _, student := range results.Students {
		judged = append(judged, slices.DeleteFunc(student.Items, func(item verdict.Item) bool {
			return item.Status == verdict.NotStarted || course.Item{ID: item.ID}.IsQuiz()
		})...)
	}
	require.Len(b, judged, len(programs))
	for i, program := range programs {
		require.NotEqual(b, verdict.Ungraded, judged[i].Status)
		if program.Check == "" && program.Steps == 0 {
			require.Equal(b, verdict.Pass, judged[i].Status, "%s: %s", program.Lesson.ID, program.Name)
		} else if judged[i].Status == verdict.Pass {
			slipped++
		}
	}
	return slipped
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// grade times grader grade, and reads the peak memory of that process alone, in KiB.
func grade(d workspace, class, out string) (took time.Duration, peak int) {
	cmd, start := d.command(d.grader, "grade", class, "--out", out), time.Now()
	cmd.Stderr = &strings.Builder{}
	require.NoError(d.b, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			require.NoError(d.b, err, "%s", cmd.Stderr)
			return time.Since(start), peak
		case <-time.After(200 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // gone once it ends
			if match := peakMemory.FindSubmatch(status); match != nil {
				peak, _ = strconv.Atoi(string(match[1]))
			}
		}
	}
}
