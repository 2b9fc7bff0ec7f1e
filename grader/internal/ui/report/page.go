package report

import (
	"embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"ackbook/grader/crash/timeline"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/safetext"
	"ackbook/grader/internal/ui/diagram"
	"ackbook/grader/internal/ui/markdown"
)

//go:embed page
var pageFiles embed.FS

// Page is one student's results as a web page, with no scripts and nothing to fetch.
type Page struct {
	// Title is the page's heading, such as the student's name.
	Title string
	// Notes stand under the heading: that the work was late, say.
	Notes  []string
	Report verdict.Report
	// Ungraded withholds the total, as does any item that could not be judged.
	Ungraded bool
	// Workbook, if set, supplies the text of steps and questions.
	Workbook *course.Workbook
	// Remark, if set, returns Markdown to show under a check or a quiz question, such as its key.
	Remark func(verdict.Item, verdict.Check) string
}

// Shell returns a new template for a page in Ackbook's look. The caller parses
// "title" and "body" into it, and perhaps "style" for more CSS, then executes it.
// page/style.css lists the classes. Beside the usual functions there are text (safetext.Text),
// codeSpans (markdown.CodeSpans), points, percent (of a score and a maximum) and mark (of a status).
func Shell() *template.Template {
	return template.Must(template.New("shell.html").Funcs(template.FuncMap{
		"text":         safetext.Text,
		"points":       Points,
		"percent":      percent,
		"mark":         mark,
		"codeSpans":    markdown.CodeSpans,
		"diagramStyle": func() template.CSS { return template.CSS(diagram.Style) },
	}).ParseFS(pageFiles, "page/shell.html", "page/style.css"))
}

// Write writes the page.
func (p Page) Write(w io.Writer) error {
	p.Ungraded = p.Ungraded || slices.ContainsFunc(p.Report.Items, Unjudged)
	page, err := Shell().Funcs(template.FuncMap{
		"parts":          func(report verdict.Report) []part { return parts(p.Workbook, report) },
		"statusWords":    p.statusWords,
		"missing":        p.missing,
		"fullPointsNote": fullPointsNote,
		"markdown":       func(source string) (template.HTML, error) { return markdown.HTML(source, webOnly) },
		"short":          func(item verdict.Item) string { return entry(p.Workbook, item).Short() },
		"itemScore":      itemScore,
		"unjudgedNote":   unjudgedNote,
		"sections":       p.sections,
		"diagram":        func(lines []timeline.Line) (template.HTML, error) { return diagram.New(safeTimeline(lines)).HTML() },
		"crashGrid":      newCrashGrid,
	}).ParseFS(pageFiles, "page/results.html", "page/results.css")
	if err != nil {
		return err
	}
	return page.Execute(w, p)
}

// webOnly keeps the links that work from a page that is sent alone.
func webOnly(destination string) string {
	if strings.HasPrefix(destination, "https://") {
		return destination
	}
	return ""
}

func (p Page) statusWords(item verdict.Item) string {
	if p.isMissing(item) {
		return "no file"
	}
	return statusWords(item)
}

func (p Page) isMissing(item verdict.Item) bool {
	return item.Message == entry(p.Workbook, item).Missing()
}

// missing lists the items that have no file.
func (p Page) missing() string {
	var names []string
	for _, item := range p.Report.Filter(p.isMissing).Items {
		names = append(names, entry(p.Workbook, item).Short())
	}
	return strings.Join(names, ", ")
}

func percent(score, maxScore float64) float64 {
	if maxScore == 0 {
		return 0
	}
	return verdict.Round(100 * score / maxScore)
}
