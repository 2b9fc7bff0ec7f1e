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

// TestFaults uses one desk throughout, because every boot of a broker costs seconds.
func TestFaults(t *testing.T) {
	d := newDesk(t)
	d.save(t)
	requirePass(t, d.check(t))
	for _, fault := range []struct {
		name string
		test func(*desk, *testing.T)
	}{
		{"a go.work in a parent folder", (*desk).testGoWork},
		{"a soft limit on open files", (*desk).testSoftLimit},
		{"a hard limit on open files", (*desk).testHardLimit},
		{"a nearly full TMPDIR", (*desk).testFullTempDir},
		{"truncated files in the cache", (*desk).testTruncatedCache},
		{"a truncated record of the broker", (*desk).testTruncatedRecord},
		{"deleted broker data", (*desk).testDeletedData},
		{"a broker that answers but stays broken", (*desk).testBrokenBroker},
		{"an alarm before a check", (*desk).testAlarm},
		{"an alarm during a check", (*desk).testAlarmInACheck},
		{"a program killed from outside", (*desk).testKilledProgram},
		{"the broker paused", (*desk).testPausedBroker},
		{"everything paused", (*desk).testClosedLaptop},
		{"5,000 queues", (*desk).testManyQueues},
	} {
		t.Run(fault.name, func(t *testing.T) {
			d.save(t)
			fault.test(d, t)
		})
	}
}

func (d *desk) testGoWork(t *testing.T) {
	out, err := d.command("make", "check", "EX=02").CombinedOutput()
	require.NoError(t, err, "%s", out)
	d.runByHand(t)
}

func (d *desk) runByHand(t *testing.T) {
	t.Helper()
	out, err := d.command(d.grader, "run", "--solution", "01", "Hello").CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func (d *desk) testSoftLimit(t *testing.T) {
	limits, err := os.ReadFile(fmt.Sprintf("/proc/%d/limits", d.brokerPID(t)))
	require.NoError(t, err)
	assert.Regexp(t, `Max open files +\d{4}`, string(limits))
	d.assertDoctorSays(t, "soft limit of 256 open files")
}

func (d *desk) testHardLimit(t *testing.T) {
	limited := []string{"sh", "-c", `ulimit -n 256 && exec "$@"`, "sh"}
	d.assertDoctorSays(t, "hard limit on open files is 256", limited...)
	before := d.brokerPID(t)
	struck := d.check(t, limited...)
	assert.Equal(t, before, d.brokerPID(t), "a sound broker is kept")
	assert.Equal(t, verdict.Ungraded, struck.Status)
	assert.Contains(t, struck.Message, "hard limit on open files is 256")
	d.requireNoFail(t, struck)
}

func (d *desk) testFullTempDir(t *testing.T) {
	policy, err := sandbox.Require(t.Context(), coursetest.Workbook(t).Root)
	require.NoError(t, err)
	// Lesson 09 needs room for its database, and for its checks to be linked.
	withDatabase, small := *d, t.TempDir()
	withDatabase.lesson = coursetest.Item(t, "09")
	withDatabase.save(t)
	requirePass(t, withDatabase.check(t, policy.Bwrap, "--dev-bind", "/", "/", "--size", "8192", "--tmpfs", small, "--setenv", "TMPDIR", small))
}

func (d *desk) testTruncatedCache(t *testing.T) {
	requirePass(t, d.check(t))
	// The doctor names one damaged file, and of these kinds the last that was struck.
	for _, kind := range []struct{ pattern, named string }{
		{"results/*.json", "/results/"}, {"packages/*.json", "/packages/"},
		{"tests/*/lesson.test", "lesson.test is damaged"}, {"archives/*/package.a", "package.a is damaged"},
	} {
		d.truncate(t, kind.pattern)
		d.assertDoctorSays(t, kind.named)
		requirePass(t, d.check(t))
		d.truncate(t, "results/*.json") // or the saved result would answer next time
	}

	d.runByHand(t)
	d.truncate(t, "run/*/01-*")
	d.runByHand(t)
}

func (d *desk) testTruncatedRecord(t *testing.T) {
	d.truncate(t, "brokers/*/shared/record.json")
	d.assertDoctorSays(t, "its record is damaged")
	requirePass(t, d.check(t))
}

func (d *desk) testDeletedData(t *testing.T) {
	for _, store := range d.cached(t, "brokers/*/shared/data/store*") {
		require.NoError(t, os.RemoveAll(store))
	}
	d.assertDoctorSays(t, "its data is gone")
	requirePass(t, d.check(t))
}

func (d *desk) testBrokenBroker(t *testing.T) {
	// It now refuses every message. Releases keep this limit in different places.
	d.rabbitmqctl(t, "eval", "application:set_env(rabbit, max_message_size, 1), persistent_term:put(max_message_size, 1).")
	before := d.brokerPID(t)
	requirePass(t, d.check(t))
	assert.NotEqual(t, before, d.brokerPID(t))
}

func (d *desk) raiseAlarm(t *testing.T) {
	t.Helper()
	d.rabbitmqctl(t, "eval", `vm_memory_monitor:set_vm_memory_high_watermark({absolute, 1}),
		Wait = fun Again() -> case rabbit_alarm:get_alarms() of [] -> timer:sleep(10), Again(); _ -> ok end end, Wait().`)
}

func (d *desk) testAlarm(t *testing.T) {
	d.raiseAlarm(t)
	d.assertDoctorSays(t, "alarm")
	requirePass(t, d.check(t))
}
