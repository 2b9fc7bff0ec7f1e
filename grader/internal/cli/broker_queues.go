package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/term"
)

func newBrokerListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the playground's queues, with their ready and unacked messages",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			queues, err := onPlayground(cmd, func(ctx context.Context, b *broker.Broker) ([]broker.Queue, error) { return b.Queues(ctx) })
			if err != nil {
				return err
			}
			if asJSON {
				return encodeJSON(cmd, map[string]any{"queues": queues})
			}
			return printQueues(cmd, queues, playgroundRole(cmd))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printQueues(cmd *cobra.Command, queues []broker.Queue, role broker.Role) error {
	if len(queues) == 0 {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "The playground has no queues.")
		return err
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	row := func(name, durable, ready, unacked, kind, leader any) {
		fmt.Fprintf(table, "%v\t%v\t%v\t%v", name, durable, ready, unacked)
		if role.IsCluster() {
			fmt.Fprintf(table, "\t%v\t%v", kind, leader)
		}
		fmt.Fprintln(table)
	}
	row("QUEUE", "DURABLE", "READY", "UNACKED", "TYPE", "LEADER")
	for _, q := range queues {
		durable := map[bool]string{true: "yes", false: "no"}[q.Durable]
		leader := "none"
		if q.Node > 0 {
			leader = fmt.Sprint("node ", q.Node)
		}
		row(safetext.Line(q.Name, broker.LongestQueueName), durable, q.Ready, q.Unacked, q.Type, leader)
	}
	return table.Flush()
}

func newBrokerFillCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "fill QUEUE BODY...",
		Short: "Publish each BODY to a playground queue, declaring a durable one if it is missing",
		Example: `  grader broker fill task_queue quick slow.....
  grader broker fill task_queue '{"order_id":"order123","amount_cents":1250}'`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			queue, bodies := args[0], args[1:]
			declared, err := onPlayground(cmd, func(ctx context.Context, b *broker.Broker) (bool, error) { return b.Fill(ctx, queue, bodies) })
			if err != nil {
				return err
			}
			out := term.New(cmd.OutOrStdout())
			if declared {
				out.Printf("Declared the durable queue %s.\n", safetext.Text(queue))
			}
			out.Printf("Published %s to %s.\n", countMessages(len(bodies)), safetext.Text(queue))
			return nil
		},
	}
}

func newBrokerPurgeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "purge QUEUE",
		Short: "Drop the ready messages of a playground queue",
		Args:  cobra.ExactArgs(1),
		RunE:  a.dropMessages((*broker.Broker).Purge, "Purged %s of %s.\n"),
	}
}

func newBrokerDeleteCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "delete QUEUE",
		Short: "Delete a playground queue, so that it can be declared differently",
		Args:  cobra.ExactArgs(1),
		RunE:  a.dropMessages((*broker.Broker).Delete, "Deleted %s, which held %s.\n"),
	}
}

// dropMessages runs purge or delete. The format takes the queue, then the count.
func (a *app) dropMessages(drop func(*broker.Broker, context.Context, string) (int, error), format string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		dropped, err := onPlayground(cmd, func(ctx context.Context, b *broker.Broker) (int, error) { return drop(b, ctx, args[0]) })
		if errors.Is(err, broker.ErrNoQueue) {
			list := map[bool]string{true: "cluster list", false: "list"}[playgroundRole(cmd).IsCluster()]
			return fmt.Errorf("%w; to see its queues, run: %s broker %s", err, a.self(), list)
		}
		if err == nil {
			term.New(cmd.OutOrStdout()).Printf(format, safetext.Text(args[0]), countMessages(dropped))
		}
		return err
	}
}

func newBrokerPolicyCommand() *cobra.Command {
	var remove bool
	cmd := &cobra.Command{
		Use:   "policy NAME PATTERN JSON",
		Short: "Give settings to the playground queues whose names match a regular expression",
		Example: `  grader broker policy limit '^jobs$' '{"max-length": 100, "overflow": "reject-publish"}'
  grader broker policy --delete limit`,
		Args: func(cmd *cobra.Command, args []string) error {
			if remove {
				return cobra.ExactArgs(1)(cmd, args)
			}
			return cobra.ExactArgs(3)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			policy := broker.Policy{Name: args[0]}
			if policy.Name == "" {
				return errors.New("a policy needs a name")
			}
			if !remove {
				policy.Pattern = args[1]
				if err := json.Unmarshal([]byte(args[2]), &policy.Definition); err != nil {
					return fmt.Errorf(`the settings must be a JSON object in single quotes, such as '{"max-length": 100}': %w`, err)
				}
			}
			done, err := onPlayground(cmd, func(ctx context.Context, b *broker.Broker) (string, error) {
				if remove {
					return "Deleted", b.DeletePolicy(ctx, policy.Name)
				}
				return "Set", b.SetPolicy(ctx, policy)
			})
			if err == nil {
				term.New(cmd.OutOrStdout()).Printf("%s the policy %s.\n", done, safetext.Text(policy.Name))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&remove, "delete", false, "delete the policy NAME")
	return cmd
}

func countMessages(n int) string {
	if n == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", n)
}
