package gradebook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/classroom/roster"
)

const (
	canvasHead = "Student,ID,SIS Login ID,Section,Essay (7),Ackbook (8),Final Score\n" +
		",,,,,Manual Posting,\nPoints Possible,,,,10.00,20.00,(read only)\n"
	canvas = canvasHead + "\"Ames, Alice\",1,alice,A,9.00,,90\n=Bob,2,bob,A,-1,3.00,40\nEve,3,eve,A,,4.00,\nZoë,4,zoe,A,,EX,\n"

	worksheetHead = "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade)\n"
	worksheet     = worksheetHead + "Participant 1,Alice,alice@example.com,Submitted for grading - 2 hours late,,100.00,-\n" +
		"Participant 21,Bob,bob@example.com,No submission,,100.00,-\n"

	german = "ID,Vollständiger Name,E-Mail-Adresse,Status,Gruppe,Bewertung,Bestwertung,Bewertung kann geändert werden," +
		"Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar\n" +
		`Teilnehmer/in1,Jürgen Müller,jm@example.com,Zur Bewertung abgegeben - 2 Tage 3 Stunden zu spät,R&D_1,,"10,00",Ja,"Montag, 12. April 2027, 10:00",-,` + "\n" +
		`Teilnehmer/in2,Anna Groß,ag@example.com,Zur Bewertung abgegeben,R&D_2,"3,00","10,00",Ja,-,"Montag, 12. April 2027, 11:00",<p>Gut!</p> [Ackbook: old]` + "\n"
)

func pair(t *testing.T, text, column string, layout roster.Layout, students ...roster.Student) (*Pairing, error) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "sheet.csv")
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	sheet, err := Load(name, column)
	if err != nil {
		return nil, err
	}
	return sheet.Pair(layout, students)
}

func TestAnImportHoldsOnlyGradedRowsAndOneColumnOfGrades(t *testing.T) {
	const head = "Student,ID,SIS Login ID,Section,Ackbook (8)\nPoints Possible,,,,20.00\n"
	filledCanvas := head + "\"Ames, Alice\",1,alice,A,12.5\n"
	for name, test := range map[string]struct {
		sheet, column string
		layout        roster.Layout
		id, want      string
	}{
		"canvas by title":        {canvas, "ackbook", roster.Canvas, "1", filledCanvas},
		"canvas by assignment":   {"Spring 2027\n\n" + canvas + ",,,\nNo ID,,noid,A,,,\nTotal,,,,8,7,130\n", "8", roster.Canvas, "1", filledCanvas},
		"folders named by login": {canvas, "Ackbook (8)", roster.Plain, "Alice", filledCanvas},
		"a formula for a name":   {canvas, "8", roster.Blackboard, "bob", head + "'=Bob,2,bob,A,12.5\n"},
		"an excused student":     {canvas, "8", roster.Canvas, "4", head},
		"a european spreadsheet": {
			"\ufeffStudent;ID;Section;Ackbook (8)\r\nPoints Possible;;;10,00\r\nAmes, Alice;1;A;\r\n", "", roster.Canvas, "1",
			"Student,ID,Section,Ackbook (8)\nPoints Possible,,,\"10,00\"\n\"Ames, Alice\",1,A,6.25\n",
		},
		"tabs, which Canvas does not read": {"Student\tID\tSection\tA (8)\nAlice\t1\tA\t\n", "", roster.Canvas, "1", "Student,ID,Section,A (8)\nAlice,1,A,31.25\n"},
		"columns in another order":         {"A (8),Section,ID,Student\n,A,1,Alice\n", "", roster.Canvas, "1", "Student,ID,Section,A (8)\nAlice,1,A,31.25\n"},
		"no points possible": {
			"LastName,FirstName,ID,Section,Ackbook (8)\nAmes,Alice,1,A,\n", "", roster.Canvas, "1",
			"LastName,FirstName,ID,Section,Ackbook (8)\nAmes,Alice,1,A,31.25\n",
		},
		"a worksheet": {
			worksheet, "Week 1", roster.Moodle, "21",
			"Identifier,Full name,Email address,Grade,Last modified (grade)\nParticipant 21,Bob,bob@example.com,62.5,-\n",
		},
		"a german worksheet": {
			german, "", roster.Moodle, "2",
			"ID,Vollständiger Name,Bewertung,Zuletzt geändert (Bewertung),Feedback als Kommentar\n" +
				"Teilnehmer/in2,Anna Groß,6.25,\"Montag, 12. April 2027, 11:00\",<p>Gut!</p> [Ackbook: 5 &lt; 6 (a)]\n",
		},
		"a moodle gradebook": {
			"First name,Email address,Assignment: Ackbook (Real),Course total (Real)\nAlice,a@example.com,-,-\n", "", roster.Gradescope, "a@example.com",
			"First name,Email address,Assignment: Ackbook (Real)\nAlice,a@example.com,31.25\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := pair(t, test.sheet, test.column, test.layout, roster.Student{ID: test.id}, roster.Student{ID: "3"})
			require.NoError(t, err)
			filled, _, err := p.Fill(map[string]Mark{test.id: {31.25, "5 < 6 [a]"}}, 50)
			require.NoError(t, err)
			assert.Equal(t, test.want, string(filled))
		})
	}
}

func TestNobodyGetsARowThatMayBeAnothers(t *testing.T) {
	p, err := pair(t, canvas+"Odd,5,3,A,,,\n", "8", roster.Plain,
		roster.Student{ID: "1"}, roster.Student{ID: "alice"}, roster.Student{ID: "3"}, roster.Student{ID: "Zoë"})
	require.NoError(t, err)
	assert.Equal(t, []string{
		"1 is not the only student who fits line 4 of the gradebook", "alice is not the only student who fits line 4 of the gradebook",
		"3 fits lines 6 and 8 of the gradebook", "Zoë has no row in the gradebook",
	}, p.Unmatched)
	assert.Equal(t, []string{"=Bob", "Zoë"}, p.Absent())
	assert.Empty(t, p.rows)
}

func TestAWorksheetInAnyLanguageTellsWhoWasLate(t *testing.T) {
	for _, sheet := range []string{worksheet, german} {
		p, err := pair(t, sheet, "", roster.Moodle, roster.Student{ID: "1"}, roster.Student{ID: "21"}, roster.Student{ID: "2"})
		require.NoError(t, err)
		assert.Equal(t, []bool{true, false, false}, []bool{p.Lateness("1").Late, p.Lateness("21").Late, p.Lateness("2").Late})
	}
	for status, want := range map[string]string{
		"Submitted for grading - 2 days 3 hours late - Graded":                        "3 days late",
		"Submitted for grading - 5 mins 1 sec late":                                   "1 day late",
		"Submitted for grading - Extension granted until: Monday, 5 April 2027, 9:00": "on time",
		"Abgegeben – 2\u00a0Tage zu spät":                                             "3 days late",
		"Zur Bewertung abgegeben - 1 Tag später":                                      "2 days late",
		"Remis pour évaluation - En retard de 23 heures 59 min":                       "1 day late",
		"已提交 - 2 天 3 小时之后":                                                            "3 days late",
		"Ответы для оценки - Срок выполнения закончился 1 день 2 час. назад": "2 days late",
		"Imewasilishwa - siku 2 baadaye": "late",
	} {
		assert.Equal(t, want, readStatus(status).String(), status)
	}
}

func TestAGroupsNumberIsNeverTakenForAParticipants(t *testing.T) {
	p, err := pair(t, german, "", roster.Moodle, roster.Student{ID: "1", Name: "Team A"}, roster.Student{ID: "2", Name: "Team B-Anna Groß"})
	require.NoError(t, err)
	assert.Equal(t, []bool{false, true}, []bool{p.Has("1"), p.Has("2")})
	assert.Contains(t, p.Unmatched[0], "has the number of Jürgen Müller")
	assert.Equal(t, []roster.Student{{ID: "2", Name: "Anna Groß", Group: "R&D_2"}}, p.Members("RD 2"))
	assert.Empty(t, p.Members("Anna Groß"))
}

func TestMoodleGetsNoGradeThatItWouldSkip(t *testing.T) {
	p, err := pair(t, worksheet, "", roster.Moodle, roster.Student{ID: "21"})
	require.NoError(t, err)
	filled, notes, err := p.Fill(map[string]Mark{"21": {Score: 51}}, 50)
	require.NoError(t, err)
	assert.Contains(t, string(filled), ",100,")
	assert.Contains(t, notes[1], "above the maximum")
}

func TestNoOtherColumnIsTakenForTheStatus(t *testing.T) {
	for sheet, tells := range map[string]bool{
		"Identifier,Full name,Maximum Grade,Grade,Status\nParticipant 1,Alice,10,,Submitted\n": true,
		"Identifier,Full name,Maximum Grade,Grade\nParticipant 1,Alice,10,\n":                  false,
		"ID,Name,E-Mail,Bewertung,Bestwertung\nTeilnehmer/in1,Alice,alice7@example.com,,10\n":  false,
	} {
		p, err := pair(t, sheet, "", roster.Moodle, roster.Student{ID: "1"})
		require.NoError(t, err)
		assert.Equal(t, tells, p.TellsLateness(), sheet)
		assert.False(t, p.Lateness("1").Late, sheet)
	}
}

func TestGroupsAreFoundBehindTheDatesOfOverrides(t *testing.T) {
	p, err := pair(t, "Identifier,Full name,Status,Allow submissions from,Due date,Cut-off date,Group,Grade,Maximum grade\n"+
		`Participant 1,Alice,Submitted,,"Monday, 5 April 2027, 9:00 AM",,Team A,,10.00`, "", roster.Moodle)
	require.NoError(t, err)
	assert.Equal(t, []roster.Student{{ID: "1", Name: "Alice", Group: "Team A"}}, p.Members("Team A"))
}

func TestAGradeThatThePlatformWillIgnoreIsNoted(t *testing.T) {
	for layout, sheet := range map[roster.Layout]string{
		roster.Canvas: "Student,ID,Section,A (8)\nAlice,1,A,N/A\nBob,2,A,\n",
		roster.Moodle: "Identifier,Full name,Grade,Maximum grade,Grade can be changed\nParticipant 1,Alice,,10,No\nParticipant 2,Bob,,10,Yes\n",
	} {
		p, err := pair(t, sheet, "", layout, roster.Student{ID: "1"}, roster.Student{ID: "2"})
		require.NoError(t, err)
		_, notes, err := p.Fill(map[string]Mark{"1": {Score: 5}, "2": {Score: 5}}, 10)
		require.NoError(t, err)
		require.Len(t, notes, 2)
		assert.Contains(t, notes[1], "will not change the grade of Alice")
	}
}

func TestASheetThatCannotBeFilledSaysWhy(t *testing.T) {
	for _, test := range []struct {
		sheet, column string
		layout        roster.Layout
		want          string
	}{
		{canvas, "", roster.Canvas, `--column: "Essay (7)", "Ackbook (8)"`},
		{canvas, "Final Score", roster.Canvas, "no column for grades"},
		{canvas, "8", roster.Moodle, "offline grading worksheet"},
		{canvas, "8", roster.Gradescope, "none of the students"},
		{strings.Replace(canvas, "20.00", "1.000", 1), "8", roster.Canvas, "line 3: the points possible"},
		{"Student,ID,A (8)\nAlice,1,\n", "", roster.Canvas, "no Section column"},
		{"Student,ID,Section\nAlice,1,A\n", "", roster.Canvas, "publish the assignment"},
		{"ID,Name,Status,Bewertung,Bestwertung\nTeilnehmer/in1,Alice,ok,,gut\n", "", roster.Moodle, "with --column"},
		{"Identifier,Full name,Grade,Scale\nParticipant 1,Alice,,Pass or fail\n", "", roster.Moodle, "is not a number"},
		{"Email address,Quiz: A (Percentage)\n1,-\n", "", roster.Plain, "export the grades as Real"},
		{strings.Replace(worksheet, "100.00", "", 1), "", roster.Moodle, `line 2: "Maximum Grade" is empty`},
		{"PK\x03\x04\x14\x00", "", roster.Plain, "it is a spreadsheet"},
		{"\xd0\xcf\x11\xe0\xa1", "", roster.Plain, "it is a spreadsheet"},
		{"a,b\n1,2\n", "", roster.Plain, "no header row of a Canvas gradebook"},
	} {
		_, err := pair(t, test.sheet, test.column, test.layout, roster.Student{ID: "1"})
		assert.ErrorContains(t, err, test.want)
	}
}
