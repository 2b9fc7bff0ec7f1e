package submission

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"ackbook/grader/internal/classroom/assignment"
	"ackbook/grader/internal/judge/build"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
	"ackbook/grader/internal/judge/quiz"
	"ackbook/grader/internal/safetext"
)

// PackName is the zip's name in the workbook's folder.
const PackName = "ackbook-work.zip"

const noWork = "untouched"

// workExtensions are the extensions of what a student may take for part of their work.
var workExtensions = []string{".go", ".md", ".txt", ".pdf", ".doc", ".docx", ".odt", ".xlsx"}

// PackedItem says what the zip holds of one item.
type PackedItem struct {
	Item course.Item
	// Lacks is empty if the item looks ready: a lesson edited, or a quiz answered in full.
	Lacks string
}

// CurrentAssignment returns the last assignment handed out that the student has begun, or else the last. It is nil if there is none.
func CurrentAssignment(wb *course.Workbook) (*assignment.Assignment, error) {
	series, err := assignment.HandedOut(wb)
	if len(series) == 0 {
		return nil, err
	}
	for _, a := range slices.Backward(series) {
		if slices.ContainsFunc(a.CourseItems(wb), func(item course.Item) bool { return isBegun(wb, item) }) {
			return a, nil
		}
	}
	return series[len(series)-1], nil
}

func isBegun(wb *course.Workbook, item course.Item) bool {
	work, err := fileset.Work(wb.Root, item)
	return err != nil || len(work) > 0 && lacks(wb, item, work) != noWork
}

// Pack zips the lessons' programs and the quizzes, laid out as in the workbook, for
// an assignment that may be nil. The zip holds other assignments' work too, so that
// nothing is lost by packing for the wrong one.
func Pack(wb *course.Workbook, a *assignment.Assignment, name string) ([]PackedItem, error) {
	counted := wb.Items
	if a != nil {
		counted = a.CourseItems(wb)
	}
	files := fileset.Set{}
	var entries []PackedItem
	for _, item := range wb.Items {
		work, err := fileset.Work(wb.Root, item)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, work)
		switch {
		case course.Has(counted, item.ID):
			entries = append(entries, PackedItem{Item: item, Lacks: lacks(wb, item, work)})
		case isBegun(wb, item):
			entries = append(entries, PackedItem{Item: item, Lacks: "not graded in " + a.Name})
		}
	}
	if !slices.ContainsFunc(counted, func(item course.Item) bool { return isBegun(wb, item) }) {
		return nil, fmt.Errorf("there is nothing to hand in, as these are all untouched or missing in %s: %s", wb.Root, course.Shorts(counted))
	}
	files[assignment.StampFile], _ = json.Marshal(assignment.NewStamp(wb, a)) // no field can fail to encode
	return entries, files.WriteZip(name)
}

func lacks(wb *course.Workbook, item course.Item, work fileset.Set) string {
	switch names := work.Names(); {
	case len(work) == 0:
		return "missing; to restore it, run: grader reset " + item.Short()
	case item.IsQuiz():
		return Unanswered(wb, course.Work{Root: wb.Root}, item)
	case len(work) == 1 && item.IsOriginal(work[names[0]]):
		return noWork
	}
	source, err := build.ReadSource(wb.Root, path.Dir(item.File()))
	for _, name := range slices.Sorted(maps.Keys(source.Files)) {
		if err == nil && path.Ext(name) == ".go" && path.Dir(name) == "." {
			_, err = parser.ParseFile(token.NewFileSet(), name, source.Files[name], parser.SkipObjectResolution)
		}
	}
	if err != nil {
		return "does not compile, and would get no points: " + safetext.Line(err.Error(), 200)
	}
	return ""
}

// LeftOut names the code and documents among the exercises and quizzes that no hand-in holds.
func LeftOut(wb *course.Workbook) (names []string, err error) {
	known := map[string]bool{}
	for _, item := range wb.Items {
		work, err := fileset.Work(wb.Root, item)
		if err != nil {
			return nil, err
		}
		for _, name := range append(work.Names(), item.SupportFiles()...) {
			known[name] = true
		}
	}
	for _, top := range []string{"exercises", "quiz"} {
		err := fs.WalkDir(os.DirFS(wb.Root), top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case name == "exercises/shop":
				return fs.SkipDir
			case strings.HasPrefix(entry.Name(), "."), strings.HasSuffix(name, "_test.go"), known[name]:
			case slices.Contains(workExtensions, strings.ToLower(path.Ext(name))):
				names = append(names, name)
			}
			return nil
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return names, nil
}

// Unanswered says what a quiz file lacks, or returns "" if each question has one
// tick. It tells nothing of which ticks are right.
func Unanswered(wb *course.Workbook, work course.Work, item course.Item) string {
	questions, err := quiz.Load(wb, item)
	if err != nil {
		return err.Error()
	}
	sheet, err := questions.Open(work, item)
	if err != nil {
		return err.Error()
	}
	if !sheet.Marked {
		return noWork
	}
	answered, complaints := 0, ""
	for _, response := range sheet.Responses {
		if response.Pick != "" {
			answered++
		}
		if response.Problem != "" {
			complaints += "\n" + strings.ReplaceAll(response.Advice(work, item), "\n\n", " ")
		}
	}
	if answered == len(sheet.Responses) {
		return ""
	}
	return fmt.Sprintf("%d of %d answered%s", answered, len(sheet.Responses), complaints)
}
