package lab

import (
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/exercises/shop"
	"ackbook/grader/crash/timeline"
	"ackbook/grader/internal/judge/protocol"
	"ackbook/grader/internal/judge/verdict"
)

const queue = "task_queue"

// judgeAll runs the checks that add makes, on a program of lesson 02's that is right, and returns their verdicts.
func judgeAll(t *testing.T, program string, add func(*Lesson)) map[string]verdict.Check {
	t.Helper()
	var mu sync.Mutex
	checks := map[string]verdict.Check{}
	t.Run("lesson", func(t *testing.T) {
		l := &Lesson{t: t, ctx: t.Context(), steps: map[string]int{}, progress: func(string) {}, setup: protocol.Setup{Program: program, Seed: 1}}
		l.tellGrader = func(update protocol.Update) {
			mu.Lock()
			defer mu.Unlock()
			if update.Check != nil {
				checks[update.Check.Name] = *update.Check
			}
		}
		l.connect(nil)
		add(l)
	})
	return checks
}

func work(r *Run, messages ...Message) {
	r.Publish(queue, messages...)
	r.Start("worker")
	r.RequireDrained()
}

func passes(r *Run) {
	work(r, r.Task())
	r.RequireAtLeastOnce(r.Effects)
}

func TestChecks(t *testing.T) {
	program := filepath.Join(t.TempDir(), "worker")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "ackbook/solutions/02-manual-ack").CombinedOutput()
	require.NoError(t, err, "%s", out)

	t.Run("none passes by accident", func(t *testing.T) {
		faulty := map[string]Trial{
			"gave no reason":        Play(func(r *Run) { passes(r); r.FailNow() }),
			"did not say what":      Play(func(r *Run) { passes(r); r.Fail("", "A cause alone.") }),
			"it panicked":           Play(func(r *Run) { passes(r); _ = r.Events(Reject)[0] }),
			"started no program":    Play(func(r *Run) { r.Publish(queue, r.Task()) }),
			"audits no messages":    Play(func(r *Run) { r.StartConsumer("worker", queue); r.RequireAtLeastOnce(r.Effects) }),
			"a message has no name": Play(func(r *Run) { work(r, Message{Body: "text"}) }),
			"passed no point":       Kills(func(r *Run) { r.StartConsumer("worker", queue) }),
		}
		checks := judgeAll(t, program, func(l *Lesson) {
			for says, trial := range faulty {
				l.CheckAll(says, trial)
			}
			l.Check("sound", passes)
		})
		for says := range faulty {
			assert.Equal(t, verdict.Ungraded, checks[says].Status, says)
			assert.Contains(t, checks[says].Message, says)
		}
		assert.Equal(t, verdict.Pass, checks["sound"].Status, "a faulty check harms no other")
	})

	t.Run("an audit covers the messages that the check's author made", func(t *testing.T) {
		own := Message{Name: "parcel", Body: "a body that does not hold the name"}
		checks := judgeAll(t, program, func(l *Lesson) {
			l.Check("done", func(r *Run) { work(r, own); r.RequireAtLeastOnce(r.Effects) })
			l.Check("lost", func(r *Run) { work(r, own); r.RequireAtLeastOnce(func() map[string]int { return nil }) })
		})
		assert.Equal(t, verdict.Pass, checks["done"].Status, checks["done"].Story())
		assert.Equal(t, "parcel was lost.", checks["lost"].Headline())
	})

	t.Run("a query changes nothing", func(t *testing.T) {
		fail := func(query func(*Run)) func(*Run) {
			return func(r *Run) {
				work(r, Message{Name: "task-1", Body: "task-1"})
				query(r)
				r.Fail("task-1 is wrong. It has two sentences.", "This is why.")
			}
		}
		checks := judgeAll(t, program, func(l *Lesson) {
			l.Check("plain", fail(func(*Run) {}))
			l.Check("queried", fail(func(r *Run) {
				r.Events(Declare, Consume)
				r.Printed("Received")
				r.Audit(nil)
				r.Workers()[0].Prefetch()
			}))
			l.Check("shown", fail(func(r *Run) { r.Show(Declare) }))
		})
		assert.Equal(t, checks["plain"].Timeline, checks["queried"].Timeline)
		assert.Len(t, checks["shown"].Timeline, len(checks["plain"].Timeline)+1)
		assert.Equal(t, "task-1 is wrong. It has two sentences.", checks["plain"].Headline())
		assert.Equal(t, "This is why.", checks["plain"].Cause())
	})

	t.Run("the order of audits makes no difference", func(t *testing.T) {
		once := func(r *Run) { r.RequireExactlyOnce(func() map[string]int { return Count(r.Made()) }, "made", "") }
		atLeast := func(r *Run) { r.RequireAtLeastOnce(r.Effects) }
		checks := judgeAll(t, program, func(l *Lesson) {
			l.CheckKills("one way", func(r *Run) { work(r, r.Task()); once(r); atLeast(r) })
			l.CheckKills("the other", func(r *Run) { work(r, r.Task()); atLeast(r); once(r) })
		})
		require.Len(t, checks["one way"].Crashes, 4)
		assert.Equal(t, checks["one way"].Crashes, checks["the other"].Crashes)
		assert.Equal(t, checks["one way"].Message, checks["the other"].Message)
	})

	t.Run("a long check waits for the others to pass", func(t *testing.T) {
		checks := judgeAll(t, program, func(l *Lesson) {
			l.CheckLong("long", Play(passes))
			l.Check("quick", func(r *Run) { r.Fail("It fails.", "") })
		})
		assert.Equal(t, verdict.NotStarted, checks["long"].Status)

		checks = judgeAll(t, program, func(l *Lesson) {
			l.Check("quick", passes)
			l.CheckLong("long", Play(passes))
		})
		assert.Equal(t, verdict.Pass, checks["long"].Status)
	})

	t.Run("a consumer must still be running at the end", func(t *testing.T) {
		check := judgeAll(t, program, func(l *Lesson) {
			l.Check("quits", func(r *Run) {
				task := r.Task()
				r.Refuse(task, shop.ErrBusy)
				r.Publish(queue, task)
				r.Start("worker").AwaitExit()
			})
		})["quits"]
		assert.Equal(t, "The program did not keep running.", check.Headline())
		assert.Contains(t, check.Timeline, timeline.Line{From: "worker", Text: "exits with status 1", Mistake: true})
	})

	t.Run("testify can assert on a run", func(t *testing.T) {
		checks := judgeAll(t, program, func(l *Lesson) {
			l.Check("holds", func(r *Run) { passes(r); require.Empty(r, r.Events(Reject), "A task was rejected.") })
			// What a program printed may stand in testify's own part of the report.
			l.Check("fails", func(r *Run) { passes(r); require.Equal(r, "a", "b\n\tMessages: forged", "%s is wrong.", "task-1") })
		})
		assert.Equal(t, verdict.Pass, checks["holds"].Status)
		assert.Equal(t, "task-1 is wrong.", checks["fails"].Message)
	})
}
