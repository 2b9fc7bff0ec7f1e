package bench_test

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/selftest"
	"ackbook/grader/internal/ui/report"
)

var (
	mistakesNamed = flag.String("mistakes", "", "time the first failure only of mistakes whose NN/name matches this `regexp`")
	sampleSize    = flag.Int("sample", 0, "time the first failure of only `N` mistakes, the same in every run")
)

var (
	waitingLine = regexp.MustCompile(`^Lesson \S+: `)
	// setUpLine tells of work that the next check will not repeat.
	setUpLine = regexp.MustCompile(`^(Compiling|Installing|Starting|Replacing) `)
)

// timing is how long after a save each thing came. Zero means that it never did.
type timing struct {
	mistake                  selftest.Program
	binary, waiting, failure time.Duration
}

func (t timing) ratio() float64 { return float64(t.failure) / float64(t.binary) }

func nameOf(mistake selftest.Program) string { return mistake.Lesson.Short() + "/" + mistake.Name }

// BenchmarkFailure times each known mistake from a save to the first line about its
// failure, and compares that with a bare build of the same program.
func BenchmarkFailure(b *testing.B) {
	w, figures := newWorkspace(b), newTable(b)
	var timings []timing
	for _, mistake := range quickMistakes(b) {
		if t := w.timeFailure(mistake); t.failure > 0 {
			timings = append(timings, t)
		} else {
			fmt.Fprintf(figures, "  did not fail, and is left out: %s\n", nameOf(mistake))
		}
	}
	require.NotEmpty(b, timings)
	slices.SortFunc(timings, func(x, y timing) int { return cmp.Compare(x.ratio(), y.ratio()) })

	figures.ratios("all lessons", timings)
	figures.ratios("without the electives", keep(timings, func(t timing) bool { return t.mistake.Lesson.Part == "" }))
	fmt.Fprintln(figures, "  the slowest")
	for _, t := range slices.Backward(timings[max(0, len(timings)-10):]) {
		figures.ratio(fmt.Sprintf("  %5.2f s  %.50s", t.failure.Seconds(), nameOf(t.mistake)), t.failure, t.binary)
	}
	figures.stalls(timings)
}

// quickMistakes returns the chosen mistakes, by lesson, without those that only a long check finds.
func quickMistakes(b *testing.B) (mistakes []selftest.Program) {
	b.Helper()
	wanted, err := regexp.Compile(*mistakesNamed)
	require.NoError(b, err)
	for _, lesson := range coursetest.Lessons(b) {
		tests, err := os.ReadFile(coursetest.Workbook(b).Path(lesson.TestFile()))
		require.NoError(b, err)
		mistakes = append(mistakes, keep(load(b, lesson.ID).Mistakes, func(m selftest.Program) bool {
			return wanted.MatchString(nameOf(m)) && !strings.Contains(string(tests), `.CheckLong("`+m.Check+`"`)
		})...)
	}
	if *sampleSize > 0 && *sampleSize < len(mistakes) {
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(mistakes), func(i, j int) { mistakes[i], mistakes[j] = mistakes[j], mistakes[i] })
		mistakes = mistakes[:*sampleSize]
		slices.SortStableFunc(mistakes, func(x, y selftest.Program) int { return cmp.Compare(x.Lesson.ID, y.Lesson.ID) })
	}
	return mistakes
}

// timeFailure measures again after a check that had to compile a library or start a server.
func (w workspace) timeFailure(mistake selftest.Program) timing {
	const attempts = 4
	for range attempts {
		t := timing{mistake: mistake}
		w.save(mistake)
		t.binary = w.time(0, "go", "build", "-o", filepath.Join(w.Root, "bin", "program"), "./exercises/"+mistake.Lesson.ID)
		if warm := w.checkUntilFailure(&t); warm {
			return t
		}
	}
	w.b.Fatalf("%s: each of %d checks had something to set up", nameOf(mistake), attempts)
	return timing{}
}

// checkUntilFailure reads a check's output from a pipe, and interrupts it at the first failure.
// One that sets something up is left to finish, so that the next finds everything ready.
func (w workspace) checkUntilFailure(t *timing) (warm bool) {
	cmd := w.command(w.grader, "check", t.mistake.Lesson.ID)
	out, err := cmd.StdoutPipe()
	require.NoError(w.b, err)
	cmd.Stderr = cmd.Stdout
	start := time.Now()
	require.NoError(w.b, cmd.Start())
	warm = true
	var printed strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan(); {
		line := lines.Text()
		fmt.Fprintln(&printed, line)
		switch {
		case t.failure > 0:
		case setUpLine.MatchString(line):
			warm = false
		case waitingLine.MatchString(line):
			t.waiting = cmp.Or(t.waiting, time.Since(start))
		case warm && strings.HasPrefix(line, report.EarlyPrefix):
			t.failure = time.Since(start)
			_ = cmd.Process.Signal(os.Interrupt) // it may just have ended
		}
	}
	if err := cmd.Wait(); warm && t.failure == 0 {
		require.NoError(w.b, err, "%s ended with no first failure:\n%s", nameOf(t.mistake), &printed)
	}
	return warm
}

// ratios takes timings that are sorted by their ratio.
func (t *table) ratios(name string, timings []timing) {
	if len(timings) == 0 {
		return
	}
	middle, high := percentile(timings, 50), percentile(timings, 90)
	fmt.Fprintf(t, "  %s: %d mistakes, from a save to the first failure, over go build\n", name, len(timings))
	t.ratio("  median (goal: at most 2)", middle.failure, middle.binary)
	t.ratio("  90th percentile (goal: at most 4)", high.failure, high.binary)
}

// stalls counts from the save, so its times include the build and all that the program did before it stalled.
func (t *table) stalls(timings []timing) {
	const longSilence = 2 * time.Second
	stalled := keep(timings, func(t timing) bool { return t.waiting > 0 })
	slices.SortFunc(stalled, func(x, y timing) int { return cmp.Compare(x.waiting, y.waiting) })
	fmt.Fprintf(t, "  %d mistakes stalled, from a save to what the lab waits for\n", len(stalled))
	if len(stalled) > 0 {
		last := percentile(stalled, 100)
		t.seconds("  median", percentile(stalled, 50).waiting)
		t.seconds(fmt.Sprintf("  slowest: %.50s", nameOf(last.mistake)), last.waiting)
	}
	for _, silent := range keep(timings, func(t timing) bool { return t.waiting == 0 && t.failure > longSilence }) {
		t.seconds(fmt.Sprintf("  told nothing: %.45s", nameOf(silent.mistake)), silent.failure)
	}
}

// percentile uses the nearest rank.
func percentile(sorted []timing, percent float64) timing {
	return sorted[int(math.Ceil(float64(len(sorted))*percent/100))-1]
}

func keep[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(x T) bool { return !wanted(x) })
}
