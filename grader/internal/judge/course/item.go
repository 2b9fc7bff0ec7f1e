package course

import (
	"path"
	"slices"
	"strings"
)

const quizPrefix = "quiz/"

// The servers that an item may name.
const (
	Cluster  = "cluster"
	Postgres = "postgres"
)

// Item is a lesson or a quiz, as the manifest lists it.
type Item struct {
	// ID is "02-manual-ack" or "quiz/01-acknowledgements".
	ID    string `toml:"id"`
	Title string `toml:"title"`
	Core  bool   `toml:"core,omitempty"`
	// Part names the elective or private part that the item is in. Such an item is
	// outside the course's 100 points, and counts only where it or its part is named.
	Part string `toml:"part,omitempty"`
	// Servers names those that a lesson's program needs beside the usual broker.
	Servers []string `toml:"servers,omitempty"`
	// QuizPoints is shared evenly among a quiz's questions.
	QuizPoints float64 `toml:"points,omitzero"`
	Steps      []Step  `toml:"step,omitempty"`
	// Hidden are the checks that only the instructor has. They take a share of the lesson's points.
	Hidden []Check `toml:"-"`
	// HasHidden is all that a handout knows of them.
	HasHidden bool `toml:"has_hidden_checks,omitempty"`

	original   string
	onlyHidden bool
}

// Step is a numbered part of a lesson. Its page, stub and hints share the number.
type Step struct {
	Title  string  `toml:"title"`
	Checks []Check `toml:"checks"`
}

// Check gives points to the test of that name in the lesson's main_test.go.
type Check struct {
	Name   string  `toml:"name"`
	Points float64 `toml:"points"`
}

// IsQuiz tells a quiz from a lesson.
func (i Item) IsQuiz() bool { return strings.HasPrefix(i.ID, quizPrefix) }

// Needs reports whether the lesson's program uses the server.
func (i Item) Needs(server string) bool { return slices.Contains(i.Servers, server) }

// Name returns the ID without "quiz/".
func (i Item) Name() string { return strings.TrimPrefix(i.ID, quizPrefix) }

// Short returns the least that names the item on a command line: "02" or "quiz/01".
func (i Item) Short() string {
	short, _, _ := strings.Cut(i.ID, "-")
	return short
}

// Checks returns the checks of all steps.
func (i Item) Checks() (checks []Check) {
	for _, step := range i.Steps {
		checks = append(checks, step.Checks...)
	}
	return checks
}

// Points returns what the item is worth.
func (i Item) Points() float64 {
	points := i.QuizPoints
	for _, check := range i.Checks() {
		points += check.Points
	}
	return points
}

// File returns the file that a student edits, from the workbook's root.
func (i Item) File() string {
	if i.IsQuiz() {
		return i.ID + ".md"
	}
	return path.Join("exercises", i.ID, "main.go")
}

// Relative turns the name of one of the item's files, from the workbook's root, into its name from File's folder.
func (i Item) Relative(name string) string { return strings.TrimPrefix(name, path.Dir(i.File())+"/") }

// Missing tells a student what to do about a deleted File.
func (i Item) Missing() string {
	return i.File() + " is missing. To restore it, run: grader reset " + i.Short()
}

// SolutionFile returns the finished program or the quiz's key, from the workbook's root.
func (i Item) SolutionFile() string {
	return path.Join("solutions", strings.TrimPrefix(i.File(), "exercises/"))
}

// TestFile returns a lesson's checks, from the workbook's root.
func (i Item) TestFile() string {
	if i.onlyHidden {
		return i.HiddenTestFile()
	}
	return path.Join("exercises", i.ID, "main_test.go")
}

// SupportFiles returns the files beside a lesson's stub that students do not edit.
func (i Item) SupportFiles() []string {
	if i.IsQuiz() {
		return nil
	}
	return []string{i.TestFile(), i.HintsFile()}
}

// HintsFile returns a lesson's hints, from the workbook's root.
func (i Item) HintsFile() string { return path.Join("exercises", i.ID, "hints.md") }

// Page returns the page that teaches a lesson, from the workbook's root.
func (i Item) Page() string { return path.Join("docs", "lessons", i.ID+".md") }
