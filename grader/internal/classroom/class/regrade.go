package class

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"

	"ackbook/grader/internal/classroom/submission"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/verdict"
)

// Replay is an item that was judged again. Its points are the course's, before any weight.
type Replay struct {
	Before, After verdict.Item
	// Source is the folder that holds the work.
	Source string
}

// replayer judges an item with the inputs that it had before.
type replayer struct {
	scorer func(seed uint32) submission.Scorer
	before submission.Result
}

func (r replayer) Item(ctx context.Context, work course.Work, item course.Item) verdict.Item {
	if item.IsHidden() {
		return r.scorer(r.before.HiddenSeed).Item(ctx, work, item)
	}
	return r.scorer(r.before.Seed).Item(ctx, work, item)
}

// Regrade judges the chosen students' kept work again, with the seeds that it
// had, and writes all results. It takes only the named items, if any are named.
func (c *Class) Regrade(ctx context.Context, scorer func(seed uint32) submission.Scorer, names []string) ([]Replay, *Summary, error) {
	items, err := c.workbook.Select(names)
	if err != nil {
		return nil, nil, err
	}
	counted := c.rubric.CourseItems()
	if items = slices.DeleteFunc(items, func(item course.Item) bool { return !course.Has(counted, item.ID) }); len(items) == 0 {
		return nil, nil, fmt.Errorf("only these items count: %s", course.Shorts(counted))
	}
	if err := c.out.acquire(); err != nil {
		return nil, nil, err
	}
	var replays []Replay
	bySource := map[string]record{} // a group's work is judged once
	for _, student := range c.students {
		if !c.chosen[student.ID] || !c.handedIn(student.ID) {
			continue
		}
		r, err := c.out.load(student)
		if err != nil {
			return nil, nil, err
		}
		if r.Sources == "" {
			return nil, nil, fmt.Errorf("%s keeps no source for %s; run: grader grade DOWNLOAD --out %[1]s --student %[3]s --fresh", c.options.Out, student, student.ID)
		}
		if _, done := bySource[r.Sources]; !done {
			more, err := c.replay(ctx, scorer, &r, items)
			if err != nil {
				return nil, nil, err
			}
			replays, bySource[r.Sources] = append(replays, more...), r
		}
		r.Items, r.origin = bySource[r.Sources].Items, bySource[r.Sources].origin
		if err := c.out.writeJSON(recordName(r.ID), r); err != nil {
			return nil, nil, err
		}
	}
	summary, err := c.publish(ctx)
	return replays, summary, err
}

// replay changes the record's verdicts. A verdict never gives way to "ungraded".
func (c *Class) replay(ctx context.Context, scorer func(uint32) submission.Scorer, r *record, items []course.Item) (replays []Replay, err error) {
	root, err := os.MkdirTemp(c.scratch, "")
	if err != nil {
		return nil, err
	}
	contents := submission.Contents{Work: course.Work{Root: root}}
	for _, item := range items {
		files, err := c.out.keptSource(item, r.Sources)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(r.Items, func(stored storedItem) bool { return stored.ID == item.ID })
		if i < 0 || len(files) == 0 {
			continue
		}
		if err := files.Under(path.Dir(item.File())).WriteCopy(root); err != nil {
			return nil, err
		}
		before := r.Items[i].Result
		after := contents.Score(ctx, replayer{scorer, before}, item)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if after.Status == verdict.Ungraded {
			return nil, fmt.Errorf("nothing was changed, as %s could not be judged: %s", item.ID, after.Message)
		}
		r.Items[i].Result = after
		r.judgedBy(item)
		replays = append(replays, Replay{before.Item, after.Item, c.out.path(sourcePath(item, r.Sources))})
	}
	return replays, nil
}
