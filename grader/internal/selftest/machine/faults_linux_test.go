package machine

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/sandbox"
	"ackbook/grader/internal/judge/verdict"
)

// TestFaults uses one workspace throughout, because every boot of a broker costs seconds.
func TestFaults(t *testing.T) {
	w := newWorkspace(t)
	w.save(t)
	requirePass(t, w.check(t))
	for _, fault := range []struct {
		name string
		test func(*workspace, *testing.T)
	}{
		{"a go.work in a parent folder", (*workspace).testGoWork},
		{"a soft limit on open files", (*workspace).testSoftLimit},
		{"a hard limit on open files", (*workspace).testHardLimit},
		{"a nearly full TMPDIR", (*workspace).testFullTempDir},
		{"truncated files in the cache", (*workspace).testTruncatedCache},
		{"a truncated record of the broker", (*workspace).testTruncatedRecord},
		{"deleted broker data", (*workspace).testDeletedData},
		{"a broker that answers but stays broken", (*workspace).testBrokenBroker},
		{"an alarm before a check", (*workspace).testAlarm},
		{"an alarm during a check", (*workspace).testAlarmInACheck},
		{"a program killed from outside", (*workspace).testKilledProgram},
		{"the broker paused", (*workspace).testPausedBroker},
		{"everything paused", (*workspace).testClosedLaptop},
		{"5,000 queues", (*workspace).testManyQueues},
	} {
		t.Run(fault.name, func(t *testing.T) {
			w.save(t)
			fault.test(w, t)
		})
	}
}

func (w *workspace) testGoWork(t *testing.T) {
	out, err := w.command("make", "check", "EX=02").CombinedOutput()
	require.NoError(t, err, "%s", out)
	w.runByHand(t)
}

func (w *workspace) runByHand(t *testing.T) {
	t.Helper()
	out, err := w.command(w.grader, "run", "--solution", "01", "Hello").CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func (w *workspace) testSoftLimit(t *testing.T) {
	limits, err := os.ReadFile(fmt.Sprintf("/proc/%d/limits", w.brokerPID(t)))
	require.NoError(t, err)
	assert.Regexp(t, `Max open files +\d{4}`, string(limits))
	w.assertDoctorSays(t, "soft limit of 256 open files")
}

func (w *workspace) testHardLimit(t *testing.T) {
	limited := []string{"sh", "-c", `ulimit -n 256 && exec "$@"`, "sh"}
	w.assertDoctorSays(t, "hard limit on open files is 256", limited...)
	before := w.brokerPID(t)
	disturbed := w.check(t, limited...)
	assert.Equal(t, before, w.brokerPID(t), "a sound broker is kept")
	assert.Equal(t, verdict.Ungraded, disturbed.Status)
	assert.Contains(t, disturbed.Message, "hard limit on open files is 256")
	w.requireNoFail(t, disturbed)
}

func (w *workspace) testFullTempDir(t *testing.T) {
	policy, err := sandbox.Require(t.Context(), coursetest.Workbook(t).Root)
	require.NoError(t, err)
	// Lesson 09 needs room for its database, and for its checks to be linked.
	withDatabase, small := *w, t.TempDir()
	withDatabase.lesson = coursetest.Item(t, "09")
	withDatabase.save(t)
	requirePass(t, withDatabase.check(t, policy.Bwrap, "--dev-bind", "/", "/", "--size", "8192", "--tmpfs", small, "--setenv", "TMPDIR", small))
}

func (w *workspace) testTruncatedCache(t *testing.T) {
	requirePass(t, w.check(t))
	// The doctor names one damaged file, and of these kinds the last that was damaged.
	for _, kind := range []struct{ pattern, named string }{
		{"results/*.json", "/results/"}, {"packages/*.json", "/packages/"},
		{"tests/*/lesson.test", "lesson.test is damaged"}, {"archives/*/package.a", "package.a is damaged"},
	} {
		w.truncate(t, kind.pattern)
		w.assertDoctorSays(t, kind.named)
		requirePass(t, w.check(t))
		w.truncate(t, "results/*.json") // or the saved result would answer next time
	}

	w.runByHand(t)
	w.truncate(t, "run/*/01-*")
	w.runByHand(t)
}

func (w *workspace) testTruncatedRecord(t *testing.T) {
	w.truncate(t, "brokers/*/shared/record.json")
	w.assertDoctorSays(t, "its record is damaged")
	requirePass(t, w.check(t))
}

func (w *workspace) testDeletedData(t *testing.T) {
	for _, store := range w.cached(t, "brokers/*/shared/data/store*") {
		require.NoError(t, os.RemoveAll(store))
	}
	w.assertDoctorSays(t, "its data is gone")
	requirePass(t, w.check(t))
}

func (w *workspace) testBrokenBroker(t *testing.T) {
	// It now refuses every message. Releases keep this limit in different places.
	w.rabbitmqctl(t, "eval", "application:set_env(rabbit, max_message_size, 1), persistent_term:put(max_message_size, 1).")
	before := w.brokerPID(t)
	requirePass(t, w.check(t))
	assert.NotEqual(t, before, w.brokerPID(t))
}

func (w *workspace) raiseAlarm(t *testing.T) {
	t.Helper()
	w.rabbitmqctl(t, "eval", `vm_memory_monitor:set_vm_memory_high_watermark({absolute, 1}),
		Wait = fun Again() -> case rabbit_alarm:get_alarms() of [] -> timer:sleep(10), Again(); _ -> ok end end, Wait().`)
}

func (w *workspace) testAlarm(t *testing.T) {
	w.raiseAlarm(t)
	w.assertDoctorSays(t, "alarm")
	requirePass(t, w.check(t))
}
