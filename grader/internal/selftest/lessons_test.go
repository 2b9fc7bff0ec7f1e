package selftest_test

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/sandbox"
	"ackbook/grader/internal/judge/scoring"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/selftest"
)

// pageSeed fixes the inputs of the timelines that the pages show.
const pageSeed = 1

// inFlight bounds the programs being judged. They mostly wait, so it is above the number of cores.
var inFlight = make(chan struct{}, 16)

// overlap runs a subtest beside the others. t.Parallel would allow only as many as there are cores.
func overlap(t *testing.T, all *sync.WaitGroup, name string, test func(*testing.T)) {
	all.Go(func() { t.Run(name, test) })
}

func judge(t *testing.T, scorer *scoring.Scorer, program selftest.Program) verdict.Item {
	t.Helper()
	return inTurn(t, program, func(work course.Work) verdict.Item {
		return scorer.Score(t.Context(), work, []course.Item{program.Lesson}).Items[0]
	})
}

// inTurn saves the program as a student's work, and judges it when there is room.
func inTurn(t *testing.T, program selftest.Program, judge func(course.Work) verdict.Item) verdict.Item {
	t.Helper()
	inFlight <- struct{}{}
	defer func() { <-inFlight }()
	work := course.Work{Root: t.TempDir()}
	require.NoError(t, program.WriteTo(work.Root))
	return judge(work)
}

// story is for a failure message: all that went wrong with an item.
func story(item verdict.Item) string {
	parts := []string{item.Message}
	for _, check := range item.Checks {
		if check.Status != verdict.Pass && check.Message != item.Message {
			parts = append(parts, "✗ "+check.Name, check.Story())
		}
	}
	return strings.Join(parts, "\n")
}

func checkNamed(t *testing.T, item verdict.Item, name string) verdict.Check {
	t.Helper()
	i := slices.IndexFunc(item.Checks, func(c verdict.Check) bool { return c.Name == name })
	require.GreaterOrEqual(t, i, 0, "%s has no check %q", item.ID, name)
	return item.Checks[i]
}

// TestSolutionsInTheSandbox covers what a class needs beyond the course: several ports, input, and long arguments.
func TestSolutionsInTheSandbox(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has the sandbox")
	}
	workbook := coursetest.Workbook(t)
	policy, err := sandbox.Require(t.Context(), workbook.Root)
	require.NoError(t, err)
	scorer := scoring.New(workbook, scoring.Options{Fresh: true, Sandbox: policy})
	lessons := slices.DeleteFunc(workbook.Group("production"), course.Item.IsQuiz)
	require.NotEmpty(t, lessons)
	for _, result := range scorer.Score(t.Context(), course.Work{Root: workbook.Root, Solutions: true}, lessons).Items {
		assert.Equal(t, verdict.Pass, result.Status, "%s\n%s", result.ID, story(result))
	}
}

func TestLessons(t *testing.T) {
	anySeed := scoring.New(coursetest.Workbook(t), scoring.Options{Fresh: true, TryFirstStub: true})
	forPages := scoring.New(coursetest.Workbook(t), scoring.Options{Fresh: true, Seed: pageSeed})
	var all sync.WaitGroup
	defer all.Wait()

	for _, lesson := range coursetest.Lessons(t) {
		programs, err := selftest.Load(coursetest.Workbook(t), lesson)
		if !assert.NoError(t, err) {
			continue
		}
		name := func(kind string, p selftest.Program) string { return lesson.Short() + "/" + kind + "/" + p.Name }

		for _, right := range append(programs.Right, programs.Solution) {
			overlap(t, &all, name("right", right), func(t *testing.T) {
				result := judge(t, anySeed, right)
				require.Equal(t, verdict.Pass, result.Status, story(result))
				assert.InDelta(t, lesson.Points(), result.Score, 0)
			})
		}

		stub := selftest.Program{Lesson: lesson, Name: "untouched", Source: string(lesson.Original())}
		overlap(t, &all, name("stub", stub), func(t *testing.T) {
			result := judge(t, anySeed, stub)
			require.Equal(t, verdict.NotStarted, result.Status, story(result))
			require.Empty(t, result.Message)
			assert.Zero(t, result.Score, story(result))
			assert.Equal(t, verdict.Fail, result.Checks[0].Status, "the stub was not run")
		})

		for _, stage := range programs.Stages {
			overlap(t, &all, name("stage", stage), func(t *testing.T) {
				result := judge(t, anySeed, stage)
				first, failed := result.FirstFailure()
				require.True(t, failed, "there is nothing left to do")
				assert.Equal(t, stage.Steps+1, first.Step, story(result))
			})
		}

		for _, mistake := range programs.Mistakes {
			overlap(t, &all, name("mistake", mistake), func(t *testing.T) {
				scorer := anySeed
				if mistake.Shown {
					scorer = forPages
				}
				// The soak runs a mistake through the other checks too.
				result := inTurn(t, mistake, func(work course.Work) verdict.Item { return scorer.Check(t.Context(), work, lesson, mistake.Check) })
				require.NotEqual(t, verdict.Ungraded, result.Status, result.Message)
				check := checkNamed(t, result, mistake.Check)
				if mistake.Since > 0 && mistake.Since > brokerMajor(t) {
					require.Equal(t, verdict.Pass, check.Status, "it is no mistake on this broker\n%s", story(result))
					return
				}
				require.Equal(t, verdict.Fail, check.Status, story(result))
				require.Contains(t, check.Message, mistake.Says, story(result))
				if mistake.Step != 0 {
					assert.Equal(t, mistake.Step, check.Step)
				}
				if mistake.Shown {
					show(t, lesson, check)
				}
			})
		}
	}
}
