package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"ackbook/grader/crash"
	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/crash/servers/database"
	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/term"
)

func newRunCommand(a *app) *cobra.Command {
	var solution, dropTables bool
	cmd := &cobra.Command{
		Use:     "run LESSON [-- ARG...]",
		GroupID: forStudents,
		Short:   "Run a lesson's program by hand, against the playground",
		Long: `Build a lesson's program and run it in this terminal, with AMQP_URL set to the
playground. Nothing is judged. Input, signals and the exit code are the
program's own. If it does not compile, the exit code is 1.

A lesson on the cluster also gets its three addresses, in AMQP_URLS. A lesson on
PostgreSQL also gets DATABASE_URL, and keeps its tables in a schema of its own,
such as lesson_19.`,
		Example: `  grader run 01 -- Hello World    publish a message
  grader run 02                   consume until Ctrl-C
  grader run 02 --solution        see what the finished program does`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("name the lesson to run, as in: make run EX=02, or: %s run 02", a.self())
			}
			return nil
		},
		ValidArgsFunction: a.completeItems(1, func(item course.Item) bool { return !item.IsQuiz() }),
		RunE: func(cmd *cobra.Command, args []string) error {
			item, source, err := a.sourceToRun(args[0], solution)
			if err != nil {
				return err
			}
			if dropTables && !item.Needs(course.Postgres) {
				return fmt.Errorf("%s has no tables in PostgreSQL, so leave out --drop-tables", item.ID)
			}
			return runByHand(cmd, source, args[1:], func() ([]string, error) { return playgroundEnv(cmd, item, dropTables) })
		},
	}
	cmd.Flags().BoolVar(&solution, "solution", false, "run the solution instead of your program")
	cmd.Flags().BoolVar(&dropTables, "drop-tables", false, "first drop the lesson's tables in the playground's PostgreSQL")
	return cmd
}

// sourceToRun returns a lesson, and the folder of its program.
func (a *app) sourceToRun(name string, solution bool) (course.Item, string, error) {
	wb, item, err := a.item(name)
	switch {
	case err != nil:
		return item, "", err
	case item.IsQuiz():
		return item, "", fmt.Errorf("%s is a quiz, with no program to run; to take it, run: %s quiz %s", item.ID, a.self(), item.Short())
	case solution && !wb.HasSolutions():
		return item, "", errNoSolutions
	}
	file := course.Work{Root: wb.Root, Solutions: solution}.Path(item)
	if _, err = os.Stat(file); err != nil && !solution {
		return item, "", fmt.Errorf("%s is missing; to restore it, run: %s reset %s", item.File(), a.self(), item.Short())
	}
	return item, filepath.Dir(file), err
}

// runByHand builds a program and replaces this process with it, so that no one
// stands between it and the terminal to delay or double a Ctrl-C.
func runByHand(cmd *cobra.Command, source string, args []string, servers func() (env []string, err error)) error {
	ctx := cmd.Context()
	dir, err := cachedir.Dir("run", fmt.Sprintf("%.6x", sha256.Sum256([]byte(source))))
	if err != nil {
		return err
	}
	// Two terminals may start the same lesson at once. Exec drops the lock.
	lock, err := cachedir.Lock(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	program := filepath.Join(dir, filepath.Base(source))
	if cachedir.Verify(dir) != nil {
		_ = os.Remove(program) // the go command would take a truncated one for up to date
	}
	if err := buildByHand(cmd, source, program); err != nil {
		return err
	}
	if err := cachedir.Record(dir); err != nil {
		return err
	}
	env, err := servers()
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return syscall.Exec(program, append([]string{program}, args...), os.Environ())
}

// playgroundEnv starts the servers that the lesson needs, and returns the variables that name them.
func playgroundEnv(cmd *cobra.Command, item course.Item, dropTables bool) (env []string, err error) {
	ctx, progress := cmd.Context(), term.NewProgress(cmd.ErrOrStderr())
	defer progress.Stop()
	role := broker.Shared
	if item.Needs(course.Cluster) {
		role = broker.PlaygroundCluster
	}
	progress.Status("Waiting for RabbitMQ")
	b, err := broker.Open(ctx, role, progress.Say)
	if err != nil {
		return nil, err
	}
	urls, err := b.PlaygroundURLs(ctx)
	if err != nil {
		return nil, err
	}
	env = []string{crash.BrokerEnv + "=" + urls[0], crash.ClusterEnv + "=" + strings.Join(urls, ",")}
	if !item.Needs(course.Postgres) {
		return env, nil
	}
	progress.Status("Waiting for PostgreSQL")
	server, err := database.Open(ctx, progress.Say)
	if err != nil {
		return nil, err
	}
	url, err := server.PlaygroundSchema(ctx, "lesson_"+item.Short(), dropTables)
	return append(env, "DATABASE_URL="+url), err
}

func buildByHand(cmd *cobra.Command, source, program string) error {
	progress := term.NewProgress(cmd.ErrOrStderr())
	progress.Status("Compiling " + filepath.Base(source))
	// From the workbook's root, the compiler names files as the lessons do.
	build := exec.CommandContext(cmd.Context(), "go", "build", "-buildvcs=false", "-o", program, source)
	build.Dir = filepath.Dir(filepath.Dir(source))
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "PWD="+build.Dir)
	build.Env = append(build.Env, cachedir.TempEnv(filepath.Dir(program))...)
	output, err := build.CombinedOutput()
	progress.Stop()
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		cmd.PrintErr(safetext.Text(string(output)))
		return exitFailed
	}
	return err
}
