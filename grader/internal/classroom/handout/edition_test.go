package handout

import (
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/fileset"
	"ackbook/grader/internal/judge/quiz"
)

func edition(t *testing.T, through string) *Edition {
	wb := coursetest.Workbook(t)
	items, err := Through(wb, through)
	require.NoError(t, err)
	e, err := New(wb, items)
	require.NoError(t, err)
	return e
}

func TestALessonBringsTheQuizzesThatFollowIt(t *testing.T) {
	for through, last := range map[string]string{"2": "02", "05": "quiz/04", "quiz/03": "quiz/03", "": "quiz/08"} {
		items, err := Through(coursetest.Workbook(t), through)
		require.NoError(t, err)
		assert.Equal(t, last, items[len(items)-1].Short())
	}
}

func TestNothingGivesAnAnswerAway(t *testing.T) {
	wb, e := coursetest.Workbook(t), edition(t, "")
	var secrets []string
	for _, item := range wb.Items {
		secrets = append(secrets, coursetest.Solution(t, item))
		if item.IsQuiz() {
			key, err := quiz.Key(wb, item)
			require.NoError(t, err)
			assert.False(t, key.Read(e.Files[item.File()]).Marked)
			for _, question := range key.Questions {
				right, _ := question.Option(question.Answer)
				secrets = append(secrets, question.Explanation, "[x] "+right.Letter+". "+right.Text)
			}
		}
	}
	for name, data := range e.Files {
		assert.NotRegexp(t, `^(solutions|\.git|\.ci)/|testdata|selftest|bench|instructors|quizzes\.md|^grader/.*_test\.go`, name)
		for _, secret := range secrets {
			if strings.Contains(string(data), secret) {
				t.Errorf("%s holds %.60q", name, secret)
			}
		}
	}
}

func TestLaterLessonsAreLeftOutEverywhere(t *testing.T) {
	wb, e := coursetest.Workbook(t), edition(t, "03")
	assert.NotContains(t, course.ParseOriginals(e.Files[course.OriginalsFile]), wb.Items[3].File())
	for _, later := range wb.Items[3:] {
		assert.NotContains(t, string(e.Files[course.ManifestFile]), later.ID)
		for name := range e.Files {
			assert.NotContains(t, name, later.Name())
		}
	}
}

func TestNoLinkLeadsToWhatWasLeftOut(t *testing.T) {
	wb := coursetest.Workbook(t)
	for _, through := range []string{"01", "05", "07", "09", "11", ""} {
		files := edition(t, through).Files
		for name, data := range files {
			if path.Ext(name) == ".md" {
				for _, link := range links(name, data) {
					_, err := os.Stat(wb.Path(link.target))
					assert.False(t, err == nil && !holds(files, link.target), "through %q: %s links to %s", through, name, link.target)
				}
			}
		}
	}
}

func TestMendLinks(t *testing.T) {
	files := fileset.Set{"docs/here.md": nil, "exercises/01/main.go": nil}
	for page, want := range map[string]string{
		"[a](here.md#top), [b](../exercises/), [c](https://x.test/y), [d](#top)": "",
		"`[a](gone.md)`\n\n```go\nf[i](gone)\n```\n":                             "",

		"See [the `[key]`](../solutions/a.md \"title\") and\n[two\nlines](gone.md#x).": "See the `[key]` and\ntwo\nlines.",
		"![alt](gone.png) [words][ref]\n\n[ref]: gone.md\n":                            "alt words\n\n[ref]: gone.md\n",

		"| a | b |\n|---|---|\n| 6 | [x](gone.md) |\n| [y](here.md) | see [z](gone.md) |\n": "| a | b |\n|---|---|\n| [y](here.md) | see z |\n",
		"| a | b |\n|---|---|\n| you | [gone.md](gone.md) |\n| me | it |\n":                 "| a | b |\n|---|---|\n| me | it |\n",
		"Pages:\n\n| a |\n|---|\n| [x](gone.md), [y](gone.md) |\n\nEnd.\n":                  "Pages:\n\nEnd.\n",
		"## A\n\n## For instructors\n\n| a |\n|---|\n| [x](gone.md) |\n\n## B\n":            "## A\n\n## B\n",
		"## Elective\n\nWhy.\n\n| a |\n|---|\n| [x](gone.md) |\n\n## B\n":                   "## B\n",
	} {
		if want == "" {
			want = page
		}
		assert.Equal(t, want, string(removeDeadLinks("docs/page.md", []byte(page), files)))
	}
}
