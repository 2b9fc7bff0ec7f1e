package submission

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/course/coursetest"
	"ackbook/grader/internal/judge/fileset"
)

func TestTheInstructorReadsBackWhatWasPacked(t *testing.T) {
	instructor := coursetest.Workbook(t)
	student := &course.Workbook{Root: t.TempDir(), Items: instructor.Items}
	name := filepath.Join(t.TempDir(), PackName)
	_, err := Pack(student, nil, name)
	require.ErrorContains(t, err, "nothing to hand in")

	work := fileset.Set{"exercises/02-manual-ack/helper.go": []byte("package main\r\n")}
	for _, item := range student.Items {
		work[item.File()] = []byte(coursetest.Solution(t, item))
	}
	for file, data := range work {
		require.NoError(t, fileset.WriteFile(student.Path(file), data))
	}
	_, err = Pack(student, nil, name)
	require.NoError(t, err)

	contents, err := Read(t.Context(), instructor, name, t.TempDir())
	require.NoError(t, err)
	assert.Empty(t, contents.Unclear)
	assert.Empty(t, contents.Notes)
	for file, want := range work {
		got, err := os.ReadFile(filepath.Join(contents.Work.Root, file))
		require.NoError(t, err)
		assert.Equal(t, string(want), string(got), file)
	}
}
