package selftest_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/judge/course/coursetest"
)

// libraries lists the packages from other modules that the go command would compile.
func libraries(t *testing.T, args ...string) []string {
	t.Helper()
	const format = "{{with .Module}}{{if not .Main}}{{$.ImportPath}}{{end}}{{end}}"
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps", "-f", format}, args...)...)
	cmd.Dir = coursetest.Workbook(t).Root
	out, err := cmd.Output()
	require.NoError(t, err)
	found := strings.Fields(string(out))
	require.NotEmpty(t, found)
	return found
}

func TestTheFirstCheckCompilesNoLibraryOfALaterLesson(t *testing.T) {
	grader := libraries(t, "./grader")
	assert.Subset(t, grader, libraries(t, "-test", "./exercises/"+coursetest.Lessons(t)[0].ID))
	assert.False(t, slices.ContainsFunc(grader, func(path string) bool {
		return strings.HasPrefix(path, "modernc.org/") || path == "github.com/jackc/pgx/v5"
	}), "the grader links a database driver")
	// The Makefile compiles package broker, and then startbroker beside the grader. Any other library would be compiled twice.
	assert.Subset(t, libraries(t, "./grader/crash/servers/broker"), libraries(t, "./grader/internal/student/startbroker"))
}
