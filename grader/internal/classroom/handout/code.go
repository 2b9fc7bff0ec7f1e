package handout

import (
	"errors"
	"fmt"
	"go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
)

const (
	module  = "ackbook/"
	shopDir = "exercises/shop"
)

// programs are built from the workbook: the grader, by it the sandbox's launcher, the book's maker, and what starts the first broker.
var programs = []string{"grader", "grader/internal/judge/sandbox/launcher", "grader/internal/ui/book/makebook", "grader/internal/student/startbroker"}

// addCode adds the packages that the programs, the shop and the lessons' tests
// need on any system, without those packages' own tests.
func addCode(files fileset.Set, wb *course.Workbook, tests []string) error {
	source := os.DirFS(wb.Root)
	code := collector{wb: wb, source: source, files: files, seen: map[string]bool{}}
	for _, dir := range programs {
		if _, err := fs.Stat(source, dir); err != nil {
			continue // an instructor may leave the book out
		}
		if err := code.addPackage(dir); err != nil {
			return err
		}
	}
	for _, name := range tests {
		file, err := parser.ParseFile(token.NewFileSet(), name, files[name], parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
			if err := code.addImport(imported); err != nil {
				return err
			}
		}
	}
	return fs.WalkDir(source, shopDir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.IsDir():
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		}
		return code.addPackage(name)
	})
}

type collector struct {
	wb     *course.Workbook
	source fs.FS
	files  fileset.Set
	seen   map[string]bool
}

func (c collector) addImport(imported string) error {
	dir, ours := strings.CutPrefix(imported, module)
	if !ours {
		return nil
	}
	if !strings.HasPrefix(dir, "grader/") && !strings.HasPrefix(dir+"/", shopDir+"/") {
		return fmt.Errorf("code that students get imports %s, which they may not have", imported)
	}
	return c.addPackage(dir)
}

func (c collector) addPackage(dir string) error {
	if c.seen[dir] {
		return nil
	}
	c.seen[dir] = true
	everySystem := build.Context{UseAllFiles: true, Compiler: "gc"}
	pkg, err := everySystem.ImportDir(c.wb.Path(dir), 0)
	if noGo := new(build.NoGoError); errors.As(err, &noGo) {
		return nil
	} else if err != nil {
		return err
	}
	for _, name := range pkg.GoFiles {
		err = errors.Join(err, c.files.Add(c.source, path.Join(dir, name)))
	}
	for _, pattern := range pkg.EmbedPatterns {
		err = errors.Join(err, c.addEmbedded(path.Join(dir, strings.TrimPrefix(pattern, "all:"))))
	}
	for _, imported := range pkg.Imports {
		err = errors.Join(err, c.addImport(imported))
	}
	return err
}

func (c collector) addEmbedded(pattern string) error {
	matches, err := fs.Glob(c.source, pattern)
	for _, match := range matches {
		err = errors.Join(err, fs.WalkDir(c.source, match, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
				return err
			}
			return c.files.Add(c.source, name)
		}))
	}
	return err
}
