package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/internal/ui/term"
)

func newBrokerClusterCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Run a playground cluster of three nodes, and kill or freeze them",
		Long: `The playground cluster is three RabbitMQ nodes, numbered 1 to 3, for programs that
you run by hand. It starts when a command needs it. No check uses it.`,
		Example: `  grader broker cluster start
  grader broker cluster kill 1
  grader broker cluster list
  grader broker cluster start 1`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newClusterURLCommand(), newClusterListCommand())
	for _, action := range []struct {
		use, short string
		state      broker.State
	}{
		{"start [NODE...]", "Start the cluster, or bring back nodes that are killed or frozen; all, if none is named", broker.Serving},
		{"kill NODE...", "Kill nodes with SIGKILL, as when a machine crashes", broker.Killed},
		{"freeze NODE...", "Suspend nodes, so that their connections stay open and nothing answers", broker.Frozen},
		{"resume [NODE...]", "Let frozen nodes go on; the same as start", broker.Serving},
	} {
		cmd.AddCommand(&cobra.Command{
			Use: action.use, Short: action.short,
			RunE: func(cmd *cobra.Command, args []string) error { return a.setNodes(cmd, action.state, args) },
		})
	}
	return cmd
}

// parseNodes turns the user's numbers, which count from 1, into indexes.
func parseNodes(args []string) (nodes []int, err error) {
	for _, arg := range args {
		number, err := strconv.Atoi(arg)
		if err != nil || number < 1 || number > broker.ClusterSize {
			return nil, fmt.Errorf("there is no node %q: the nodes are 1, 2 and 3", arg)
		}
		nodes = append(nodes, number-1)
	}
	return nodes, nil
}

func (a *app) setNodes(cmd *cobra.Command, state broker.State, args []string) error {
	if len(args) == 0 {
		if state != broker.Serving {
			return fmt.Errorf("name a node, as in: %s broker cluster %s 1", a.self(), cmd.Name())
		}
		args = []string{"1", "2", "3"}
	}
	chosen, err := parseNodes(args)
	if err != nil {
		return err
	}
	pending := false
	nodes, err := onBroker(cmd, broker.PlaygroundCluster, func(ctx context.Context, b *broker.Broker) (_ []broker.Status, err error) {
		if pending, err = b.SetState(ctx, state, chosen...); err != nil {
			return nil, err
		}
		return b.Nodes(ctx)
	})
	if err != nil {
		return err
	}
	if err := printNodes(cmd, nodes); err != nil || !pending {
		return err
	}
	term.New(cmd.OutOrStdout()).Printf("\nA node may not serve until the others are back. To bring them back: %s broker cluster start\n", a.self())
	return nil
}

func printNodes(cmd *cobra.Command, nodes []broker.Status) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tSTATE\tURL")
	for _, node := range nodes {
		fmt.Fprintf(table, "%d\t%s\t%s\n", node.Node, node.State, node.Playground.URL)
	}
	return table.Flush()
}

func newClusterURLCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "url",
		Short:   "Print the three nodes' AMQP URLs with commas between them, starting the cluster if need be",
		Example: `  AMQP_URLS=$(grader broker cluster url) go run ./exercises/18-failover`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			urls, err := onBroker(cmd, broker.PlaygroundCluster, func(ctx context.Context, b *broker.Broker) ([]string, error) { return b.PlaygroundURLs(ctx) })
			if err == nil {
				term.New(cmd.OutOrStdout()).Println(strings.Join(urls, ","))
			}
			return err
		},
	}
}

func newClusterListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the nodes, and each queue with its type and the node that leads it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var nodes []broker.Status
			queues, err := onBroker(cmd, broker.PlaygroundCluster, func(ctx context.Context, b *broker.Broker) (_ []broker.Queue, err error) {
				if nodes, err = b.Nodes(ctx); err != nil {
					return nil, err
				}
				return b.Queues(ctx)
			})
			unlisted := errors.Is(err, broker.ErrNodesDown)
			if err != nil && !unlisted {
				return err
			}
			if asJSON {
				return encodeJSON(cmd, map[string]any{"nodes": nodes, "queues": queues})
			}
			if err := printNodes(cmd, nodes); err != nil {
				return err
			}
			out := term.New(cmd.OutOrStdout())
			if out.Println(); !unlisted {
				return printQueues(cmd, queues, broker.PlaygroundCluster)
			}
			out.Printf("The queues cannot be listed: %v.\n", err)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
