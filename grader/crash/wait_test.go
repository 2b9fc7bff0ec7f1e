package crash_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/crash"
	"ackbook/grader/crash/servers/broker"
)

// observedHost starts a forwarder that is seen as the test says.
type observedHost struct {
	forwarderHost
	sleep   time.Duration
	starved bool
}

func (h observedHost) Start(c crash.Command) (crash.Process, error) {
	started, err := h.forwarderHost.Start(c)
	return observed{started, h}, err
}

type observed struct {
	crash.Process
	host observedHost
}

func (o observed) SleepsFor() time.Duration { return o.host.sleep }
func (o observed) IsStarved() bool          { return o.host.starved }

// playIdle plays the scenario once the forwarder is consuming, with nothing to do.
func playIdle(t *testing.T, host observedHost, limits crash.Limits, scenario func(*crash.Run)) crash.Result {
	t.Helper()
	node, err := broker.Open(t.Context(), broker.Shared, nil)
	require.NoError(t, err)
	return crash.New(t.Context(), crash.Params{
		Broker: node, NewHost: func() crash.Host { return host }, Dir: t.TempDir(), Limits: limits,
	}).Play(func(r *crash.Run) {
		r.Start("worker")
		r.Watch(time.Minute, func() bool { return r.Events(crash.Consume).Any() })
		scenario(r)
	})
}

func TestAWaitEndsEarlyOnlyIfNothingCanHappen(t *testing.T) {
	const patience = time.Hour
	// Patience never runs out here, so a wait that does not end early meets the limit instead.
	failure := func(host observedHost, limit time.Duration) string {
		result := playIdle(t, host, crash.Limits{Patience: patience, Wait: limit}, func(r *crash.Run) {
			r.Require(r.AwaitEvent(crash.Ack), "The wait ended.", "")
		})
		require.NotNil(t, result.Failure, "%v", result.Err)
		return result.Failure.What
	}
	assert.Equal(t, "The wait ended.", failure(observedHost{"", 2 * patience, false}, time.Minute))
	assert.Contains(t, failure(observedHost{"", patience / 2, false}, time.Second), "only repeated itself", "the program has a timer")
	assert.Contains(t, failure(observedHost{"quorum", 2 * patience, false}, time.Second), "only repeated itself", "the queue may act later")
}

func TestTimeHardlyCountsWhileAProcessIsStarved(t *testing.T) {
	// A wait tries its condition at every tick, so the count measures the engine's clock and not the machine's.
	ticks := func(starved bool) (count int) {
		result := playIdle(t, observedHost{starved: starved}, crash.Limits{}, func(r *crash.Run) {
			r.AwaitFor(4*crash.QuietPeriod, func() bool { count++; return false })
		})
		require.NoError(t, result.Err)
		return count
	}
	assert.Greater(t, ticks(true), 20)
	assert.Less(t, ticks(false), 20)
}
