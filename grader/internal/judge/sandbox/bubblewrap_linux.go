package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"ackbook/grader/internal/judge/sandbox/launch"
)

// Paths in the sandbox. They are apart from /tmp, where a program could move them.
const (
	launcherInside = "/.launcher"
	programsInside = "/.bin"
)

func inside(program string) string { return filepath.Join(programsInside, filepath.Base(program)) }

// options describe a file system that holds nothing but what the command names.
func (p Policy) options(c Command, first launch.Init) []string {
	options := []string{
		"--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts",
		"--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
	}
	switch {
	case os.Geteuid() != 0:
		options = append(options, "--unshare-user")
	case first.UID != 0: // the launcher gives these up with root
		options = append(options, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID")
	default:
		options = append(options, "--cap-add", "CAP_DAC_READ_SEARCH")
	}
	for _, folder := range first.Scratch {
		options = append(options, "--perms", "0777", "--size", strconv.Itoa(scratchSize), "--tmpfs", folder)
	}
	bind := func(how string, paths ...string) {
		for _, path := range paths {
			options = append(options, "--perms", "0755", "--dir", filepath.Dir(path), how, path, path)
		}
	}
	bind("--dev-bind", os.DevNull)
	bind("--ro-bind", c.Readable...)
	bind("--bind", c.Writable...)
	if c.Shared != "" {
		bind("--bind", c.Shared)
	}
	if c.Compiler { // with the tools beside it, so that the linker can follow in the same namespace
		options = append(options, "--ro-bind", filepath.Dir(c.Path), programsInside)
	} else {
		options = append(options, "--perms", "0755", "--dir", programsInside, "--ro-bind", c.Path, inside(c.Path))
	}
	return append(options, "--ro-bind", p.Launcher, launcherInside, "--remount-ro", "/", "--chdir", c.Dir)
}

// open starts bubblewrap. The options go through a pipe, which holds it back
// until its children will inherit what preferForOOMKill sets.
func (n *namespace) open(bwrap string, first launch.Init) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	defer writer.Close()
	link, theirs, err := launch.NewLink()
	if err != nil {
		return err
	}
	defer theirs.Close()

	cmd := exec.Command(bwrap, "--args", "3", launcherInside, launch.InitArg)
	cmd.Env, cmd.Dir = launch.Environ(first), "/"
	cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = theirs, &n.errorOutput, []*os.File{reader}
	cmd.SysProcAttr = Tethered(syscall.SIGKILL)
	if err := cmd.Start(); err != nil {
		link.Close()
		return err
	}
	preferForOOMKill(cmd.Process.Pid)
	_, _ = writer.WriteString(strings.Join(n.options, "\x00") + "\x00") // if bubblewrap has died, the link shows it
	n.bwrap, n.link = cmd, link
	return nil
}
