// Package gradescope makes the autograder that Gradescope runs, and is that
// autograder once it gets there.
package gradescope

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"slices"

	"ackbook/grader/crash/servers/database"
	"ackbook/grader/internal/classroom/assignment"
	"ackbook/grader/internal/classroom/handout"
	"ackbook/grader/internal/classroom/rubric"
	"ackbook/grader/internal/judge/course"
)

// DefaultName is the name of the autograder's zip. Git ignores it.
const DefaultName = "ackbook-gradescope.zip"

// Where the autograder's workbook keeps the rubric and the assignment, if there are any.
const (
	rubricFile     = "rubric.csv"
	assignmentFile = "assignment.toml"
)

//go:embed scripts
var scripts embed.FS

// Export writes the autograder's zip, and returns the rubric that it grades by.
// Its workbook is the student edition, the quiz keys and the hidden checks: no lesson's solution
// is there for a student's program to find.
func Export(wb *course.Workbook, a *assignment.Assignment, rubricName, zipName string) (*rubric.Rubric, error) {
	if !wb.HasSolutions() {
		return nil, errors.New("this is the student edition, which has no solutions/; export from the instructor's workbook")
	}
	rules, err := assignment.Rules(wb, a, rubricName)
	if err != nil {
		return nil, err
	}
	edition, err := handout.New(wb, wb.Items)
	if err != nil {
		return nil, err
	}
	err = edition.AddHidden(wb)
	for _, item := range wb.Items {
		if item.IsQuiz() {
			err = errors.Join(err, edition.Files.Add(os.DirFS(wb.Root), item.SolutionFile()))
		}
	}
	if err == nil && a != nil {
		edition.Files[assignmentFile], err = os.ReadFile(a.Path)
	}
	if err == nil && rubricName != "" {
		edition.Files[rubricFile], err = os.ReadFile(rubricName)
	}
	if err != nil {
		return nil, err
	}

	files := edition.Files.Under("workbook")
	top, err := fs.Sub(scripts, "scripts")
	if err == nil {
		err = files.Add(top, "setup.sh", "run_autograder", "settings.sh")
	}
	if err != nil {
		return nil, err
	}
	if Needs(rules, course.Postgres) {
		files["settings.sh"] = append(files["settings.sh"], "export "+database.EnvPostgres+"=$tools/postgres\n"...)
	}
	return rules, files.WriteZip(zipName)
}

// Needs reports whether a lesson that counts uses the server.
func Needs(rules *rubric.Rubric, server string) bool {
	return slices.ContainsFunc(rules.Items, func(item rubric.Item) bool { return item.Needs(server) })
}

// exported returns the rules that Export put in the workbook. The assignment may be nil.
func exported(wb *course.Workbook) (*assignment.Assignment, *rubric.Rubric, error) {
	a, err := assignment.Load(wb, wb.Path(assignmentFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	rubricName := wb.Path(rubricFile)
	if _, err := os.Stat(rubricName); errors.Is(err, fs.ErrNotExist) {
		rubricName = ""
	}
	rules, err := assignment.Rules(wb, a, rubricName)
	return a, rules, err
}
