// Package csvfile reads CSV files as spreadsheets and editors really save them,
// and writes plain ones in which no text can be taken for a formula.
package csvfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"ackbook/grader/internal/safetext"
)

// The limits on a table.
const (
	MaxFileSize = 16 << 20
	maxRows     = 50_000
	maxColumns  = 2_000
	maxCells    = 4_000_000
	// maxTitleRows is the most rows with text above the header.
	maxTitleRows = 100
)

const separators = ",;\t|"

// ErrNoHeader means that no row was accepted as the header.
var ErrNoHeader = errors.New("no header row")

var errTooManyCells = fmt.Errorf("it has more than the limit of %d cells", maxCells)

// Table is a header and the rows below it that are not empty.
type Table struct {
	Separator rune
	Header    []string
	Rows      []Row
}

// Row has a cell for each column of the header.
type Row struct {
	Line  int
	Cells []string
}

// Get returns a cell's text without padding, or "" for column -1.
func (r Row) Get(column int) string {
	if column < 0 {
		return ""
	}
	return strings.TrimSpace(r.Cells[column])
}

// HeaderFunc tells the header from titles above it. The row next is nil at the end of the file.
type HeaderFunc func(row, next []string) bool

// ReadFile reads the table that starts at the first row which isHeader accepts.
func ReadFile(name string, isHeader HeaderFunc) (*Table, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	table, err := read(data, isHeader)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return table, nil
}

// read takes the separator that splits the header into the most cells.
func read(data []byte, isHeader HeaderFunc) (*Table, error) {
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	// Excel's and LibreOffice's files are zips, and Excel's older ones compound documents.
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return nil, errors.New(`it is a spreadsheet or a zip, not a CSV file; open it, and save it as "CSV UTF-8"`)
	}
	text := safetext.Decode(data)
	if strings.Contains(text, "\x00") || strings.Contains(text, string(utf8.RuneError)) {
		return nil, errors.New(`it is not UTF-8 text; save it as "CSV UTF-8"`)
	}
	table, headerLine := &Table{}, 0
	for _, separator := range separators {
		// Counted first, because the reader needs 40 bytes for each cell of a row, even an empty one.
		if strings.Count(text, string(separator)) > maxCells {
			return nil, errTooManyCells
		}
		header, err := findHeader(text, separator, isHeader)
		if err != nil {
			return nil, err
		}
		if len(header.Cells) > len(table.Header) {
			table.Separator, table.Header, headerLine = separator, header.Cells, header.Line
		}
	}
	if headerLine == 0 {
		return nil, ErrNoHeader
	}
	return table, table.addRows(text, headerLine)
}

// findHeader returns the zero Row if there is none. A title need not be valid CSV.
func findHeader(text string, separator rune, isHeader HeaderFunc) (Row, error) {
	var top []Row
	for row := range rows(text, separator) {
		if len(row.Cells) > maxColumns && len(top) == 0 {
			return Row{}, fmt.Errorf("line %d has more than the limit of %d columns", row.Line, maxColumns)
		}
		if top = append(top, row); len(top) > maxTitleRows+1 {
			break
		}
	}
	for i, row := range top {
		var next []string
		if i+1 < len(top) {
			next = top[i+1].Cells
		}
		if len(row.Cells) <= maxColumns && isHeader(row.Cells, next) {
			return row, nil
		}
	}
	return Row{}, nil
}

// rows yields each row that holds something, without the empty cells at its end.
// One that cannot be read has an error and no cells.
func rows(text string, separator rune) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
		for more := true; more; {
			cells, err := reader.Read()
			for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
				cells = cells[:len(cells)-1]
			}
			var fault *csv.ParseError
			switch {
			case errors.As(err, &fault):
				more = yield(Row{Line: fault.StartLine}, fault.Err)
			case err != nil:
				return
			case len(cells) > 0:
				line, _ := reader.FieldPos(0)
				more = yield(Row{line, cells}, nil)
			}
		}
	}
}

// addRows makes each row as wide as the header, and leaves out repeats of the header.
func (t *Table) addRows(text string, headerLine int) error {
	for row, err := range rows(text, t.Separator) {
		switch {
		case row.Line <= headerLine || slices.Equal(row.Cells, t.Header):
			continue
		case err != nil:
			return fmt.Errorf("line %d: %w; put the whole cell in quotes, and double each quote inside it", row.Line, err)
		case len(row.Cells) > len(t.Header):
			return fmt.Errorf("line %d has %d cells, but the header has %d; put quotes around a cell that holds %q",
				row.Line, len(row.Cells), len(t.Header), t.Separator)
		case len(t.Rows) == maxRows:
			return fmt.Errorf("it has more than the limit of %d rows", maxRows)
		case len(t.Rows)*len(t.Header) > maxCells:
			return errTooManyCells
		}
		row.Cells = append(row.Cells, make([]string, len(t.Header)-len(row.Cells))...)
		t.Rows = append(t.Rows, row)
	}
	return nil
}

// Format returns the rows as CSV in UTF-8, with commas. No cell of it is a formula.
func Format(rows [][]string) []byte {
	var b bytes.Buffer
	writer := csv.NewWriter(&b)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = escapeFormula(cell)
		}
		_ = writer.Write(cells) // a buffer cannot fail
	}
	writer.Flush()
	return b.Bytes()
}
