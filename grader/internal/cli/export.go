package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"ackbook/grader/internal/classroom/gradescope"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/sandbox"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/report"
	"ackbook/grader/internal/ui/term"
)

func newExportCommand(a *app) *cobra.Command {
	var assignmentName, rubricFile, out string
	cmd := &cobra.Command{
		Use:     "export gradescope",
		GroupID: forInstructors,
		Short:   "Make the autograder zip for Gradescope",
		Long: `Export writes the zip to upload under "Configure Autograder" in a Gradescope
programming assignment. It holds the quiz keys, so keep it from students.`,
		Example: `  grader export gradescope
  grader export gradescope --assignment week-2 --out week-2.zip`,
		ValidArgs: []string{"gradescope"},
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] != "gradescope" {
				return fmt.Errorf("the one system to export to is Gradescope; run: %s export gradescope", a.self())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			wb, err := a.workbook()
			if err != nil {
				return err
			}
			chosen, err := loadAssignment(wb, assignmentName)
			if err != nil {
				return err
			}
			rules, err := gradescope.Export(wb, chosen, rubricFile, out)
			if err != nil {
				return err
			}
			screen := term.New(cmd.OutOrStdout())
			screen.Paragraph("", "Wrote "+safetext.Text(out)+". It holds the quiz keys, so keep it from students.")
			screen.Paragraph("", "In Gradescope, set the autograder's points to "+report.Points(rules.MaxScore())+" and upload the zip.")
			if gradescope.Needs(rules, course.Cluster) || gradescope.Needs(rules, course.Postgres) {
				screen.Paragraph("", "These lessons need more servers. In the assignment's settings, give the container at least 2 CPUs and 3 GB.")
			}
			if chosen.Policy().Applies() {
				screen.Paragraph("", "The late policy goes by the due date and the extensions that you set in Gradescope.")
			}
			if len(rules.Overrides) > 0 {
				screen.Paragraph("", "The rubric's rows for single students do not apply there. Adjust those scores in Gradescope.")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&assignmentName, "assignment", "", assignmentUsage)
	cmd.Flags().StringVar(&rubricFile, "rubric", "", "grade by the rubric in `FILE`")
	cmd.Flags().StringVar(&out, "out", gradescope.DefaultName, "write the zip to `FILE`")
	return cmd
}

// newAutograderCommand is what the exported scripts call.
func newAutograderCommand(a *app) *cobra.Command {
	var user string
	step := func(use string, args int, run func(context.Context, gradescope.Autograder, []string) error) *cobra.Command {
		return &cobra.Command{Use: use, Args: cobra.ExactArgs(args), RunE: func(cmd *cobra.Command, args []string) error {
			wb, err := a.workbook()
			if err != nil {
				return err
			}
			policy, err := sandbox.AsUser(cmd.Context(), wb.Root, user)
			if err != nil {
				return err
			}
			progress := func(news string) { cmd.PrintErrln(safetext.Text(news)) }
			return run(cmd.Context(), gradescope.Autograder{Workbook: wb, Sandbox: policy, Progress: progress}, args)
		}}
	}
	cmd := &cobra.Command{Use: "autograder", Short: "Grade inside a Gradescope container", Hidden: true}
	cmd.PersistentFlags().StringVar(&user, "user", "nobody", "run students' programs as `NAME`")
	cmd.AddCommand(
		step("prepare", 0, func(ctx context.Context, grader gradescope.Autograder, _ []string) error {
			return grader.Prepare(ctx)
		}),
		step("run SUBMISSION RESULTS", 2, func(ctx context.Context, grader gradescope.Autograder, args []string) error {
			return grader.Run(ctx, args[0], args[1])
		}),
	)
	return cmd
}
