package cli

import (
	"github.com/spf13/cobra"

	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/student/demo"
	"ackbook/grader/internal/ui/term"
)

func newDemoCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "demo [NAME]",
		GroupID: forStudents,
		Short:   "Test a myth about RabbitMQ on a real broker",
		Long: `Runs a short experiment, and prints its timeline and what the broker did.
Without a name, lists the demos. They leave your work and the playground alone.`,
		Example: `  grader demo
  grader demo at-least-once`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: demo.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			out := term.New(cmd.OutOrStdout())
			if len(args) == 0 {
				for _, d := range demo.All {
					out.Paragraph(term.Pad(d.Name, 20), d.Myth)
				}
				out.Printf("\nEach of these is a myth. To see why: %s demo NAME\n", a.self())
				return nil
			}
			d, err := demo.Lookup(args[0])
			if err != nil {
				return err
			}
			result, err := runDemo(cmd, d)
			if err != nil {
				return err
			}
			out.Paragraph("Myth: ", d.Myth)
			out.Println()
			result.Print(out)
			out.Printf("\nThat was RabbitMQ %s. Read why in docs/myths.md#%s\n", safetext.Text(result.Version), d.Name)
			return nil
		},
	}
}

func runDemo(cmd *cobra.Command, d demo.Demo) (demo.Result, error) {
	progress := term.NewProgress(cmd.ErrOrStderr())
	defer progress.Stop()
	progress.Status("Waiting for RabbitMQ")
	node, err := broker.Open(cmd.Context(), d.Role, progress.Say)
	if err != nil {
		return demo.Result{}, err
	}
	if d.Role != broker.Shared {
		progress.Status("Running the demo, which disturbs RabbitMQ and takes some seconds")
	}
	return d.Run(cmd.Context(), node)
}
