// Package fileset holds a small tree of files in memory, such as a student's
// work or a handout, and writes it as a zip.
package fileset

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

// Set maps slash-separated names to contents.
type Set map[string][]byte

// Names returns the names in order.
func (s Set) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Add copies the named files from a file system.
func (s Set) Add(from fs.FS, names ...string) error {
	for _, name := range names {
		data, err := fs.ReadFile(from, name)
		if err != nil {
			return err
		}
		s[name] = data
	}
	return nil
}

// Under returns the same files inside a folder.
func (s Set) Under(folder string) Set {
	moved := Set{}
	for name, data := range s {
		moved[path.Join(folder, name)] = data
	}
	return moved
}

// IsZipName reports whether a path is named as a zip file.
func IsZipName(name string) bool { return strings.EqualFold(filepath.Ext(name), ".zip") }

// Zip returns the files as a zip, each modified at the given time. Scripts are marked executable.
func (s Set) Zip(modified time.Time) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range s.Names() {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: modified}
		header.SetMode(0o644)
		if bytes.HasPrefix(s[name], []byte("#!")) {
			header.SetMode(0o755)
		}
		entry, err := archive.CreateHeader(header)
		if err == nil {
			_, err = entry.Write(s[name])
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}

// WriteZip writes the files as a zip, in one step.
// It insists on the extension, so that a slip cannot replace another kind of file.
func (s Set) WriteZip(name string) error {
	if !IsZipName(name) {
		return fmt.Errorf("the name %s must end in .zip", name)
	}
	packed, err := s.Zip(time.Now())
	if err != nil {
		return err
	}
	return WriteFile(name, packed)
}

// WriteCopy puts the files in a folder, for this user alone. It does not wait for the disk, so it is not for originals.
func (s Set) WriteCopy(dir string) error {
	for name, data := range s {
		name = filepath.Join(dir, filepath.FromSlash(name))
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, data, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// WriteFile replaces a file in one step, making its folder if need be.
func WriteFile(name string, data []byte) error {
	dir := filepath.Dir(name)
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		err = renameio.WriteFile(name, data, 0o644, renameio.WithTempDir(dir))
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return nil
}
