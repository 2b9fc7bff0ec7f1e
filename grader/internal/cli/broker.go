package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/crash/servers/database"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/term"
)

func newBrokerCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "broker",
		GroupID: forStudents,
		Short:   "Look at, restart or stop your private RabbitMQ, and manage its playground",
		Long: `Ackbook starts a private RabbitMQ when it needs one, and leaves it running until
nobody has used it for four hours. The playground is the part of it that programs
run by hand connect to. It also has a cluster and a PostgreSQL database. No check
uses the playground.`,
		Example: `  grader broker fill task_queue first second...
  grader broker list
  grader broker stop`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		newBrokerStatusCommand(a), newBrokerURLCommand(), newBrokerRestartCommand(), newBrokerStopCommand(),
		newBrokerListCommand(), onEither(newBrokerFillCommand()), onEither(newBrokerPurgeCommand(a)), onEither(newBrokerDeleteCommand(a)),
		onEither(newBrokerPolicyCommand()), newBrokerClusterCommand(a), newBrokerDatabaseCommand(),
	)
	return cmd
}

const clusterFlag = "cluster"

// onEither lets a command that calls onPlayground act on the playground cluster.
func onEither(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool(clusterFlag, false, "act on the playground cluster")
	return cmd
}

func playgroundRole(cmd *cobra.Command) broker.Role {
	if chosen, _ := cmd.Flags().GetBool(clusterFlag); chosen { // not every command has the flag
		return broker.PlaygroundCluster
	}
	return broker.Shared
}

// onPlayground is onBroker for the playground that the flags choose.
func onPlayground[T any](cmd *cobra.Command, use func(context.Context, *broker.Broker) (T, error)) (T, error) {
	return onBroker(cmd, playgroundRole(cmd), use)
}

// onBroker calls use with a role's broker, and shows progress until it returns.
func onBroker[T any](cmd *cobra.Command, role broker.Role, use func(context.Context, *broker.Broker) (T, error)) (T, error) {
	progress := term.NewProgress(cmd.ErrOrStderr())
	defer progress.Stop()
	progress.Status("Waiting for RabbitMQ")
	b, err := broker.Open(cmd.Context(), role, progress.Say)
	if err != nil {
		return *new(T), err
	}
	return use(cmd.Context(), b)
}

func encodeJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func newBrokerStatusCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what is running, and how to open the management UI",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			nodes, err := broker.Running(cmd.Context())
			if err != nil {
				return err
			}
			databases, err := database.Running()
			if err != nil {
				return err
			}
			if asJSON {
				return encodeJSON(cmd, map[string]any{"nodes": nodes, "databases": databases})
			}
			out := term.New(cmd.OutOrStdout())
			for _, node := range nodes {
				printNode(out, node)
			}
			for _, server := range databases {
				out.Printf("%s: PostgreSQL %s on %s\n", out.Paint(term.Bold, "database"), server.Version, server.Addr)
				out.Printf("  runs as     %s\n\n", safetext.Text(server.Place))
			}
			if len(nodes) == 0 {
				out.Println("RabbitMQ is not running. It starts when a command needs it.")
			}
			if len(nodes)+len(databases) > 0 {
				out.Printf("To stop it: %s broker stop\n", a.self())
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printNode(out term.Screen, node broker.Status) {
	name := node.Role.Name()
	if node.Role.IsCluster() {
		name += fmt.Sprint(", node ", node.Node)
	}
	out.Printf("%s: RabbitMQ %s on %s\n", out.Paint(term.Bold, name), node.Version, node.Addr)
	if node.State != broker.Serving {
		out.Printf("  state       %s\n", node.State)
	}
	out.Printf("  runs as     %s\n", safetext.Text(node.Place))
	if !node.Selected {
		out.Println("  not in use  it was started under other ACKBOOK_ settings")
	} else if access := node.Playground; access != nil {
		out.Printf("  playground  %s\n", access.URL)
		out.Printf("  web UI      %s\n", access.Management)
		out.Printf("  log in as   %s, with the password %s\n", access.User, access.Password)
	}
	out.Println()
}

func newBrokerURLCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "url",
		Short:   "Print the playground's AMQP URL, starting RabbitMQ if need be",
		Example: `  AMQP_URL=$(grader broker url) go run ./exercises/02-manual-ack`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			url, err := onPlayground(cmd, func(ctx context.Context, b *broker.Broker) (string, error) { return b.Playground(ctx) })
			if err == nil {
				term.New(cmd.OutOrStdout()).Println(url)
			}
			return err
		},
	}
}

func newBrokerDatabaseCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "database",
		Short:   "Print the URL of the playground's database, starting PostgreSQL if need be",
		Example: `  psql "$(grader broker database)"`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			url, err := playgroundDatabase(cmd)
			if err == nil {
				term.New(cmd.OutOrStdout()).Println(url)
			}
			return err
		},
	}
}

// playgroundDatabase returns the URL of the playground's database, and shows progress meanwhile.
func playgroundDatabase(cmd *cobra.Command) (string, error) {
	progress := term.NewProgress(cmd.ErrOrStderr())
	defer progress.Stop()
	progress.Status("Waiting for PostgreSQL")
	server, err := database.Open(cmd.Context(), progress.Say)
	if err != nil {
		return "", err
	}
	return server.Playground(cmd.Context())
}

func newBrokerRestartCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restart",
		Short: "Restart RabbitMQ cleanly, and list the playground's queues that survive",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			queues, err := onPlayground(cmd, func(ctx context.Context, b *broker.Broker) ([]broker.Queue, error) {
				if err := b.Restart(ctx); err != nil {
					return nil, err
				}
				return b.Queues(ctx)
			})
			if err != nil {
				return err
			}
			term.New(cmd.OutOrStdout()).Println("RabbitMQ has restarted.")
			return printQueues(cmd, queues, broker.Shared)
		},
	}
}

func newBrokerStopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "Stop RabbitMQ, its clusters and PostgreSQL, and delete their data, the playground included",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			progress := term.NewProgress(cmd.ErrOrStderr())
			stopped, err := broker.Stop(cmd.Context(), progress.Status)
			databases, databaseErr := database.Stop(cmd.Context(), progress.Status)
			progress.Stop()
			out := term.New(cmd.OutOrStdout())
			if databases > 0 && databaseErr == nil {
				out.Println("PostgreSQL has stopped. Its tables are deleted.")
			}
			switch {
			case err != nil:
			case stopped == 0:
				out.Println("RabbitMQ was not running.")
			default:
				out.Println("RabbitMQ has stopped. Its queues are deleted, durable ones too.")
			}
			return errors.Join(err, databaseErr)
		},
	}
}
