package scoring

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/judge/build"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/verdict"
)

const (
	resultsFolder = "results"
	day           = 24 * time.Hour
)

func pruneCache() {
	cachedir.Prune(resultsFolder, 90*day)
	cachedir.Prune(cachedir.ScratchFolder, day)
	build.Prune(3 * day) // a test binary is large, and linked again in a second
}

// Saved returns the saved result for a lesson's program as it is now, if there is one.
func (s *Scorer) Saved(work course.Work, item course.Item) (verdict.Item, bool) {
	source, err := readSource(work, item)
	if err != nil {
		return verdict.Item{}, false
	}
	_, file, err := s.resultFile(work, source, item)
	if err != nil {
		return verdict.Item{}, false
	}
	return load(file)
}

func (s *Scorer) loadOrJudge(ctx context.Context, work course.Work, source build.Source, item course.Item) verdict.Item {
	builder, file, err := s.resultFile(work, source, item)
	if err != nil {
		return failedToRun(item, err)
	}
	if !s.options.savesResults() {
		return s.judge(ctx, builder, source, item, allChecks)
	}
	if result, ok := load(file); ok && !s.options.Fresh && (s.options.Seed == 0 || s.options.Seed == result.Seed) {
		return result
	}
	s.prune()
	result := s.judge(ctx, builder, source, item, allChecks)
	if result.Status != verdict.Ungraded && ctx.Err() == nil {
		_ = cachedir.WriteJSON(file, result) // if it is not saved, it is judged again
	}
	return result
}

// resultFile names a result after everything that could change it.
func (s *Scorer) resultFile(work course.Work, source build.Source, item course.Item) (*build.Builder, string, error) {
	builder, err := s.builder(work)
	if err != nil {
		return nil, "", err
	}
	tests, err := builder.TestsSum(item.TestFile())
	if err != nil {
		return nil, "", err
	}
	grader, err := executableStamp()
	if err != nil {
		return nil, "", err
	}
	dir, err := cachedir.Dir(resultsFolder)
	name := build.Sum(builder.ProgramSum(source), tests, grader, fmt.Sprint(item), s.options.Sandbox.String(), broker.Settings())
	return builder, filepath.Join(dir, name+".json"), err
}

// executableStamp tells this grader from one built from other sources than the workbook's.
func executableStamp() (string, error) {
	name, err := os.Executable()
	if err != nil {
		return "", err
	}
	info, err := os.Stat(name)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano()), nil
}

func load(file string) (result verdict.Item, ok bool) {
	ok = cachedir.ReadJSON(file, &result)
	return result, ok
}
