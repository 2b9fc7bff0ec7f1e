package gradescope

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"

	"ackbook/grader/crash/servers/database"
	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/judge/build"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/scoring"
)

// Prepare does ahead of time what is slow or needs the network, and then shows
// on a stub that grading works.
func (a Autograder) Prepare(ctx context.Context) error {
	_, rules, err := exported(a.Workbook)
	if err != nil {
		return err
	}
	builder, err := build.NewForAuthor(ctx, a.Workbook.Root, a.Sandbox, a.Progress)
	if err != nil {
		return err
	}
	lessons := slices.DeleteFunc(rules.CourseItems(), course.Item.IsQuiz)
	for _, lesson := range lessons {
		if err := a.precompile(ctx, builder, lesson); err != nil {
			return fmt.Errorf("compiling %s: %w", lesson.ID, err)
		}
	}
	if Needs(rules, course.Postgres) {
		if _, err := database.Open(ctx, a.Progress); err != nil {
			return err
		}
	}
	scorer := scoring.New(a.Workbook, scoring.Options{Sandbox: a.Sandbox, Progress: a.Progress, Fresh: true, TryFirstStub: true})
	for _, result := range scorer.Score(ctx, course.Work{Root: a.Workbook.Root}, lessons).Items {
		if result.Message != "" { // a stub fails its checks, but it compiles and is judged
			return fmt.Errorf("trying the stub of %s: %s", result.ID, result.Message)
		}
	}
	return nil
}

// precompile builds a lesson's checks and, for the sake of the libraries that it uses, its stub.
func (a Autograder) precompile(ctx context.Context, builder *build.Builder, lesson course.Item) error {
	if _, err := builder.Tests(ctx, lesson.TestFile()); err != nil {
		return err
	}
	if len(lesson.Hidden) > 0 {
		if _, err := builder.Tests(ctx, lesson.HiddenTestFile()); err != nil {
			return err
		}
	}
	stub, err := build.ReadSource(a.Workbook.Root, path.Dir(lesson.File()))
	if err != nil {
		return err
	}
	dir, err := cachedir.Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	_, err = builder.Program(ctx, stub, dir)
	return err
}
