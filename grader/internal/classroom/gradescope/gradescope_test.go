package gradescope

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/classroom/assignment"
	"ackbook/grader/internal/classroom/author"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/fileset"
	"ackbook/grader/internal/judge/quiz"
)

// solved returns right answers to the items, named as a student's.
func solved(t *testing.T, items ...course.Item) fileset.Set {
	files := fileset.Set{}
	for _, item := range items {
		files[item.File()] = []byte(coursetest.Solution(t, item))
	}
	return files
}

func folderOf(t *testing.T, files fileset.Set) string {
	dir := t.TempDir()
	for name, data := range files {
		require.NoError(t, fileset.WriteFile(filepath.Join(dir, name), data))
	}
	return dir
}

func readResults(t *testing.T, name string) (got results) {
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &got))
	return got
}

func (r results) of(t *testing.T, item course.Item) test {
	for _, entry := range r.Tests {
		if strings.Contains(entry.Name, item.ID) {
			return entry
		}
	}
	require.FailNow(t, "no test for "+item.ID)
	return test{}
}

func grade(ctx context.Context, t *testing.T, wb *course.Workbook, files fileset.Set) results {
	name := filepath.Join(t.TempDir(), "results.json")
	require.NoError(t, Autograder{Workbook: wb}.Run(ctx, folderOf(t, files), name))
	return readResults(t, name)
}

func TestTheZipHoldsTheKeysAndTheRubricButNoSolution(t *testing.T) {
	wb := coursetest.Workbook(t)
	dir := folderOf(t, fileset.Set{"mine.csv": []byte("item,points\n02,10\nquiz/01,20\n")})
	rules, err := Export(wb, nil, filepath.Join(dir, "mine.csv"), filepath.Join(dir, "out.zip"))
	require.NoError(t, err)
	assert.InDelta(t, 30, rules.MaxScore(), 0)

	archive, err := zip.OpenReader(filepath.Join(dir, "out.zip"))
	require.NoError(t, err)
	defer archive.Close()
	for _, script := range []string{"setup.sh", "run_autograder"} {
		info, err := fs.Stat(archive, script)
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o755), info.Mode())
	}
	solutions, err := fs.Glob(archive, "workbook/solutions/*")
	require.NoError(t, err)
	assert.Equal(t, []string{"workbook/solutions/quiz"}, solutions)

	require.NoError(t, os.CopyFS(filepath.Join(dir, "source"), archive))
	exported, err := course.Find(filepath.Join(dir, "source", "workbook"))
	require.NoError(t, err)
	got := grade(t.Context(), t, exported, solved(t, coursetest.Item(t, "quiz/01"), coursetest.Item(t, "quiz/02")))
	assert.InDelta(t, 20, got.Score, 0)
	assert.Len(t, got.Tests, 2)
}

func TestLessonsShowAtOnceAndQuizzesWhenPublished(t *testing.T) {
	wb := coursetest.Workbook(t)
	right, broken, questions := coursetest.Item(t, "02"), coursetest.Item(t, "04"), coursetest.Item(t, "quiz/01")
	key, err := quiz.Key(wb, questions)
	require.NoError(t, err)
	files := solved(t, right)
	files[broken.File()] = []byte("package main\n\nfunc main() { \"<b>\x1b[31m\" }\n")
	files[questions.File()] = []byte(strings.Replace(string(questions.Original()), "- [ ] "+key.Questions[0].Answer, "- [x] "+key.Questions[0].Answer, 1))

	got := grade(t.Context(), t, wb, files)
	assert.InDelta(t, right.Points()+questions.Points()/float64(len(key.Questions)), got.Score, 0.01)
	assert.False(t, got.ExtraData.Ungraded)
	assert.Contains(t, got.Output, "quiz/01-acknowledgements: 1 of 5 answered")
	assert.Equal(t, "passed", got.of(t, right).Status)
	assert.Equal(t, "visible", got.of(t, broken).Visibility)
	assert.Contains(t, got.of(t, broken).Output, "does not compile")
	assert.NotContains(t, got.of(t, broken).Output, "\x1b")
	assert.Equal(t, "after_published", got.of(t, questions).Visibility)
	assert.Equal(t, "text", got.OutputFormat)
	for _, entry := range got.Tests {
		assert.Equal(t, "text", entry.OutputFormat)
	}
}

func TestWhatWasNotJudgedIsMarkedUngraded(t *testing.T) {
	wb := coursetest.Workbook(t)
	lesson := coursetest.Item(t, "02")

	refused := grade(t.Context(), t, wb, fileset.Set{"essay.pdf": []byte("%PDF")})
	assert.True(t, refused.ExtraData.Ungraded)
	assert.Contains(t, refused.Output, "it holds no lesson and no quiz")

	outOfTime, cancel := context.WithCancel(t.Context())
	cancel()
	stopped := grade(outOfTime, t, wb, solved(t, lesson))
	assert.Contains(t, stopped.of(t, lesson).Output, "ran out of time")
	assert.True(t, stopped.ExtraData.Ungraded)
	assert.True(t, strings.HasPrefix(stopped.Output, "UNGRADED"), stopped.Output)
	assert.Equal(t, "UNGRADED 02-manual-ack: "+lesson.Title, stopped.of(t, lesson).Name)
}

func TestAnAssignmentBringsItsHiddenChecksAndLatePolicy(t *testing.T) {
	wb := coursetest.Fresh(t)
	_, err := author.StartHidden(wb, coursetest.Item(t, "02"))
	require.NoError(t, err)
	wb, err = course.Find(wb.Root)
	require.NoError(t, err)
	dir := folderOf(t, fileset.Set{
		"week.toml": []byte("name = 'Week'\nitems = ['02', 'quiz/01']\nlate = {percent_per_day = 10}\n"),
		metadataFile: []byte(`{"created_at": "2027-04-03T10:00:00.5-07:00", "assignment": {"due_date": "2027-03-31T17:00:00.000000-07:00"},
			"users": [{"assignment": {"due_date": "2027-04-01T17:00:00.000000-07:00"}}]}`),
		"submission/" + coursetest.Item(t, "02").File(): []byte(coursetest.Solution(t, coursetest.Item(t, "02"))),
	})
	week, err := assignment.Load(wb, filepath.Join(dir, "week.toml"))
	require.NoError(t, err)
	_, err = Export(wb, week, "", filepath.Join(dir, "out.zip"))
	require.NoError(t, err)
	archive, err := zip.OpenReader(filepath.Join(dir, "out.zip"))
	require.NoError(t, err)
	defer archive.Close()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "source"), archive))
	exported, err := course.Find(filepath.Join(dir, "source", "workbook"))
	require.NoError(t, err)

	require.NoError(t, Autograder{Workbook: exported}.Run(t.Context(), filepath.Join(dir, "submission"), filepath.Join(dir, "results.json")))
	got := readResults(t, filepath.Join(dir, "results.json"))
	assert.InDelta(t, 8-2.6, got.Score, 0.001, got.Output)
	require.Len(t, got.Tests, 3)
	assert.Equal(t, []any{6.4, "visible", 1.6, afterPublished}, []any{got.Tests[0].Score, got.Tests[0].Visibility, got.Tests[1].Score, got.Tests[1].Visibility})
	assert.NotContains(t, got.Tests[0].Output, "longer queue")
}

func TestPostgreSQLIsInstalledOnlyForLessonsThatCount(t *testing.T) {
	wb := coursetest.Workbook(t)
	wb.Items[0].Servers = []string{course.Postgres}
	for item, want := range map[string]bool{"01": true, "02": false} {
		name := filepath.Join(t.TempDir(), DefaultName)
		_, err := Export(wb, nil, filepath.Join(folderOf(t, fileset.Set{"r.csv": []byte("item\n" + item)}), "r.csv"), name)
		require.NoError(t, err)
		archive, err := zip.OpenReader(name)
		require.NoError(t, err)
		settings, err := fs.ReadFile(archive, "settings.sh")
		require.NoError(t, errors.Join(err, archive.Close()))
		assert.Equal(t, want, strings.Contains(string(settings), "\nexport ACKBOOK_POSTGRES=$tools/postgres\n"), item)
	}
}
