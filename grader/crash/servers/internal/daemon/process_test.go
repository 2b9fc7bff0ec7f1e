package daemon

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// detached starts a shell script with a marker in dir. Its record fails with refusal.
func detached(t *testing.T, dir, script string, refusal error) Process {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "marker"), nil, 0o600))
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir = dir
	var p Process
	require.Equal(t, refusal, detach(cmd, "marker", func(started Process) error {
		p = started
		return refusal
	}))
	return p
}

func awaitEnd(t *testing.T, p Process) {
	t.Helper()
	require.NoError(t, Await(t.Context(), func() (bool, error) { return !p.Alive(), nil }, nil))
}

func TestKillSparesAProcessThatReusedThePID(t *testing.T) {
	t.Parallel()
	p := detached(t, t.TempDir(), "exec sleep 3600", nil)
	earlier := Process{PID: p.PID, Started: "some other time"}
	assert.False(t, earlier.Alive())
	require.NoError(t, earlier.Kill(t.Context()))
	assert.True(t, p.Alive())

	require.NoError(t, p.Kill(t.Context()))
	assert.False(t, p.Alive())
}

func TestNothingRunsUnrecorded(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	awaitEnd(t, detached(t, dir, "touch ran", errors.New("disk full")))
	assert.NoFileExists(t, filepath.Join(dir, "ran"))
}

func TestProcessEndsWhenItsFolderIsEmptied(t *testing.T) {
	t.Parallel()
	awaitEnd(t, detached(t, t.TempDir(), "rm marker; exec sleep 3600", nil))
}
