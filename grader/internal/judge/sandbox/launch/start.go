//go:build linux

package launch

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Ready is the last thing that the launcher writes to its standard error before
// it becomes the program. Anything else there, or nothing, is a failure.
const Ready = "\x00"

// Start runs the launcher's last step as cmd, and returns once that has become
// the program. The program's standard error travels behind its files.
func Start(cmd *exec.Cmd, plan Plan, files []*os.File, stdout, stderr *os.File) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	cmd.Env, cmd.Stdout, cmd.Stderr = Environ(plan), stdout, writer
	cmd.ExtraFiles = append(slices.Clip(files), stderr)
	err = cmd.Start()
	writer.Close()
	if err != nil {
		return err
	}
	said, err := io.ReadAll(reader)
	if string(said) == Ready {
		return nil
	}
	_ = cmd.Process.Kill()
	message := strings.TrimSpace(strings.TrimPrefix(string(said), Ready))
	return errors.Join(errors.New(cmp.Or(message, "the launcher died")), err, cmd.Wait())
}
