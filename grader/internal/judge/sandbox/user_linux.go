package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"ackbook/grader/internal/judge/sandbox/launch"
)

// sharedThreads multiplies the cap on threads where all processes share one count.
const sharedThreads = 4

// AsUser returns the Policy for a container that is thrown away after one
// student and has no namespaces, as on Gradescope. Root must call it. Programs
// run as the named user, under the sandbox's limits and system call filter, but
// they share the network and can read whatever that user can.
func AsUser(ctx context.Context, workbookRoot, name string) (Policy, error) {
	account, err := user.Lookup(name)
	if err != nil {
		return Policy{}, err
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return Policy{}, err
	}
	if os.Geteuid() != 0 || uid == 0 || gid == 0 {
		return Policy{}, fmt.Errorf("running programs as %s needs root to start them, and %[1]s to be unprivileged", name)
	}
	policy := Policy{UID: uint32(uid), GID: uint32(gid)}
	if policy.Launcher, err = buildLauncher(ctx, workbookRoot); err != nil {
		return Policy{}, err
	}
	if err := policy.prove(); err != nil {
		return Policy{}, fmt.Errorf("cannot run programs as %s: %w", name, err)
	}
	return policy, nil
}

// startAsUser leaves nothing of that user behind: the program is our child, dies
// with us, and can neither fork nor undo that.
func (p Policy) startAsUser(process *Process, c Command, plan launch.Plan, stdout, stderr *os.File) (err error) {
	if plan.Env, err = process.listenOnLoopback(c); err != nil {
		return err
	}
	plan.Limits[unix.RLIMIT_NPROC] *= sharedThreads
	cmd := exec.Command(p.Launcher)
	cmd.Dir, cmd.Stdin = c.Dir, c.Stdin
	cmd.SysProcAttr = Tethered(syscall.SIGKILL)
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: p.UID, Gid: p.GID}
	if err := launch.Start(cmd, plan, c.Files, stdout, stderr); err != nil {
		return err
	}
	preferForOOMKill(cmd.Process.Pid)
	process.program = &child{cmd: cmd}
	return nil
}
