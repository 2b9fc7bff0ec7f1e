package handout

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
	"ackbook/grader/internal/student/backup"
)

// Changes says what writing an edition to a folder did.
type Changes struct {
	// Added are the items that the folder did not have.
	Added []course.Item
	// Kept are the items with work on them, which was left as it was.
	Kept []course.Item
	// Replaced are other files that someone had changed. Their old versions are in Backup.
	Replaced []string
	Backup   string
}

// WriteFolder writes the edition to a folder, which may hold an earlier one. It never
// touches work on an item, and backs up any other changed file that it replaces.
// If it is interrupted, running it again finishes the job.
func (e *Edition) WriteFolder(dir string, now time.Time) (Changes, error) {
	before, err := e.inspect(dir)
	if err != nil {
		return Changes{}, err
	}
	folder := &course.Workbook{Root: dir}
	files := maps.Clone(e.Files)
	changes := Changes{Backup: folder.Path(backup.Folder + "/handout-" + now.Format("2006-01-02-150405.000"))}
	for _, item := range e.Items {
		work, err := fileset.Work(dir, item)
		switch only := work[item.File()]; {
		case err != nil:
			return changes, err
		case len(work) == 0:
			changes.Added = append(changes.Added, item)
		case len(work) > 1 || only == nil || !before.unchanged(item.File(), only) && !bytes.Equal(only, files[item.File()]):
			changes.Kept = append(changes.Kept, item)
			delete(files, item.File())
		}
	}
	for name := range before.Files {
		// Code that the new edition has dropped would no longer compile.
		if _, kept := e.Files[name]; !kept && fs.ValidPath(name) && !e.isWork(name) && !strings.HasPrefix(name, ".") {
			files[name] = nil
		}
	}

	for _, name := range files.Names() {
		old, err := os.ReadFile(folder.Path(name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return changes, err
		case files[name] != nil && bytes.Equal(old, files[name]):
			continue
		case !before.unchanged(name, old):
			changes.Replaced = append(changes.Replaced, name)
			if err := fileset.WriteFile(filepath.Join(changes.Backup, name), old); err != nil {
				return changes, err
			}
		}
		if err := writeOrRemove(folder.Path(name), files[name]); err != nil {
			return changes, err
		}
	}
	return changes, fileset.WriteFile(folder.Path(inventoryFile), e.inventory())
}

// writeOrRemove writes the file, or removes it if there is no data.
func writeOrRemove(name string, data []byte) error {
	switch _, err := os.Lstat(name); {
	case data == nil && err == nil:
		return os.Remove(name)
	case data == nil:
		return nil
	default:
		return fileset.WriteFile(name, data)
	}
}

// inspect returns what was last written to the folder, or why the edition does not belong there.
func (e *Edition) inspect(dir string) (inventory, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return inventory{}, nil
	}
	if err != nil {
		return inventory{}, err
	}
	if (&course.Workbook{Root: dir}).HasSolutions() {
		return inventory{}, fmt.Errorf("%s has a solutions folder, so it cannot be a handout; name another folder", dir)
	}
	before, err := readInventory(os.DirFS(dir))
	if errors.Is(err, fs.ErrNotExist) {
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") && !holds(e.Files, entry.Name()) {
				return before, fmt.Errorf("%s is not a handout and holds %s; name a new folder", dir, entry.Name())
			}
		}
		return before, nil
	}
	for _, id := range before.Items {
		if !slices.ContainsFunc(e.Items, func(item course.Item) bool { return item.ID == id }) {
			return before, fmt.Errorf("%s already has %s, which this handout lacks; nothing was changed. "+
				`If this is the latest handout, its assignment needs an "after" that names the one before it`, dir, id)
		}
	}
	return before, err
}
