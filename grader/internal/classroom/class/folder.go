package class

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// What a folder of results holds.
const (
	gradesFile     = "grades.csv"
	gradebookFile  = "gradebook-filled.csv"
	classFile      = "class.html"
	indexFile      = "results.json"
	feedbackFolder = "feedback"
	recordsFolder  = "results"
	sourcesFolder  = "sources"
	feedbackZip    = "feedback-upload.zip"
	lockFile       = ".lock"
	// These hold only the students whom a run was limited to.
	regradedGradebookFile = "gradebook-regraded.csv"
	regradedFeedbackZip   = "feedback-regraded.zip"
	// adjustmentsFile is the instructor's. The grader starts it, and then only reads it.
	adjustmentsFile = "adjustments.csv"
	// feedbackPage is what a student's page is called in the zips.
	feedbackPage = "feedback.html"
)

// formatName and formatVersion head each JSON file.
const (
	formatName    = "ackbook-grades"
	formatVersion = 1
)

var outputs = []string{
	indexFile, gradesFile, gradebookFile, classFile, feedbackFolder, recordsFolder, sourcesFolder,
	feedbackZip, regradedGradebookFile, regradedFeedbackZip,
}

var errDamaged = errors.New("is damaged, or was not written by the grader")

// format marks a JSON file as ours.
type format struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

var currentFormat = format{formatName, formatVersion}

// folder is where results are kept. It owns only the names in outputs.
type folder struct {
	dir string
	// last is the index that the last run wrote.
	last index
	lock *flock.Flock
}

// openFolder refuses a folder in which a run would overwrite somebody else's file.
func openFolder(dir string) (*folder, error) {
	f := &folder{dir: dir}
	if dir == "" {
		return f, nil
	}
	err := f.readJSON(indexFile, &f.last)
	if errors.Is(err, errDamaged) {
		return nil, fmt.Errorf("%w. If it is the grader's, delete it and repeat your first grade command, with all its flags; if not, choose another --out", err)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	// The index can be made again from the records.
	if records, err := f.records(nil); err == nil && len(records) > 0 {
		return f, nil
	}
	for _, name := range outputs {
		if _, err := os.Lstat(f.path(name)); err == nil {
			return nil, fmt.Errorf("%s was not written by the grader, and would be overwritten; choose another --out", f.path(name))
		}
	}
	return f, nil
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

// acquire creates the folder and locks other runs out of it.
func (f *folder) acquire() error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	f.lock = flock.New(f.path(lockFile))
	locked, err := f.lock.TryLock()
	if err != nil {
		return err
	}
	now, err := openFolder(f.dir)
	if !locked || err == nil && !reflect.DeepEqual(now.last, f.last) {
		return fmt.Errorf("another run is grading into %s; try again when it has ended", f.dir)
	}
	return err
}

func (f *folder) close() {
	if f.lock != nil {
		f.lock.Close()
	}
}

func (f *folder) readJSON(name string, value any) error {
	data, err := os.ReadFile(f.path(name))
	if err != nil {
		return err
	}
	var head format
	switch {
	case json.Unmarshal(data, &head) != nil || head.Format != formatName:
		return fmt.Errorf("%s %w", f.path(name), errDamaged)
	case head.Version > formatVersion:
		return fmt.Errorf("%s is from a newer Ackbook (format %d); use that one, or choose another --out", f.path(name), head.Version)
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s %w (%w)", f.path(name), errDamaged, err)
	}
	return nil
}

func (f *folder) writeJSON(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return f.write(name, append(data, '\n'))
}

// write replaces a file in one step. It leaves one that would not change, which spares a regrade the syncs.
func (f *folder) write(name string, data []byte) error {
	path := f.path(name)
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// replaceTable writes a CSV file, or removes it if data is nil. If somebody has
// edited it since the last run, it keeps that file and returns its new path.
func (f *folder) replaceTable(name string, data []byte) (kept string, err error) {
	old, err := os.ReadFile(f.path(name))
	if err == nil && checksum(old) != f.last.Checksums[name] && !bytes.Equal(old, data) {
		copyName := strings.TrimSuffix(name, ".csv") + ".edited-" + checksum(old) + ".csv"
		if err := f.write(copyName, old); err != nil {
			return "", err
		}
		kept = f.path(copyName)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return kept, f.replace(name, data)
}

// replace writes a file, or removes it if data is nil.
func (f *folder) replace(name string, data []byte) error {
	if data == nil {
		return os.RemoveAll(f.path(name))
	}
	return f.write(name, data)
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}
