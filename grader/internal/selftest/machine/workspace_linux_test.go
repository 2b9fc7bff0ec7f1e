package machine

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/student/doctor"
)

// workspace is a student's workbook and cache. Three faults are part of it from the start: a go.work
// above the workbook, a soft limit of 256 open files, and a conf.d that refuses every message.
type workspace struct {
	workbook *course.Workbook
	lesson   course.Item
	grader   string
	cache    string
	env      []string
}

func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	w := &workspace{workbook: coursetest.Fresh(t), lesson: coursetest.Item(t, "02"), cache: t.TempDir()}
	coursetest.Save(t, filepath.Dir(w.workbook.Root), "go.work", "go 1.25\n\nuse ./another\n")
	t.Setenv("GOWORK", "") // make exports it to the tests
	w.grader = coursetest.Grader(t, w.workbook)
	rabbitMQ := rabbitMQWithConfD(t, "max_message_size = 1\n")
	w.env = append(os.Environ(), cachedir.Env+"="+w.cache, broker.EnvRabbitMQ+"="+rabbitMQ)
	t.Cleanup(func() { assert.NoError(t, w.command(w.grader, "broker", "stop").Run()) })
	return w
}

// rabbitMQWithConfD returns a copy of the installed scripts whose system-wide conf.d holds the settings.
func rabbitMQWithConfD(t *testing.T, settings string) string {
	t.Helper()
	t.Setenv(broker.EnvKind, broker.KindLocal)
	_, err := broker.Open(t.Context(), broker.Shared, nil) // it installs RabbitMQ if need be
	require.NoError(t, err)
	survey, err := broker.Look(t.Context())
	require.NoError(t, err)

	root := t.TempDir()
	home := filepath.Join(root, "rabbitmq")
	require.NoError(t, os.CopyFS(filepath.Join(home, "sbin"), os.DirFS(filepath.Join(survey.Installation, "sbin"))))
	for _, name := range []string{"plugins", "escript"} {
		require.NoError(t, os.Symlink(filepath.Join(survey.Installation, name), filepath.Join(home, name)))
	}
	for dir := survey.Installation; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "erlang/bin/erl")); err == nil {
			require.NoError(t, os.Symlink(filepath.Join(dir, "erlang"), filepath.Join(root, "erlang")))
			break
		}
	}
	defaults, err := os.ReadFile(filepath.Join(home, "sbin/rabbitmq-defaults"))
	require.NoError(t, err)
	coursetest.Save(t, home, "sbin/rabbitmq-defaults", fmt.Sprintf("%s\nexport SYS_PREFIX='%s'\n", defaults, root))
	coursetest.Save(t, root, "etc/rabbitmq/conf.d/mine.conf", settings)
	return home
}

func (w *workspace) command(args ...string) *exec.Cmd {
	cmd := exec.Command("sh", append([]string{"-c", `ulimit -S -n 256 && exec "$@"`, "sh"}, args...)...)
	cmd.Dir, cmd.Env = w.workbook.Root, w.env
	return cmd
}

// save puts a right program in the workbook, for which no result is saved yet.
func (w *workspace) save(t *testing.T) {
	t.Helper()
	coursetest.Save(t, w.workbook.Root, w.lesson.File(), coursetest.Solution(t, w.lesson)+"// "+t.Name()+"\n")
}

// startCheck starts `grader check`, as an argument of the wrapper if there is one.
func (w *workspace) startCheck(t *testing.T, wrapper ...string) (pid int, result func() verdict.Item) {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := w.command(append(wrapper, w.grader, "check", "--json", w.lesson.ID)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	require.NoError(t, cmd.Start())
	return cmd.Process.Pid, func() verdict.Item {
		_ = cmd.Wait() // the report says more than the exit code
		var report verdict.Report
		require.NoError(t, json.Unmarshal([]byte(stdout.String()), &report), stderr.String())
		return report.Items[0]
	}
}

func (w *workspace) check(t *testing.T, wrapper ...string) verdict.Item {
	t.Helper()
	_, result := w.startCheck(t, wrapper...)
	return result()
}

func requirePass(t *testing.T, item verdict.Item) {
	t.Helper()
	failure, _ := item.FirstFailure()
	require.Equal(t, verdict.Pass, item.Status, "%s\n%s", item.Message, failure.Story())
}

// requireNoFail is for the run that a fault disturbed. The next must pass.
func (w *workspace) requireNoFail(t *testing.T, disturbed verdict.Item) {
	t.Helper()
	if failure, failed := disturbed.FirstFailure(); failed {
		require.Fail(t, "a right program failed", failure.Story())
	}
	requirePass(t, w.check(t))
}

// assertDoctorSays looks for the text among the findings that are not ok.
func (w *workspace) assertDoctorSays(t *testing.T, text string, wrapper ...string) {
	t.Helper()
	out, _ := w.command(append(wrapper, w.grader, "doctor", "--json")...).Output() // a problem makes it exit 1
	var report struct{ Findings []doctor.Finding }
	require.NoError(t, json.Unmarshal(out, &report))
	var said []string
	for _, finding := range report.Findings {
		if finding.Level != doctor.OK {
			said = append(said, finding.Detail)
		}
	}
	assert.Contains(t, strings.Join(said, "\n"), text)
}

// cached returns the files in the cache that match the pattern, of which there must be some.
func (w *workspace) cached(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(w.cache, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, files, pattern)
	return files
}

func (w *workspace) truncate(t *testing.T, pattern string) {
	t.Helper()
	for _, file := range w.cached(t, pattern) {
		info, err := os.Stat(file)
		require.NoError(t, err)
		require.NoError(t, os.Truncate(file, info.Size()/2))
	}
}

func (w *workspace) brokerPID(t *testing.T) int {
	t.Helper()
	var record struct {
		Nodes [1]struct {
			Local struct{ Server struct{ PID int } }
		}
	}
	require.True(t, cachedir.ReadJSON(w.cached(t, "brokers/*/shared/record.json")[0], &record))
	require.Positive(t, record.Nodes[0].Local.Server.PID)
	return record.Nodes[0].Local.Server.PID
}

// rabbitmqctl runs in the environment of the workspace's broker, and so reaches no other.
func (w *workspace) rabbitmqctl(t *testing.T, args ...string) {
	t.Helper()
	environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", w.brokerPID(t)))
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), "./rabbitmq/sbin/rabbitmqctl", args...)
	cmd.Dir, cmd.Env = w.cached(t, "brokers/*/shared/data")[0], strings.Split(strings.TrimSuffix(string(environ), "\x00"), "\x00")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}
