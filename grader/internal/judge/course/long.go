package course

import (
	"os"
	"regexp"
)

var longCheck = regexp.MustCompile(`\.CheckLong\(\s*"([^"]+)"`)

// LongChecks names the checks of a lesson that take seconds. A quiz, or a lesson without its test file, has none.
func (w *Workbook) LongChecks(item Item) (names []string) {
	tests, _ := os.ReadFile(w.Path(item.TestFile())) // scoring reports a missing file
	for _, match := range longCheck.FindAllSubmatch(tests, -1) {
		names = append(names, string(match[1]))
	}
	return names
}
