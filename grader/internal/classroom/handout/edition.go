// Package handout makes the student edition of the workbook, and writes a later
// one over a student's folder without harm to their work.
//
// An edition is made from a list of what students may have, never by leaving
// out what they may not: a file that nobody thought of stays with the instructor.
package handout

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"

	"github.com/BurntSushi/toml"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
	"ackbook/grader/internal/judge/quiz"
)

var (
	required = []string{"go.mod", "go.sum", "Makefile"}
	// optional are handed out if the instructor has kept them.
	optional = []string{
		"README.md", "docker-compose.yml", ".gitignore", ".gitattributes",
		"docs/README.md", "docs/lessons/00-start-here.md", "docs/concepts.md", "docs/myths.md", "docs/glossary.md",
		"docs/clients.md", "docs/checklist.md", "docs/broker.md", "docs/commands.md", "docs/troubleshooting.md",
		"docs/working.md", "docs/book.md", "docs/crashtest.md", "docs/checks.md",
	}
	// studentTargets are those of the Makefile that need nothing that is left out, or say so.
	studentTargets = []string{"check", "check-solutions", "watch", "run", "build", "book", "clean", "help"}
	// listedRule matches a rule that "make help" lists.
	listedRule = regexp.MustCompile(`(?m)^[\w-]+:.*## .*\n(\t.*\n)*\n?`)
)

// Edition is a workbook for students.
type Edition struct {
	Items []course.Item
	Files fileset.Set
	// Assignment is the name of the one that it was made for, if any. Course is the
	// [course.Version] of that assignment's items, or else of all.
	Assignment, Course string
}

// Through returns the items up to the named one. A lesson brings the quizzes
// that follow it, and no name means the whole course without its electives.
func Through(wb *course.Workbook, name string) ([]course.Item, error) {
	if name == "" {
		return wb.Course(), nil
	}
	last, err := wb.Lookup(name)
	if err != nil {
		return nil, err
	}
	end := 1 + slices.IndexFunc(wb.Items, func(item course.Item) bool { return item.ID == last.ID })
	for !last.IsQuiz() && end < len(wb.Items) && wb.Items[end].IsQuiz() && wb.Items[end].Part == last.Part {
		end++
	}
	return wb.Items[:end], nil
}

// New makes the edition that holds these items.
func New(wb *course.Workbook, items []course.Item) (*Edition, error) {
	e := &Edition{Items: items, Files: fileset.Set{}, Course: course.Version(items...)}
	source := os.DirFS(wb.Root)
	if err := e.Files.Add(source, required...); err != nil {
		return nil, err
	}
	e.Files["Makefile"] = studentMakefile(e.Files["Makefile"])
	pages := slices.Clone(optional)
	var tests []string
	for _, item := range items {
		if !item.IsQuiz() {
			pages, tests = append(pages, item.Page(), item.HintsFile(), "docs/lessons/recordings/"+item.ID+".json"), append(tests, item.TestFile())
		}
	}
	for _, name := range pages {
		if err := e.Files.Add(source, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if err := errors.Join(e.Files.Add(source, tests...), addCode(e.Files, wb, tests), addPictures(e.Files, source)); err != nil {
		return nil, err
	}
	if err := e.addCourse(wb); err != nil {
		return nil, err
	}
	for name, data := range e.Files {
		// A quiz must stay as the instructor's grader knows it, word for word.
		if isPage(name) && !e.isWork(name) {
			e.Files[name] = removeDeadLinks(name, data, e.Files)
		}
	}
	return e, nil
}

func studentMakefile(makefile []byte) []byte {
	return listedRule.ReplaceAllFunc(makefile, func(rule []byte) []byte {
		if target, _, _ := bytes.Cut(rule, []byte(":")); !slices.Contains(studentTargets, string(target)) {
			return nil
		}
		return rule
	})
}

// addCourse adds the stubs and blank quizzes, and cuts the manifest and the
// originals down to them. The files in the workbook may hold the instructor's answers.
func (e *Edition) addCourse(wb *course.Workbook) (err error) {
	for _, item := range e.Items {
		if item.Original() == nil {
			return item.NoOriginal()
		}
		if item.IsQuiz() && wb.HasSolutions() {
			key, err := quiz.Key(wb, item)
			if err != nil {
				return err
			}
			if !bytes.Equal(item.Original(), key.BlankFile(item)) {
				return fmt.Errorf("the key of %s has changed; run: grader author check %s", item.ID, item.Short())
			}
		}
		e.Files[item.File()] = item.Original()
	}
	e.Files[course.OriginalsFile] = course.PackOriginals(e.Items, e.Files)
	if e.Files[course.LibrariesFile], err = wb.PackLibraries(); err != nil {
		return err
	}
	e.Files[course.ManifestFile], err = toml.Marshal(course.Workbook{Items: e.Items})
	return err
}

// isWork reports whether the file is one that students edit.
func (e *Edition) isWork(name string) bool {
	return slices.ContainsFunc(e.Items, func(item course.Item) bool { return item.File() == name })
}

// Omit leaves out the stubs and quizzes of items that students already have, so
// that no way of copying the edition can overwrite their work on them.
func (e *Edition) Omit(items []course.Item) {
	for _, item := range items {
		delete(e.Files, item.File())
	}
}
