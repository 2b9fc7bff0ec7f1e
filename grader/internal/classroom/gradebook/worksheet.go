package gradebook

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"ackbook/grader/internal/classroom/csvfile"
	"ackbook/grader/internal/classroom/late"
	"ackbook/grader/internal/classroom/roster"
)

// Moodle translates a worksheet's headings and cells, but keeps its columns in one order:
//
//	identifier, name, [email…], status, [three dates], [group], [marker], grade, maximum, […],
//	last modified (submission), [online text], last modified (grade), [comments]
var (
	statusHeadings = []string{
		"Status", "Statut", "Estado", "Estat", "Estatus", "Stato", "Stav", "Stan", "Durum", "Tila", "Állapot", "Trạng thái",
		"Статус", "Состояние", "Κατάσταση", "状态", "狀態", "ステータス", "상태",
	}
	dateOrDash = regexp.MustCompile(`^-$|\d{4}.*\d[:.h]\d\d`)
	dash       = regexp.MustCompile(`[\s\p{Zs}]\p{Pd}[\s\p{Zs}]`)
	year       = regexp.MustCompile(`\d{4}`)
	// amount is a number and its unit, as in "2 Tage 3 Stunden zu spät".
	amount = regexp.MustCompile(`(\d+)[\s\p{Zs}]*(\pL+)`)
	// units are the starts of the words for them, in the commoner languages.
	units = map[time.Duration]*regexp.Regexp{
		late.Day:    regexp.MustCompile(`^(day|tag|jour|d[ií][ae]|giorn|dag|dzie|dn[iíy]|den|gün|päiv|nap|ngày|дн|день|天|日|일)`),
		time.Hour:   regexp.MustCompile(`^(hour|stund|heur|hor|or[ae]|uur|uren|tim|godz|hodin|saat|tunti|óra|giờ|час|ч$|小时|小時|時間|시간)`),
		time.Minute: regexp.MustCompile(`^(min|dakika|dk|perc|phút|мин|分|분)`),
		time.Second: regexp.MustCompile(`^(se[ckg]|s$|saniye|sn|giây|сек|秒|초)`),
	}
)

// everyRow reports whether each participant's cell in a column passes the test.
func (s *Sheet) everyRow(column int, test func(string) bool) bool {
	return !slices.ContainsFunc(s.Rows, func(row csvfile.Row) bool {
		return !test(row.Get(column)) && participant.MatchString(s.identifier(row))
	})
}

// worksheetGrade returns the grade's column, or -1. It stands before the last column that holds one number throughout.
func (s *Sheet) worksheetGrade() int {
	if column := s.headed("Grade"); column >= 0 {
		return column
	}
	for column := len(s.Header) - 1; column > 2; column-- {
		first := s.Rows[0].Get(column)
		if _, err := csvfile.Number(first); err == nil && s.everyRow(column, func(cell string) bool { return cell == first }) {
			return column - 1
		}
	}
	return -1
}

// statusColumn returns -1 if there is none, or if its heading is in an unknown language and there are several columns that it may be.
func (s *Sheet) statusColumn() int {
	column := csvfile.Column(s.Header, statusHeadings...)
	isEmail := func(column int) bool { return strings.Contains(s.Rows[0].Get(column), "@") }
	followsIdentity := s.column == 3 && !isEmail(2) || s.column > 3 && isEmail(s.column-2)
	if column < 0 && s.headed("Grade") < 0 && followsIdentity {
		return s.column - 1
	}
	return column
}

// modifiedColumn returns the column of the time of the last grading, which an import needs, or -1.
func (s *Sheet) modifiedColumn() int {
	if column := s.headed("Last modified (grade)"); column >= 0 {
		return column
	}
	for column := len(s.Header) - 1; column > s.column; column-- {
		if s.everyRow(column, dateOrDash.MatchString) {
			return column
		}
	}
	return -1
}

// commentColumn returns the column of feedback comments, or -1.
func (s *Sheet) commentColumn() int {
	if s.kind != moodleWorksheet {
		return -1
	}
	column := s.headed("Feedback comments")
	if modified := s.modifiedColumn(); column < 0 && modified >= 0 && modified+1 < len(s.Header) {
		return modified + 1
	}
	return column
}

// identifier returns the cell that says "Participant 123".
func (s *Sheet) identifier(row csvfile.Row) string {
	return row.Get(max(0, s.headed("Identifier")))
}

// letters drops what Moodle drops from a name to make a file's name, and more.
func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, csvfile.Fold(name))
}

// nameFits reports whether the name in a download can be that of the row. It is
// what tells a participant's number from a group's, which Moodle writes alike.
func (s *Sheet) nameFits(row csvfile.Row, name string) bool {
	isAnonymous := letters(name) == strings.TrimRight(letters(s.identifier(row)), "0123456789")
	// Some versions put a group's name or a username before the student's.
	return name == "" || isAnonymous || strings.HasSuffix(letters(name), letters(s.label(row)))
}

// readGroups takes the column after the status, which only a group assignment's worksheet has before the grade.
// If the assignment has overrides, the dates from which and until which each student may hand in come first.
func (s *Sheet) readGroups() map[string][]roster.Student {
	column, groups := s.status+1, map[string][]roster.Student{}
	for column < s.column && s.everyRow(column, func(cell string) bool { return cell == "" || dateOrDash.MatchString(cell) }) {
		column++
	}
	if s.headed("Group") >= 0 {
		column = s.headed("Group")
	} else if s.status < 0 || column >= s.column {
		return nil
	}
	for _, row := range s.Rows {
		member := s.student(roster.Moodle, row)
		if member.Group = row.Get(column); member.ID != "" && letters(member.Group) != "" {
			groups[letters(member.Group)] = append(groups[letters(member.Group)], member)
		}
	}
	// The column may be that of markers, and a marker may have a student's name.
	for _, row := range s.Rows {
		if name := letters(s.label(row)); name != letters(row.Get(column)) {
			delete(groups, name)
		}
	}
	return groups
}

// Members returns the students of the group that a Moodle download calls by this name, or none.
func (s *Sheet) Members(name string) []roster.Student { return s.groups[letters(name)] }

// TellsLateness reports whether the sheet says who was late.
func (s *Sheet) TellsLateness() bool { return s.status >= 0 }

// Lateness returns what a worksheet says of the work of a student who has handed in.
// For anybody else, the time in the status is how long the work has been overdue.
func (p *Pairing) Lateness(id string) late.Lateness {
	row, paired := p.rows[id]
	if !paired || !p.TellsLateness() {
		return late.Lateness{}
	}
	return readStatus(p.Rows[row].Get(p.status))
}

// readStatus reads remarks such as "Submitted - 2 days 3 hours late - Graded". In any
// language, a remark with numbers is the delay unless it has a year, as an extension's does.
func readStatus(status string) late.Lateness {
	for _, remark := range dash.Split(status, -1) {
		if !strings.ContainsFunc(remark, unicode.IsDigit) || year.MatchString(remark) {
			continue
		}
		delay := time.Second // Moodle rounds down
		amounts := amount.FindAllStringSubmatch(strings.ToLower(remark), -1)
		for _, match := range amounts {
			count, _ := strconv.Atoi(match[1]) // at most three digits
			unit, known := unitOf(match[2])
			if !known {
				return late.Lateness{Late: true}
			}
			delay += time.Duration(count) * unit
		}
		if len(amounts) == 0 {
			return late.Lateness{Late: true}
		}
		return late.By(delay)
	}
	return late.Lateness{}
}

func unitOf(word string) (time.Duration, bool) {
	for unit, words := range units {
		if words.MatchString(word) {
			return unit, true
		}
	}
	return 0, false
}
