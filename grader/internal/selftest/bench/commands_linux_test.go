package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"ackbook/grader/internal/classroom/archive/archivetest"
	"ackbook/grader/internal/classroom/csvfile"
	"ackbook/grader/internal/classroom/submission"
	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/quiz"
)

// maxCPUSeconds ends a command that is too slow to be worth waiting for, however busy the machine is.
const maxCPUSeconds = 60

type files = archivetest.Files

// meter runs commands that judge no program, and lists the CPU time and peak memory of each.
type meter struct {
	workspace
	figures *table
}

// BenchmarkCommands gives each command a usual input, and the largest of each shape that its limits allow.
func BenchmarkCommands(b *testing.B) {
	m := meter{newWorkspace(b), newTable(b)}
	m.everyday()
	m.largeWork()
	m.largeClasses()
	m.largeTables()
}

func (m meter) everyday() {
	in := m.b.TempDir()
	for _, line := range []string{
		"--version", "--help", "completion bash", "doctor", "broker status", "demo", "crashtest init " + in + "/crashtest.toml",
		"hint 02 --step 1", "solution 02 --yes", "quiz 01", "quiz 01 --answer 1=A", "hint quiz/01 --step 2", "pack", "reset quiz/01", "reset 02",
		"check quiz/01", "author check quiz/01", "handout " + in + "/students", "handout " + in + "/all.zip",
		"--workbook " + in + "/students update " + in + "/all.zip", "export gradescope", "author new quiz/50-midterm",
	} {
		m.measure(strings.ReplaceAll(line, in+"/", ""), 0, strings.Fields(line)...)
	}
}

func (m meter) largeWork() {
	item, lesson := coursetest.Item(m.b, "quiz/01"), coursetest.Item(m.b, "02")
	key := coursetest.Solution(m.b, item)
	for _, filler := range [][2]string{{"notes", "A note of mine.\n\n"}, {"boxes", "- [ ] A. Again\n"}, {"one line", "word "}} {
		coursetest.Save(m.b, m.Root, item.File(), key+fill(quiz.MaxFileSize-len(key), filler[1]))
		m.measure("check a quiz of 1 MiB: "+filler[0], anyVerdict, "check", "quiz/01")
	}
	coursetest.Save(m.b, m.Root, item.File(), key+fill(quiz.MaxFileSize-len(key), "A note of mine.\n\n"))
	m.measure("quiz --answer, in a quiz of 1 MiB", 0, "quiz", "01", "--answer", "1=A")
	coursetest.Save(m.b, m.Root, item.File(), key)
	coursetest.Save(m.b, m.Root, lesson.File(), "package main\n"+lines(40_000, "func f%d() { f1() }"))
	for _, line := range []string{"solution 02 --yes", "pack", "reset 02"} {
		m.measure(line+", a program of 40,000 lines", 0, strings.Fields(line)...)
	}

	many := files{item.File(): key}
	for i := range submission.MaxFiles - 100 {
		many[fmt.Sprintf("notes/%d.go", i)] = fmt.Sprintf("package notes // %d\n", i)
	}
	text := files{item.File(): key}
	for i := range submission.MaxText>>20 - 1 {
		text[fmt.Sprintf("notes/%d.md", i)] = fill(1<<20, "A note [ ] of mine.\n")
	}
	m.measure("grade --dry-run, a hand-in of 19,900 files", anyVerdict, "grade", m.folder(files{"alice.zip": many.Zip()}), "--dry-run")
	m.measure("grade --dry-run, a hand-in with 15 MiB of text", anyVerdict, "grade", m.folder(files{"alice.zip": text.Zip()}), "--dry-run")
}

func (m meter) largeClasses() {
	assignment := m.file("a.toml", "name = 'A'\nitems = ['quiz/01']\n")
	for _, students := range []int{30, 2000} {
		download, out := m.download(students), m.b.TempDir()
		sheet := m.file("sheet.csv", canvasSheet(students, 100))
		m.measure(fmt.Sprintf("grade a quiz of %d students, with a gradebook", students), 0,
			"grade", download, "--assignment", assignment, "--out", out, "--gradebook", sheet, "--column", "1")
		m.measure("  regrade one", 0, "regrade", out, "1")
		m.measure("  --dry-run", 0, "grade", download, "--out", out, "--dry-run")
		files{"adjustments.csv": "student,what,value\n" + lines(students, "login%d,group,Team %[1]d\nTeam %[1]d,bonus,1\nstudent%[1]d,extension,2")}.Write(out)
		m.measure("  again, with three adjustments each", 0, "grade", download, "--out", out)
	}
}

func (m meter) largeTables() {
	const size, rubric = csvfile.MaxFileSize - 1024, "item,points,drop,student,note\n"
	download := m.download(3)
	for _, table := range []struct {
		flag, shape string
		code        int
		text        func() string
	}{
		{"gradebook", "8,000 rows of 380 columns", 0, func() string { return canvasSheet(8000, 380) }},
		{"gradebook", "49,000 rows", 0, func() string { return canvasSheet(49_000, 50) }},
		{"gradebook", "1,900 columns", 0, func() string { return canvasSheet(1500, 1900) }},
		{"gradebook", "one cell of 16 MiB", 0, func() string { return canvasSheet(3, 1) + fill(size, "Zoë ") + ",9,x,A,\n" }},
		{"gradebook", "past a limit: 1 million columns", 2, func() string { return canvasSheet(0, 1)[:40] + fill(size, ",Week (1234567)") }},
		{"gradebook", "past a limit: 16 MiB of short rows", 2, func() string { return canvasSheet(3, 1) + fill(size, "a,9\n") }},
		{"gradebook", "past a limit: 16 MiB of commas", 2, func() string { return canvasSheet(3, 1) + fill(size, ",") }},
		{"gradebook", "16 MiB with no header", 2, func() string { return fill(size, "Some words; and more\n") }},
		{"rubric", "49,000 rows that drop a question", 0, func() string { return rubric + strings.Repeat("quiz/01,,q2,,"+fill(300, "why ")+"\n", 49_000) }},
		{"rubric", "49,000 rows for one student", 2, func() string { return rubric + strings.Repeat("13,1,,student1,\n", 49_000) }},
		{"rubric", "an item's name of 16 MiB", 2, func() string { return rubric + fill(size, "lesson ") }},
		{"rubric", "a note of 16 MiB", 2, func() string { return rubric + "bonus,1,,1," + fill(size, "well done ") }},
		{"assignment", "1 MiB of items", 0, func() string { return "name = 'A'\nitems = [" + fill(1<<20-100, "'quiz/01',") + "]" }},
		{"assignment", "an item's name of 1 MiB", 2, func() string { return "name = 'A'\nitems = ['" + fill(1<<20-100, "x") + "']" }},
	} {
		args := []string{"grade", download, "--out", m.b.TempDir(), "--" + table.flag, m.file("table", table.text())}
		if table.flag == "gradebook" {
			args = append(args, "--column", "1", "--rubric", m.file("rubric.csv", "item\nquiz/01\n"))
		}
		m.measure("grade --"+table.flag+", "+table.shape, table.code, args...)
	}
}

// anyVerdict stands for the exit codes 0 and 1.
const anyVerdict = -1

func (m meter) measure(name string, code int, args ...string) {
	// Linux starts a child's peak at its parent's, so that is lowered first.
	debug.FreeOSMemory()
	require.NoError(m.b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	cmd := m.command(m.grader, args...)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	require.NoError(m.b, cmd.Start())
	_ = unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_CPU, &unix.Rlimit{Cur: maxCPUSeconds, Max: maxCPUSeconds}, nil) // it may have ended
	_ = cmd.Wait()                                                                                                // the exit code tells

	ended := cmd.ProcessState
	got := ended.ExitCode()
	assert.True(m.b, ended.Exited() && (got == code || code == anyVerdict && got <= 1), "%s: %v\n%.300s", name, ended, &complaint)
	fmt.Fprintf(m.figures, "  %-62s %8.3f s %6d MB\n", name, (ended.UserTime() + ended.SystemTime()).Seconds(), ended.SysUsage().(*syscall.Rusage).Maxrss>>10)
}

func (m meter) folder(content files) string { return content.Write(m.b.TempDir()) }

func (m meter) file(name, text string) string {
	return filepath.Join(m.folder(files{name: text}), name)
}

// download returns the zip that Canvas makes of a class that has answered quiz 01.
func (m meter) download(students int) string {
	item := coursetest.Item(m.b, "quiz/01")
	work, class := files{item.File(): coursetest.Solution(m.b, item)}.Zip(), files{}
	for id := 1; id <= students; id++ {
		class[fmt.Sprintf("student%d_%[1]d_%d_work.zip", id, 900_000+id)] = work
	}
	return m.file("submissions.zip", class.Zip())
}

func canvasSheet(students, assignments int) string {
	return "Student,ID,SIS Login ID,Section" + strings.ReplaceAll(lines(assignments, ",Week %d (%[1]d)"), "\n", "") +
		"\nPoints Possible,,," + strings.Repeat(",10.00", assignments) + "\n" +
		lines(students, `"Müller %d, Zoë",%[1]d,login%[1]d,A`+strings.Repeat(",7.50", assignments))
}

// lines gives the format each number from 1 to count.
func lines(count int, format string) string {
	var text strings.Builder
	for n := 1; n <= count; n++ {
		fmt.Fprintf(&text, format+"\n", n)
	}
	return text.String()
}

// fill repeats the text as often as fits in size bytes.
func fill(size int, text string) string { return strings.Repeat(text, size/len(text)) }
