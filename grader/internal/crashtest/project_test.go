package crashtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"ackbook/grader/internal/crashtest/plan"
	"ackbook/grader/internal/crashtest/servicetest"
	"ackbook/grader/internal/judge/course/coursetest"
)

func TestTheProjectsSolutionPassesWithTheFileOnItsPage(t *testing.T) {
	page, err := os.ReadFile(coursetest.Workbook(t).Path("docs/lessons/20-project.md"))
	require.NoError(t, err)
	_, text, _ := strings.Cut(string(page), "```toml\n")
	text, _, _ = strings.Cut(text, "```")
	file := filepath.Join(t.TempDir(), "crashtest.toml")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))

	p, err := plan.Read(file, plan.Command{servicetest.Build(t, "./solutions/20-project")})
	require.NoError(t, err)
	assertPasses(t, p)
}
