package selftest

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/tools/go/ast/astutil"

	"ackbook/grader/internal/judge/course"
)

// Program is a version of a lesson's main.go, with what its checks must make of it.
type Program struct {
	Lesson course.Item `toml:"-"`
	Name   string      `toml:"name"`
	Source string      `toml:"-"`
	// Others holds the program's other files, by their paths from its folder.
	Others map[string]string `toml:"-"`
	// Edits turn the solution into Source. Each replaces a text that stands there once.
	Edits [][2]string `toml:"edits"`

	// Check is the check that a mistake fails, and Says is a part of its message.
	Check string `toml:"check"`
	Says  string `toml:"says"`
	// Step is where the failure is shown, if that is not the check's own step.
	Step int `toml:"step"`
	// Since is the first major version of RabbitMQ on which it is a mistake.
	Since int `toml:"since"`
	// Shown puts the mistake's failure on the lesson's page.
	Shown bool `toml:"shown"`

	// Steps is how many steps a stage has done.
	Steps int `toml:"steps"`
}

// Programs is all that solutions/ holds for one lesson.
type Programs struct {
	Solution Program `toml:"-"`
	// Right holds the edits of that name, and the folders of testdata/right.
	Right    []Program `toml:"right"`
	Mistakes []Program `toml:"mistake"`
	Stages   []Program `toml:"stage"`
}

// Load reads a lesson's programs.
func Load(workbook *course.Workbook, lesson course.Item) (Programs, error) {
	file := workbook.Path(lesson.SolutionFile())
	solution, err := os.ReadFile(file)
	if err != nil {
		return Programs{}, err
	}
	programs := Programs{Solution: Program{Lesson: lesson, Name: "solution", Source: string(solution)}}
	testdata := filepath.Join(filepath.Dir(file), "testdata")

	meta, err := toml.DecodeFile(filepath.Join(testdata, "variants.toml"), &programs)
	if err != nil {
		return Programs{}, err
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return Programs{}, fmt.Errorf("%s: variants.toml: unknown key %s", lesson.ID, unknown[0])
	}
	for _, variants := range [][]Program{programs.Right, programs.Mistakes, programs.Stages} {
		for i := range variants {
			v := &variants[i]
			if v.Lesson = lesson; v.Steps > 0 {
				v.Name = fmt.Sprintf("through step %d", v.Steps)
			}
			if v.Source, err = Edit(programs.Solution.Source, v.Edits...); err != nil {
				return Programs{}, fmt.Errorf("%s: %s: %w", lesson.ID, v.Name, err)
			}
		}
	}

	others, _ := os.ReadDir(filepath.Join(testdata, "right")) // the tests say if there are too few
	for _, other := range others {
		program, err := ReadProgram(lesson, filepath.Join(testdata, "right", other.Name()))
		if err != nil {
			return Programs{}, err
		}
		programs.Right = append(programs.Right, program)
	}
	return programs, nil
}

// ReadProgram reads a whole program from a folder of its own.
func ReadProgram(lesson course.Item, dir string) (Program, error) {
	program := Program{Lesson: lesson, Name: filepath.Base(dir), Others: map[string]string{}}
	folder := os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(folder, name)
		program.Others[name] = string(text)
		return err
	})
	program.Source = program.Others["main.go"]
	delete(program.Others, "main.go")
	return program, err
}

// Edit applies the replacements in turn, and mends the imports. In the text to
// replace, "…" stands for whatever lies between its two sides.
func Edit(source string, edits ...[2]string) (string, error) {
	for _, edit := range edits {
		first, last, _ := strings.Cut(edit[0], "…")
		before, rest, _ := strings.Cut(source, first)
		_, after, found := strings.Cut(rest, last)
		if count := strings.Count(source, first); count != 1 || !found {
			return "", fmt.Errorf("%q must match once, and its start matches %d times", edit[0], count)
		}
		source = before + edit[1] + after
	}
	return FixImports(source)
}

// optionalImports are the packages that an edit may begin or cease to use.
var optionalImports = []string{
	"context", "crypto/rand", "database/sql", "encoding/json", "errors", "fmt", "log", "maps", "net", "os", "os/exec", "os/signal",
	"strings", "sync", "syscall", "time", "ackbook/exercises/shop",
}

// FixImports does what goimports would, for optionalImports, without running the go command.
func FixImports(source string) (string, error) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "main.go", source, parser.ParseComments)
	if err != nil {
		return "", err
	}
	unresolved := map[string]bool{}
	for _, name := range file.Unresolved {
		unresolved[name.Name] = true
	}
	if slices.ContainsFunc(file.Imports, func(s *ast.ImportSpec) bool { return s.Name == nil && s.Path.Value == `"math/rand/v2"` }) {
		delete(unresolved, "rand") // or crypto/rand would be added beside it
	}
	for _, imported := range optionalImports {
		if unresolved[path.Base(imported)] {
			astutil.AddImport(positions, file, imported)
		} else {
			astutil.DeleteImport(positions, file, imported)
		}
	}
	var fixed bytes.Buffer
	err = format.Node(&fixed, positions, file)
	return fixed.String(), err
}

// WriteTo puts the program where a student would have it, in the work at root.
func (p Program) WriteTo(root string) error {
	files := map[string]string{"main.go": p.Source}
	maps.Copy(files, p.Others)
	for name, text := range files {
		file := filepath.Join(filepath.Dir(course.Work{Root: root}.Path(p.Lesson)), name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	return nil
}
