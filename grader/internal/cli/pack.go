package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ackbook/grader/internal/classroom/assignment"
	"ackbook/grader/internal/classroom/handout"
	"ackbook/grader/internal/classroom/submission"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/report"
	"ackbook/grader/internal/ui/term"
)

func newPackCommand(a *app) *cobra.Command {
	var out, name string
	cmd := &cobra.Command{
		Use:     "pack",
		GroupID: forStudents,
		Short:   "Zip your work for handing in",
		Long: `Pack zips your programs and quizzes, with a note of which assignment they are
for: the latest one that you have begun. It says what is missing, untouched,
unanswered or will not be graded, but runs no checks.`,
		Example: `  grader pack
  grader pack --assignment week-2 --out week-2.zip`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			wb, err := a.wholeWorkbook()
			if err != nil {
				return err
			}
			chosen, err := loadAssignment(wb, name)
			if name == "" {
				chosen, err = submission.CurrentAssignment(wb)
			}
			if err != nil {
				return err
			}
			return a.pack(term.New(cmd.OutOrStdout()), wb, chosen, cmp.Or(out, wb.Path(submission.PackName)))
		},
	}
	cmd.Flags().StringVar(&name, "assignment", "", "pack for the assignment of this `NAME`, such as week-2")
	cmd.Flags().StringVar(&out, "out", "", "write the zip to `FILE` (default "+submission.PackName+" in the workbook)")
	return cmd
}

func (a *app) pack(screen term.Screen, wb *course.Workbook, chosen *assignment.Assignment, zipName string) error {
	leftOut, err := submission.LeftOut(wb)
	if err != nil {
		return err
	}
	entries, err := submission.Pack(wb, chosen, zipName)
	if err != nil {
		return err
	}
	width := 0
	for _, entry := range entries {
		width = max(width, term.Width(entry.Item.ID))
	}
	for _, entry := range entries {
		report.Advise(screen, a.self(), term.Pad(safetext.Text(entry.Item.ID), width+2), cmp.Or(entry.Lacks, "packed"))
	}
	screen.Println()
	if len(leftOut) > 0 {
		screen.Paragraph("Not packed, as no program or quiz includes them: ", safetext.Text(strings.Join(leftOut, ", ")))
	}
	if edited := handout.EditedLibraries(wb); len(edited) > 0 {
		screen.Paragraph("Your changes to these are not packed; grading uses the originals: ", safetext.Text(strings.Join(edited, ", ")))
	}
	if chosen == nil {
		screen.Printf("Hand in %s\n", safetext.Text(nearby(zipName)))
		return nil
	}
	screen.Println(safetext.Text("Hand in " + nearby(zipName) + " for " + chosen.Name))
	series, _ := assignment.HandedOut(wb) // it only serves a hint
	if i := slices.IndexFunc(series, func(s *assignment.Assignment) bool { return s.Name == chosen.Name }); i > 0 {
		report.Advise(screen, a.self(), "", "To pack for "+series[i-1].Name+" instead, run: grader pack --assignment "+term.Quote(series[i-1].Short()))
	}
	return nil
}
