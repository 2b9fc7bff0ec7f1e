//go:build soak

package selftest_test

import (
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/scoring"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/selftest"
)

// excuse says why some mutants pass.
type excuse struct {
	Why     string
	Mutants []*regexp.Regexp
}

// TestMutants changes each solution in every small way. A mutant must fail, or be excused in testdata/survivors.toml.
func TestMutants(t *testing.T) {
	var known struct{ Survivor []excuse }
	_, err := toml.DecodeFile("testdata/survivors.toml", &known)
	require.NoError(t, err)
	excuseFor := func(name string) int {
		return slices.IndexFunc(known.Survivor, func(e excuse) bool {
			return slices.ContainsFunc(e.Mutants, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
		})
	}

	scorer := scoring.New(coursetest.Workbook(t), scoring.Options{Fresh: true, FailFast: true})
	var unbuilt, caught atomic.Int32
	excused := make([]atomic.Int32, len(known.Survivor))
	var all sync.WaitGroup
	for _, lesson := range coursetest.Lessons(t) {
		overlap(t, &all, lesson.Short(), func(t *testing.T) {
			var mutants sync.WaitGroup
			defer mutants.Wait()
			for _, mutant := range mutate(t, selftest.Program{Lesson: lesson, Source: coursetest.Solution(t, lesson)}) {
				mutants.Go(func() {
					name := lesson.Short() + " " + mutant.Name
					switch result := judge(t, scorer, mutant); {
					case result.Status == verdict.Ungraded:
						t.Errorf("ungraded: %s: %s", name, result.Message)
					case result.Message != "":
						unbuilt.Add(1)
					case result.Status == verdict.Fail:
						caught.Add(1)
					case excuseFor(name) >= 0:
						excused[excuseFor(name)].Add(1)
						t.Logf("excuse %d: %s", excuseFor(name)+1, name)
					default:
						t.Errorf("survived: %s", name)
					}
				})
			}
		})
	}
	all.Wait()
	t.Logf("%d mutants did not compile, %d were caught, and these survived:", unbuilt.Load(), caught.Load())
	for i, e := range known.Survivor {
		t.Logf("%4d %s", excused[i].Load(), e.Why)
	}
}
