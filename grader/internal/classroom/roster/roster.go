// Package roster finds the students in a class's submissions, as Canvas, Moodle,
// Blackboard and Gradescope deliver them, or as one folder or archive each.
// It never guesses an identity: what it cannot assign to a student it reports.
package roster

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"ackbook/grader/internal/classroom/archive"
	"ackbook/grader/internal/classroom/csvfile"
	"ackbook/grader/internal/classroom/submission"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
)

// The limits on a download that is one archive. Each student has smaller ones.
const (
	maxFiles    = 250_000
	maxZipBytes = 1 << 40
	maxTarBytes = 8 << 30
)

// Entry is a student and all that they handed in.
type Entry struct {
	Student
	Uploads []submission.Upload
	Notes   []string
	// File is the name that Canvas gave to an upload, by which it takes feedback back.
	File string
}

// Roster is an open download. Close it after reading the uploads.
type Roster struct {
	Layout Layout
	// Entries are in the order of their IDs.
	Entries []Entry
	// Unmatched tells of each file that belongs to no student.
	Unmatched []string

	unpacker archive.Unpacker
}

// Options say how to read a download.
type Options struct {
	// Layout is found out if it is empty.
	Layout Layout
	// Ignore lists the instructor's own files and folders, which may lie among the submissions.
	Ignore []string
	// Scratch is the folder for temporary files.
	Scratch string
}

// Open reads the folder or archive at path.
func Open(wb *course.Workbook, path string, options Options) (*Roster, error) {
	r := &Roster{unpacker: archive.Unpacker{MaxBytes: maxZipBytes, MaxTarBytes: maxTarBytes, MaxEntries: maxFiles, Scratch: options.Scratch}}
	root, err := archive.Stat(path)
	if err != nil {
		return nil, err
	}
	if err := r.read(wb, root, options); err != nil {
		r.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// Close releases the download.
func (r *Roster) Close() { r.unpacker.Close() }

func (r *Roster) read(wb *course.Workbook, root archive.Node, options Options) (err error) {
	if root.Kind != archive.Folder {
		if root, err = r.unpacker.Unpack(root); err != nil {
			return err
		}
	}
	nodes, err := r.unwrap(wb, root, options.Ignore)
	if err != nil {
		return err
	}
	if r.Layout = options.Layout; r.Layout == "" {
		if r.Layout, err = detect(nodes); err != nil {
			return err
		}
	}
	if r.Layout == Plain && slices.ContainsFunc(nodes, isWorkFolder(wb)) {
		return errors.New("this is one student's work, not a class; score it with: grader check --submission DIR")
	}
	attributions, err := r.Layout.attribute(nodes)
	if err != nil {
		return err
	}
	r.addEntries(attributions)
	if len(r.Entries) == 0 {
		why := "docs/grading.md shows the layouts"
		if len(r.Unmatched) > 0 {
			why = r.Unmatched[0]
		}
		return fmt.Errorf("no students were found in it as a %s download; %s", r.Layout, why)
	}
	return nil
}

// addEntries makes one entry of all the attributions with one ID.
func (r *Roster) addEntries(attributions []attribution) {
	byID := map[string][]attribution{}
	for _, c := range attributions {
		if c.ID == "" {
			r.Unmatched = append(r.Unmatched, c.node.Name+": "+c.whyNot)
		} else {
			byID[c.ID] = append(byID[c.ID], c)
		}
	}
	spellings := map[string]string{}
	for _, id := range slices.SortedFunc(maps.Keys(byID), CompareIDs) {
		entry, err := merge(byID[id])
		if err != nil {
			r.Unmatched = append(r.Unmatched, err.Error())
			continue
		}
		if other, taken := spellings[csvfile.Fold(id)]; taken && r.Layout == Plain {
			entry.Notes = append(entry.Notes, "graded apart from "+other+", who may be the same person")
		}
		spellings[csvfile.Fold(id)] = id
		r.Entries = append(r.Entries, entry)
	}
}

func merge(attributions []attribution) (Entry, error) {
	entry := Entry{Student: attributions[0].Student}
	attempts := map[string]bool{}
	for _, c := range attributions {
		if c.Name != entry.Name {
			return Entry{}, fmt.Errorf("all files with the ID %s: they carry two names, %s and %s", c.ID, entry.Name, c.Name)
		}
		if c.Group != entry.Group {
			entry.Group = "" // the student has more than the group's hand-in
		}
		if c.file != "" && (entry.File == "" || fileset.IsZipName(c.file)) {
			entry.File = c.file
		}
		entry.Late = entry.Late || c.Late
		if c.Submitted.After(entry.Submitted) {
			entry.Submitted = c.Submitted
		}
		attempt := c.Submitted.UTC().Format(time.DateTime)
		attempts[attempt] = true
		if c.node.Name != "" {
			entry.Uploads = append(entry.Uploads, submission.Upload{Node: c.node, Attempt: attempt})
		}
	}
	if len(attempts) > 1 {
		entry.Notes = append(entry.Notes, fmt.Sprintf("%d attempts; each item is from the last one that holds work on it", len(attempts)))
	}
	return entry, nil
}

// SplitGroups replaces each entry that members knows as a group with one for each of its students.
func (r *Roster) SplitGroups(members func(name string) []Student) {
	byID := map[string][]Entry{}
	for _, entry := range r.Entries {
		students := members(entry.Name)
		if len(students) == 0 {
			students = []Student{entry.Student}
		}
		for _, entry.Student = range students {
			byID[entry.ID] = append(byID[entry.ID], entry)
		}
	}
	r.Entries = nil
	for _, id := range slices.SortedFunc(maps.Keys(byID), CompareIDs) {
		if same := byID[id]; len(same) > 1 {
			r.Unmatched = append(r.Unmatched, fmt.Sprintf("the number %s has more than one hand-in: as %s, and as %s", id, same[0].Name, same[1].Name))
		} else {
			r.Entries = append(r.Entries, same[0])
		}
	}
}
