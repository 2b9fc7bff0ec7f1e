// Package scoring turns a student's work into points: it builds each program,
// runs the lesson's tests on it in another process, and saves the result.
package scoring

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"ackbook/grader/internal/judge/build"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/quiz"
	"ackbook/grader/internal/judge/sandbox"
	"ackbook/grader/internal/judge/verdict"
)

// maxLessons bounds the lessons being judged at once. It is well above the number of cores, because tests mostly wait.
const maxLessons = 64

// Options are the choices of one run. The zero value suits a student.
type Options struct {
	// Fresh ignores saved results.
	Fresh bool
	// Seed replays a run's inputs. Zero picks new ones for each lesson.
	Seed    uint32
	Sandbox sandbox.Policy
	// Progress hears of long waits, from several goroutines.
	Progress func(string)
	// Waiting hears what a stalled program has yet to do, from several goroutines.
	Waiting func(lesson course.Item, sentence string)
	// Failing hears of a lesson's first failure as soon as that is certain, from several goroutines.
	// The result holds that one check, and the others as not started. It is not told of a saved
	// result or an untouched stub, nor of a compile error unless another lesson is being judged.
	Failing func(partial verdict.Item)
	// TryFirstStub makes Score run an untouched stub if it is the next thing
	// to do, so that its checks can tell the first step. A stub that needs
	// more servers than the broker is run only if it is the one item asked for.
	TryFirstStub bool
	// Record asks for the whole timeline of every crash point.
	Record bool
	// FailFast stops a lesson at its first failure. Checks that had not ended are left as not started.
	FailFast bool
}

// savesResults is false where a result would differ from that of a plain run.
func (o Options) savesResults() bool { return !o.Record && !o.FailFast }

// Scorer judges work against the workbook's tests as they were when it was
// first used. It is safe for concurrent use.
type Scorer struct {
	workbook *course.Workbook
	options  Options
	// A student could edit the workbook's go.mod and shop, so work in the workbook has a builder apart.
	studentBuilder, authorBuilder func() (*build.Builder, error)

	prune           func()
	builds, lessons *semaphore.Weighted
	cohorts         map[string]*cohort
	// judging counts the lessons that are being compiled or tested.
	judging atomic.Int32
}

// New returns a Scorer. It does no work until it is used.
func New(workbook *course.Workbook, options Options) *Scorer {
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	if options.Waiting == nil {
		options.Waiting = func(course.Item, string) {}
	}
	if options.Failing == nil {
		options.Failing = func(verdict.Item) {}
	}
	cohorts := map[string]*cohort{}
	for _, item := range workbook.Items {
		cohorts[item.ID] = &cohort{}
	}
	return &Scorer{
		cohorts:  cohorts,
		workbook: workbook,
		options:  options,
		studentBuilder: sync.OnceValues(func() (*build.Builder, error) {
			return build.New(context.Background(), workbook.Root, options.Sandbox, options.Progress)
		}),
		authorBuilder: sync.OnceValues(func() (*build.Builder, error) {
			return build.NewForAuthor(context.Background(), workbook.Root, options.Sandbox, options.Progress)
		}),
		prune:   sync.OnceFunc(pruneCache),
		builds:  semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
		lessons: semaphore.NewWeighted(maxLessons),
	}
}

func (s *Scorer) builder(work course.Work) (*build.Builder, error) {
	if work == (course.Work{Root: s.workbook.Root}) {
		return s.studentBuilder()
	}
	return s.authorBuilder()
}

// Score judges the items side by side.
func (s *Scorer) Score(ctx context.Context, work course.Work, items []course.Item) verdict.Report {
	results := make([]verdict.Item, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		all.Go(func() { results[i] = s.Item(ctx, work, item) })
	}
	all.Wait()

	if s.options.TryFirstStub {
		for i, result := range results {
			worthTrying := !items[i].IsQuiz() && (len(items[i].Servers) == 0 || len(items) == 1)
			if result.Status == verdict.NotStarted && worthTrying {
				results[i] = s.lesson(ctx, work, items[i], true)
			}
			if result.Status != verdict.Pass {
				break
			}
		}
	}
	return verdict.NewReport(results)
}

// Item judges one lesson or quiz.
func (s *Scorer) Item(ctx context.Context, work course.Work, item course.Item) verdict.Item {
	if item.IsQuiz() {
		return quiz.Score(s.workbook, work, item)
	}
	return s.lesson(ctx, work, item, false)
}

// Check runs only the named check, whose status the lesson then has. The others are left as not started,
// and the result is not saved.
func (s *Scorer) Check(ctx context.Context, work course.Work, lesson course.Item, name string) verdict.Item {
	source, err := readSource(work, lesson)
	if err != nil {
		return failedToRun(lesson, err)
	}
	builder, err := s.builder(work)
	if err != nil {
		return failedToRun(lesson, err)
	}
	return s.judge(ctx, builder, source, lesson, name)
}
