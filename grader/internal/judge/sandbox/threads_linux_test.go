package sandbox

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAProcessSleepsUntilItsNextTimer(t *testing.T) {
	const poll = 10 * time.Millisecond
	idle, _ := startReady(t, Policy{}, probe(t, "idle"))
	assert.Eventually(t, func() bool { return idle.SleepsFor() > 10*time.Second }, 40*time.Second, poll)
	assert.Less(t, idle.SleepsFor(), time.Minute)

	for action, most := range map[string]time.Duration{"tick": time.Second, "spin": 0} {
		busy, _ := startReady(t, Policy{}, probe(t, action))
		assert.Never(t, func() bool { return busy.SleepsFor() > most }, 30*poll, poll, action)
	}
}

func TestAProcessIsStarvedOnlyUntilItHasHadItsShare(t *testing.T) {
	const poll = 10 * time.Millisecond
	eachPolicy(t, allPolicies(t), func(t *testing.T, policy Policy) {
		idle, _ := startReady(t, policy, probe(t, "idle"))
		assert.Eventually(t, func() bool { return !idle.IsStarved() }, time.Minute, poll)

		busy, _ := startReady(t, policy, probe(t, "spin"))
		assert.Eventually(t, busy.IsStarved, time.Minute, poll)
		assert.Eventually(t, func() bool { return !busy.IsStarved() }, time.Minute, poll)
	})
}
