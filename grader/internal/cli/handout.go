package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ackbook/grader/internal/classroom/handout"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/report"
	"ackbook/grader/internal/ui/term"
)

func newHandoutCommand(a *app) *cobra.Command {
	var name, through, after string
	cmd := &cobra.Command{
		Use:     "handout DIR",
		GroupID: forInstructors,
		Short:   "Make the student edition",
		Long: `Handout writes the workbook without solutions, keys, history or instructors'
pages, to a folder or to a file named .zip. Stubs and quizzes are the originals,
even if you have worked on them.

Later stubs give earlier answers away, so hand the course out in parts, with
--assignment or --through. Students take a later part in with "grader update".
If DIR is a student's folder, the work in it is kept.`,
		Example: `  grader handout ../week-2.zip --assignment week-2
  grader handout ../ackbook-students
  grader handout ackbook-part-1.zip --through 05
  grader handout ackbook-part-2.zip --through 09 --after 05`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			edition, had, err := a.edition(name, through, after)
			if err != nil {
				return err
			}
			// A folder is ready to work in. A zip is what students copy over their work.
			if after != "" || fileset.IsZipName(args[0]) {
				edition.Omit(had)
			}
			screen, target := term.New(cmd.OutOrStdout()), args[0]
			var changes handout.Changes
			switch entries, _ := os.ReadDir(target); {
			case fileset.IsZipName(target):
				err = edition.WriteZip(target)
			case after != "" && len(entries) > 0:
				err = fmt.Errorf("--after needs a zip or a new folder, and %s is in use", target)
			default:
				changes, err = edition.WriteFolder(target, time.Now())
			}
			if err != nil {
				return err
			}
			screen.Paragraph("", safetext.Text(fmt.Sprintf("Wrote the handout to %s: %s.", target, course.Shorts(edition.Items))))
			tellEdition(screen, edition)
			tellChanges(screen, changes)
			report.Advise(screen, "bin/grader", "", "Students who have an earlier handout should not copy this one over it, but run: grader update ZIP-OR-FOLDER")
			return nil
		},
	}
	cmd.Flags().StringVar(&name, "assignment", "", assignmentUsage)
	cmd.Flags().StringVar(&through, "through", "", "stop after lesson `NN` and the quizzes that follow it")
	cmd.Flags().StringVar(&after, "after", "", "for students who have the handout through `NN`: leave out the files that they edit")
	for _, flag := range []string{"through", "after"} {
		cmd.MarkFlagsMutuallyExclusive("assignment", flag)
		_ = cmd.RegisterFlagCompletionFunc(flag, a.completeItems(0, anyItem)) // fails only for a flag that is not there
	}
	return cmd
}

// edition also returns the items that students already have.
func (a *app) edition(name, through, after string) (edition *handout.Edition, had []course.Item, err error) {
	wb, err := a.workbook()
	if err != nil {
		return nil, nil, err
	}
	chosen, err := loadAssignment(wb, name)
	if err != nil {
		return nil, nil, err
	}
	if chosen != nil {
		return handout.ForAssignment(wb, chosen)
	}
	items, err := handout.Through(wb, through)
	if err == nil && after != "" {
		had, err = handout.Through(wb, after)
	}
	if err != nil {
		return nil, nil, err
	}
	if len(had) > len(items) {
		return nil, nil, errors.New("--after names a later lesson than --through")
	}
	edition, err = handout.New(wb, items)
	return edition, had, err
}

func tellEdition(screen term.Screen, edition *handout.Edition) {
	if edition.Assignment != "" {
		screen.Paragraph("", safetext.Text("It is for "+edition.Assignment+", and of version "+edition.Course+" of the course."))
	}
}

func newUpdateCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "update HANDOUT",
		GroupID: forStudents,
		Short:   "Take in a later handout, keeping your work",
		Long: `Update adds the lessons of a later handout, a zip or a folder, to your workbook.
Your programs and quiz answers stay as they are. Any other file that you have
changed is saved under .backups/ before it is replaced.`,
		Example: `  grader update ~/Downloads/ackbook-part-2.zip`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			wb, err := a.workbook()
			if err != nil {
				return err
			}
			edition, err := handout.Open(args[0])
			if err != nil {
				return err
			}
			changes, err := edition.WriteFolder(wb.Root, time.Now())
			if err != nil {
				return err
			}
			screen := term.New(cmd.OutOrStdout())
			if len(changes.Added) > 0 {
				screen.Paragraph("Added: ", itemList(changes.Added))
			} else {
				screen.Paragraph("", "This handout has no new lesson or quiz.")
			}
			tellEdition(screen, edition)
			tellChanges(screen, changes)
			report.Advise(screen, a.self(), "Next: ", "to go on, run: make check")
			return nil
		},
	}
}

// rescue puts back work that a handout was copied over. It never stops a command.
func (a *app) rescue() {
	wb, err := a.workbook()
	if err != nil {
		return
	}
	restored, _ := handout.RestoreWork(wb) // a read-only workbook needs no rescue
	if len(restored) > 0 {
		term.New(os.Stderr).Paragraph("", "A handout was copied over your work. Put back, as the grader last saw it: "+
			itemList(restored)+". Next time, use \"grader update\".")
	}
}

func tellChanges(screen term.Screen, changes handout.Changes) {
	if len(changes.Kept) > 0 {
		screen.Paragraph("Work kept: ", itemList(changes.Kept))
	}
	if len(changes.Replaced) > 0 {
		screen.Paragraph("Edited, and now replaced: ", safetext.Text(strings.Join(changes.Replaced, ", ")))
		screen.Printf("The edited versions are in %s\n", safetext.Text(nearby(changes.Backup)))
	}
}

func itemList(items []course.Item) string { return safetext.Text(course.Shorts(items)) }
