package pagetest

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/crash/timeline"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/scoring"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/selftest"
	"ackbook/grader/internal/ui/book"
)

const scenariosFile = "testdata/explorers.toml"

// recordingSeed fixes the names of the messages, and so of the crash points.
const recordingSeed = 1

// scenario is an entry of scenariosFile, which says what its keys mean.
type scenario struct {
	Lesson, Check, Mistake, Skip   string
	Story, Naive, Finished, Broken string
}

func scenariosOf(t *testing.T, lesson course.Item) []scenario {
	t.Helper()
	var file struct{ Scenario []scenario }
	meta, err := toml.DecodeFile(scenariosFile, &file)
	require.NoError(t, err)
	require.Empty(t, meta.Undecoded())
	return slices.DeleteFunc(file.Scenario, func(s scenario) bool { return s.Lesson != lesson.Short() })
}

func TestEveryLessonWithCrashPointsHasAnExplorer(t *testing.T) {
	explores := regexp.MustCompile(`(lesson\.Check|lab\.)(Kills|Cuts|Errors|Explore)\(`)
	for _, lesson := range coursetest.Lessons(t) {
		tests, err := os.ReadFile(coursetest.Workbook(t).Path(lesson.TestFile()))
		require.NoError(t, err)
		if explores.Match(tests) {
			assert.NotEmpty(t, scenariosOf(t, lesson), "%s needs a scenario in %s; see docs/book.md", lesson.ID, scenariosFile)
		}
	}
}

func TestRecordingsAreTrue(t *testing.T) {
	wb := coursetest.Workbook(t)
	for _, lesson := range coursetest.Lessons(t) {
		file, scenarios := wb.Path(book.RecordingFile(lesson)), scenariosOf(t, lesson)
		if len(scenarios) == 0 {
			assert.NoFileExists(t, file, "no scenario keeps it true")
			continue
		}
		t.Run(lesson.Short(), func(t *testing.T) {
			t.Parallel()
			played := play(t, lesson, scenarios)
			if os.Getenv(UpdateEnv) == "1" {
				data, err := book.FormatRecording(played)
				require.NoError(t, err)
				require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
				require.NoError(t, os.WriteFile(file, data, 0o644))
			}
			stored, err := book.ReadRecording(os.DirFS(wb.Root), lesson)
			require.NoError(t, err, "%s=1 records it", UpdateEnv)
			assert.Equal(t, withoutTimelines(stored), withoutTimelines(played), "%s=1 records it again", UpdateEnv)
		})
	}
}

// play runs each scenario's check on its mistake and on the solution.
func play(t *testing.T, lesson course.Item, scenarios []scenario) (played []book.Scenario) {
	programs, err := selftest.Load(coursetest.Workbook(t), lesson)
	require.NoError(t, err)
	scorer := scoring.New(coursetest.Workbook(t), scoring.Options{Record: true, Seed: recordingSeed})
	judge := func(program selftest.Program, check string) verdict.Item {
		work := course.Work{Root: t.TempDir()}
		require.NoError(t, program.WriteTo(work.Root))
		result := scorer.Check(t.Context(), work, lesson, check)
		require.Empty(t, result.Message, program.Name)
		return result
	}
	for _, s := range scenarios {
		i := slices.IndexFunc(programs.Mistakes, func(p selftest.Program) bool { return p.Name == s.Mistake })
		require.GreaterOrEqual(t, i, 0, "variants.toml has no mistake %q", s.Mistake)
		naive, finished := s.runs(t, judge(programs.Mistakes[i], s.Check)), s.runs(t, judge(programs.Solution, s.Check))
		failed := func(run timeline.Crash) bool { return !run.Passed }
		require.True(t, slices.ContainsFunc(naive, failed), "%q fails at none of the points", s.Mistake)
		require.False(t, slices.ContainsFunc(finished, failed), "the solution fails")
		played = append(played, book.Scenario{Check: s.Check, Story: s.Story, Broken: s.Broken, Programs: []book.Program{
			{Name: "Naive", Summary: s.Naive, Runs: naive},
			{Name: "Finished", Summary: s.Finished, Runs: finished},
		}})
	}
	return played
}

// runs returns the scenario's runs from a result, with each state only where it changes.
func (s scenario) runs(t *testing.T, result verdict.Item) []timeline.Crash {
	i := slices.IndexFunc(result.Checks, func(c verdict.Check) bool { return c.Name == s.Check })
	require.GreaterOrEqual(t, i, 0, "there is no check %q", s.Check)
	skipped := regexp.MustCompile(cmp.Or(s.Skip, "^$"))
	var runs []timeline.Crash
	for _, run := range result.Checks[i].Crashes {
		// A check with several scenarios may name a point twice. The first is the one that the story tells.
		if skipped.MatchString(run.Point) || slices.ContainsFunc(runs, func(kept timeline.Crash) bool { return kept.Point == run.Point }) {
			continue
		}
		require.True(t, slices.ContainsFunc(run.Timeline, func(line timeline.Line) bool { return line.Fault }), "the run %q shows no fault", run.Point)
		run.Timeline = slices.Clone(run.Timeline)
		state := &timeline.State{}
		for n, line := range run.Timeline {
			if line.State == nil || reflect.DeepEqual(line.State, state) {
				run.Timeline[n].State = nil
			} else {
				state = line.State
			}
		}
		runs = append(runs, run)
	}
	require.NotEmpty(t, runs, "%q has no crash points left\n%s", s.Check, result.Checks[i].Story())
	return runs
}

// withoutTimelines keeps what is the same in every run. The order of lines is not, as frames and calls race.
func withoutTimelines(scenarios []book.Scenario) []book.Scenario {
	for _, scenario := range scenarios {
		for _, program := range scenario.Programs {
			for i := range program.Runs {
				program.Runs[i].Timeline = nil
			}
		}
	}
	return scenarios
}
