package class

import (
	"context"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/classroom/archive/archivetest"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/quiz"
	"ackbook/grader/internal/judge/scoring"
	"ackbook/grader/internal/ui/term"
)

type files = archivetest.Files

// fixture is a class that hands in only quizzes, which need no broker.
type fixture struct {
	*testing.T
	wb      *course.Workbook
	key     *quiz.Quiz
	options Options
	// right gets all 5 points of quiz 01. Wrong ticks A throughout.
	right, wrong files
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	wb := coursetest.Workbook(t)
	item := coursetest.Item(t, "quiz/01")
	key, err := quiz.Key(wb, item)
	require.NoError(t, err)
	return &fixture{
		T: t, wb: wb, key: key, options: Options{Path: t.TempDir(), Out: filepath.Join(t.TempDir(), "out")},
		right: files{item.File(): coursetest.Solution(t, item)},
		wrong: files{item.File(): strings.ReplaceAll(string(item.Original()), "[ ] A.", "[x] A.")},
	}
}

func (f *fixture) try(ctx context.Context) (string, error) {
	c, err := Open(f.wb, f.options)
	if err != nil {
		return "", err
	}
	defer c.Close()
	summary, err := c.Grade(ctx, scoring.New(f.wb, scoring.Options{}), func(string) {})
	if err != nil {
		return "", err
	}
	var printed strings.Builder
	summary.Print(term.New(&printed))
	return printed.String(), nil
}

func (f *fixture) grade() (printed string, out files) {
	f.Helper()
	printed, err := f.try(f.Context())
	require.NoError(f, err)
	return printed, archivetest.Read(f.options.Out)
}

func (f *fixture) useRubric(rows string) {
	dir := files{"r.csv": "item,points,drop,student,note\n" + rows}.Write(f.TempDir())
	f.options.Adjust = func(s *Settings) { s.Rubric = filepath.Join(dir, "r.csv") }
}

// column returns a column of grades.csv by student.
func (f *fixture) column(out files, name string) map[string]string {
	rows, err := csv.NewReader(strings.NewReader(out[gradesFile])).ReadAll()
	require.NoError(f, err)
	cells := map[string]string{}
	for _, row := range rows[1:] {
		cells[row[0]] = row[slices.Index(rows[0], name)]
	}
	return cells
}

func TestNamesStayTextInEveryOutput(t *testing.T) {
	f := newFixture(t)
	names := []string{"=1+1", "<b>", "Zoë O'Neil", "zoe-o-neil", "\x1b[2J", "-rf", "李", "王"}
	for _, name := range names {
		f.right.Under(name + "/").With(files{name + "/<script>\x1b.rar": ""}).Write(f.options.Path)
	}
	printed, out := f.grade()

	assert.Equal(t, map[string]string{"'=1+1": "", "<b>": "", "Zoë O'Neil": "", "zoe-o-neil": "", `\x1b[2J`: "", "'-rf": "", "李": "", "王": ""}, f.column(out, "score"))
	assert.NotContains(t, printed, "\x1b")
	pages := 0
	for name, content := range out {
		assert.Regexp(t, `^([\w.][\w.-]*/?)+$`, name)
		assert.NotContains(t, content, "\x1b", name)
		if filepath.Ext(name) == ".html" {
			pages++
			assert.NotContains(t, content, "<script>", name)
			assert.NotContains(t, content, "><b></", name)
		}
	}
	assert.Equal(t, len(names)+1, pages)
	assert.Contains(t, out[feedbackName("<b>")], "<h1>&lt;b&gt;</h1>")
}

func TestUngradedIsNeverZero(t *testing.T) {
	f := newFixture(t)
	files{"alice.zip": "damaged", "nobody/": ""}.With(f.right.Under("bob/a/"), f.wrong.Under("bob/b/")).Write(f.options.Path)
	_, out := f.grade()

	assert.Equal(t, map[string]string{"alice": "", "bob": "", "nobody": "0"}, f.column(out, "score"))
	assert.Equal(t, map[string]string{"alice": "", "bob": "", "nobody": "0"}, f.column(out, "quiz/01-acknowledgements"))
	assert.NotRegexp(t, `"score": 0`, out[recordName("alice")])
	assert.Contains(t, out[feedbackName("bob")], "Not graded yet")
	assert.Contains(t, out[classFile], "1 of 3 students graded")

	f.useRubric("total,40,,alice\nquiz/01,2,,bob\n")
	_, out = f.grade()
	assert.Equal(t, map[string]string{"alice": "40", "bob": "2", "nobody": "0"}, f.column(out, "score"))
	assert.NotContains(t, out[feedbackName("alice")], "Not graded yet")
}

func TestKeysAreWithheldUnlessAskedFor(t *testing.T) {
	f := newFixture(t)
	f.wrong.Under("alice/").Write(f.options.Path)
	for _, f.options.Keys = range []bool{false, true, false} {
		_, out := f.grade()
		assert.Equal(t, f.options.Keys, strings.Contains(out[feedbackName("alice")], "The answer is "+f.key.Questions[0].Answer))
	}
}

func TestARegradeKeepsOverridesAndEverybodyElse(t *testing.T) {
	f := newFixture(t)
	f.right.Under("alice/").With(f.right.Under("bob/"), f.right.Under("eve/"), f.right.Under("gone/")).Write(f.options.Path)
	f.useRubric("quiz/01,10\nquiz/01,3,,eve\n")
	f.grade()

	require.NoError(t, os.RemoveAll(f.options.Path))
	files{"alice/": "", "bob/": "", "eve/": "", "new/": ""}.Write(f.options.Path)
	f.options.Adjust, f.options.Students = nil, []string{"ALICE", "eve"}
	printed, out := f.grade()
	assert.Equal(t, map[string]string{"alice": "0", "bob": "10", "eve": "3", "gone": "10", "new": ""}, f.column(out, "score"))
	assert.Contains(t, printed, "alice: 0, was 10")
	f.options.Students = nil
	printed, _ = f.grade()
	assert.Contains(t, printed, "kept from an earlier run")

	require.NoError(t, os.Remove(filepath.Join(f.options.Out, recordName("gone"))))
	_, out = f.grade()
	assert.NotContains(t, f.column(out, "score"), "gone")
	assert.NotContains(t, out, feedbackName("gone"))
}

func TestAnInterruptedRunChangesNoResult(t *testing.T) {
	f := newFixture(t)
	f.right.Under("alice/").Write(f.options.Path)
	_, before := f.grade()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := f.try(ctx)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, before, archivetest.Read(f.options.Out))
}

func TestNobodysFileIsOverwritten(t *testing.T) {
	f := newFixture(t)
	f.right.Under("alice/").Write(f.options.Path)
	for _, theirs := range []files{{gradesFile: "mine"}, {indexFile: "{}"}, {"feedback/alice.html": "mine"}} {
		f.options.Out = theirs.Write(t.TempDir())
		_, err := f.try(t.Context())
		assert.ErrorContains(t, err, "another --out")
		assert.Equal(t, theirs, archivetest.Read(f.options.Out))
	}

	f.options.Out = files{"notes.txt": "mine"}.Write(t.TempDir())
	_, first := f.grade()
	files{gradesFile: "edited"}.Write(f.options.Out)
	printed, out := f.grade()
	assert.Equal(t, first.With(files{"grades.edited-" + checksum([]byte("edited")) + ".csv": "edited"}), out)
	assert.Contains(t, printed, "had been edited")
}

func TestResultsOfAnotherKindAreLeftAlone(t *testing.T) {
	f := newFixture(t)
	f.right.Under("alice/").Write(f.options.Path)
	_, out := f.grade()

	f.options.Path = files{"alice_1_2_work.zip": f.right.Zip()}.Write(t.TempDir())
	_, err := f.try(t.Context())
	assert.ErrorContains(t, err, "grades of a plain download")

	files{indexFile: strings.Replace(out[indexFile], `"version": 1`, `"version": 2`, 1)}.Write(f.options.Out)
	_, err = f.try(t.Context())
	assert.ErrorContains(t, err, "newer Ackbook")
}

func TestASecondRunIsLockedOut(t *testing.T) {
	f := newFixture(t)
	f.right.Under("alice/").Write(f.options.Path)
	first := &folder{dir: f.options.Out}
	require.NoError(t, first.acquire())
	_, err := f.try(t.Context())
	assert.ErrorContains(t, err, "another run")
	first.close()
	f.grade()
}

func TestWorkIsLateFromTheEndOfTheDeadline(t *testing.T) {
	f := newFixture(t)
	files{
		"Lab_alice_attempt_2027-03-31-23-59-59_w.zip": f.right.Zip(), "Lab_bob_attempt_2027-04-01-00-00-00_w.zip": f.right.Zip(),
	}.Write(f.options.Path)
	for _, due := range []string{"2027-03-31", "2027-03-31 23:59", "2027-03-31 23:59:59"} {
		f.options.Adjust = func(s *Settings) { s.Due = due }
		_, out := f.grade()
		assert.Equal(t, map[string]string{"alice": "", "bob": "late"}, f.column(out, "late"), due)
	}
}

func TestProgressTellsTheTimeLeft(t *testing.T) {
	assert.Equal(t, "Checked 1 of 100 programs", progress(1, 100, time.Minute))
	assert.Equal(t, "Checked 10 of 100 programs, about 9 min left", progress(10, 100, time.Minute))
	assert.Equal(t, "Checked 90 of 100 programs, about 10 s left", progress(90, 100, time.Minute))
}
