package rubric

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ackbook/grader/internal/classroom/csvfile"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/verdict"
)

// AdjustmentsHeader starts a file of rows for single students.
const AdjustmentsHeader = "student,what,value,note"

const (
	maxPoints = 1_000_000
	// maxCellLength leaves room for a page of text in a note, in bytes.
	maxCellLength = 10_000
)

// remarkNames head columns that change no grade, of which a rubric may have any number.
var remarkNames = []string{"note", "notes", "comment", "comments", "remark", "remarks", "reason", "description", "title"}

// columnNames gives each column's name and then its other spellings.
var columnNames = [][]string{
	{"item", "items", "what"},
	{"points", "weight", "value"},
	{"drop", "dropped"},
	{"student"},
	remarkNames,
}

var (
	quizWord = regexp.MustCompile(`^quiz[ /_-]*`)
	digits   = regexp.MustCompile(`^\d+$`)
)

// line is one row of a rubric.
type line struct {
	file                              string
	number                            int
	item, points, drop, student, note string
}

// Load reads a rubric file. Without a name it returns the Default.
func Load(wb *course.Workbook, name string) (*Rubric, error) {
	if name == "" {
		return Default(wb), nil
	}
	lines, err := readFile(name)
	if err != nil {
		return nil, err
	}
	// The weights come first, so that the order of the rows means nothing.
	weights := map[string]weight{}
	for _, l := range lines {
		if l.isWeight() {
			if err := addWeights(wb, weights, l); err != nil {
				return nil, l.fault(err)
			}
		}
	}
	r := Default(wb)
	if len(weights) > 0 {
		r = New(slices.DeleteFunc(slices.Clone(wb.Items), func(item course.Item) bool { return weights[item.ID].line == 0 }))
		for i, item := range r.Items {
			r.Items[i].Weight = weights[item.ID].points
		}
	}
	if err := r.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, r.adjust(wb, lines)
}

// Adjust adds a file's rows for single students, and its dropped questions. It may not choose items.
func (r *Rubric) Adjust(wb *course.Workbook, name string) error {
	lines, err := readFile(name)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(lines, line.isWeight); i >= 0 {
		return lines[i].fault(errors.New("the row names no student; items and their weights belong in the assignment"))
	}
	return r.adjust(wb, lines)
}

func (r *Rubric) adjust(wb *course.Workbook, lines []line) error {
	for _, l := range lines {
		var err error
		switch {
		case l.student != "":
			err = r.addOverride(wb, l)
		case l.item == Total:
			err = r.checkTotal(l)
		case l.drop != "":
			err = r.addDrops(wb, l)
		}
		if err != nil {
			return l.fault(err)
		}
	}
	return nil
}

func (l line) isWeight() bool {
	return l.student == "" && l.item != Total && (l.drop == "" || l.points != "")
}

func (l line) fault(err error) error { return fmt.Errorf("%s: line %d: %w", l.file, l.number, err) }

func readFile(name string) (lines []line, err error) {
	sheet, err := csvfile.ReadFile(name, func(row, _ []string) bool { return csvfile.Column(row, columnNames[0]...) >= 0 })
	if errors.Is(err, csvfile.ErrNoHeader) {
		return nil, fmt.Errorf("%w: a rubric is a CSV file that starts with item,points,drop,student,note, and adjustments with %s", err, AdjustmentsHeader)
	}
	if err != nil {
		return nil, err
	}
	var columns []int
	for _, names := range columnNames {
		columns = append(columns, csvfile.Column(sheet.Header, names...))
	}
	for i, heading := range sheet.Header {
		// A misspelt column would otherwise change grades in silence.
		used := slices.ContainsFunc(sheet.Rows, func(row csvfile.Row) bool { return row.Get(i) != "" })
		if used && !slices.Contains(columns, i) && csvfile.Column(remarkNames, heading) < 0 {
			return nil, fmt.Errorf("%s: column %d, %.40q, is unknown or doubled; the columns are item (or what), points (or value), drop, student and note", name, i+1, heading)
		}
	}
	for _, row := range sheet.Rows {
		if slices.ContainsFunc(row.Cells, func(cell string) bool { return len(cell) > maxCellLength }) {
			return nil, fmt.Errorf("%s: line %d has a cell longer than the limit of %d bytes", name, row.Line, maxCellLength)
		}
		l := line{name, row.Line, csvfile.Fold(row.Get(columns[0])), row.Get(columns[1]), row.Get(columns[2]), row.Get(columns[3]), row.Get(columns[4])}
		if strings.HasPrefix(row.Get(0), "#") && columns[3] != 0 || l.item+l.points+l.drop+l.student == "" {
			continue
		}
		l.item = strings.Replace(l.item, "days_late", DaysLate, 1)
		// Without quotes, the decimals of 7,5 land in the next column.
		next := columns[1] + 1
		if sheet.Separator == ',' && digits.MatchString(strings.TrimPrefix(l.points, "-")) && next == columns[4] && digits.MatchString(l.note) {
			return nil, l.fault(fmt.Errorf("the note is just %s; for a fraction, write %s.%[1]s", l.note, l.points))
		}
		lines = append(lines, l)
	}
	return lines, nil
}

func lookup(wb *course.Workbook, name string) (course.Item, error) {
	if name == "" {
		return course.Item{}, errors.New("the item is missing")
	}
	return wb.Lookup(quizWord.ReplaceAllString(name, "quiz/"))
}

func points(cell string) (float64, error) {
	n, err := csvfile.Number(cell)
	if err != nil {
		return 0, fmt.Errorf("points: %w", err)
	}
	return inRange(n)
}

func inRange(points float64) (float64, error) {
	if ok := points >= 0 && points <= maxPoints; !ok { // NaN too
		return 0, fmt.Errorf("points: %g is not between 0 and %d", points, maxPoints)
	}
	return verdict.Round(points), nil
}
