//go:build soak

package selftest_test

import (
	"context"
	"crypto/sha256"
	"flag"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/scoring"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/selftest"
)

var soakRuns = flag.Int("runs", 1000, "exercise runs in each half of the soak, at least")

// mostSlips is the share of wrong programs that load may hide.
const mostSlips = 0.005

func TestSoak(t *testing.T) {
	var programs []selftest.Program
	for _, lesson := range coursetest.Lessons(t) {
		loaded, err := selftest.Load(coursetest.Workbook(t), lesson)
		require.NoError(t, err)
		right := append([]selftest.Program{loaded.Solution}, loaded.Right...)
		programs = slices.Concat(programs, loaded.Mistakes, slices.Repeat(right, repeats(lesson, len(right))))
	}
	rand.Shuffle(len(programs), func(i, j int) { programs[i], programs[j] = programs[j], programs[i] })
	major := brokerMajor(t)
	programs = slices.DeleteFunc(programs, func(p selftest.Program) bool { return p.Since > major })

	t.Run("idle", func(t *testing.T) { soak(t, programs) })
	t.Run("saturated", func(t *testing.T) {
		saturate(t.Context())
		soak(t, programs)
	})
}

// repeats says how often each of a lesson's right programs is run in one round. Those of the
// elective meet more servers, and so more races.
func repeats(lesson course.Item, programs int) int {
	runs := programs
	switch {
	case lesson.Needs(course.Cluster):
		runs = 50
	case lesson.Part != "":
		runs = 17
	}
	return (runs + programs - 1) / programs
}

// saturate keeps every core busy until ctx ends.
func saturate(ctx context.Context) {
	cores := runtime.NumCPU()
	runtime.GOMAXPROCS(2 * cores) // leaves the test itself something to run on
	for range cores {
		go func() {
			for sum := sha256.Sum256(nil); ctx.Err() == nil; {
				sum = sha256.Sum256(sum[:])
			}
		}()
	}
}

func soak(t *testing.T, programs []selftest.Program) {
	scorer := scoring.New(coursetest.Workbook(t), scoring.Options{Fresh: true})
	var right, elective, cluster, wrong, slipped, misnamed atomic.Int32
	var all sync.WaitGroup
	for runs := 0; runs < *soakRuns; runs += len(programs) {
		for _, program := range programs {
			all.Go(func() {
				result := judge(t, scorer, program)
				name := program.Lesson.Short() + " " + program.Name
				if program.Check == "" {
					right.Add(1)
					if program.Lesson.Part != "" {
						elective.Add(1)
					}
					if program.Lesson.Needs(course.Cluster) {
						cluster.Add(1)
					}
					assert.Equal(t, verdict.Pass, result.Status, "%s, seed %d\n%s", name, result.Seed, story(result))
					return
				}
				wrong.Add(1)
				assert.NotEqual(t, verdict.Ungraded, result.Status, "%s\n%s", name, result.Message)
				switch check := checkNamed(t, result, program.Check); {
				case result.Status == verdict.Pass:
					slipped.Add(1)
					t.Logf("slipped through: %s, seed %d", name, result.Seed)
				case !strings.Contains(check.Message, program.Says):
					misnamed.Add(1)
					t.Logf("caught, in other words: %s, seed %d\n%s", name, result.Seed, story(result))
				}
			})
		}
	}
	all.Wait()
	t.Logf("%d right programs (%d of the elective, %d on the cluster); %d wrong ones, of which %d slipped through and %d had another diagnosis",
		right.Load(), elective.Load(), cluster.Load(), wrong.Load(), slipped.Load(), misnamed.Load())
	assert.Less(t, float64(slipped.Load()), mostSlips*float64(wrong.Load()))
}
