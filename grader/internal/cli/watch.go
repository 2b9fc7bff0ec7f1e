package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/scoring"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/student/watch"
	"ackbook/grader/internal/ui/report"
	"ackbook/grader/internal/ui/term"
)

func newWatchCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "watch [ITEM]",
		GroupID: forStudents,
		Short:   "Check again at every save",
		Long: `Watch shows the first item that is not done, from ITEM onward. It checks
whichever lesson or quiz you save, and moves on when that passes. Keep it open
beside your editor.

  h   show the next hint for the step that fails
  l   list every item with its score
  n   skip to the next item that is not done
  r   run the checks again, ignoring the saved result
  q   quit

Without a terminal it reads no keys, and prints each result until it is stopped.`,
		Example: `  grader watch      carry on where you left off
  grader watch 06   start at lesson 06`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeItems(1, anyItem),
		RunE:              a.watch,
	}
}

func (a *app) watch(cmd *cobra.Command, names []string) error {
	wb, items, err := a.items(names)
	if err != nil {
		return err
	}
	work := course.Work{Root: wb.Root}
	progress := term.NewProgress(cmd.ErrOrStderr())
	defer progress.Stop()
	session := watch.Session{
		Board:    report.Board{Screen: term.New(cmd.OutOrStdout()), Workbook: wb, Work: work, Grader: a.self(), Watching: true},
		Progress: progress,
		Check: func(ctx context.Context, item course.Item, fresh bool, failing func(verdict.Item)) verdict.Item {
			// A new scorer each time sees a broker that was stopped, or a test that was changed, in between.
			options := scoring.Options{Fresh: fresh, Progress: progress.Say, Waiting: noteWaiting(progress), Failing: failing}
			return scoring.New(wb, options).Item(ctx, work, item)
		},
	}
	if term.Interactive(os.Stdin, cmd.OutOrStdout()) {
		keys, restore, err := term.Keys(os.Stdin)
		if err != nil {
			return err
		}
		defer restore()
		session.Keys, session.Board.HintKey = keys, true
	}
	return session.Run(cmd.Context(), items[0])
}
