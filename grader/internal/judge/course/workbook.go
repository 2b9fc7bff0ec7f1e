// Package course reads the workbook: its manifest of lessons and quizzes, where
// their files are, and what those held before a student touched them.
package course

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/BurntSushi/toml"

	"ackbook/grader/internal/safetext"
)

// ManifestFile lists the course, and marks the root of a workbook.
const ManifestFile = "grader/course.toml"

// Workbook is a copy of Ackbook on disk.
type Workbook struct {
	Root string `toml:"-"`
	// Items are in the order in which a student takes them.
	Items []Item `toml:"item"`
}

// Find opens the workbook that holds dir.
func Find(dir string) (*Workbook, error) {
	start, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(start); err != nil {
		return nil, fmt.Errorf("no workbook: %w", err)
	}
	for root := start; ; root = filepath.Dir(root) {
		workbook, err := open(root)
		if !errors.Is(err, fs.ErrNotExist) {
			return workbook, err
		}
		if root == filepath.Dir(root) {
			return nil, fmt.Errorf("no workbook in or above %s: change to its folder, or pass --workbook DIR", start)
		}
	}
}

func open(root string) (*Workbook, error) {
	w := &Workbook{Root: root}
	if err := w.decode(ManifestFile, w); err != nil {
		return nil, err
	}
	if err := w.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", ManifestFile, err)
	}
	originals, err := w.Originals()
	if err != nil {
		return nil, err
	}
	for i, item := range w.Items {
		w.Items[i].original = string(originals[item.File()])
		if w.Items[i].Hidden, err = w.readHidden(item); err != nil {
			return nil, err
		}
		w.Items[i].HasHidden = item.HasHidden || len(w.Items[i].Hidden) > 0
	}
	return w, nil
}

func (w *Workbook) decode(name string, value any) error {
	data, err := os.ReadFile(w.Path(name))
	if err != nil {
		return err
	}
	if err := DecodeTOML(data, value); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// DecodeTOML reads a file that a person wrote. A misspelt key is an error.
func DecodeTOML(data []byte, value any) error {
	meta, err := toml.Decode(safetext.Decode(data), value)
	if unknown := meta.Undecoded(); err == nil && len(unknown) > 0 {
		return fmt.Errorf("unknown key %s", unknown[0])
	}
	return err
}

func (w *Workbook) validate() error {
	taken := map[string]bool{}
	for _, item := range w.Items {
		switch {
		case !filepath.IsLocal(item.ID) || item.Short() == item.ID:
			return fmt.Errorf("id %q is not like 02-manual-ack or quiz/01-acknowledgements", item.ID)
		case taken[item.Short()]:
			return fmt.Errorf("two items are numbered %s", item.Short())
		case item.IsQuiz() && len(item.Steps) > 0, !item.IsQuiz() && item.QuizPoints != 0:
			return fmt.Errorf("%s: a quiz has points, and a lesson has steps", item.ID)
		case slices.ContainsFunc(item.Servers, func(server string) bool { return server != Cluster && server != Postgres }):
			return fmt.Errorf("%s: servers may hold only %q and %q", item.ID, Cluster, Postgres)
		case item.Part != "" && (item.Core || !partName.MatchString(item.Part) || item.Part == allItems || item.Part == coreItems):
			return fmt.Errorf("%s: a part has a name of its own, such as %q, and is outside the core", item.ID, PrivatePart)
		}
		taken[item.Short()] = true
	}
	return nil
}

// Path turns a slash-separated path from the root into one on disk.
func (w *Workbook) Path(name string) string {
	return filepath.Join(w.Root, filepath.FromSlash(name))
}

// HasSolutions is false in the student edition.
func (w *Workbook) HasSolutions() bool {
	_, err := os.Stat(w.Path("solutions"))
	return err == nil
}

// Work is where one person's answers are. It may lack any of them.
type Work struct {
	// Root is laid out like the workbook.
	Root string
	// Solutions takes the answers from Root's solutions folder.
	Solutions bool
}

// Name returns the item's file, from Root.
func (w Work) Name(item Item) string {
	if w.Solutions {
		return item.SolutionFile()
	}
	return item.File()
}

// Path returns the item's file on disk. A lesson's other Go files are beside it.
func (w Work) Path(item Item) string {
	return filepath.Join(w.Root, filepath.FromSlash(w.Name(item)))
}
