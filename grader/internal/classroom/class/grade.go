package class

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"ackbook/grader/internal/classroom/roster"
	"ackbook/grader/internal/classroom/submission"
	"ackbook/grader/internal/judge/build"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
	"ackbook/grader/internal/judge/verdict"
)

const (
	// batchSize students take each item together, so that one restart of the
	// broker serves them all. Only their verdicts are in memory at once.
	batchSize = 24
	// maxJobs lets a batch start an item while the one before is still being judged.
	// More jobs would only crowd each other, which costs processor time.
	maxJobs = 2 * batchSize
	// maxReaders bounds the memory that unpacking takes.
	maxReaders = 4
)

// Scorer judges work. It is a *scoring.Scorer.
type Scorer interface {
	submission.Scorer
	Saved(course.Work, course.Item) (verdict.Item, bool)
}

// handIn is the submission of one student or group, laid out for the scorer.
type handIn struct {
	roster.Entry
	submission.Contents
	refusal error
	// members are all whose hand-in this is, the Entry's student first.
	members []roster.Student
	worked  []string
	digest  string
}

func (c *Class) notesOn(h handIn) []string {
	notes := slices.Concat(h.Entry.Notes, submission.Mismatches(h.Stamp, c.assignment.Label(c.workbook), c.rubric.CourseItems()), h.Contents.Notes)
	if h.IsEmpty {
		notes = append(notes, "The folder is empty.")
	}
	return notes
}

func (h handIn) sourceName() string {
	if h.Group != "" {
		return "group." + fileName(h.Group)
	}
	return fileName(h.ID)
}

// unpack reads the chosen students' submissions. A fault in one is that student's alone.
func (c *Class) unpack(ctx context.Context) ([]handIn, error) {
	var handIns []handIn
	byGroup := map[string]int{}
	for _, entry := range c.roster.Entries {
		if !c.chosen[entry.ID] {
			continue
		}
		i, seen := byGroup[entry.Group]
		if !seen || entry.Group == "" {
			i, handIns = len(handIns), append(handIns, handIn{Entry: entry})
			byGroup[entry.Group] = i
		}
		handIns[i].members = append(handIns[i].members, entry.Student)
	}
	var readers errgroup.Group
	readers.SetLimit(min(maxReaders, runtime.GOMAXPROCS(0)))
	for i := range handIns {
		readers.Go(func() error { return cmp.Or(c.read(ctx, &handIns[i]), ctx.Err()) })
	}
	err := readers.Wait()
	return handIns, err
}

func (c *Class) read(ctx context.Context, h *handIn) error {
	dir, err := os.MkdirTemp(c.scratch, "")
	if err != nil {
		return err
	}
	if h.Contents, h.refusal = submission.Extract(ctx, c.workbook, h.Uploads, dir); h.refusal != nil || h.IsEmpty {
		return nil //nolint:nilerr // a refusal is this student's result
	}
	var parts []string
	for _, item := range c.workbook.Items {
		if !h.Worked(item) {
			continue
		}
		files, err := fileset.Work(dir, item)
		if err != nil {
			return err
		}
		h.worked = append(h.worked, item.ID)
		for _, name := range files.Names() {
			parts = append(parts, name, string(files[name]))
		}
	}
	h.digest = build.Sum(parts...)
	return nil
}

// Grade scores the chosen students, writes all results, and tells status how far it is.
func (c *Class) Grade(ctx context.Context, scorer Scorer, status func(string)) (*Summary, error) {
	status("Reading the submissions")
	handIns, err := c.unpack(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.checkDownload(handIns); err != nil {
		return nil, err
	}
	if err := c.begin(); err != nil {
		return nil, err
	}
	if err := c.score(ctx, scorer, handIns, status); err != nil {
		return nil, err
	}
	status("Writing the results")
	return c.publish(ctx)
}

// begin marks the folder as ours, and keeps the settings in case the run is killed.
func (c *Class) begin() error {
	if err := c.out.acquire(); err != nil {
		return err
	}
	c.out.last.runHeader = c.newSummary().runHeader
	err := c.out.writeJSON(indexFile, c.out.last)
	for id, r := range c.earlier {
		if c.isUnsplitGroup(r) {
			delete(c.earlier, id)
			err = errors.Join(err, c.out.replace(recordName(id), nil))
		}
	}
	return err
}

func (c *Class) score(ctx context.Context, scorer Scorer, handIns []handIn, status func(string)) error {
	items := c.scoredItems()
	meter := c.newProgressMeter(scorer, handIns, status)
	jobs, ctx := errgroup.WithContext(ctx)
	slots := semaphore.NewWeighted(maxJobs)
	for batch := range slices.Chunk(handIns, batchSize) {
		results := make([][]storedItem, len(batch))
		finished := make([]atomic.Int32, len(batch))
		for n := range batch {
			results[n] = make([]storedItem, len(items))
		}
		// Items that wait long go early, beside other work: the first lesson, for
		// a restart of the broker, and then the others from the last one back.
		for turn := range items {
			i := (len(items) - turn) % len(items)
			item := items[i]
			if err := slots.Acquire(ctx, int64(len(batch))); err != nil {
				return cmp.Or(jobs.Wait(), err)
			}
			for n, h := range batch {
				jobs.Go(func() error {
					defer slots.Release(1)
					if ctx.Err() == nil {
						results[n][i].Result = h.score(ctx, scorer, item)
					}
					if ctx.Err() != nil {
						return ctx.Err() // an interrupted verdict must not replace a real one
					}
					meter.done(h.ID, item)
					if int(finished[n].Add(1)) < len(items) {
						return nil
					}
					return c.keep(h, results[n])
				})
			}
		}
	}
	return jobs.Wait()
}

func (h handIn) score(ctx context.Context, scorer Scorer, item course.Item) submission.Result {
	if h.refusal != nil {
		return submission.Result{Item: submission.Ungraded(item, "")}
	}
	return h.Score(ctx, scorer, item)
}

// keep writes the hand-in's work, and a record for each of its students.
func (c *Class) keep(h handIn, items []storedItem) error {
	r := record{
		format: currentFormat, Refused: h.refused(), Notes: c.notesOn(h), Items: items,
		Worked: h.worked, Digest: h.digest, Sources: h.sourceName(), File: h.File,
		origin: origin{Assignment: c.assignment.Label(c.workbook), Course: c.out.last.Course, Versions: map[string]string{}},
	}
	for _, item := range c.scoredItems() {
		r.judgedBy(item)
	}
	if err := c.keepSources(h); err != nil {
		return err
	}
	for _, r.Student = range h.members {
		r.Replaced = c.earlier[r.ID].replacedBy(h.digest)
		if err := c.out.writeJSON(recordName(r.ID), r); err != nil {
			return err
		}
	}
	return nil
}

func (h handIn) refused() string {
	if h.refusal == nil {
		return ""
	}
	return "The submission was refused: " + h.refusal.Error()
}
