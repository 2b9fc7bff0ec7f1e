package scoring

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/judge/build"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/protocol"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/safetext"
)

func readSource(work course.Work, item course.Item) (build.Source, error) {
	return build.ReadSource(work.Root, path.Dir(work.Name(item)))
}

func isStub(source build.Source, item course.Item) bool {
	return len(source.Files) == 1 && item.IsOriginal([]byte(source.Files[path.Base(item.File())]))
}

func (s *Scorer) lesson(ctx context.Context, work course.Work, item course.Item, tryStub bool) verdict.Item {
	source, err := readSource(work, item)
	if errors.Is(err, fs.ErrNotExist) {
		return uniform(item, verdict.NotStarted, item.Missing())
	}
	if err != nil {
		return failedToRun(item, err)
	}
	untouched := isStub(source, item)
	if untouched && !tryStub {
		return uniform(item, verdict.NotStarted, "")
	}
	result := s.loadOrJudge(ctx, work, source, item)
	if untouched && result.Status == verdict.Fail {
		result.Status = verdict.NotStarted
	}
	return result
}

// judge builds the program, and runs on it the lesson's check of that name, or allChecks.
func (s *Scorer) judge(ctx context.Context, builder *build.Builder, source build.Source, item course.Item, only string) verdict.Item {
	if err := s.lessons.Acquire(ctx, 1); err != nil {
		return failedToRun(item, err)
	}
	defer s.lessons.Release(1)
	s.judging.Add(1)
	defer s.judging.Add(-1)
	scratch, err := cachedir.Scratch()
	if err != nil {
		return failedToRun(item, err)
	}
	defer os.RemoveAll(scratch)

	cohort := s.cohorts[item.ID]
	cohort.join()
	defer cohort.leave()
	program, tests, err := s.compile(ctx, builder, source, item, scratch)
	allCompiled := cohort.doneCompiling()
	if err != nil {
		result := failedToRun(item, err)
		if result.Status == verdict.Fail && s.judging.Load() > 1 {
			s.options.Failing(result)
		}
		return result
	}
	<-allCompiled
	setup := protocol.Setup{Program: program, Seed: cmp.Or(s.options.Seed, protocol.NewSeed()), Sandbox: s.options.Sandbox, Peers: cohort.peers(), Record: s.options.Record}
	run := &testRun{options: s.options, item: item, only: only, binary: tests, setup: setup, quiet: isStub(source, item)}
	result := run.run(ctx)
	if result.Status == verdict.Ungraded && ctx.Err() == nil {
		// The cause may have passed, or lie in the broker. If that cannot be repaired, the tests say why.
		_ = broker.Mend(ctx, s.options.Progress)
		result = run.run(ctx)
	}
	return result
}

func (s *Scorer) compile(ctx context.Context, builder *build.Builder, source build.Source, item course.Item, dir string) (program, tests string, err error) {
	if err := s.builds.Acquire(ctx, 1); err != nil {
		return "", "", err
	}
	defer s.builds.Release(1)
	if program, err = builder.Program(ctx, source, dir); err != nil {
		return "", "", err
	}
	tests, err = builder.Tests(ctx, item.TestFile())
	return program, tests, err
}

// failedToRun is the result of a lesson whose tests never ran: a fail if that
// is the program's fault, and otherwise ungraded.
func failedToRun(item course.Item, err error) verdict.Item {
	if refusal := (*build.Refusal)(nil); errors.As(err, &refusal) {
		return uniform(item, verdict.Fail, "The program does not compile.\n\n"+refusal.Reason)
	}
	return uniform(item, verdict.Ungraded, safetext.Text(err.Error()))
}

// uniform gives the lesson and all its checks one status and message.
func uniform(item course.Item, status verdict.Status, message string) verdict.Item {
	result := tally(item, nil, verdict.Check{Status: status, Message: message})
	result.Status, result.Message = status, message
	return result
}

// tally gives the manifest's points to the checks that passed. The manifest
// alone says which checks there are: one that did not report gets absent.
func tally(item course.Item, reported map[string]verdict.Check, absent verdict.Check) verdict.Item {
	result := verdict.Item{ID: item.ID, Title: item.Title, Core: item.Core, Status: verdict.Pass, MaxScore: item.Points()}
	for i, step := range item.Steps {
		for _, listed := range step.Checks {
			check, ok := reported[listed.Name]
			if !ok {
				check = absent
			}
			// A check names a step itself when the cause of its failure is taught there.
			check.Name, check.Step, check.MaxScore = listed.Name, cmp.Or(check.Step, i+1), listed.Points
			if check.Status == verdict.Pass {
				check.Score = listed.Points
			} else {
				result.Status = verdict.Fail
			}
			result.Score += check.Score
			result.Checks = append(result.Checks, check)
		}
	}
	if i := slices.IndexFunc(result.Checks, func(c verdict.Check) bool { return c.Status == verdict.Ungraded }); i >= 0 {
		result.Status, result.Message = verdict.Ungraded, result.Checks[i].Message
	}
	return result
}
