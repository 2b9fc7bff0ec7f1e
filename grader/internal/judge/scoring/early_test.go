package scoring_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/scoring"
	"ackbook/grader/internal/judge/verdict"
)

// panicking is lesson 02 with a program that fails every check.
func panicking(t *testing.T) (course.Work, course.Item) {
	t.Helper()
	lesson, work := coursetest.Item(t, "02"), course.Work{Root: t.TempDir()}
	coursetest.Save(t, work.Root, lesson.File(), edit(t, coursetest.Solution(t, lesson), "func main() {", `func init() { panic("early") }; func main() {`))
	return work, lesson
}

func count(item verdict.Item, status verdict.Status) (n int) {
	for _, check := range item.Checks {
		if check.Status == status {
			n++
		}
	}
	return n
}

func TestTheFirstFailureIsToldOnceAndTheChecksGoOn(t *testing.T) {
	t.Parallel()
	work, lesson := panicking(t)
	var told []verdict.Item
	options := scoring.Options{Fresh: true, TryFirstStub: true, Failing: func(partial verdict.Item) { told = append(told, partial) }}
	scorer := scoring.New(coursetest.Workbook(t), options)

	result := scorer.Item(t.Context(), work, lesson)
	assert.Greater(t, count(result, verdict.Fail), 1)
	require.Len(t, told, 1)
	assert.Equal(t, 1, count(told[0], verdict.Fail))
	failure, _ := told[0].FirstFailure()
	assert.Contains(t, failure.Message, "ended with a panic")
	assert.Positive(t, failure.Step)

	coursetest.Save(t, work.Root, lesson.File(), string(lesson.Original()))
	stub := scorer.Score(t.Context(), work, []course.Item{lesson}).Items[0]
	assert.Positive(t, count(stub, verdict.Fail))
	assert.Len(t, told, 1, "a stub is meant to fail")
}

func TestAPartialRunIsNeverSaved(t *testing.T) {
	t.Parallel()
	only := coursetest.Item(t, "02").Steps[0].Checks[0].Name
	for name, failFast := range map[string]bool{"only": false, "fail fast": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			work, lesson := panicking(t)
			coursetest.Save(t, work.Root, "exercises/"+lesson.ID+"/unique.go", "package main // "+work.Root)
			scorer := scoring.New(coursetest.Workbook(t), scoring.Options{FailFast: failFast})
			var result verdict.Item
			if failFast {
				result = scorer.Item(t.Context(), work, lesson)
			} else {
				result = scorer.Check(t.Context(), work, lesson, only)
			}
			assert.Equal(t, verdict.Fail, result.Status, result.Message)
			assert.Equal(t, 1, count(result, verdict.Fail))
			assert.Equal(t, len(result.Checks)-1, count(result, verdict.NotStarted))
			_, saved := scorer.Saved(work, lesson)
			assert.False(t, saved)
		})
	}
}

func TestAStubThatNeedsServersRunsOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	lesson, work := coursetest.Item(t, "02"), course.Work{Root: t.TempDir()}
	lesson.Servers = []string{course.Postgres}
	coursetest.Save(t, work.Root, lesson.File(), string(lesson.Original()))
	scorer := scoring.New(coursetest.Workbook(t), scoring.Options{TryFirstStub: true})

	amongOthers := scorer.Score(t.Context(), work, []course.Item{lesson, coursetest.Item(t, "quiz/01")})
	assert.Zero(t, count(amongOthers.Items[0], verdict.Fail))
	alone := scorer.Score(t.Context(), work, []course.Item{lesson})
	assert.Positive(t, count(alone.Items[0], verdict.Fail))
}
