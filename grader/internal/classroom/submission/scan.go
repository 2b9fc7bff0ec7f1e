package submission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ackbook/grader/internal/classroom/archive"
	"ackbook/grader/internal/classroom/assignment"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
)

// maxFileBytes is one more than scoring accepts, so that a longer file fails as it does in `grader check`.
const maxFileBytes = 1<<20 + 1

const maxStampBytes = 64 << 10

// neverWork are folders of other people's code.
var neverWork = []string{"grader", "vendor", "node_modules", "testdata"}

// place is where in a submission something lies.
type place struct {
	// path runs through archives as through folders.
	path    string
	attempt string
	// inner is the path from the root of the nearest archive, or of the upload.
	inner          string
	depth, nesting int
	// inWorkbook is true below a folder that has an exercises folder.
	inWorkbook bool
	// inSolutions is true below a folder named solutions that is no workbook and is in none.
	inSolutions bool
}

func (p place) child(name string) place {
	p.path, p.inner = strings.TrimPrefix(p.path+"/"+name, "/"), path.Join(p.inner, name)
	p.depth++
	return p
}

func (p place) isWorkbooksOwn() bool { return p.inWorkbook && ownDocument.MatchString(p.path) }

// file is part of a program, or a possible quiz.
type file struct {
	place
	// name is in lower case, without a last ".txt" after ".go" or ".md".
	name string
	data []byte
	// folder is the program's. A sub-package's or embedded file has its name from there, in its own letter case.
	folder string
}

// findings is all in a submission that may be work.
type findings struct {
	files []file
	// otherArchives are archives of formats that are not read.
	otherArchives []place
	// documents are not read, but may hold answers.
	documents []place
	// stamp is that of the last attempt which has one.
	stamp assignment.Stamp
	// isEmpty is true for nothing but a folder with nothing in it.
	isEmpty bool
}

type scanner struct {
	findings
	wb        *course.Workbook
	unpacker  archive.Unpacker
	nodes     int
	textBytes int
	stampedAt string
}

func scan(ctx context.Context, wb *course.Workbook, uploads []Upload, scratch string) (findings, error) {
	s := scanner{wb: wb, unpacker: archive.Unpacker{MaxBytes: MaxBytes, MaxEntries: MaxFiles, Scratch: scratch}}
	defer s.unpacker.Close()
	for _, upload := range uploads {
		at := place{path: upload.Node.Name, attempt: upload.Attempt}
		if upload.Node.Kind == archive.Folder && len(uploads) == 1 {
			at.path = "" // the folder is named for the student, which says nothing of its content
		}
		if err := s.visit(ctx, upload.Node, at); err != nil {
			return findings{}, err
		}
	}
	if len(uploads) == 1 && uploads[0].Node.Kind == archive.Folder {
		children, _ := uploads[0].Node.Children() // visit has read them
		s.isEmpty = len(children) == 0
	}
	return s.findings, nil
}

func (s *scanner) visit(ctx context.Context, node archive.Node, at place) error {
	s.nodes++
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case node.Name == archive.Escape:
		return fmt.Errorf("a path leads out of the archive: %s", at.path)
	case s.nodes > MaxFiles:
		return fmt.Errorf("it holds more than the limit of %d files", MaxFiles)
	case at.depth > MaxDepth:
		return fmt.Errorf("its folders are nested deeper than the limit of %d", MaxDepth)
	case node.Kind == archive.Folder:
		return s.folder(ctx, node, at)
	}
	switch {
	case node.Kind != archive.File:
		return s.checkLinkOrDevice(node, at)
	case node.IsArchive():
		return s.archive(ctx, node, at)
	case otherArchiveName.MatchString(node.Name):
		s.otherArchives = append(s.otherArchives, at)
	case isText(node.Name):
		return s.text(node, at)
	case node.Name == assignment.StampFile:
		return s.readStamp(node, at)
	case documentName.MatchString(node.Name) && !at.isWorkbooksOwn():
		s.documents = append(s.documents, at)
	}
	return nil
}

func (s *scanner) folder(ctx context.Context, node archive.Node, at place) error {
	children, err := node.Children()
	if err != nil {
		return err
	}
	has := func(name string) bool {
		return slices.ContainsFunc(children, func(n archive.Node) bool { return strings.EqualFold(n.Name, name) })
	}
	if has("exercises") {
		at.inWorkbook, at.inSolutions = true, false
	}
	files, documents := len(s.files), len(s.documents)
	isWholeWorkbook := has("exercises") && has("go.mod")
	for _, child := range children {
		name, below := strings.ToLower(child.Name), at.child(child.Name)
		isFolder := child.Kind == archive.Folder
		switch {
		case child.IsClutter(), isFolder && slices.Contains(neverWork, name):
			continue
		case isWholeWorkbook && packedName.MatchString(name):
			continue // an earlier `grader pack` left it there
		case isFolder && name == "solutions":
			if at.inWorkbook {
				continue
			}
			below.inSolutions = true
		}
		if err := s.visit(ctx, child, below); err != nil {
			return err
		}
	}
	if id := lessonOfFolder(s.wb, at.path); id != "" && has("main.go") {
		return s.completeProgram(node, at, course.Item{ID: id}, files, documents)
	}
	return nil
}

// completeProgram gives a lesson's folder the sub-packages and embedded files that
// `grader check` would take. What the scan found in it starts at the two indexes.
func (s *scanner) completeProgram(folder archive.Node, at place, item course.Item, firstFile, firstDocument int) error {
	tree := folder.FS()
	names, err := fileset.Program(tree, path.Dir(item.File()))
	if err != nil {
		return fmt.Errorf("%s: %w", at.path, err)
	}
	var parts []file
	taken := map[string]bool{}
	for _, name := range names {
		if path.Dir(name) == "." && strings.EqualFold(path.Ext(name), ".go") {
			continue
		}
		data, err := fileset.ReadAtMost(tree, name, maxFileBytes)
		if err = errors.Join(err, s.count(data)); err != nil {
			return fmt.Errorf("%s: %w", at.child(name).path, err)
		}
		parts = append(parts, file{place: at.child(name), name: name, data: data, folder: at.path})
		taken[at.child(name).path] = true
	}
	others := slices.DeleteFunc(s.files[firstFile:], func(f file) bool { return taken[f.path] })
	s.files = append(s.files[:firstFile+len(others)], parts...)
	documents := slices.DeleteFunc(s.documents[firstDocument:], func(p place) bool { return taken[p.path] })
	s.documents = s.documents[:firstDocument+len(documents)]
	return nil
}

func (s *scanner) archive(ctx context.Context, node archive.Node, at place) error {
	if at.nesting++; at.nesting > MaxNesting {
		return fmt.Errorf("%s: archives are nested deeper than the limit of %d", at.path, MaxNesting)
	}
	folder, err := s.unpacker.Unpack(node)
	if err != nil {
		return fmt.Errorf("%s: %w", at.path, err)
	}
	at.inner = ""
	return s.folder(ctx, folder, at)
}

func (s *scanner) text(node archive.Node, at place) error {
	data, err := node.Head(maxFileBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", at.path, err)
	}
	f := file{place: at, name: textName(node.Name), data: data}
	if path.Ext(f.name) == ".go" {
		f.folder = path.Dir(at.path)
	}
	s.files = append(s.files, f)
	return s.count(data)
}

func (s *scanner) count(data []byte) error {
	if s.textBytes += len(data); s.textBytes > MaxText {
		return fmt.Errorf("it holds more than the limit of %d MiB of Go, Markdown and text files", MaxText>>20)
	}
	return nil
}

// readStamp passes over a damaged stamp, as the work can be graded without one.
func (s *scanner) readStamp(node archive.Node, at place) error {
	data, err := node.Head(maxStampBytes)
	var stamp assignment.Stamp
	if err == nil && at.attempt >= s.stampedAt && json.Unmarshal(data, &stamp) == nil {
		s.stamp, s.stampedAt = stamp, at.attempt
	}
	return err
}

// checkLinkOrDevice passes over a link or device unless it leads out or has the name of work.
func (s *scanner) checkLinkOrDevice(node archive.Node, at place) error {
	what := "a device or pipe"
	if node.Kind == archive.Link {
		what = "a link"
		target, err := node.Target()
		if err != nil {
			return fmt.Errorf("%s: %w", at.path, err)
		}
		if at.inner == "" || path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(at.inner), target)) {
			return fmt.Errorf("%s is a link that leads out of the submission", at.path)
		}
	}
	if IsWork(s.wb, node.Name) {
		return fmt.Errorf("%s is %s, where a file or folder of work is expected", at.path, what)
	}
	return nil
}
