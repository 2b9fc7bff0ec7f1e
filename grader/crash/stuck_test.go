package crash_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/crash"
	"ackbook/grader/crash/servers/broker"
)

// sleeperHost starts a forwarder that claims to sleep for the given time.
type sleeperHost struct {
	forwarderHost
	sleep time.Duration
}

func (h sleeperHost) Start(c crash.Command) (crash.Process, error) {
	started, err := h.forwarderHost.Start(c)
	return sleeper{started, h.sleep}, err
}

type sleeper struct {
	crash.Process
	sleep time.Duration
}

func (s sleeper) SleepsFor() time.Duration { return s.sleep }

func TestAWaitEndsEarlyOnlyIfNothingCanHappen(t *testing.T) {
	const patience = time.Hour
	node, err := broker.Open(t.Context(), broker.Shared, nil)
	require.NoError(t, err)
	// Patience never runs out here, so a wait that does not end early meets the limit instead.
	failure := func(host sleeperHost, limit time.Duration) string {
		result := crash.New(t.Context(), crash.Params{
			Broker: node, NewHost: func() crash.Host { return host }, Dir: t.TempDir(),
			Limits: crash.Limits{Patience: patience, Wait: limit},
		}).Play(func(r *crash.Run) {
			r.Start("worker")
			r.Watch(time.Minute, func() bool { return r.Events(crash.Consume).Any() })
			r.Require(r.AwaitEvent(crash.Ack), "The wait ended.", "")
		})
		require.NotNil(t, result.Failure, "%v", result.Err)
		return result.Failure.What
	}
	assert.Equal(t, "The wait ended.", failure(sleeperHost{"", 2 * patience}, time.Minute))
	assert.Contains(t, failure(sleeperHost{"", patience / 2}, time.Second), "only repeated itself", "the program has a timer")
	assert.Contains(t, failure(sleeperHost{"quorum", 2 * patience}, time.Second), "only repeated itself", "the queue may act later")
}
