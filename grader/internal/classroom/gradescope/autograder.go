package gradescope

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/classroom/late"
	"ackbook/grader/internal/classroom/rubric"
	"ackbook/grader/internal/classroom/submission"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
	"ackbook/grader/internal/judge/sandbox"
	"ackbook/grader/internal/judge/scoring"
	"ackbook/grader/internal/judge/verdict"
)

const (
	// timeLimit ends the run in good time before Gradescope's ten minutes, which would score zero.
	timeLimit = 9 * time.Minute
	// lessonsAtOnce overlaps the lessons' waits, and fits in 768 MB beside two brokers.
	lessonsAtOnce = 3
	notReached    = "The autograder stopped or ran out of time before it had judged this."
)

// Autograder grades one submission by the workbook that Export made.
type Autograder struct {
	Workbook *course.Workbook
	Sandbox  sandbox.Policy
	Progress func(string)
}

// Run grades the folder, and rewrites the results file after every item.
func (a Autograder) Run(ctx context.Context, submitted, resultsFile string) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	set, rules, err := exported(a.Workbook)
	if err != nil {
		return err
	}
	dir, err := cachedir.Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	items := rules.CourseItems()
	sheet := resultSheet{workbook: a.Workbook, rules: rules, file: resultsFile, policy: set.Policy()}
	if sheet.policy.Applies() {
		if sheet.lateness, err = lateness(submitted); err != nil {
			return sheet.start(items, fmt.Sprintf("The time of the submission could not be read: %v.", err))
		}
	}
	contents, err := submission.Read(context.WithoutCancel(ctx), a.Workbook, submitted, dir) // its own limits keep it short
	if err != nil {
		refusal := fmt.Sprintf("The submission was refused: %v.", err)
		sheet.notes = []string{refusal + " Hand in the zip that \"bin/grader pack\" makes."}
		return sheet.start(items, refusal)
	}
	sheet.notes = slices.Concat(submission.Mismatches(contents.Stamp, set.Label(a.Workbook), items), contents.Notes, a.quizNotes(contents, items))
	if !slices.ContainsFunc(items, contents.Worked) {
		return sheet.start(items, "The submission has no work on any item that counts. Is it the right zip?")
	}
	if err := sheet.start(items, notReached); err != nil {
		return err
	}

	scorer := scoring.New(a.Workbook, scoring.Options{Sandbox: a.Sandbox, Progress: a.Progress})
	var group errgroup.Group
	group.SetLimit(lessonsAtOnce)
	for _, quizzes := range []bool{true, false} { // so that no slow lesson holds up a quiz
		for i, item := range items {
			if item.IsQuiz() == quizzes {
				group.Go(func() error { return sheet.record(ctx, i, item, contents.Score(ctx, scorer, item).Item) })
			}
		}
	}
	return group.Wait()
}

// quizNotes tell a student whether the ticks could be read, while the scores are hidden.
func (a Autograder) quizNotes(contents submission.Contents, items []course.Item) (notes []string) {
	for _, item := range items {
		if !item.IsQuiz() || contents.Unclear[item.ID] != "" {
			continue
		}
		lacks := "not handed in"
		if contents.From[item.ID] != "" {
			lacks = submission.Unanswered(a.Workbook, contents.Work, item)
		}
		notes = append(notes, item.ID+": "+cmp.Or(lacks, "all answered"))
	}
	if len(notes) > 0 {
		notes = append(notes, "Quiz scores are shown when grades are published.")
	}
	return notes
}

// resultSheet keeps the results file whole and current.
type resultSheet struct {
	workbook *course.Workbook
	rules    *rubric.Rubric
	file     string
	notes    []string
	policy   late.Policy
	lateness late.Lateness

	mu    sync.Mutex
	items []verdict.Item
}

// start marks every item as ungraded.
func (s *resultSheet) start(items []course.Item, why string) error {
	for _, item := range items {
		s.items = append(s.items, submission.Ungraded(item, why))
	}
	return s.write()
}

func (s *resultSheet) record(ctx context.Context, index int, item course.Item, result verdict.Item) error {
	if ctx.Err() != nil {
		return nil // an interrupted check has no verdict, and the file says so
	}
	if result.Message == item.Missing() {
		result.Message = item.File() + " was not handed in."
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items[index] = result
	return s.write()
}

func (s *resultSheet) write() error {
	grade, notes := s.rules.Apply(s.items), s.notes
	if percent, _ := s.policy.Cost(s.lateness); percent > 0 { // the delay is always known here
		grade.Score = verdict.Round(grade.Score - late.Deduct(percent, grade.Score, grade.MaxScore))
		notes = append([]string{fmt.Sprintf("The work is %s, which costs %g%% of the points.", s.lateness, percent)}, notes...)
	}
	encoded, err := json.MarshalIndent(newResults(s.workbook, grade, notes), "", "  ")
	if err != nil {
		return err
	}
	return fileset.WriteFile(s.file, encoded)
}
