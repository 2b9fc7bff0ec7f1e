package class

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"ackbook/grader/internal/classroom/copies"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
)

// Under sourcesFolder each item has a folder, and in it each hand-in has one, as
// JPlag expects. No student's can have one of these names.
const (
	stubSource     = "ackbook.stub"
	solutionSource = "ackbook.solution"
)

func sourcePath(item course.Item, name string) string { return path.Join(sourcesFolder, item.ID, name) }

// ownFiles returns the work on an item, named from the item's folder.
func ownFiles(root string, item course.Item) (fileset.Set, error) {
	work, err := fileset.Work(root, item)
	files := fileset.Set{}
	for name, data := range work {
		files[item.Relative(name)] = data
	}
	return files, err
}

// keepSource replaces one copy of an item.
func (f *folder) keepSource(item course.Item, name string, files fileset.Set) error {
	dir := f.path(sourcePath(item, name))
	return errors.Join(os.RemoveAll(dir), files.WriteCopy(dir))
}

// keptSource returns no files if the hand-in had no work on the item.
func (f *folder) keptSource(item course.Item, name string) (fileset.Set, error) {
	files, dir := fileset.Set{}, os.DirFS(f.path(sourcePath(item, name)))
	err := fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return files.Add(dir, name)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return files, err
}

func (c *Class) keepSources(h handIn) (err error) {
	for _, item := range c.scoredItems() {
		var files fileset.Set
		if h.Worked(item) {
			if files, err = ownFiles(h.Work.Root, item); err != nil {
				return err
			}
		}
		if err := c.out.keepSource(item, h.sourceName(), files); err != nil {
			return err
		}
	}
	return nil
}

// copyFinding is some students whose programs for one lesson are the same.
type copyFinding struct {
	Item string `json:"item"`
	copies.Finding
}

// findCopies also writes each lesson's stub and solution beside the students' programs.
func (c *Class) findCopies(students []row) (findings []copyFinding, err error) {
	for _, item := range c.rubric.CourseItems() {
		if item.IsQuiz() {
			continue
		}
		lesson, err := c.referenceFor(item)
		if err != nil {
			return nil, err
		}
		for _, student := range students {
			if student.sources == "" {
				continue
			}
			files, err := c.out.keptSource(item, student.sources)
			if err != nil {
				return nil, err
			}
			team := "student " + student.ID
			if student.Group != "" {
				team = "group " + student.Group
			}
			lesson.Add(student.ID, team, files)
		}
		for _, finding := range lesson.Findings() {
			findings = append(findings, copyFinding{item.ID, finding})
		}
	}
	return findings, nil
}

func (c *Class) referenceFor(item course.Item) (*copies.Lesson, error) {
	dir, solution := os.DirFS(c.workbook.Path(path.Dir(item.SolutionFile()))), fileset.Set{}
	names, err := fileset.Program(dir, path.Dir(item.File()))
	if err = errors.Join(err, solution.Add(dir, names...)); err != nil {
		return nil, err
	}
	page, _ := os.ReadFile(c.workbook.Path(item.Page())) // a private lesson may lack either
	hints, _ := os.ReadFile(c.workbook.Path(item.HintsFile()))
	return copies.NewLesson(solution, item.Original(), page, hints), errors.Join(
		c.out.keepSource(item, solutionSource, solution),
		c.out.keepSource(item, stubSource, fileset.Set{path.Base(item.File()): item.Original()}))
}
