package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/classroom/assignment"
	"ackbook/grader/internal/classroom/submission"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/sandbox"
	"ackbook/grader/internal/judge/scoring"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/report"
	"ackbook/grader/internal/ui/term"
)

type checkFlags struct {
	submission, html                           string
	solutions, json, fresh, verbose, noSandbox bool
	seed                                       uint32
	minScore                                   float64
}

func newCheckCommand(a *app) *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:     "check [ITEM...]",
		GroupID: forStudents,
		Short:   "Score the lessons and quizzes",
		Long: `Check runs each lesson that you have begun against a private RabbitMQ, marks
the quizzes, and shows the first failure in full. Given one item, it lists each
of that item's checks. An item is named like 02, 02-manual-ack or quiz/01.

A failure is named as soon as it is certain, while the other checks go on.
With --json that goes to standard error.

With --submission it checks somebody else's work, a zip or a folder, just as
"grader grade" would: in the sandbox, and with any hidden checks.

It exits with 0 when nothing attempted fails, 1 when something does or the score
is under --min-score, and 2 when it could not judge.`,
		Example: `  grader check                       everything
  grader check 02 quiz/01            one lesson and one quiz
  grader check --html results.html   also draw the failures on a web page
  grader check 02 --verbose          see what your program did and printed
  grader check 02 --seed 4711        replay the inputs of a failure`,
		ValidArgsFunction: a.completeItems(0, anyItem),
		RunE:              func(cmd *cobra.Command, names []string) error { return a.check(cmd, names, flags) },
	}
	f := cmd.Flags()
	f.StringVar(&flags.submission, "submission", "", "check the work in this zip or folder, at `PATH`, in the sandbox")
	f.BoolVar(&flags.noSandbox, "no-sandbox", false, "run a --submission that you trust without the sandbox")
	f.BoolVarP(&flags.verbose, "verbose", "v", false, "also show the timeline and prints of each check that passes")
	f.BoolVar(&flags.solutions, "solutions", false, "check the solutions")
	f.BoolVar(&flags.json, "json", false, "print JSON in place of the scoreboard")
	f.StringVar(&flags.html, "html", "", "also write the results to `FILE` as a web page")
	f.BoolVar(&flags.fresh, "fresh", false, "ignore saved results")
	f.Uint32Var(&flags.seed, "seed", 0, "make the inputs from `N`, to replay a failure")
	f.Float64Var(&flags.minScore, "min-score", 0, "exit with 1 if the score is under `PERCENT`")
	cmd.MarkFlagsMutuallyExclusive("submission", "solutions")
	cobra.CheckErr(cmd.MarkFlagFilename("html", "html"))
	return cmd
}

func (a *app) check(cmd *cobra.Command, names []string, flags checkFlags) error {
	wb, items, err := a.items(names)
	if err != nil {
		return err
	}
	if err := flags.validate(wb); err != nil {
		return err
	}

	progress := term.NewProgress(cmd.ErrOrStderr())
	progress.Status("Checking")
	options := scoring.Options{
		Fresh: flags.fresh, Seed: flags.seed, Record: flags.verbose,
		Progress: progress.Say, Waiting: noteWaiting(progress), Failing: flags.showFirstFailure(cmd, progress),
	}
	work := course.Work{Root: wb.Root, Solutions: flags.solutions}
	var results verdict.Report
	if cmd.Flags().Changed("submission") {
		if work.Root, err = cachedir.Scratch(); err == nil {
			defer os.RemoveAll(work.Root)
			results, err = flags.scoreSubmission(cmd.Context(), wb, work.Root, items, options)
		}
	} else {
		options.TryFirstStub = true
		results = scoring.New(wb, options).Score(cmd.Context(), work, items)
	}
	progress.Stop()
	if err := cmp.Or(cmd.Context().Err(), err); err != nil {
		return err
	}

	results = report.CourseTotal(wb, results)
	if flags.json {
		err = encodeJSON(cmd, results)
	} else {
		report.Board{Screen: term.New(cmd.OutOrStdout()), Workbook: wb, Work: work, Grader: a.self(), Verbose: flags.verbose}.Scoreboard(results)
	}
	if err == nil && flags.html != "" {
		err = writePage(cmd, flags.html, report.Page{Title: "Results", Report: results, Workbook: wb})
	}
	if err != nil {
		return err
	}
	return flags.outcome(cmd, results)
}

func noteWaiting(progress *term.Progress) func(course.Item, string) {
	return func(lesson course.Item, sentence string) { progress.Note("Lesson " + lesson.Short() + ": " + sentence) }
}

// showFirstFailure tells of one failure, however many lessons fail.
func (f checkFlags) showFirstFailure(cmd *cobra.Command, progress *term.Progress) func(verdict.Item) {
	board := report.Board{Screen: term.New(cmd.OutOrStdout())}
	if f.json { // standard output stays one document
		board.Screen = term.New(cmd.ErrOrStderr())
	}
	var once sync.Once
	return func(partial verdict.Item) {
		once.Do(func() { progress.Above(func() { board.Early(partial) }) })
	}
}

func (f checkFlags) scoreSubmission(ctx context.Context, wb *course.Workbook, dir string, items []course.Item, options scoring.Options) (verdict.Report, error) {
	if _, err := os.Stat(f.submission); err != nil {
		return verdict.Report{}, fmt.Errorf("--submission must be a folder or a zip: %w", err)
	}
	contents, err := submission.Read(ctx, wb, f.submission, dir)
	if err != nil {
		return verdict.Report{}, fmt.Errorf("%s: %w", f.submission, err)
	}
	for _, note := range slices.Concat(submission.Mismatches(contents.Stamp, assignment.Label{}, items), contents.Notes) {
		options.Progress(safetext.Line(note, term.MaxWidth*4))
	}
	runsCode := slices.ContainsFunc(items, func(item course.Item) bool { return !item.IsQuiz() && contents.Worked(item) })
	if runsCode && !f.noSandbox {
		if options.Sandbox, err = sandbox.Require(ctx, wb.Root); err != nil {
			return verdict.Report{}, fmt.Errorf("%w\n\nIf you trust the code as you do your own, pass --no-sandbox", err)
		}
	}
	scorer, results := scoring.New(wb, options), make([]verdict.Item, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		all.Go(func() { results[i] = contents.Score(ctx, scorer, item).Item })
	}
	all.Wait()
	return verdict.NewReport(results), nil
}

// validate finds what it can before the checks run, so that nobody waits for an error.
func (f checkFlags) validate(wb *course.Workbook) error {
	if f.solutions && !wb.HasSolutions() {
		return errNoSolutions
	}
	if inRange := f.minScore >= 0 && f.minScore <= 100; !inRange { // NaN too
		return fmt.Errorf("--min-score is a percentage from 0 to 100, not %v", f.minScore)
	}
	if f.html == "" {
		return nil
	}
	// "--html exercises/02-manual-ack/main.go" is one slip away from "check exercises/02-manual-ack/main.go".
	if slices.Contains([]string{".go", ".md"}, filepath.Ext(f.html)) {
		return fmt.Errorf("--html takes the page to write, such as results.html; it will not write to %s", f.html)
	}
	if _, err := os.Stat(filepath.Dir(f.html)); err != nil {
		return fmt.Errorf("cannot write %s: %w", f.html, err)
	}
	return nil
}

func (f checkFlags) outcome(cmd *cobra.Command, results verdict.Report) error {
	if slices.ContainsFunc(results.Items, report.Unjudged) {
		return exitUnjudged
	}
	if verdict.Round(results.MaxScore*f.minScore/100) > results.Score {
		cmd.PrintErrf("The score, %s of %s, is under %v%%.\n", report.Points(results.Score), report.Points(results.MaxScore), f.minScore)
		return exitFailed
	}
	if slices.ContainsFunc(results.Items, func(item verdict.Item) bool { return item.Status == verdict.Fail }) {
		return exitFailed
	}
	return nil
}

func writePage(cmd *cobra.Command, file string, page report.Page) error {
	var html bytes.Buffer
	if err := page.Write(&html); err != nil {
		return err
	}
	if err := os.WriteFile(file, html.Bytes(), 0o644); err != nil {
		return err
	}
	cmd.PrintErrf("Wrote %s; open it in a browser.\n", safetext.Text(file))
	return nil
}
