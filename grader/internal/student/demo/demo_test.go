package demo

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/internal/selftest/pagetest"
	"ackbook/grader/internal/ui/term"
)

// outcomes holds what each act of each demo shows on RabbitMQ 4.2.
var outcomes = map[string][]string{
	"ack-flag": {"Alice held task-1 and Bob held task-2. The broker kept task-2."},
	"auto-ack": {
		"The worker was sent 3 of 3. Lost: task-1, task-2 and task-3.",
		"The worker was sent 1 of 3. Lost: nothing.",
	},
	"ack-one":          {"The broker requeued task-1 and task-2.", "The broker requeued nothing."},
	"double-ack":       {"Both calls returned nil. Then the broker closed the channel with 406, and requeued task-2."},
	"forgotten-acks":   {"Deliveries stopped after 2 of 4. The worker did task-1 and task-2, yet 4 tasks are waiting."},
	"stale-tag":        {"The ack was meant for task-2. The broker forgot task-3."},
	"at-least-once":    {"order-1 was published once and charged twice."},
	"record-first":     {"Payments for order-1: 0.", "Payments for order-1: 2.", "Payments for order-1: 1."},
	"transactions":     {"The broker kept only Bob's receipt, but order-1 was charged twice."},
	"persistence":      {"Kept: order-1. Lost: order-2 and order-3."},
	"unconfirmed-loss": {"Every Publish returned nil. Kept: order-1. Lost: order-2 and order-3."},
	"redeclare": {
		"The declaration was accepted. The queue holds order-1.",
		"The declaration was refused with 406. The queue holds order-1.",
	},
	"unroutable": {
		"Confirm: ack. Returned: nothing. Queued: nothing.",
		"Confirm: ack. Returned: order-1. Queued: nothing.",
	},
	"full-queue": {
		"Every Publish returned nil. Nacked: nothing. Confirmed, then dropped: task-1.",
		"Every Publish returned nil. Nacked: task-3. Confirmed, then dropped: nothing.",
	},
	"round-robin": {
		"Alice was given slow-1 and slow-3. Bob was given quick-2 and quick-4.",
		"Alice was given slow-1. Bob was given quick-2, slow-3 and quick-4.",
	},
	"prefetch":          {"Of 20 tasks, Alice was sent 2 and Bob 18.", "Of 20 tasks published after that, Alice was sent 20."},
	"redelivery":        {"Alice requeued task-1. Next she was sent task-1, and Bob nothing."},
	"poison-loop":       {"It was still coming back after 100 deliveries."},
	"delivery-limit":    {"The broker dropped it after 21 deliveries.", "Parked: task-1. Lost: nothing."},
	"lossy-dead-letter": {"Parked: nothing. Lost: task-1.", "Parked: task-1. Lost: nothing."},
	"unread-confirms":   {"The next call returned at least 5s after the first publish. The Go channel got 1 of 2 confirms."},
	"single-active":     {"The order of the work: task-2, then task-1.", "The order of the work: task-1, then task-2."},
	"blocked":           {"After 2s, the publish hangs and Close hangs. CloseDeadline ends the wait."},
	"node-loss":         {"The classic queue's answer: nack. The quorum queue serves order-2 and order-3."},
	"minority":          {"Without a majority the producer heard nothing. With one again: ack."},
	"shared-queue": {
		"Billing got order-1. Shipping got order-2.",
		"Billing got order-1 and order-2. Shipping got order-1 and order-2.",
	},
	"missing-binding": {
		"Confirm: ack. Returned: order-1. Billing has nothing, and shipping nothing.",
		"Confirm: ack. Returned: nothing. Billing has order-1, and shipping nothing.",
	},
	"alternate-exchange": {"Returned: order-1. Kept: nothing.", "Returned: nothing. Kept: order-1."},
	"dead-letter":        {"Parked: nothing. Lost: task-1.", "Parked: task-1. Lost: nothing."},
}

// otherOutcome returns what to expect where brokers, or runs, really differ from outcomes.
func otherOutcome(name string, result Result) []string {
	switch {
	case name == "delivery-limit" && strings.HasPrefix(result.Version, "3."):
		// Quorum queues gained a default delivery limit in 4.0.
		return []string{outcomes["poison-loop"][0], outcomes[name][1]}
	case name == "persistence" && result.Version >= "4.3":
		// The queue that is not durable is refused, so order-3 is never sent.
		return []string{"Kept: order-1. Lost: order-2."}
	case name == "unconfirmed-loss" && result.Acts[0].Aside != "":
		// The broker's write may beat the kill, but only for order-2.
		return []string{"Every Publish returned nil. Kept: order-1 and order-2. Lost: order-3."}
	}
	return nil
}

// alsoShownIn names the page, beside docs/myths.md, that prints a demo.
var alsoShownIn = map[string]string{
	"auto-ack":      "docs/lessons/00-start-here.md",
	"at-least-once": "docs/concepts.md",
}

func TestDemos(t *testing.T) {
	require.Len(t, outcomes, len(All))
	for _, demo := range All {
		t.Run(demo.Name, func(t *testing.T) {
			t.Parallel()
			node, err := broker.Open(t.Context(), demo.Role, nil)
			require.NoError(t, err)
			result, err := demo.Run(t.Context(), node)
			require.NoError(t, err)

			var seen []string
			for _, act := range result.Acts {
				seen = append(seen, act.Seen)
			}
			for line := range strings.Lines(printed(result)) {
				assert.LessOrEqual(t, term.Width(strings.TrimSuffix(line, "\n")), term.MaxWidth, line)
			}
			if other := otherOutcome(demo.Name, result); other != nil {
				require.Equal(t, other, seen, "on RabbitMQ %s", result.Version)
				t.Logf("on RabbitMQ %s this run differs from the page: %q", result.Version, seen)
				return
			}
			require.Equal(t, outcomes[demo.Name], seen, "on RabbitMQ %s", result.Version)

			for i := range result.Acts {
				result.Acts[i].Aside = ""
			}
			pagetest.Block(t, "docs/myths.md", demo.Name, printed(result))
			if page, ok := alsoShownIn[demo.Name]; ok {
				pagetest.Block(t, page, demo.Name, printed(result))
			}
		})
	}
}

func TestThePageStatesEachMythInOrder(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/myths.md")
	require.NoError(t, err)
	rest := string(page)
	for _, demo := range All {
		var found bool
		_, rest, found = strings.Cut(rest, "### "+demo.Name+"\n\n> **Myth:** "+demo.Myth+"\n")
		require.True(t, found, demo.Name)
	}
}

func printed(result Result) string {
	var text strings.Builder
	result.Print(term.Screen{Writer: &text, Width: term.MaxWidth})
	return text.String()
}

func TestLookupOffersTheNearestName(t *testing.T) {
	for typed, nearest := range map[string]string{"autoack": "auto-ack", "poison": "poison-loop", "persistenze": "persistence"} {
		_, err := Lookup(typed)
		assert.ErrorContains(t, err, "the nearest is "+nearest)
	}
	for _, name := range Names() {
		demo, err := Lookup(strings.ToUpper(name))
		require.NoError(t, err)
		assert.Equal(t, name, demo.Name)
	}
}

func TestAnExperimentThatBreaksOffReportsNoOutcome(t *testing.T) {
	node, err := broker.Open(t.Context(), broker.Shared, nil)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	interrupted := Demo{Name: "waiting", acts: func(e *experiment) {
		e.act("An empty queue", func(s *stage) {
			worker := s.worker("worker", 0)
			cancel()
			worker.receive()
		})
		e.act("The next act", func(*stage) { t.Error("it was played") })
	}}

	result, err := interrupted.Run(ctx, node)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, result.Acts)
}

func TestAnErrorOnTheWayToACrashEndsTheAct(t *testing.T) {
	node, err := broker.Open(t.Context(), broker.Restartable, nil)
	require.NoError(t, err)
	mishap := errors.New("a mishap")
	_, err = Demo{acts: func(e *experiment) {
		e.act("No crash", func(s *stage) {
			s.CrashBroker(func() { s.Must(mishap) })
			t.Error("the act went on")
		})
	}}.Run(t.Context(), node)
	assert.ErrorIs(t, err, mishap)
}
