package selftest_test

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/selftest"
	"ackbook/grader/internal/selftest/pagetest"
	"ackbook/grader/internal/ui/report"
	"ackbook/grader/internal/ui/term"
)

// readmeLesson is the lesson whose failure the README shows.
const readmeLesson = "02"

// show keeps the failure on a lesson's page what the grader really prints.
func show(t *testing.T, lesson course.Item, check verdict.Check) {
	t.Helper()
	check.Output = "" // which may hold the time of day
	var text strings.Builder
	board := report.Board{Screen: term.New(&text), Workbook: coursetest.Workbook(t), Grader: "bin/grader"}
	board.Failure(verdict.Item{ID: lesson.ID, Status: verdict.Fail}, check)
	failure := strings.TrimLeft(text.String(), "\n")

	pagetest.Block(t, lesson.Page(), "failure", failure)
	if lesson.Short() == readmeLesson {
		pagetest.Block(t, "README.md", "failure", failure)
	}
}

func TestTheCourseIsWorthAHundredPoints(t *testing.T) {
	var points float64
	for _, item := range coursetest.Workbook(t).Course() {
		points += item.Points()
	}
	assert.InDelta(t, 100, points, 0.001)
}

// TestHintsQuoteRealFailures finds each sentence that a hint quotes in the source of
// the checks or the lab, whole or as two parts that are put together at run time.
func TestHintsQuoteRealFailures(t *testing.T) {
	var (
		workbook = coursetest.Workbook(t)
		code     = regexp.MustCompile("`[^`]*`")
		quote    = regexp.MustCompile(`"([^"]*)"`)
		varying  = regexp.MustCompile(`(task-|order|booking-)?\d+|…`)
		joint    = regexp.MustCompile(`" ?\+ "`)
	)
	read := func(patterns ...string) string {
		var words []string
		for _, pattern := range patterns {
			names, err := fs.Glob(os.DirFS(workbook.Root), pattern)
			require.NoError(t, err)
			for _, name := range names {
				text, err := os.ReadFile(workbook.Path(name))
				require.NoError(t, err)
				words = append(words, strings.Fields(string(text))...)
			}
		}
		return strings.Join(words, " ")
	}
	for _, lesson := range coursetest.Lessons(t) {
		source := strings.ToLower(joint.ReplaceAllString(read(lesson.TestFile(), "grader/crash/*.go", "grader/lab/*.go", "grader/lab/*/*.go", "grader/crash/postgres/*.go"), ""))
		said := func(words []string) bool { return strings.Contains(source, strings.Join(words, " ")) }
		for _, match := range quote.FindAllStringSubmatch(code.ReplaceAllString(read(lesson.HintsFile()), ""), -1) {
			if strings.ToLower(match[1]) == match[1] && !varying.MatchString(match[1]) {
				continue // a turn of phrase, and no sentence of the lab's
			}
			for _, part := range varying.Split(match[1], -1) {
				words := strings.Fields(strings.ToLower(strings.Trim(part, " .,")))
				found := said(words)
				for i := range words {
					found = found || said(words[:i]) && said(words[i:])
				}
				assert.True(t, found, "%s quotes %q, which no check says", lesson.HintsFile(), match[1])
			}
		}
	}
}

func TestEachLessonIsComplete(t *testing.T) {
	workbook := coursetest.Workbook(t)
	checkName := regexp.MustCompile(`lesson\.Check\w*\("([^"]+)"`)
	for _, lesson := range coursetest.Lessons(t) {
		t.Run(lesson.ID, func(t *testing.T) {
			read := func(name string) string {
				text, err := os.ReadFile(workbook.Path(name))
				require.NoError(t, err)
				return string(text)
			}
			mustSay := func(name, words string) {
				if !strings.Contains(strings.Join(strings.Fields(read(name)), " "), words) {
					t.Errorf("%s lacks %q", name, words)
				}
			}
			var listed, tested []string
			for i, step := range lesson.Steps {
				heading := fmt.Sprintf("## Step %d: %s", i+1, step.Title)
				mustSay(lesson.Page(), heading)
				mustSay(lesson.HintsFile(), heading)
				assert.Regexp(t, fmt.Sprintf(`// Step %d:`, i+1), string(lesson.Original()), "run make generate after editing a stub")
				for _, check := range step.Checks {
					listed = append(listed, check.Name)
					mustSay(lesson.Page(), check.Name)
				}
			}
			for _, match := range checkName.FindAllStringSubmatch(read(lesson.TestFile()), -1) {
				tested = append(tested, match[1])
			}
			assert.Equal(t, listed, tested, "the manifest and the tests differ")
			mustSay("docs/README.md", "lessons/"+lesson.ID+".md")

			programs, err := selftest.Load(workbook, lesson)
			require.NoError(t, err)
			assert.GreaterOrEqual(t, len(programs.Right), 2, "other right answers")
			assert.Len(t, programs.Stages, len(lesson.Steps)-1, "a stage for each step but the last")
			assert.Len(t, slices.DeleteFunc(programs.Mistakes, func(p selftest.Program) bool { return !p.Shown }), 1, "mistakes shown on the page")
		})
	}
}
