package handout

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/fileset"
)

var (
	first  = course.Item{ID: "01-first"}
	second = course.Item{ID: "02-second"}
)

// small returns an edition whose every file holds the version's name.
func small(version string, others ...string) *Edition {
	e := &Edition{Items: []course.Item{first, second}, Files: fileset.Set{}}
	for _, name := range append(others, first.File(), second.File(), "Makefile") {
		e.Files[name] = []byte(version + "\n")
	}
	e.Files[course.OriginalsFile] = course.PackOriginals(e.Items, e.Files)
	return e
}

// student is a folder with the first edition in it.
type student struct {
	*testing.T
	*course.Workbook
}

func newStudent(t *testing.T, others ...string) student {
	s := student{t, &course.Workbook{Root: t.TempDir(), Items: []course.Item{first, second}}}
	s.lay(small("old", others...))
	return s
}

func (s student) lay(e *Edition) Changes {
	changes, err := e.WriteFolder(s.Root, time.Now())
	require.NoError(s, err)
	return changes
}

func (s student) write(name, text string) {
	require.NoError(s, fileset.WriteFile(s.Path(name), []byte(text)))
}

func (s student) read(name string) string {
	data, err := os.ReadFile(s.Path(name))
	require.NoError(s, err)
	return string(data)
}

// copyByHand overwrites the folder as cp does.
func (s student) copyByHand(e *Edition) {
	for name, data := range e.Files {
		s.write(name, string(data))
	}
	s.write(inventoryFile, string(e.inventory()))
	require.NoError(s, os.Chtimes(s.Path(inventoryFile), time.Time{}, time.Now().Add(time.Hour)))
}

func (s student) rescue() []course.Item {
	restored, err := RestoreWork(s.Workbook)
	require.NoError(s, err)
	return restored
}

func TestWorkIsKeptAndAnUntouchedStubIsBroughtUpToDate(t *testing.T) {
	s := newStudent(t)
	s.write(first.File(), "work")
	changes := s.lay(small("new"))
	assert.Equal(t, []course.Item{first}, changes.Kept)
	assert.Empty(t, changes.Replaced)
	assert.Equal(t, "work", s.read(first.File()))
	assert.Equal(t, "new\n", s.read(second.File()))
}

func TestNoStubIsPutBesideARenamedProgram(t *testing.T) {
	s := newStudent(t)
	require.NoError(t, os.Rename(s.Path(first.File()), s.Path("exercises/01-first/worker.go")))
	s.lay(small("new"))
	assert.NoFileExists(t, s.Path(first.File()))
}

func TestOtherEditsAreBackedUpAndDroppedFilesGo(t *testing.T) {
	s := newStudent(t, "grader/dropped.go", "docs/dropped.md")
	s.write("Makefile", "my rules")
	s.write("docs/dropped.md", "my notes")
	s.write("docs/mine.md", "my page")
	changes := s.lay(small("new"))

	assert.Equal(t, []string{"Makefile", "docs/dropped.md"}, changes.Replaced)
	backup := student{t, &course.Workbook{Root: changes.Backup}}
	assert.Equal(t, "my rules", backup.read("Makefile"))
	assert.Equal(t, "my notes", backup.read("docs/dropped.md"))
	assert.NoFileExists(t, s.Path("grader/dropped.go"))
	assert.Equal(t, "my page", s.read("docs/mine.md"))
}

func TestOpenTakesTheOriginalsFromAZipOrAUsedFolder(t *testing.T) {
	s, want := newStudent(t), small("old")
	s.write(first.File(), "a classmate's work")
	partial, zipped := small("old"), filepath.Join(t.TempDir(), "part [2].zip")
	partial.Omit(partial.Items[:1])
	require.NoError(t, partial.WriteZip(zipped))

	for _, source := range []string{s.Root, zipped} {
		got, err := Open(source)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestOpenRefusesNamesThatLeadOutside(t *testing.T) {
	s := newStudent(t)
	for _, list := range []string{`{"files": {"../outside": ""}}`, `{"items": ["../../01-outside"]}`, `{"version": 2}`, `{`} {
		s.write(inventoryFile, list)
		_, err := Open(s.Root)
		assert.Error(t, err, list)
	}
}

func TestRescuePutsBackWhatACopyOverwrote(t *testing.T) {
	const helper = "exercises/01-first/helper.go"
	for _, version := range []string{"old", "new"} {
		s := newStudent(t)
		s.write(first.File(), "work")
		s.write(helper, "helper")
		assert.Empty(t, s.rescue())

		require.NoError(t, os.RemoveAll(s.Path("exercises"))) // as a file manager's "replace" does
		s.copyByHand(small(version))
		assert.Equal(t, []course.Item{first}, s.rescue())
		assert.Equal(t, "work", s.read(first.File()))
		assert.Equal(t, "helper", s.read(helper))
		assert.Empty(t, s.rescue())
	}
}

func TestRescueLeavesAloneAStudentWhoStartedAgain(t *testing.T) {
	s := newStudent(t)
	s.write(first.File(), "work")
	s.rescue()
	s.write(first.File(), "old\n")
	assert.Empty(t, s.rescue())
	s.copyByHand(small("new"))
	assert.Empty(t, s.rescue())
	assert.Equal(t, "new\n", s.read(first.File()))
	assert.Equal(t, "work", s.read(".backups/01-first/last-seen/"+first.File()))
}
