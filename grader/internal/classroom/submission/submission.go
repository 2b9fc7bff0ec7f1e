// Package submission packs a student's work for handing in. It also finds the work in
// what one student handed in, however that was packed, and lays it out as a workbook.
//
// It takes only the lessons' programs and the quiz files. Where it cannot tell
// which file is meant it says so, and the item stays ungraded.
package submission

import (
	"context"
	"errors"
	"path"
	"slices"

	"ackbook/grader/internal/classroom/archive"
	"ackbook/grader/internal/classroom/assignment"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
)

// The limits on one student's submission.
const (
	// MaxBytes is the most that the archives may unpack to, together.
	MaxBytes = 256 << 20
	// MaxFiles is the most files and folders.
	MaxFiles = 20_000
	// MaxNesting is the most archives, one inside another.
	MaxNesting = 3
	// MaxDepth is the most folders, one inside another.
	MaxDepth = 40
	// MaxText is the most bytes of Go, Markdown and text files, together.
	MaxText = 16 << 20
)

// Upload is one file, archive or folder that a student handed in.
type Upload struct {
	Node archive.Node
	// Attempt orders resubmissions: an item is taken from the greatest attempt that holds it.
	Attempt string
}

// Contents says what a submission holds.
type Contents struct {
	// Work is the folder where the items were laid out.
	Work course.Work
	// From gives, by item ID, the path in the submission of each item that was taken.
	From map[string]string
	// Untouched holds the IDs of the items in From that are as they were handed out.
	Untouched map[string]bool
	// Unclear gives, by item ID, the reason why an item cannot be graded.
	Unclear map[string]string
	// Notes tell of what looked like work and was not taken.
	Notes []string
	// Stamp is zero unless `grader pack` wrote one.
	Stamp assignment.Stamp
	// IsEmpty is true for nothing but a folder with nothing in it.
	IsEmpty bool
}

// Worked reports whether the submission holds work on the item, or may.
func (c Contents) Worked(item course.Item) bool {
	return c.Unclear[item.ID] != "" || c.From[item.ID] != "" && !c.Untouched[item.ID]
}

// Read is Extract for one folder or archive on disk.
func Read(ctx context.Context, wb *course.Workbook, from, dir string) (Contents, error) {
	node, err := archive.Stat(from)
	if err != nil {
		return Contents{}, err
	}
	return Extract(ctx, wb, []Upload{{Node: node}}, dir)
}

// Extract writes the work that the uploads hold into dir, which must exist and
// be empty. An error says why the whole submission is refused.
func Extract(ctx context.Context, wb *course.Workbook, uploads []Upload, dir string) (Contents, error) {
	found, err := scan(ctx, wb, uploads, dir)
	if err != nil {
		return Contents{}, err
	}
	contents := Contents{
		Work: course.Work{Root: dir}, Stamp: found.stamp, IsEmpty: found.isEmpty,
		From: map[string]string{}, Untouched: map[string]bool{}, Unclear: map[string]string{},
	}
	versions, unknowns := classify(wb, found)
	for _, file := range unknowns {
		contents.Notes = append(contents.Notes, file.String())
	}
	taken := fileset.Set{}
	for _, item := range wb.Items {
		chosen, err := choose(item, versions[item.ID], unknowns)
		if err == nil && len(chosen.files) > 0 {
			err = cannotJudge(wb, item, found.stamp, chosen)
		}
		if err != nil {
			contents.Unclear[item.ID] = err.Error()
			continue
		}
		for _, file := range chosen.files {
			contents.From[item.ID], contents.Untouched[item.ID] = chosen.where, chosen.untouched
			if item.IsQuiz() {
				taken[item.File()] = file.data
			} else {
				taken[path.Join(path.Dir(item.File()), file.name)] = file.data
			}
		}
	}
	onlyDocuments := len(versions) == 0 && !slices.ContainsFunc(unknowns, func(s unknown) bool { return !s.isDocument })
	if !found.isEmpty && (onlyDocuments || len(contents.From)+len(contents.Unclear) == 0) {
		return Contents{}, errors.New("it holds no lesson and no quiz")
	}
	return contents, taken.WriteCopy(dir)
}
