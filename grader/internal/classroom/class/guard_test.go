package class

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course/coursetest"
)

// inputs returns a function that finds the instructor's files by name.
func (f *fixture) inputs(more files) func(string) string {
	dir := more.With(files{
		"one.csv": "item\nquiz/01\n", "two.csv": "item\nquiz/02\n",
		"export.csv": "Student,ID,Section,Week 1 (7),Week 2 (8)\nPoints Possible,,,10,10\nAlice,alice,A,,\nBob,bob,A,,\nEve,eve,A,,\n",
	}).Write(f.TempDir())
	return func(name string) string { return filepath.Join(dir, name) }
}

func TestAnotherWeekIsKeptOutOfAFolderWithoutAnAssignment(t *testing.T) {
	f := newFixture(t)
	in, second := f.inputs(files{}), coursetest.Item(t, "quiz/02")
	f.right.Under("alice/").With(f.right.Under("bob/")).Write(f.options.Path)
	f.options.Adjust = func(s *Settings) { s.Rubric, s.Gradebook, s.Column = in("one.csv"), in("export.csv"), "Week 1" }
	_, before := f.grade()

	f.options.Path = f.right.With(files{second.File(): coursetest.Solution(t, second)}).Under("alice/").Write(t.TempDir())
	for want, adjust := range map[string]func(*Settings){
		"which does not count":    nil,
		"for other items":         func(s *Settings) { s.Rubric = in("two.csv") },
		`the column "Week 1 (7)"`: func(s *Settings) { s.Column = "Week 2" },
	} {
		f.options.Adjust = adjust
		_, err := f.try(t.Context())
		assert.ErrorContains(t, err, want)
	}

	f.options.Adjust, f.options.Force = nil, true
	_, after := f.grade()
	assert.Equal(t, before[gradebookFile], after[gradebookFile])
}

func TestAnOldDownloadDoesNotUndoAResubmission(t *testing.T) {
	f := newFixture(t)
	f.useRubric("quiz/01\n")
	old := f.right.Under("alice/").With(f.wrong.Under("bob/")).Write(f.options.Path)
	f.grade()
	f.options.Path = f.right.Under("alice/").With(f.right.Under("bob/")).Write(t.TempDir())
	f.grade()
	_, resubmitted := f.grade()
	require.Equal(t, "5", f.column(resubmitted, "score")["bob"])

	f.options.Path = old
	_, err := f.try(t.Context())
	require.ErrorContains(t, err, "older work of bob")

	f.options.Force = true
	_, forced := f.grade()
	assert.NotEqual(t, "5", f.column(forced, "score")["bob"])
	f.options.Force = false
	f.grade()
}

func TestOneStudentAheadDoesNotMakeTheWholeCourseCount(t *testing.T) {
	f := newFixture(t)
	in, everything := f.inputs(files{}), files{}
	for _, item := range f.wb.Course() {
		everything[item.File()] = coursetest.Solution(t, item)
	}
	f.right.Under("alice/").With(f.right.Under("bob/"), everything.Under("eve/")).Write(f.options.Path)
	f.options.Adjust = func(s *Settings) { s.Gradebook, s.Column = in("export.csv"), "Week 1" }
	_, err := f.try(t.Context())
	assert.ErrorContains(t, err, "Say what counts with --assignment")
	assert.NoDirExists(t, f.options.Out)
}

func TestTheWrongFilesAreNeverASilentZero(t *testing.T) {
	f := newFixture(t)
	item, other := coursetest.Item(t, "quiz/01"), coursetest.Item(t, "quiz/02")
	blank := files{item.File(): string(item.Original())}
	blank.Under("untouched/").With(
		blank.With(files{other.File(): coursetest.Solution(t, other)}).Under("last-week/"),
		blank.With(files{"answers.pdf": "%PDF"}).Under("pdf/"),
		f.right.With(files{"essay.pdf": "%PDF"}).Under("both/"),
	).Write(f.options.Path)
	f.useRubric("quiz/01\n")
	printed, out := f.grade()

	assert.Equal(t, map[string]string{"untouched": "", "last-week": "", "pdf": "", "both": "5"}, f.column(out, "score"))
	for student, note := range map[string]string{"untouched": "untouched files", "last-week": "work only on quiz/02", "pdf": "answers.pdf", "both": "essay.pdf"} {
		assert.Contains(t, f.column(out, "notes")[student], note)
	}
	assert.Contains(t, printed, "essay.pdf")
}

func TestTheAdviceOnADamagedFileWorks(t *testing.T) {
	f := newFixture(t)
	f.right.Under("alice/").With(f.wrong.Under("bob/")).Write(f.options.Path)
	_, before := f.grade()
	for _, name := range []string{indexFile, recordName("bob")} {
		files{name: "{"}.Write(f.options.Out)
		whole := f.options.Path
		f.options.Path = f.right.Under("alice/").Write(t.TempDir())
		_, err := f.try(t.Context())
		require.ErrorContains(t, err, "delete it")

		require.NoError(t, os.Remove(filepath.Join(f.options.Out, name)))
		f.options.Path = whole
		_, after := f.grade()
		assert.Equal(t, before, after)
	}
}

func TestLatePenaltiesAndExtensionsGoByTheClock(t *testing.T) {
	f := newFixture(t)
	in := f.inputs(files{"a.toml": "name = 'A'\nitems = ['quiz/01']\ndue = 2027-03-31\n[late]\npercent = 10\npercent_per_day = 10\nmax_percent = 40\n"})
	for student, day := range map[string]string{"punctual": "03-31", "one": "04-01", "two": "04-02", "nine": "04-09", "moved": "04-05", "set": "04-09"} {
		files{"Lab_" + student + "_attempt_2027-" + day + "-12-00-00_w.zip": f.right.Zip()}.Write(f.options.Path)
	}
	files{adjustmentsFile: "student,what,value\nmoved,extension,2027-04-04\nset,total,4.5\nset,bonus,1\n"}.Write(f.options.Out)
	f.options.Adjust = func(s *Settings) { s.Assignment = in("a.toml") }
	want := map[string]string{"punctual": "5", "one": "4", "two": "3.5", "nine": "3", "moved": "4", "set": "5.5"}
	_, out := f.grade()
	assert.Equal(t, want, f.column(out, "score"))

	// Another grader has the folder, and not the assignment's file.
	require.NoError(t, os.Remove(in("a.toml")))
	f.options.Adjust = nil
	_, out = f.grade()
	assert.Equal(t, want, f.column(out, "score"))
}

func TestAGroupWithTwoHandInsIsNotGuessedAt(t *testing.T) {
	f := newFixture(t)
	f.right.Under("alice/").With(f.wrong.Under("bob/")).Write(f.options.Path)
	f.useRubric("quiz/01\ngroup,A,,alice\ngroup,a,,bob\n")
	_, out := f.grade()
	assert.Equal(t, map[string]string{"alice": "", "bob": ""}, f.column(out, "score"))
	assert.Contains(t, f.column(out, "notes")["bob"], "different work")
}

func TestMoodlesOverdueTimeCostsNothing(t *testing.T) {
	f := newFixture(t)
	const overdue = ",No submission - Assignment is overdue by: 6 days 2 hours,,10,-\n"
	in := f.inputs(files{
		"a.toml": "name = 'A'\nitems = ['quiz/01']\n[late]\npercent_per_day = 10\n",
		"sheet.csv": "Identifier,Full name,Status,Grade,Maximum grade,Last modified (grade)\n" +
			"Participant 1,Alice,Submitted for grading - 3 hours late,,10,-\nParticipant 2,Bob" + overdue + "Participant 3,Eve" + overdue,
	})
	f.right.Under("Alice_1_assignsubmission_file/").Write(f.options.Path)
	files{adjustmentsFile: "student,what,value\nAlice,group,A\nBob,group,A\nEve,quiz/01,4\n"}.Write(f.options.Out)
	f.options.Adjust = func(s *Settings) { s.Assignment, s.Gradebook = in("a.toml"), in("sheet.csv") }
	_, out := f.grade()
	assert.Equal(t, map[string]string{"1": "4.5", "2": "4.5", "3": "4"}, f.column(out, "score"))
}

func TestMoodlesDefaultGroupHasNoNumber(t *testing.T) {
	f := newFixture(t)
	in := f.inputs(files{"sheet.csv": "Identifier,Full name,Status,Group,Grade,Maximum grade,Last modified (grade)\n" +
		"Participant 1,Alice,Submitted,Team A,,10,-\nParticipant 2,Bob,Submitted,Default group,,10,-\n"})
	f.right.Under("Team A_7_assignsubmission_file/").With(f.right.Under("Default group_assignsubmission_file/")).Write(f.options.Path)
	f.options.Adjust = func(s *Settings) { s.Rubric, s.Gradebook = in("one.csv"), in("sheet.csv") }
	_, out := f.grade()
	assert.Equal(t, map[string]string{"1": "5", "2": "5"}, f.column(out, "score"))
}

func TestAnAdjustmentNamesExactlyOneStudent(t *testing.T) {
	f := newFixture(t)
	files{"bob_1_11_w.zip": f.right.Zip(), "bob_2_12_w.zip": f.right.Zip()}.Write(f.options.Path)
	for name, want := range map[string]string{"Bob": "use the ID", "Eve": "no student is called"} {
		f.useRubric("bonus,1,," + name)
		_, err := f.try(t.Context())
		assert.ErrorContains(t, err, want)
	}
}
