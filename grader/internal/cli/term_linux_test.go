package cli

import (
	"archive/zip"
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/classroom/archive/archivetest"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
)

// school is a folder that holds workbooks, downloads and results.
type school struct {
	*testing.T
	dir string
}

func (s school) path(name string) string { return filepath.Join(s.dir, name) }

func (s school) write(f files) { f.Write(s.dir) }

func (s school) read(name string) string {
	s.Helper()
	data, err := os.ReadFile(s.path(name))
	require.NoError(s, err)
	return string(data)
}

// run runs a command line in the school's folder, and returns what it printed, on one line.
func (s school) run(code int, line string) string {
	s.Helper()
	words := strings.Fields(line)
	cmd := exec.CommandContext(s.Context(), words[0], words[1:]...)
	cmd.Dir = s.dir
	printed, err := cmd.CombinedOutput()
	require.Equal(s, code, cmd.ProcessState.ExitCode(), "%s: %v\n%s", line, err, printed)
	return strings.Join(strings.Fields(string(printed)), " ")
}

func unzip(t *testing.T, data string) files {
	t.Helper()
	archive, err := zip.NewReader(strings.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	unpacked := files{}
	for _, file := range archive.File {
		content, err := fs.ReadFile(archive, file.Name)
		require.NoError(t, err)
		unpacked[file.Name] = string(content)
	}
	return unpacked
}

// handIns are a term's zips. Their names give the week and the points.
type handIns struct{ w1full, w1five, w2full, w2three, w3full string }

// teach hands out three weeks, to a student who packs work of several grades. Week 1 is worth 13
// points, week 2 is worth 10, and week 3, whose quiz has a private question, is worth 6.
func teach(s school) (h handIns) {
	wb := coursetest.Workbook(s.T)
	require.NoError(s, coursetest.Copy(wb, s.path("instructor")))
	key := func(name string) string { return coursetest.Solution(s.T, coursetest.Item(s.T, name)) }
	private := key("quiz/03") + "\n## Question 6\n\nOurs?\n\n- [x] A. Yes\n- [ ] B. No\n"
	s.write(files{
		"week-1.toml": "name = 'Week 1'\nitems = ['02', 'quiz/01']\n[late]\npercent = 10\n",
		"week-2.toml": "name = 'Week 2'\nafter = 'week-1'\nitems = ['quiz/02']\nweights = {'quiz/02' = 10}\n[late]\npercent_per_day = 10\n",
		"week-3.toml": "name = 'Week 3'\nafter = 'week-2'\nitems = ['quiz/03']\nweights = {'quiz/03' = 6}\n",

		"instructor/solutions/quiz/03-exactly-once.md": private,
	})
	s.run(0, "grader --workbook instructor author check quiz/03")
	pack := func(name, text string) string {
		s.write(files{"student/" + coursetest.Item(s.T, name).File(): text})
		s.run(0, "grader --workbook student pack")
		return s.read("student/ackbook-work.zip")
	}
	takeIn := func(week string) {
		s.run(0, "grader --workbook instructor handout part.zip --assignment "+week+".toml")
		s.run(0, "grader --workbook student update part.zip")
	}
	s.run(0, "grader --workbook instructor handout student --assignment week-1.toml")
	h.w1five = pack("quiz/01", key("quiz/01"))
	h.w1full = pack("02", key("02"))
	takeIn("week-2")
	h.w2three = pack("quiz/02", strings.Replace(key("quiz/02"), "- [x]", "- [ ]", 2))
	h.w2full = pack("quiz/02", key("quiz/02"))
	takeIn("week-3")
	h.w3full = pack("quiz/03", private)
	return h
}

// The assistant grades from a public clone.
func TestThreeWeeksOfOneClass(t *testing.T) {
	t.Parallel()
	s := school{t, t.TempDir()}
	h := teach(s)
	instructor, assistant := "grader --workbook instructor ", "grader --workbook assistant "
	require.NoError(t, coursetest.Copy(coursetest.Workbook(t), s.path("assistant")))
	const adjustments = "student,what,value,note\n"

	t.Run("canvas", func(t *testing.T) {
		s := school{t, s.dir}
		s.write(files{
			"canvas.csv": "Student,ID,SIS Login ID,Section,Week 1 (501),Week 2 (502),Week 3 (503),Midterm (510),Final Score\n" +
				"Points Possible,,,,13.00,20.00,6.00,100.00,(read only)\n" +
				"Alice,1,aa,A,,,,71,\nBob,2,bb,A,,,,55,\nCarol,3,cc,A,,,,,\nDave,4,dd,A,,,,60,\n",
			"c1.zip":  files{"alice_1_11_w.zip": h.w1full, "bob_LATE_2_12_w.zip": h.w1full, "carol_3_13_w.zip": h.w1five}.Zip(),
			"c1b.zip": files{"carol_LATE_3_14_w-1.zip": h.w1full}.Zip(),
			"c2.zip":  files{"alice_1_21_w.zip": h.w2three, "bob_LATE_2_22_w.zip": h.w2full, "carol_3_23_w.zip": h.w1full, "dave_LATE_4_24_w.zip": h.w2full}.Zip(),
			"c3.zip":  files{"teama_1_31_w.zip": h.w3full, "carol_3_33_w.zip": h.w3full}.Zip(),
		})
		imports := func(name, column, possible, rows string) {
			t.Helper()
			assert.Equal(t, "Student,ID,SIS Login ID,Section,"+column+"\nPoints Possible,,,,"+possible+"\n"+rows, s.read(name), name)
		}

		assert.Contains(t, s.run(2, instructor+"grade c1.zip --out c1 --gradebook canvas.csv --column 501"), `packed for "Week 1"`)
		printed := s.run(0, instructor+"grade c1.zip --out c1 --gradebook canvas.csv --assignment week-1.toml")
		assert.Contains(t, printed, "02-manual-ack has the solution's own comments: 1, 2")
		imports("c1/gradebook-filled.csv", "Week 1 (501)", "13.00", "Alice,1,aa,A,13\nBob,2,bb,A,11.7\nCarol,3,cc,A,5\n")
		page := unzip(t, unzip(t, s.read("c1/feedback-upload.zip"))["bob_LATE_2_12_w.zip"])["feedback.html"]
		assert.Contains(t, page, "costs 1.3 of the 13 points")
		assert.NotContains(t, page, "own comments")

		// Week 2 goes into week 1's folder neither by name nor by default.
		before := archivetest.Read(s.path("c1"))
		assert.Contains(t, s.run(2, instructor+"grade c2.zip --out c1 --assignment week-2.toml"), "holds the grades of Week 1")
		assert.Contains(t, s.run(2, instructor+"grade c2.zip --out c1"), `packed for "Week 2"`)
		assert.Equal(t, before, archivetest.Read(s.path("c1")))

		// Canvas does not say how late work is, and Carol handed in last week's zip.
		printed = s.run(1, assistant+"grade c2.zip --out c2 --gradebook canvas.csv --assignment week-2.toml")
		assert.Contains(t, printed, "It was packed for Week 1")
		imports("c2/gradebook-filled.csv", "Week 2 (502)", "20.00", "Alice,1,aa,A,12\n")
		s.write(files{"c2/adjustments.csv": adjustments + "bb,extension,2\n3,total,0\n4,days late,3\n1,bonus,0.5,Found a typo\n"})
		s.run(0, instructor+"grade c2.zip --out c2")
		imports("c2/gradebook-filled.csv", "Week 2 (502)", "20.00", "Alice,1,aa,A,13\nBob,2,bb,A,20\nCarol,3,cc,A,0\nDave,4,dd,A,14\n")

		// The assistant lacks the private question.
		s.write(files{"c3/adjustments.csv": adjustments + "1,group,Team A\n2,group,Team A\nDave,total,2,Oral exam\nTeam A,bonus,1\n"})
		assert.Contains(t, s.run(1, assistant+"grade c3.zip --out c3a --gradebook canvas.csv --assignment week-3.toml"), "a question 6")
		imports("c3a/gradebook-filled.csv", "Week 3 (503)", "6.00", "")
		s.run(0, instructor+"grade c3.zip --out c3 --gradebook canvas.csv --assignment week-3.toml")
		imports("c3/gradebook-filled.csv", "Week 3 (503)", "6.00", "Alice,1,aa,A,7\nBob,2,bb,A,7\nCarol,3,cc,A,6\nDave,4,dd,A,2\n")
		assert.Contains(t, s.run(2, assistant+"regrade c3 3"), "another version of quiz/03")

		// Weeks later: a resubmission, and a regrade from what was kept.
		assert.Contains(t, s.run(0, assistant+"grade c1b.zip --out c1 --student 3"), "3 (carol): 11.7, was 5")
		imports("c1/gradebook-regraded.csv", "Week 1 (501)", "13.00", "Carol,3,cc,A,11.7\n")
		seeds := func() []string {
			return regexp.MustCompile(`"seed": \d+`).FindAllString(s.read("c1/results/2.json"), -1)
		}
		first := seeds()
		require.NotEmpty(t, first)
		s.write(files{"c1/adjustments.csv": adjustments + "2,days late,0\n"})
		assert.Contains(t, s.run(0, instructor+"regrade c1 bob 02"), "It has 8 points, as before")
		assert.Equal(t, first, seeds())
		imports("c1/gradebook-regraded.csv", "Week 1 (501)", "13.00", "Bob,2,bb,A,13\n")
		imports("c1/gradebook-filled.csv", "Week 1 (501)", "13.00", "Alice,1,aa,A,13\nBob,2,bb,A,13\nCarol,3,cc,A,11.7\n")
		assert.Len(t, unzip(t, s.read("c1/feedback-regraded.zip")), 1)
	})

	t.Run("moodle", func(t *testing.T) {
		s := school{t, s.dir}
		// worksheet takes each student's remarks, or in week 3 their group. Moodle numbers them anew for each assignment.
		worksheet := func(week string, cells ...string) string {
			sheet := "ID,Vollständiger Name,Status,Bewertung,Bestwertung,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar\n"
			if week == "3" {
				sheet = strings.Replace(sheet, "Status,", "Status,Gruppe,", 1)
			}
			for i, name := range []string{"Alice", "Bob", "Carol", "Dave"} {
				sheet += "Teilnehmer/in" + week + "1234"[i:i+1] + "," + name + ",Abgegeben" + cells[i] + `,,"` + cmp.Or(map[string]string{"1": "13"}[week], "30") + `,00",-,-,` + "\n"
			}
			return sheet
		}
		download := func(byPrefix files) string {
			named := files{}
			for prefix, work := range byPrefix {
				named[prefix+"_assignsubmission_file/ackbook-work.zip"] = work
			}
			return named.Zip()
		}
		s.write(files{
			"m1.csv": worksheet("1", "", " - 3 Stunden zu spät", "", ""), "m1.zip": download(files{"Alice_11": h.w1full, "Bob_12": h.w1full, "Carol_13": h.w1five}),
			"m1b.csv": worksheet("1", "", " - 3 Stunden zu spät", " - 9 Tage zu spät", ""), "m1b.zip": download(files{"Carol_13": h.w1full}),
			"m2.csv": worksheet("2", "", " - 2 Tage 3 Stunden zu spät", "", " - 1 Tag 1 Stunde zu spät"),
			"m2.zip": download(files{"Alice_21": h.w2three, "Bob_22": h.w2full, "Dave_24": h.w2full}),
			// Team A has Dave's number.
			"m3.csv": worksheet("3", ",Team A", ",Team A", ",Team B", ",Team C"), "m3.zip": download(files{"Team A_34": h.w3full, "Team B_2": h.w3full}),
		})
		imports := func(name string, rows ...string) {
			t.Helper()
			want := "ID,Vollständiger Name,Bewertung,Zuletzt geändert (Bewertung),Feedback als Kommentar\n"
			assert.Equal(t, want+"Teilnehmer/in"+strings.Join(rows, "\nTeilnehmer/in")+"\n", s.read(name), name)
		}
		const full, late = "[Ackbook: 02 has 8 of 8. quiz/01 has 5 of 5.", " which costs 1.3 of the 13 points.]"

		assert.Contains(t, s.run(2, instructor+"grade m1.zip --out m1 --assignment week-1.toml"), "needs Moodle's offline grading worksheet")
		s.run(0, instructor+"grade m1.zip --out m1 --gradebook m1.csv --assignment week-1.toml")
		imports("m1/gradebook-filled.csv", "11,Alice,13,-,"+full+"]", `12,Bob,11.7,-,"`+full+" The work was 1 day late,"+late+`"`,
			"13,Carol,5,-,[Ackbook: 02 has 0 of 8. quiz/01 has 5 of 5.]")

		s.write(files{"m2/adjustments.csv": adjustments + "Bob,extension,2\nCarol,extension,7\n"})
		assert.Contains(t, s.run(0, assistant+"grade m2.zip --out m2 --gradebook m2.csv --assignment week-2.toml"), "24 (Dave): 2 days late")
		imports("m2/gradebook-filled.csv", "21,Alice,18,-,[Ackbook: quiz/02 has 6 of 10.]",
			`22,Bob,27,-,"[Ackbook: quiz/02 has 10 of 10. The work was 1 day late, which costs 1 of the 10 points. The deadline is extended by 48 h.]"`,
			`24,Dave,24,-,"[Ackbook: quiz/02 has 10 of 10. The work was 2 days late, which costs 2 of the 10 points.]"`)

		// Graded first without the worksheet, the groups leave nothing behind.
		s.run(0, instructor+"grade m3.zip --out m3 --assignment week-3.toml")
		assert.NoFileExists(t, s.path("m3/feedback-upload.zip"))
		s.run(0, instructor+"grade m3.zip --out m3 --gradebook m3.csv")
		const six = ",30,-,[Ackbook: quiz/03 has 6 of 6.]"
		imports("m3/gradebook-filled.csv", "31,Alice"+six, "32,Bob"+six, "33,Carol"+six)
		pages := unzip(t, s.read("m3/feedback-upload.zip"))
		assert.Len(t, pages, 3)
		assert.Contains(t, pages["Student_32_assignsubmission_file_/feedback.html"], "Bob")

		assert.Contains(t, s.run(2, assistant+"grade m1b.zip --out m1 --student 13"), "export the worksheet again")
		s.run(0, assistant+"grade m1b.zip --out m1 --student 13 --gradebook m1b.csv")
		imports("m1/gradebook-regraded.csv", `13,Carol,11.7,-,"`+full+" The work was 10 days late,"+late+`"`)
		s.write(files{"m1/adjustments.csv": adjustments + "Bob,extension,1\n"})
		s.run(0, instructor+"regrade m1 Bob quiz/01")
		imports("m1/gradebook-regraded.csv", "12,Bob,13,-,"+full+" The deadline is extended by 24 h.]")
	})
}

// released is the last commit whose files and commands users hold.
const released = "90fc5fe"

func TestWhatTheReleasedGraderMadeStillOpens(t *testing.T) {
	t.Parallel()
	s, wb := school{t, t.TempDir()}, coursetest.Workbook(t)
	s.write(files{"old/": "", "rubric.csv": "item,points,drop,student,note\nquiz/01,10,q2\nquiz/01,3,,bob,Agreed\n",
		"export.csv": "Student,ID,Section,Week 1 (7),Week 2 (8)\nPoints Possible,,,10,10\nAlice,alice,A,,\nBob,bob,A,,\n"})
	require.NoError(t, coursetest.Copy(wb, s.path("new")))
	require.NoError(t, exec.CommandContext(t.Context(), "git", "-C", wb.Root, "archive", "--output", s.path("old.tar"), released).Run(), "this test needs a full clone")
	s.run(0, "tar -C old -xf old.tar")
	s.run(0, "go build -C old -ldflags=-s -o ../released ./grader")
	old, now := s.path("released")+" --workbook ", "grader --workbook "

	s.run(0, old+"old handout student --through quiz/03")
	s.run(0, old+"old handout old-part.zip --through 07 --after quiz/03")
	work := files{firstQuiz: s.read("old/solutions/" + firstQuiz)}
	s.write(work.Under("student/"))
	s.run(0, old+"student pack --out class/alice.zip")
	s.run(0, old+"student pack --out class/bob.zip")
	s.run(0, old+"old grade class --out results --rubric rubric.csv --gradebook export.csv --column 7")
	grades := s.read("results/grades.csv")

	// Alice's results are read from the folder, and Bob's from his hand-in and the rubric.
	require.NoError(t, os.Remove(s.path("class/alice.zip")))
	s.run(0, now+"new grade class --out results")
	assert.Equal(t, grades, s.read("results/grades.csv"))
	assert.Equal(t, "Student,ID,Section,Week 1 (7)\nPoints Possible,,,10\nAlice,alice,A,10\nBob,bob,A,3\n", s.read("results/gradebook-filled.csv"))
	assert.Contains(t, s.run(2, now+"new regrade results alice"), "grade DOWNLOAD")

	// Each right answer to a quiz of that release is still right.
	s.write(archivetest.Read(s.path("old/solutions/quiz")).Under("answers/quiz/"))
	assert.Contains(t, s.run(0, now+"new check --submission answers"), "Total: 25/100")

	s.run(0, now+"student update old-part.zip")
	s.run(0, now+"new handout new-part.zip --assignment week-5")
	assert.Contains(t, s.run(0, old+"student update new-part.zip"), "Added: 08, 09, quiz/06")
	assert.Equal(t, work[firstQuiz], s.read("student/"+firstQuiz))
	s.run(0, "go build -C student -ldflags=-s -o ../updated ./grader")
	assert.Contains(t, s.run(0, s.path("updated")+" --workbook student pack"), "for Week 3")
	updated, err := course.Find(s.path("student"))
	require.NoError(t, err)
	assert.Equal(t, string(coursetest.Item(t, "08").Original()), s.read("student/"+updated.Items[len(updated.Items)-3].File()))
}
