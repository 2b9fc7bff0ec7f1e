package watch

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/crash/timeline"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/ui/report"
	"ackbook/grader/internal/ui/term"
)

// These tests are of the order of events, on synctest's clock. Their check
// takes checkTime, and passes a file that says "right". The scripts in package
// cli watch real lessons.
const checkTime = time.Second

const height = 24

var first, second, third = course.Item{ID: "01-first"}, course.Item{ID: "02-second"}, course.Item{ID: "03-third"}

// fixture is a running session, with its files, keys and screen.
type fixture struct {
	*testing.T
	wb   *course.Workbook
	keys chan byte

	mu     sync.Mutex
	out    bytes.Buffer
	judged []string
}

func (d *fixture) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.out.Write(data)
}

// watching starts a session on files with these contents, and lets it settle.
func watching(t *testing.T, contents [3]string, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		d := &fixture{T: t, keys: make(chan byte), wb: &course.Workbook{Root: t.TempDir(), Items: []course.Item{first, second, third}}}
		for i, item := range d.wb.Items {
			require.NoError(t, os.MkdirAll(filepath.Dir(d.wb.Path(item.File())), 0o755))
			d.save(item, contents[i])
		}
		progress := term.NewProgress(d)
		defer progress.Stop()
		board := report.Board{Screen: term.Screen{Writer: d, Width: term.MaxWidth, Height: height}, Workbook: d.wb, Work: course.Work{Root: d.wb.Root}, Watching: true}
		session := Session{Board: board, Check: d.check, Progress: progress, Keys: d.keys}
		ended := make(chan error)
		go func() { ended <- session.Run(t.Context(), first) }()
		d.settle()
		test(d)
		d.keys <- 'q'
		require.NoError(t, <-ended)
	})
}

func (d *fixture) check(ctx context.Context, item course.Item, fresh bool, failing func(verdict.Item)) verdict.Item {
	data, err := os.ReadFile(d.wb.Path(item.File()))
	if string(data) == "early" {
		failing(verdict.Item{ID: item.ID, Status: verdict.Fail, Checks: []verdict.Check{{Step: 2, Status: verdict.Fail, Message: "task-2 was lost."}}})
	}
	select {
	case <-ctx.Done():
		return verdict.Item{ID: item.ID, Status: verdict.Ungraded, Message: "interrupted"}
	case <-time.After(checkTime):
	}
	what := item.Short() + " " + string(data)
	if fresh {
		what += " afresh"
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.judged = append(d.judged, what)
	if err != nil {
		return verdict.Item{ID: item.ID, Status: verdict.NotStarted}
	}
	if string(data) == "right" {
		return verdict.Item{ID: item.ID, Status: verdict.Pass}
	}
	if string(data) == "long" {
		return verdict.Item{ID: item.ID, Status: verdict.Fail, Checks: []verdict.Check{{
			Name: "nothing is lost", Step: 1, Status: verdict.Fail, Message: "task-1 was lost.\n\nIt was acked early.",
			Timeline: slices.Repeat([]timeline.Line{{From: "worker", Text: "waits"}}, 2*height), Output: strings.Repeat("a print\n", height),
		}}}
	}
	return verdict.Item{ID: item.ID, Status: verdict.Fail, Message: "it says " + string(data)}
}

// save writes by renaming, and gives every version the same time.
func (d *fixture) save(item course.Item, content string) {
	path := d.wb.Path(item.File())
	require.NoError(d, os.WriteFile(path+"~", []byte(content), 0o644))
	require.NoError(d, os.Chtimes(path+"~", time.Time{}, time.Unix(1e9, 0)))
	require.NoError(d, os.Rename(path+"~", path))
}

// settle waits for all checks, and returns what they judged since it was last called.
func (d *fixture) settle() []string {
	time.Sleep(4 * checkTime)
	d.mu.Lock()
	defer d.mu.Unlock()
	judged := d.judged
	d.judged = nil
	return judged
}

// screen returns what was written since the screen was last cleared.
func (d *fixture) screen() string {
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	screens := strings.Split(d.out.String(), strings.Repeat("-", term.MaxWidth))
	return screens[len(screens)-1]
}

func TestItStartsAtTheFirstItemNotDoneAndMovesOn(t *testing.T) {
	watching(t, [3]string{"right", "wrong", "later"}, func(d *fixture) {
		assert.Contains(d, d.screen(), "it says wrong")
		assert.Contains(d, d.screen(), "1 of 3 done")

		d.save(second, "right") // of the same size and time as "wrong"
		assert.Equal(d, []string{"02 right"}, d.settle())
		assert.Contains(d, d.screen(), "✓ 02-second")
		assert.Contains(d, d.screen(), "Next: edit exercises/03-third/main.go")

		d.save(third, "right")
		d.settle()
		assert.Contains(d, d.screen(), "You have done everything in this handout")
		assert.NotContains(d, d.screen(), "finished the course")

		require.NoError(d, os.Mkdir(d.wb.Path("solutions"), 0o755))
		d.keys <- '\n'
		assert.Contains(d, d.screen(), "You have finished the course")
	})
}

func TestAFailureIsShownBeforeItsCheckEnds(t *testing.T) {
	watching(t, [3]string{"a", "b", "early"}, func(d *fixture) {
		assert.NotContains(d, d.out.String(), "task-2 was lost.", "that is not the current item")
		d.save(first, "early")
		time.Sleep(checkTime / 2)
		assert.Contains(d, d.screen(), "01-first, step 2\n  task-2 was lost.")
		d.settle()
		assert.Contains(d, d.screen(), "it says early")
	})
}

func TestANewerSaveReplacesTheRunningCheck(t *testing.T) {
	watching(t, [3]string{"a", "b", "c"}, func(d *fixture) {
		d.save(first, "stale")
		time.Sleep(checkTime / 2)
		d.save(first, "newest")
		assert.Equal(d, []string{"01 newest"}, d.settle())
		assert.Contains(d, d.screen(), "it says newest")
	})
}

func TestASaveOfAnotherItemGoesFirstAndDropsNothing(t *testing.T) {
	watching(t, [3]string{"a", "b", "c"}, func(d *fixture) {
		d.save(first, "right")
		time.Sleep(checkTime / 2)
		d.save(third, "newest")
		assert.Equal(d, []string{"03 newest", "01 right"}, d.settle())
		assert.Contains(d, d.screen(), "it says newest")
		assert.Contains(d, d.screen(), "1 of 3 done")
	})
}

func TestEveryGoFileOfALessonIsWatched(t *testing.T) {
	watching(t, [3]string{"a", "b", "c"}, func(d *fixture) {
		require.NoError(d, os.WriteFile(d.wb.Path("exercises/02-second/.main.go.swp"), []byte("x"), 0o644))
		assert.Empty(d, d.settle())
		require.NoError(d, os.WriteFile(d.wb.Path("exercises/02-second/helper.go"), []byte("x"), 0o644))
		assert.Equal(d, []string{"02 b"}, d.settle())
	})
}

func TestAFileIsMissingOnlyIfItStaysAway(t *testing.T) {
	watching(t, [3]string{"a", "b", "c"}, func(d *fixture) {
		require.NoError(d, os.Remove(d.wb.Path(first.File())))
		time.Sleep(gapInSave / 2)
		d.save(first, "a")
		assert.Empty(d, d.settle())

		require.NoError(d, os.Remove(d.wb.Path(first.File())))
		d.settle()
		assert.Contains(d, d.screen(), "reset 01")
	})
}

func TestTheKeys(t *testing.T) {
	watching(t, [3]string{"a", "right", "c"}, func(d *fixture) {
		d.keys <- 'n'
		assert.Contains(d, d.screen(), "it says c")
		d.keys <- 'l'
		assert.Contains(d, d.screen(), "> ✗ 03-third")
		d.keys <- 'r'
		assert.Equal(d, []string{"03 c afresh"}, d.settle())
		d.keys <- 'r' // the session must quit in the middle of a check
	})
}

func TestTheFailingCheckStaysOnASmallScreen(t *testing.T) {
	watching(t, [3]string{"a", "long", "c"}, func(d *fixture) {
		hints := "## Step 1: Ack\n### Hint 1\nA short one.\n### Hint 2\n" + strings.Repeat("A long one.\n\n", height)
		require.NoError(d, os.WriteFile(d.wb.Path(second.HintsFile()), []byte(hints), 0o644))
		inSight := func(wanted string) {
			lines := strings.Split(d.screen(), "\n")
			visible := strings.Join(lines[max(0, len(lines)-height):], "\n")
			for _, text := range []string{"step 1: nothing is lost", "task-1 was lost.", "q:quit", wanted} {
				assert.Contains(d, visible, text)
			}
		}
		d.save(first, "right")
		d.settle()
		inSight("✓ 01-first")
		d.keys <- 'h'
		inSight("A short one.")
		d.keys <- 'h'
		inSight("A long one.")
	})
}
