// Package protocol is the agreement between the grader and a lesson's test binary:
// which program to judge, and how the verdicts come back.
package protocol

import (
	"math/rand/v2"

	"ackbook/grader/internal/judge/sandbox"
	"ackbook/grader/internal/judge/verdict"
)

const (
	// Env holds the Setup as JSON. Without it, the tests run under plain `go test`.
	Env = "ACKBOOK_TEST_SETUP"
	// UpdatesFD is where the tests write Updates as JSON. No student's program inherits it.
	UpdatesFD = 3
)

// Setup tells the tests what to judge.
type Setup struct {
	Program string
	Seed    uint32
	Sandbox sandbox.Policy
	// Peers counts the other programs that are taking the same lesson just now.
	Peers int
	// Record asks for the whole timeline of every crash point, with the state after each line.
	Record bool
}

// NewSeed picks a seed that is short enough to type, and never zero.
func NewSeed() uint32 { return 1 + rand.Uint32N(999_999) }

// Update is one piece of news from the tests. Exactly one field is set.
type Update struct {
	// Progress tells of a long wait that concerns every lesson, such as the start of a broker.
	Progress string `json:",omitempty"`
	// LongCheck names a long check when it starts, which is when the quick ones have passed.
	LongCheck string `json:",omitempty"`
	// Waiting is a sentence on what a stalled program has yet to do, such as
	// "Waiting for an ack of task-1". A lesson sends at most a few.
	Waiting string `json:",omitempty"`
	// Failure is the lesson's first failure that is certain, sent at most once while the checks go on.
	// It gives no points: its check still reports, and may then tell of another run that failed.
	Failure *verdict.Check `json:",omitempty"`
	// Check is the verdict of a check.
	Check *verdict.Check `json:",omitempty"`
	// Abandoned says why no check can run.
	Abandoned string `json:",omitempty"`
}
