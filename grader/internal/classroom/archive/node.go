// Package archive shows folders, zip files and tar files as one kind of tree.
//
// It never follows a link and never writes to a path that an archive names, so
// a hostile archive can only be large, and an Unpacker limits that.
package archive

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

// Kind says what a Node is.
type Kind int

// The kinds. Special is a device, pipe or socket.
const (
	File Kind = iota
	Folder
	Link
	Special
)

// Escape is the name of the Folder that holds an archive's absolute paths, and
// those that climb with "..".
const Escape = ".."

// Node is a file or folder, on disk or in an archive.
type Node struct {
	Name string
	Kind Kind
	Size int64
	// Path is where the node is on disk. It is empty inside an archive.
	Path string

	// open reads a packed file, or a packed link's target.
	open func() (io.ReadCloser, error)
	// below is all that a packed folder holds, each named by its path from there.
	below []Node
}

// Stat returns the file or folder at path. Only this path may be a link.
func Stat(path string) (Node, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Node{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return Node{}, err
	}
	return diskNode(path, info), nil
}

func diskNode(path string, info fs.FileInfo) Node {
	return Node{Name: decodeName(info.Name()), Kind: kindOf(info.Mode()), Size: info.Size(), Path: path}
}

func kindOf(mode fs.FileMode) Kind {
	switch {
	case mode.IsRegular():
		return File
	case mode.IsDir():
		return Folder
	case mode&fs.ModeSymlink != 0:
		return Link
	default:
		return Special
	}
}

// decodeName takes a name that is not UTF-8 as code page 437, the zip format's
// default. That keeps different names different.
func decodeName(name string) string {
	if !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // every byte has a character
	}
	return norm.NFC.String(name)
}

// IsClutter reports whether a file manager or version control, not a person, made the node.
func (n Node) IsClutter() bool {
	name := strings.ToLower(n.Name)
	return name != Escape && strings.HasPrefix(name, ".") ||
		name == "__macosx" || name == "thumbs.db" || name == "desktop.ini"
}

// Children lists a folder by name. In an archive, two files may share a name.
func (n Node) Children() ([]Node, error) {
	children, err := n.list()
	slices.SortStableFunc(children, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	return children, err
}

func (n Node) list() ([]Node, error) {
	if n.Path == "" {
		return group(n.below), nil
	}
	entries, err := os.ReadDir(n.Path)
	if err != nil {
		return nil, err
	}
	var children []Node
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		child := diskNode(filepath.Join(n.Path, entry.Name()), info)
		// Some unzippers leave the backslashes of a Windows path in one file's name.
		child.Name = cleanPath(child.Name)
		children = append(children, child)
	}
	return group(children), nil
}

// group gathers nodes that are named by paths into one level of files and folders.
func group(nodes []Node) (children []Node) {
	folders := map[string][]Node{}
	for _, node := range nodes {
		first, rest, nested := strings.Cut(node.Name, "/")
		switch {
		case nested:
			node.Name = rest
			folders[first] = append(folders[first], node)
		case node.Kind == Folder && node.Path == "":
			folders[first] = append(folders[first], node.below...)
		default:
			children = append(children, node)
		}
	}
	for name, below := range folders {
		children = append(children, Node{Name: name, Kind: Folder, below: below})
	}
	return children
}

// cleanPath tidies an archive's path without resolving "..", which must stay visible.
func cleanPath(name string) string {
	name = strings.ReplaceAll(name, `\`, "/")
	if strings.HasPrefix(name, "/") || strings.Index(name, ":/") == 1 {
		name = Escape + "/" + name
	}
	parts := slices.DeleteFunc(strings.Split(name, "/"), func(part string) bool { return part == "" || part == "." })
	return strings.Join(parts, "/")
}

// Open reads a File.
func (n Node) Open() (io.ReadCloser, error) {
	switch {
	case n.Kind != File:
		return nil, fmt.Errorf("%s is not a regular file", n.Name)
	case n.Path != "":
		return os.Open(n.Path)
	default:
		return n.open()
	}
}

// Head returns the first limit bytes of a File, or all if it has fewer.
func (n Node) Head(limit int64) ([]byte, error) {
	file, err := n.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// Target returns where a Link points, from the folder that holds it.
func (n Node) Target() (string, error) {
	if n.Path != "" {
		return os.Readlink(n.Path)
	}
	n.Kind = File
	target, err := n.Head(maxPath)
	return string(target), err
}
