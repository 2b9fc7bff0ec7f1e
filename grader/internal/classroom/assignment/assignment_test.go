package assignment

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
)

func load(t *testing.T, text string) (*Assignment, error) {
	t.Helper()
	dir := t.TempDir()
	coursetest.Save(t, dir, "mine.toml", text)
	return Load(coursetest.Workbook(t), filepath.Join(dir, "mine.toml"))
}

func TestTheWeeksAreTheCourseAndThenTheProductionPartWithNothingTwice(t *testing.T) {
	wb := coursetest.Workbook(t)
	last, err := Load(wb, "week-11")
	require.NoError(t, err)
	series, err := last.Series(wb)
	require.NoError(t, err)
	var ids []string
	var points []float64
	for i, week := range series {
		assert.Equal(t, fmt.Sprint("Week ", i+1), week.Name)
		rules, err := week.Rubric(wb)
		require.NoError(t, err)
		ids, points = append(ids, week.Label(wb).Items...), append(points, rules.MaxScore())
	}
	assert.ElementsMatch(t, course.IDs(wb.Course()), ids[:len(wb.Course())])
	assert.ElementsMatch(t, course.IDs(wb.Group("production")), ids[len(wb.Course()):])
	assert.Equal(t, []float64{14, 19, 17, 12, 12, 12, 14, 13, 13, 8, 16}, points)
}

func TestTheGroupsAreWorthWhatTheirFilesSay(t *testing.T) {
	wb := coursetest.Workbook(t)
	for name, want := range map[string]float64{"core": 50, "all": 100, "production": 50} {
		a, err := Load(wb, name)
		require.NoError(t, err)
		rules, err := a.Rubric(wb)
		require.NoError(t, err)
		assert.InDelta(t, want, rules.MaxScore(), 0, name)
	}
}

func TestAMissingFileIsNotReplacedByTheShippedOne(t *testing.T) {
	for _, name := range []string{"week-1.toml", "../week-1"} {
		_, err := Load(coursetest.Workbook(t), name)
		assert.ErrorContains(t, err, "this workbook has: all, core, production, week-1")
	}
}

func TestADueTimeMeansTheSameWithQuotesOrWithout(t *testing.T) {
	for written, want := range map[string]Time{
		`"2027-03-31 17:00"`: "2027-03-31 17:00", "2027-03-31": "2027-03-31",
		"2027-03-31 17:00:00": "2027-03-31 17:00:00", "2027-03-31T17:00:00+02:00": "2027-03-31T17:00:00+02:00",
	} {
		a, err := load(t, "\ufeffname = 'A'\r\nitems = ['2']\r\ndue = "+written)
		require.NoError(t, err)
		assert.Equal(t, want, a.Due)
	}
}

func TestAFaultyAssignmentIsNamed(t *testing.T) {
	const start = "name = 'A'\nitems = ['02', 'quiz/01']\n"
	for text, want := range map[string]string{
		"name = 'A'":                        "needs a name and items",
		"name = 'A'\nitems = ['50']":        "private item",
		start + "colum = 'B'":               "unknown key colum",
		start + "due = '1/2/27'":            "is not like",
		start + "late = {percent = 0.1}":    "for a tenth, write 10",
		start + "weights = {03 = 1}":        "does not count",
		start + "weights = {02 = nan}":      "not between",
		start + "drop = {'quiz/1' = ['9']}": `no "question 9"`,
	} {
		_, err := load(t, text)
		assert.ErrorContains(t, err, want, text)
	}
	a, err := load(t, start+"after = 'mine'")
	require.NoError(t, err)
	_, err = a.Series(coursetest.Workbook(t))
	assert.ErrorContains(t, err, "comes twice")
}
