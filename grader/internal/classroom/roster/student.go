package roster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"ackbook/grader/internal/classroom/csvfile"
)

// Student is one person, as the download names them.
type Student struct {
	// ID is unique in the class: what it is depends on the Layout.
	ID    string `json:"student"`
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
	// Group names those who share the hand-in.
	Group string `json:"group,omitempty"`
	// Late is set when the download itself says so.
	Late bool `json:"late"`
	// Submitted is the time of the last attempt, if the download gives it.
	Submitted time.Time `json:"submitted,omitzero"`
}

// String returns the ID, and the name if that adds anything.
func (s Student) String() string {
	if s.Name == "" || s.Name == s.ID {
		return s.ID
	}
	return s.ID + " (" + s.Name + ")"
}

// CompareIDs orders numbers by value, and other IDs by the alphabet.
func CompareIDs(a, b string) int {
	key := func(id string) string {
		if strings.Trim(id, "0123456789") == "" {
			return strings.Repeat("0", max(0, 30-len(id))) + id
		}
		return strings.ToLower(id)
	}
	return cmp.Or(strings.Compare(key(a), key(b)), strings.Compare(a, b))
}

// Directory finds students by what an instructor calls them.
type Directory struct {
	byID map[string]Student
	// byName holds the students by their folded IDs, names and emails.
	byName map[string][]Student
}

// Add lists one more student.
func (d *Directory) Add(s Student) {
	if d.byID == nil {
		d.byID, d.byName = map[string]Student{}, map[string][]Student{}
	}
	d.byID[s.ID] = s
	for _, name := range slices.Compact(slices.Sorted(slices.Values([]string{csvfile.Fold(s.ID), csvfile.Fold(s.Name), csvfile.Fold(s.Email)}))) {
		if name != "" {
			d.byName[name] = append(d.byName[name], s)
		}
	}
}

// Has reports whether a student has this ID.
func (d *Directory) Has(id string) bool { return d.byID[id].ID != "" }

// Find returns the students with this ID or, failing that, this name or email.
func (d *Directory) Find(name string) []Student {
	if d.Has(name) {
		return []Student{d.byID[name]}
	}
	return d.byName[csvfile.Fold(name)]
}
