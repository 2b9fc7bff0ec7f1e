package class

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"ackbook/grader/internal/classroom/assignment"
	"ackbook/grader/internal/classroom/late"
	"ackbook/grader/internal/classroom/roster"
	"ackbook/grader/internal/classroom/rubric"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/safetext"
)

const (
	maxNoteLength = 400
	maxNotes      = 10
)

// index is results.json: the grades under the rubric.
type index struct {
	runHeader
	MaxScore float64       `json:"max_score"`
	Students []row         `json:"students"`
	Copies   []copyFinding `json:"copies,omitempty"`
	// Unmatched tells of students without a row in the gradebook, and of the UnmatchedFiles.
	Unmatched      []string `json:"unmatched,omitempty"`
	UnmatchedFiles []string `json:"unmatched_files,omitempty"`
	// Checksums tell whether somebody has edited the CSV files.
	Checksums map[string]string `json:"checksums,omitempty"`
}

// runHeader is what a run was asked to do.
type runHeader struct {
	format
	Layout   roster.Layout `json:"layout"`
	Settings Settings      `json:"settings"`
	// Assignment is a copy of the file, for a grader who has only the folder.
	Assignment *assignment.Assignment `json:"assignment,omitempty"`
	// Course is the version of the items that count.
	Course string `json:"course,omitempty"`
	// Column is the heading that was filled in.
	Column string `json:"column,omitempty"`
	Keys   bool   `json:"keys,omitempty"`
}

// countedItems returns nil if no run has ended.
func (i index) countedItems() (ids []string) {
	for _, student := range i.Students[:min(1, len(i.Students))] {
		for _, item := range student.Items {
			ids = append(ids, item.ID)
		}
	}
	return ids
}

// row is one student's grade. A nil score is ungraded.
type row struct {
	roster.Student
	// Score is the items' points, less the Penalty and with the Bonus.
	Score   *float64 `json:"score"`
	Penalty float64  `json:"late_penalty,omitempty"`
	Bonus   float64  `json:"bonus,omitempty"`
	Items   []cell   `json:"items"`
	// Problems say why the student is ungraded.
	Problems []string `json:"problems,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	Feedback string   `json:"feedback"`
	Details  string   `json:"details,omitempty"`

	lateness late.Lateness
	// remarks are the notes on the hand-in itself, which the instructor has yet to see.
	remarks []string
	// sources and file are the record's.
	sources, file string
	// plainFeedback is the feedback as plain text, if the platform cannot take the page.
	plainFeedback string
}

type cell struct {
	ID       string         `json:"id"`
	Status   verdict.Status `json:"status"`
	Score    *float64       `json:"score"`
	MaxScore float64        `json:"max_score"`
}

// publish writes everything that follows from the records, reading one at a time.
func (c *Class) publish(ctx context.Context) (*Summary, error) {
	keys, err := c.quizKeys()
	if err != nil {
		return nil, err
	}
	summary := c.newSummary()
	stats := newStats(c.rubric, keys)
	for _, student := range c.students {
		r, err := c.recordOf(student)
		if err != nil {
			return nil, err
		}
		row, grade := c.grade(r)
		row.sources, row.file = r.Sources, r.File
		if err := c.writeFeedback(&row, grade, keys); err != nil {
			return nil, err
		}
		if !c.inDownload(student.ID) && c.handedIn(student.ID) && c.options.Path != "" && len(c.options.Students) == 0 {
			summary.kept = append(summary.kept, student)
		}
		stats.add(row, r.verdicts())
		summary.Students = append(summary.Students, row)
		if row.Score == nil {
			summary.Ungraded = append(summary.Ungraded, row)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if summary.Copies, err = c.findCopies(summary.Students); err != nil {
		return nil, err
	}
	for _, write := range []func(*Summary) error{c.writeGrades, c.writeUploads, c.startAdjustments, c.removeOldPages} {
		if err := write(summary); err != nil {
			return nil, err
		}
	}
	if err := c.writeClassPage(summary, stats); err != nil {
		return nil, err
	}
	return summary, c.out.writeJSON(indexFile, summary.index)
}

func (c *Class) startAdjustments(*Summary) error {
	if _, err := os.Lstat(c.out.path(adjustmentsFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return c.out.write(adjustmentsFile, []byte(rubric.AdjustmentsHeader+"\n"))
}

// shorten keeps a student who hands in thousands of odd files from flooding every output.
func shorten(notes []string) (short []string) {
	for _, note := range notes[:min(len(notes), maxNotes)] {
		short = append(short, safetext.Line(note, maxNoteLength))
	}
	if len(notes) > maxNotes {
		short = append(short, fmt.Sprintf("and %d more", len(notes)-maxNotes))
	}
	return short
}

// removeOldPages removes the pages of students whose records the instructor has deleted.
func (c *Class) removeOldPages(summary *Summary) error {
	current := map[string]bool{}
	for _, student := range summary.Students {
		current[student.ID] = true
	}
	for _, earlier := range c.out.last.Students {
		if !current[earlier.ID] {
			if err := os.RemoveAll(c.out.path(feedbackName(earlier.ID))); err != nil {
				return err
			}
		}
	}
	return nil
}
