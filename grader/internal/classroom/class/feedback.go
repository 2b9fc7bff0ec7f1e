package class

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ackbook/grader/internal/classroom/rubric"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
	"ackbook/grader/internal/judge/quiz"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/ui/report"
	"ackbook/grader/internal/ui/term"
)

// quizKeys are the keys of the quizzes that count, by item ID.
type quizKeys map[string]*quiz.Quiz

func (c *Class) quizKeys() (quizKeys, error) {
	keys := quizKeys{}
	for _, item := range c.rubric.CourseItems() {
		if item.IsQuiz() {
			key, err := quiz.Key(c.workbook, item)
			if err != nil {
				return nil, err
			}
			keys[item.ID] = key
		}
	}
	return keys, nil
}

// remark returns a question's answer, what is wrong with the student's pick, and the explanation.
func (k quizKeys) remark(item verdict.Item, check verdict.Check) string {
	key := k[item.ID]
	if key == nil {
		return ""
	}
	i := slices.IndexFunc(key.Questions, func(q quiz.Question) bool { return q.Number == check.Step })
	if i < 0 {
		return ""
	}
	question := key.Questions[i]
	answer, _ := question.Option(question.Answer)
	parts := []string{fmt.Sprintf("The answer is %s. %s", answer.Letter, answer.Text)}
	if pick, _ := question.Option(check.Pick); pick.Misconception != "" {
		parts = append(parts, fmt.Sprintf("Option %s %s", pick.Letter, pick.Misconception))
	}
	return strings.Join(append(parts, question.Explanation), "\n\n")
}

func (c *Class) writeFeedback(student *row, grade rubric.Grade, keys quizKeys) error {
	page := report.Page{Title: cmp.Or(student.Name, student.ID), Report: grade.Report, Workbook: c.workbook, Ungraded: !grade.Complete}
	if grade.Complete {
		// An ungraded item has no part in a total that the instructor set.
		page.Report.Items = slices.DeleteFunc(slices.Clone(grade.Items), report.Unjudged)
	}
	if student.Late && student.Penalty == 0 {
		page.Notes = append(page.Notes, "This work was handed in late.")
	}
	page.Notes = slices.Concat(page.Notes, student.Problems, student.Notes)
	for _, item := range c.rubric.Items {
		if len(item.Dropped) > 0 {
			page.Notes = append(page.Notes, fmt.Sprintf("Dropped from %s for everyone: %s.", item.ID, strings.Join(item.Dropped, "; ")))
		}
	}
	if c.options.Keys {
		page.Remark = keys.remark
	}
	if student.file != "" && !fileset.IsZipName(student.file) {
		student.plainFeedback = c.plainText(page)
	}
	var b bytes.Buffer
	if err := page.Write(&b); err != nil {
		return err
	}
	return c.out.write(student.Feedback, b.Bytes())
}

func (c *Class) plainText(page report.Page) string {
	var text strings.Builder
	board := report.Board{Screen: term.Screen{Writer: &text, Width: term.MaxWidth}, Workbook: c.workbook, Grader: "bin/grader"}
	board.Work = course.Work{Root: c.workbook.Root, Solutions: true} // any work in which no file is missing
	board.Printf("Ackbook feedback: %s of %s points\n", report.Points(page.Report.Score), report.Points(page.Report.MaxScore))
	for _, note := range page.Notes {
		board.Paragraph("", note)
	}
	for _, item := range page.Report.Items {
		board.Println()
		board.Item(item)
	}
	return text.String()
}
