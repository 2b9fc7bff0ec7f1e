package sandbox

import (
	"os"

	"golang.org/x/sys/unix"

	"ackbook/grader/internal/judge/sandbox/launch"
)

func (b *Box) start(process *Process, c Command, stdout, stderr *os.File) error {
	p := b.policy
	if p == (Policy{}) {
		return startUnconfined(process, c, stdout, stderr)
	}
	if p.Bwrap != "" && c.Compiler {
		// The toolchain is trusted not to make threads without end, and must read
		// compiled packages whatever their modes. So root stays root, with no other power.
		p.UID, p.GID = 0, 0
	}
	if c.Shared != "" {
		if err := b.seal(c.Shared); err != nil {
			return err
		}
	}
	if p.UID != 0 {
		if err := p.share(c); err != nil {
			return err
		}
		if c.Compiler {
			process.cleanups = append(process.cleanups, func() { takeBack(c.Writable) })
		}
	}
	plan := launch.Plan{Path: c.Path, Args: c.Args, Env: c.Env, Files: len(c.Files), Limits: limitsFor(c)}
	plan.Limits[unix.RLIMIT_NPROC] = maxThreads()
	if p.Bwrap == "" {
		return p.startAsUser(process, c, plan, stdout, stderr)
	}
	return b.startInBubblewrap(process, c, plan, launch.Init{UID: p.UID, GID: p.GID}, stdout, stderr)
}

// seal keeps even the folder's owner from changing its list of files, since the filter refuses chmod.
func (b *Box) seal(folder string) error {
	b.sealed = folder
	return os.Chmod(folder, 0o555)
}
