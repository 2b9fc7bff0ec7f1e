package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
)

// maxPath is the longest path in a tar file, and the longest target of a link, in bytes.
const maxPath = 1024

// Canvas numbers a repeated name before its last dot: work.tar-1.gz.
var extension = regexp.MustCompile(`(?i)\.(zip|tgz|tar|tar(-\d+| ?\(\d+\))?\.(gz|bz2))$`)

// IsArchive reports whether the node is a file named as a zip or tar file.
func (n Node) IsArchive() bool { return n.Kind == File && extension.MatchString(n.Name) }

// Stem returns the name without an archive's extension.
func (n Node) Stem() string {
	if !n.IsArchive() {
		return n.Name
	}
	return extension.ReplaceAllString(n.Name, "")
}

// Unpacker opens archives, up to limits that they all share. Close it when
// done with their nodes.
type Unpacker struct {
	// MaxBytes limits the size of the files, unpacked.
	MaxBytes int64
	// MaxTarBytes, if set, is a lower limit for a tar file, which unlike a zip file is unpacked whole.
	MaxTarBytes int64
	// MaxEntries limits the number of files and folders.
	MaxEntries int
	// Scratch is the folder for temporary files.
	Scratch string

	bytes   int64
	entries int
	files   []*os.File
}

// Unpack returns the content of a zip or tar file as a folder of the same name.
// The content, not the name, tells the format.
func (u *Unpacker) Unpack(file Node) (Node, error) {
	if file.Size > u.MaxBytes {
		return Node{}, u.tooLarge()
	}
	magic, err := file.Head(4)
	if err != nil {
		return Node{}, err
	}
	list := u.listTar
	if bytes.HasPrefix(magic, []byte("PK")) && !bytes.ContainsFunc(magic[2:], func(r rune) bool { return r >= ' ' }) {
		list = u.listZip
	} else if u.MaxTarBytes > 0 {
		u.MaxBytes = u.MaxTarBytes
	}
	nodes, err := list(file, magic)
	return Node{Name: file.Name, Kind: Folder, below: nodes}, err
}

// Close releases the archives.
func (u *Unpacker) Close() {
	for _, file := range u.files {
		file.Close()
	}
}

// addEntry counts an entry against the limits, by the size that it declares, and appends it to nodes.
func (u *Unpacker) addEntry(nodes []Node, entry Node) ([]Node, error) {
	u.entries++
	switch {
	case u.entries > u.MaxEntries:
		return nil, u.tooMany()
	case entry.Size < 0 || entry.Size > u.MaxBytes-u.bytes:
		return nil, u.tooLarge()
	}
	u.bytes += entry.Size
	if entry.Name = cleanPath(decodeName(entry.Name)); entry.Name == "" {
		return nodes, nil
	}
	return append(nodes, entry), nil
}

// errLimit marks an archive that is sound but too large.
var errLimit = errors.New("the limit")

func (u *Unpacker) tooLarge() error {
	return fmt.Errorf("it unpacks to more than %w of %d MiB", errLimit, u.MaxBytes>>20)
}

func (u *Unpacker) tooMany() error {
	return fmt.Errorf("it holds more than %w of %d files", errLimit, u.MaxEntries)
}

func damaged(err error) error {
	if errors.Is(err, errLimit) {
		return err
	}
	return fmt.Errorf("it is damaged, or not a zip or tar file (%w)", err)
}

// tempFile returns a temporary file that has no name, so that not even a kill leaves it behind.
func (u *Unpacker) tempFile() (*os.File, error) {
	file, err := os.CreateTemp(u.Scratch, "archive-")
	if err != nil {
		return nil, err
	}
	u.files = append(u.files, file)
	return file, os.Remove(file.Name())
}

// quota fails with err once more than left bytes have been read.
type quota struct {
	left int64
	err  error
}

func (q *quota) spend(n int, err error) (int, error) {
	if q.left -= int64(n); q.left < 0 {
		return 0, q.err
	}
	return n, err
}

func section(r io.ReaderAt, offset, size int64) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(r, offset, size)), nil }
}
