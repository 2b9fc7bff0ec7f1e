package roster

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/classroom/archive/archivetest"
	"ackbook/grader/internal/judge/course/coursetest"
)

type files = archivetest.Files

const metadata = `---
submission_11:
  :submitters:
  - :name: Alice
    :sid: '007'
    :email: alice@example.com
  - :name: Bob
    :sid:
    :email: bob@example.com
  :created_at: 2027-03-31 17:00:00.250000000 -07:00
  :results:
    output: 'not: [even

'
  :history:
  - :submitters:
    - :name: Nobody
submission_13:
  :submitters: []
`

func open(t *testing.T, path string, layout Layout) (*Roster, error) {
	t.Helper()
	wb := coursetest.Workbook(t)
	r, err := Open(wb, path, Options{Layout: layout, Scratch: t.TempDir()})
	if err == nil {
		t.Cleanup(r.Close)
	}
	return r, err
}

func describe(r *Roster) (lines []string) {
	for _, entry := range r.Entries {
		var names []string
		for _, upload := range entry.Uploads {
			names = append(names, upload.Node.Name)
		}
		line := fmt.Sprint(entry.Student, " ", names)
		if entry.Late {
			line += " late"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestEachLayoutIsReadFromAFolderOrAnArchive(t *testing.T) {
	for name, test := range map[string]struct {
		download  files
		layout    Layout
		students  []string
		unmatched int
	}{
		"plain": {
			files{"alice/main.go": "", "alice.zip": "", "Zoë O'Neil.tar.gz": "", "list.txt": "", ".DS_Store": ""},
			Plain, []string{"alice [alice alice.zip]", "Zoë O'Neil [Zoë O'Neil.tar.gz]"}, 1,
		},
		"canvas": {
			files{
				"alice_42_90001_main.go": "", "alice_42_90002_main-1.go": "", "de_la_zoë_LATE_7_90003_2027_work.zip": "",
				"bob_100_90004_2027_1_work.zip": "", "team_2_300_90005_work.zip": "", "eve_8_text.html": "",
				"odd_1_90006_90007_a.zip": "", "notes.zip": "",
			},
			Canvas, []string{
				"7 (de_la_zoë) [2027_work.zip] late", "8 (eve) [text.html]", "42 (alice) [main.go main-1.go]",
				"100 (bob) [2027_1_work.zip]", "300 (team_2) [work.zip]",
			}, 2,
		},
		"anonymous canvas": {
			files{"anon_aB3xY_90001_work.zip": "", "LATE_anon_Ab3xy_90002_main.go": ""},
			Canvas, []string{"Ab3xy [main.go] late", "aB3xY [work.zip]"}, 0,
		},
		"canvas with one ID under two names": {
			files{"alice_1_91_a.zip": "", "bob_1_92_a.zip": "", "eve_2_93_a.zip": ""}, Canvas, []string{"2 (eve) [a.zip]"}, 1,
		},
		"moodle": {
			files{
				"Alice_B_12_assignsubmission_file/a.zip": "", "Alice_B_12_assignsubmission_onlinetext/t.html": "",
				"Bob_13_assignsubmission_file_/a.zip": "", "Bob_14_assignsubmission_file_my_1_2_work.zip": "",
			},
			Moodle, []string{"12 (Alice_B) [submission submission]", "13 (Bob) [submission]", "14 (Bob) [my_1_2_work.zip]"}, 0,
		},
		"blackboard": {
			files{
				"Lab_1_s_alice_attempt_2027-03-01-10-00-00.txt":   "Name: Alice Ames (s_alice)\r\nAssignment: Lab_1\r\n",
				"Lab_1_s_alice_attempt_2027-03-01-10-00-00_a.zip": "", "Lab_1_s_alice_attempt_2027-03-02-10-00-00_b.zip": "",
				"Lab_1_s_bob_attempt_2027-03-01-11-00-00.txt": "",
			},
			Blackboard, []string{"s_alice (Alice Ames) [a.zip b.zip]", "s_bob []"}, 0,
		},
		"gradescope": {
			files{gradescopeMetadata: metadata, "submission_11/main.go": "", "submission_12/main.go": ""},
			Gradescope, []string{"007 (Alice) [submission_11]", "bob@example.com (Bob) [submission_11]"}, 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := test.download.Under("folder/").With(test.download.Under("wrapped/a/b/"), files{
				"class.zip": test.download.Under("export/").With(files{"__MACOSX/x": ""}).Zip(), "class.tgz": test.download.TarGz(),
			}).Write(t.TempDir())
			for _, form := range []string{"folder", "wrapped", "class.zip", "class.tgz"} {
				r, err := open(t, filepath.Join(dir, form), "")
				require.NoError(t, err, form)
				assert.Equal(t, test.layout, r.Layout, form)
				assert.Equal(t, test.students, describe(r), form)
				assert.Len(t, r.Unmatched, test.unmatched, form)
			}
		})
	}
}

func TestAClassOfOneIsNoWrapper(t *testing.T) {
	for _, download := range []files{
		{"alice/exercises/x/main.go": "", "alice/quiz/a.md": ""},
		{"alice/ackbook/exercises/x/main.go": "", "alice/ackbook/quiz/a.md": ""},
		{"alice/work.zip": ""},
	} {
		r, err := open(t, download.Write(t.TempDir()), "")
		require.NoError(t, err)
		assert.Equal(t, []string{"alice [alice]"}, describe(r))
	}
}

func TestGradescopeGivesTheTime(t *testing.T) {
	r, err := open(t, files{gradescopeMetadata: metadata, "submission_11/main.go": ""}.Write(t.TempDir()), "")
	require.NoError(t, err)
	assert.Equal(t, time.Date(2027, 4, 1, 0, 0, 0, 25e7, time.UTC), r.Entries[0].Submitted.UTC())
}

func TestADownloadThatIsUnclearIsRefused(t *testing.T) {
	for want, download := range map[string]files{
		"choose with --layout":          {"alice/a": "", "bob/a": "", "lab_1_2_eve.zip": ""},
		"--layout plain":                {"lab_1_2_alice.zip": "", "lab_1_2_bob.zip": ""},
		"one student's work":            {"exercises/x/main.go": "", "quiz/a.md": ""},
		"no students":                   {"notes.txt": ""},
		"grade that file":               {"submissions.zip": ""},
		"lacks submission_meta":         {"submission_1/a": "", "submission_2/a": ""},
		"submission_metadata.yml: yaml": {gradescopeMetadata: "[", "submission_1/a": ""},
		"another assignment":            {"A_bob_attempt_2027-03-01-11-00-00.txt": "", "B_bob_attempt_2027-03-01-11-00-00.txt": ""},
	} {
		_, err := open(t, download.Write(t.TempDir()), "")
		assert.ErrorContains(t, err, want)
	}
}

func TestFindNeverPicksBetweenNamesakes(t *testing.T) {
	var class Directory
	for _, student := range []Student{{ID: "1", Name: "Bob"}, {ID: "2", Name: "Bob"}, {ID: "3", Name: "Zoë O'Neil", Email: "z@example.com"}, {ID: "=1+1"}} {
		class.Add(student)
	}
	for name, want := range map[string][]string{
		"2": {"2"}, "zoe\u0308  o’neil": {"3"}, "Z@example.com": {"3"}, "'=1+1": {"=1+1"}, "Bob": {"1", "2"}, "Zoe": nil, "": nil,
	} {
		var ids []string
		for _, student := range class.Find(name) {
			ids = append(ids, student.ID)
		}
		assert.Equal(t, want, ids, name)
	}
}

func TestALayoutCanBeChosen(t *testing.T) {
	dir := files{"lab_1_2_alice.zip": "", "bob/a": ""}.Write(t.TempDir())
	r, err := open(t, dir, Plain)
	require.NoError(t, err)
	assert.Equal(t, []string{"bob [bob]", "lab_1_2_alice [lab_1_2_alice.zip]"}, describe(r))
	_, err = open(t, dir, "sakai")
	assert.ErrorContains(t, err, "not one of")
}
