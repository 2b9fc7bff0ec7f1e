package class

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"ackbook/grader/internal/classroom/assignment"
	"ackbook/grader/internal/classroom/roster"
	"ackbook/grader/internal/classroom/submission"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/verdict"
)

const maxFileName = 60

var (
	unsafeInName = regexp.MustCompile(`[^a-z0-9_]+`)
	accents      = regexp.MustCompile(`\pM`)
)

// record is one student's verdicts at the course's own points, before any rubric.
type record struct {
	format
	roster.Student
	// Refused says why nothing of the submission was graded.
	Refused string   `json:"refused,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	origin
	// Worked lists the items that the hand-in has work on, whether or not they were judged.
	Worked []string `json:"worked,omitempty"`
	// Digest identifies that work. It is empty if no file was taken.
	Digest string `json:"digest,omitempty"`
	// Replaced has the digests of the student's earlier work, by which an old download is known.
	Replaced []string `json:"replaced,omitempty"`
	// Sources is the name under which the work is kept.
	Sources string `json:"sources,omitempty"`
	// File is [roster.Entry.File].
	File  string       `json:"file,omitempty"`
	Items []storedItem `json:"items"`

	// submitter is the ID under which the work was handed in, if any was. In a group it may be another member's.
	submitter string
}

// origin says what the verdicts were reached for, and by which course.
type origin struct {
	Assignment assignment.Label `json:"assignment,omitzero"`
	Course     string           `json:"course,omitempty"`
	// Versions are those of the judged items, by ID.
	Versions map[string]string `json:"versions,omitempty"`
	// Hidden lists the lessons that were judged with hidden checks.
	Hidden []string `json:"hidden_checks,omitempty"`
}

func (o *origin) judgedBy(item course.Item) {
	o.Versions[item.ID] = course.Version(item)
	if o.Hidden = slices.DeleteFunc(o.Hidden, func(id string) bool { return id == item.ID }); len(item.Hidden) > 0 {
		o.Hidden = append(o.Hidden, item.ID)
	}
}

// absent is the record of a student who handed nothing in.
func absent(student roster.Student, items []course.Item) record {
	r := record{Student: student, Notes: []string{"Nothing was handed in."}}
	for _, item := range items {
		r.Items = append(r.Items, storedItem{submission.Result{Item: submission.Missing(item)}})
	}
	return r
}

// replacedBy returns Replaced for the record that follows this one, whose work has the given digest.
func (r record) replacedBy(digest string) []string {
	replaced := slices.Clone(r.Replaced)
	if r.Versions != nil { // else it has no digest
		replaced = append(replaced, r.Digest)
	}
	return slices.DeleteFunc(replaced, func(earlier string) bool { return earlier == digest })
}

func (r record) verdicts() []verdict.Item {
	items := make([]verdict.Item, len(r.Items))
	for i, item := range r.Items {
		items[i] = item.Item
	}
	return items
}

// storedItem is written with null for a score that is not known.
type storedItem struct{ submission.Result }

func (s storedItem) MarshalJSON() ([]byte, error) {
	type check struct {
		verdict.Check
		Score *float64 `json:"score"`
	}
	checks := make([]check, len(s.Checks))
	for i, c := range s.Checks {
		checks[i] = check{c, known(c.Score, c.Status != verdict.Ungraded)}
	}
	return json.Marshal(struct {
		submission.Result
		Score  *float64 `json:"score"`
		Checks []check  `json:"checks"`
	}{s.Result, known(s.Score, s.Status != verdict.Ungraded), checks})
}

func known(score float64, isKnown bool) *float64 {
	if !isKnown {
		return nil
	}
	return &score
}

// fileName is safe in a shell, a link and a file system that ignores case, and differs for every ID.
func fileName(id string) string {
	name := accents.ReplaceAllString(norm.NFD.String(strings.ToLower(id)), "")
	name = strings.Trim(unsafeInName.ReplaceAllString(name, "-"), "-")
	if name == id && name != "" && len(name) <= maxFileName {
		return name
	}
	if name == "" {
		name = "student"
	}
	return name[:min(len(name), maxFileName)] + "." + checksum([]byte(id))
}

func recordName(id string) string   { return path.Join(recordsFolder, fileName(id)+".json") }
func feedbackName(id string) string { return path.Join(feedbackFolder, fileName(id)+".html") }

// load returns a refusal for a student whom no run has graded.
func (f *folder) load(student roster.Student) (record, error) {
	var r record
	err := f.readJSON(recordName(student.ID), &r)
	if errors.Is(err, fs.ErrNotExist) {
		return record{Student: student, Refused: "No run has graded this student yet."}, nil
	}
	r.submitter = student.ID
	return r, explainDamage(err)
}

func explainDamage(err error) error {
	if errors.Is(err, errDamaged) {
		return fmt.Errorf("%w; delete it, and grade a download that has that student", err)
	}
	return err
}

// records returns each record by student ID, without its verdicts. It passes over a damaged one that is about to be replaced.
func (f *folder) records(replaced []roster.Student) (map[string]record, error) {
	entries, err := os.ReadDir(f.path(recordsFolder))
	if f.dir == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	records := map[string]record{}
	for _, entry := range entries {
		name := path.Join(recordsFolder, entry.Name())
		if path.Ext(name) != ".json" || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		var r record
		err := f.readJSON(name, &r)
		switch {
		case errors.Is(err, errDamaged) && slices.ContainsFunc(replaced, func(s roster.Student) bool { return recordName(s.ID) == name }):
		case err != nil:
			return nil, explainDamage(err)
		case name == recordName(r.ID): // else it is a copy that somebody made
			records[r.ID] = r.withoutVerdicts()
		}
	}
	return records, err
}

func (r record) withoutVerdicts() record {
	// A record that does not list the work has a verdict for every item, which tells it.
	for _, item := range r.Items {
		if r.Versions == nil && r.Refused == "" && attempted(item.Item) {
			r.Worked = append(r.Worked, item.ID)
		}
	}
	r.Items = nil
	return r
}
