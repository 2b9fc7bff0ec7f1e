package class

import (
	"fmt"
	"sync"
	"time"

	"ackbook/grader/internal/judge/course"
)

// A pace says nothing until it has been kept for this many programs, and this long.
const (
	minSample = 4
	minPeriod = 10 * time.Second
)

// progressMeter tells how far a run is. It counts only the programs that must really be
// run, as saved results, stubs and quizzes take no time.
type progressMeter struct {
	status func(string)
	total  int

	mu   sync.Mutex
	left map[[2]string]bool
	// first is when the first program was done: the set-up before that is no guide to the pace.
	first time.Time
}

func (c *Class) newProgressMeter(scorer Scorer, handIns []handIn, status func(string)) *progressMeter {
	left := map[[2]string]bool{}
	for _, h := range handIns {
		for _, item := range c.scoredItems() {
			if item.IsQuiz() || h.From[item.ID] == "" || h.Untouched[item.ID] {
				continue
			}
			if _, saved := scorer.Saved(h.Work, item); !saved || c.options.Fresh {
				left[[2]string{h.ID, item.ID}] = true
			}
		}
	}
	status(progress(0, len(left), 0))
	return &progressMeter{status: status, total: len(left), left: left}
}

func (m *progressMeter) done(student string, item course.Item) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.left, [2]string{student, item.ID})
	done := m.total - len(m.left)
	if done > 0 && m.first.IsZero() {
		m.first = time.Now()
	}
	m.status(progress(done, m.total, time.Since(m.first)))
}

func progress(done, total int, elapsed time.Duration) string {
	if total == 0 {
		return "Marking the quizzes and collecting saved results"
	}
	text := fmt.Sprintf("Checked %d of %d programs", done, total)
	if done < minSample || elapsed < minPeriod || done == total {
		return text
	}
	left := elapsed / time.Duration(done) * time.Duration(total-done)
	if left < 90*time.Second {
		return fmt.Sprintf("%s, about %.0f s left", text, (left.Truncate(5*time.Second) + 5*time.Second).Seconds())
	}
	return fmt.Sprintf("%s, about %.0f min left", text, left.Minutes())
}
