package csvfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

var (
	// formula also looks behind each character at which a spreadsheet set to
	// another separator would start a new cell.
	formula  = regexp.MustCompile(`(^|[,;\t\r\n])([ "]*[=+@-])`)
	escaped  = regexp.MustCompile(`(^|[,;\t\r\n])'([ "]*[=+@-])`)
	negative = regexp.MustCompile(`^\s*-[\d.,]*\s*%?$`)

	decimal = regexp.MustCompile(`^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d\d?)?$`)
	// grouped is a number such as 1,000.50 or 1.000,50.
	grouped = regexp.MustCompile(`^(\d{1,3}(?:,\d{3})+)\.(\d+)$|^(\d{1,3}(?:[. \x{a0}\x{202f}']\d{3})+)[,.](\d\d?)$`)
	// ambiguous is a number such as 1,000, which is one or a thousand.
	ambiguous = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	nonDigits = regexp.MustCompile(`\D`)
)

// escapeFormula puts an apostrophe before what a spreadsheet would compute.
func escapeFormula(cell string) string {
	if !strings.ContainsAny(cell, "=+@-") || negative.MatchString(cell) {
		return cell
	}
	return formula.ReplaceAllString(cell, "$1'$2")
}

// maxNameLength is far above any heading or name, in bytes.
const maxNameLength = 1000

// Fold returns what is left of a name without its letter case, its spacing and
// the apostrophe that kept it from being a formula. Text too long for a name stays as it is.
func Fold(name string) string {
	if name = strings.TrimSpace(name); len(name) > maxNameLength {
		return name
	}
	if strings.Contains(name, "'") {
		name = escaped.ReplaceAllString(name, "$1$2")
	}
	return strings.ToLower(norm.NFC.String(strings.Join(strings.Fields(strings.ReplaceAll(name, "’", "'")), " ")))
}

// Column returns the index of the first of the names that the header has, or -1.
func Column(header []string, names ...string) int {
	folded := make([]string, len(header))
	for i, cell := range header {
		folded[i] = Fold(cell)
	}
	for _, name := range names {
		if i := slices.Index(folded, Fold(name)); i >= 0 {
			return i
		}
	}
	return -1
}

// Number reads a cell with a decimal point or a decimal comma.
func Number(cell string) (float64, error) {
	cell = strings.TrimSpace(cell)
	text := strings.Replace(cell, ",", ".", 1)
	switch parts := grouped.FindStringSubmatch(cell); {
	case parts != nil:
		text = nonDigits.ReplaceAllString(parts[1]+parts[3], "") + "." + parts[2] + parts[4]
	case ambiguous.MatchString(cell):
		return 0, fmt.Errorf("%q may have a decimal mark or a thousands mark; write it with at most two decimals and no thousands mark", cell)
	case !decimal.MatchString(cell):
		return 0, fmt.Errorf("%.40q is not a number", cell)
	}
	return strconv.ParseFloat(text, 64)
}
