package submission

import (
	"path"
	"regexp"
	"strings"

	"ackbook/grader/internal/judge/course"
)

// copySuffix is what Canvas, browsers and file managers add to a name that is taken.
const copySuffix = `(-\d+| ?\(\d+\)|( -)? copy( \d+)?)?`

var (
	testName         = regexp.MustCompile(`_test` + copySuffix + `\.go$`)
	extraTxt         = regexp.MustCompile(`(\.go|\.md)` + copySuffix + `\.txt$`)
	packedName       = regexp.MustCompile(`^ackbook-.*\.zip$`)
	otherArchiveName = regexp.MustCompile(`(?i)\.(rar|7z|xz|zst|gz|bz2|txz)$`)
	// documentName is what people write or photograph answers in.
	documentName = regexp.MustCompile(`(?i)\.(pdf|docx?|odt|rtf|pages|xlsx?|ods|numbers|csv|pptx?|html?|png|jpe?g|heic|txt|md|markdown)$`)
	// ownDocument is a file of the workbook, or one that the grader writes there.
	ownDocument = regexp.MustCompile(`(?i)(^|/)((docs|bin|book)/.*|(readme|changelog|hints|license)\.md|results\.html)$`)

	nonLetters = regexp.MustCompile(`[^a-z0-9]+`)
	// These match a name whose other characters have become hyphens.
	lessonNumber = regexp.MustCompile(`^(?:(?:lesson|exercise|ex)-?(\d\d?)(?:-.*)?|(\d\d))$`)
	quizNumber   = regexp.MustCompile(`^quiz-?(\d\d?)(?:-.*)?$`)

	lessonComment = regexp.MustCompile(`(?im)^\s*//\s*Lesson (\d\d?):`)
	quizTitle     = regexp.MustCompile(`(?i)\A\s*#+\s*Quiz (\d\d?)\b`)
	mainFunc      = regexp.MustCompile(`(?m)^\s*func\s+main\s*\(`)
	anyBox        = regexp.MustCompile(`\[[^\[\]]{0,4}\]`)
	tickedBox     = regexp.MustCompile(`(?i)\[ *x *\]`)
)

func textName(name string) string { return extraTxt.ReplaceAllString(strings.ToLower(name), "$1") }

func isText(name string) bool {
	name = textName(name)
	switch path.Ext(name) {
	case ".go":
		return !testName.MatchString(name)
	case ".md", ".markdown", ".txt":
		return true
	}
	return false
}

// IsWork reports whether a file or folder of this name is part of one student's work.
func IsWork(wb *course.Workbook, name string) bool {
	name = textName(name)
	for _, item := range wb.Items {
		if hasPrefix(name, item.Name()) {
			return true
		}
	}
	return name == "exercises" || name == "quiz" || path.Ext(name) == ".go"
}

func slug(name string) string {
	return strings.Trim(nonLetters.ReplaceAllString(strings.ToLower(name), "-"), "-")
}

// hasPrefix reports whether name starts with the words of id, as "02_Manual_Ack (1)" does.
func hasPrefix(name, id string) bool { return strings.HasPrefix(slug(name)+"-", slug(id)+"-") }

// byName returns the ID of the lesson or quiz that a folder or file is named for, or "".
func byName(wb *course.Workbook, name string, isQuiz bool) string {
	for _, item := range wb.Items {
		if item.IsQuiz() == isQuiz && hasPrefix(name, item.Name()) {
			return item.ID
		}
	}
	if isQuiz {
		return byNumber(wb, quizNumber, slug(name), "quiz/")
	}
	return byNumber(wb, lessonNumber, slug(name), "")
}

// byNumber returns the ID of the item whose number the pattern finds in text, or "".
func byNumber(wb *course.Workbook, pattern *regexp.Regexp, text, prefix string) string {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	item, _ := wb.Lookup(prefix + strings.Join(match[1:], "")) // the zero Item has no ID
	return item.ID
}

// agreed returns what a file's name and its first lines both say, or what one of them says alone.
func agreed(named, headed string) string {
	if named == "" || named == headed {
		return headed
	}
	if headed == "" {
		return named
	}
	return ""
}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

// quizOf returns the ID of the quiz that the file is, or "".
func quizOf(wb *course.Workbook, f file, text string) string {
	named := byName(wb, stem(f.name), true)
	if slug(path.Base(path.Dir(f.path))) == "quiz" && named != "" {
		return named
	}
	return agreed(named, byNumber(wb, quizTitle, text, "quiz/"))
}

// lessonOf returns the ID of the lesson that a Go file outside any lesson's folder is for, or "".
func lessonOf(wb *course.Workbook, f file, text string) string {
	return agreed(byName(wb, stem(f.name), false), byNumber(wb, lessonComment, text, ""))
}

// lessonOfFolder returns the ID of the lesson that a folder or zip is named for, or "".
func lessonOfFolder(wb *course.Workbook, folder string) string {
	return byName(wb, strings.TrimSuffix(path.Base(folder), ".zip"), false)
}
