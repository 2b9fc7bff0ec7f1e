package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ackbook/grader/internal/install"
	"ackbook/grader/internal/judge/sandbox/launch"
)

// nobody is the user and group that programs run as when root grades.
const nobody = 65534

// Require returns the Policy for grading other people's code, having shown that
// it works here. It installs bubblewrap if it must, and says so on standard error.
// Failing that, its error says how to get a sandbox.
func Require(ctx context.Context, workbookRoot string) (Policy, error) {
	policy, err := bubblewrapPolicy(ctx, workbookRoot)
	if err != nil {
		return Policy{}, fmt.Errorf("no sandbox, so no student's code was run: %w", err)
	}
	return policy, nil
}

func bubblewrapPolicy(ctx context.Context, workbookRoot string) (policy Policy, err error) {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return policy, err
	}
	// Older kernels count a sandbox's threads together with all its user's others.
	if release := unix.ByteSliceToString(system.Release[:]); !atLeast(release, 5, 14) {
		return policy, fmt.Errorf("it needs Linux 5.14 or later, as in Ubuntu 22.04, Debian 12 and RHEL 9, and this is %s", release)
	}
	if os.Geteuid() == 0 {
		policy.UID, policy.GID = nobody, nobody
	}
	if policy.Bwrap, err = findBwrap(ctx); err != nil {
		return policy, err
	}
	if policy.Launcher, err = buildLauncher(ctx, workbookRoot); err != nil {
		return policy, err
	}
	if err := policy.prove(); err != nil {
		return policy, fmt.Errorf("%w\n\n%s", err, cure(os.DirFS("/"), policy.Bwrap))
	}
	return policy, nil
}

var bubblewrapProgram = install.Program{Name: "bubblewrap", Conda: "bubblewrap>=0.7", Apt: "bubblewrap"}

// findBwrap returns a bubblewrap that can cap a tmpfs, installing one if need be.
func findBwrap(ctx context.Context) (string, error) {
	prefix, err := bubblewrapProgram.Prefix()
	if err != nil {
		return "", err
	}
	find := func() string {
		for _, name := range []string{"bwrap", filepath.Join(prefix, "bin", "bwrap")} {
			cmd := exec.CommandContext(ctx, name, "--version")
			if said, err := cmd.Output(); err == nil && atLeast(strings.TrimPrefix(string(said), "bubblewrap "), 0, 7) {
				path, _ := filepath.EvalSymlinks(cmd.Path) // AppArmor knows a program by its real path
				return path
			}
		}
		return ""
	}
	path, err := bubblewrapProgram.Ensure(ctx, find, func(news string) { fmt.Fprintln(os.Stderr, news) })
	if errors.Is(err, install.ErrMissing) {
		return "", fmt.Errorf("%w in version 0.7 or later.\n\n%s", err, installCure)
	}
	return path, err
}

// atLeast compares a version such as "5.15.0-91-generic".
func atLeast(version string, major, minor int) bool {
	var hasMajor, hasMinor int
	_, _ = fmt.Sscanf(version, "%d.%d", &hasMajor, &hasMinor) // what is unreadable counts as zero
	return hasMajor > major || hasMajor == major && hasMinor >= minor
}

// prove runs the launcher as if it were a student's program.
func (p Policy) prove() error {
	var said strings.Builder
	process, err := p.Start(Command{
		Path: p.Launcher, Args: []string{launch.ProbeArg}, Stdout: &said, Stderr: &said,
		Ports: 1, PortEnv: func([]string) []string { return nil },
	})
	if err != nil {
		return err
	}
	defer process.closeListeners()
	if exit := process.Wait(); exit != (Exit{}) {
		return fmt.Errorf("a test program ended with %+v: %s", exit, said.String())
	}
	return nil
}
