package database

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"ackbook/grader/crash/servers/internal/daemon"
	"ackbook/grader/internal/install"
)

// nobody is the user and the group that own no files.
const nobody = 65534

// PostgreSQL refuses to run as root. These commands run another as nobody.
var (
	asNobody = []string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups"}
	// In a user namespace root only seems to be nobody, and so can reach an installation in its own home.
	seemingNobody = []string{"unshare", fmt.Sprint("--map-user=", nobody), fmt.Sprint("--map-group=", nobody)}
)

func (in *instance) launchLocally(ctx context.Context) error {
	local := in.node().Local
	prefix, err := in.leaveRoot(ctx)
	if err != nil {
		return err
	}
	cmd := in.command(context.WithoutCancel(ctx), prefix, "sh", "-c", bootScript)
	cmd.Env = append(cmd.Env, in.scriptEnv(local.Data, daemon.LoopbackIP, in.node().Ports[0])...)
	cmd.Dir = in.Dir()
	return in.Detach(cmd, local.Log, &local.Server)
}

// leaveRoot returns the command, if any is needed, under which PostgreSQL agrees to run.
func (in *instance) leaveRoot(ctx context.Context) (prefix []string, err error) {
	programs := in.node().Local.Programs
	// The shell tries the program without the privileges that the prefix itself may still have.
	works := func(prefix []string) bool {
		return in.command(ctx, prefix, "sh", "-c", `"$0" --version`, filepath.Join(programs, "postgres")).Run() == nil
	}
	switch {
	case os.Geteuid() != 0:
		return nil, nil
	case works(asNobody):
		return asNobody, in.useNobodysFolder()
	case works(seemingNobody):
		return seemingNobody, nil
	}
	return nil, fmt.Errorf("it refuses to run as root, and no other user can run the one in %s: "+
		"run as another user, or install the system's package postgresql and name its postgres program in %s", programs, EnvPostgres)
}

// useNobodysFolder keeps the data in /tmp. Root's cache folder is closed to other users, as its TMPDIR may be.
func (in *instance) useNobodysFolder() (err error) {
	local := in.node().Local
	if in.Version == "" {
		if local.Data, err = os.MkdirTemp("/tmp", "ackbook-postgres-"); err != nil {
			return err
		}
		return os.Chown(local.Data, nobody, nobody)
	}
	// Once /tmp has been emptied, anybody can make a folder of that name.
	if info, err := os.Lstat(local.Data); err != nil || info.Sys().(*syscall.Stat_t).Uid != nobody {
		return errors.New("its data is gone")
	}
	return nil
}

// command inherits no variable, so that no setting of the user's own PostgreSQL reaches this one.
func (in *instance) command(ctx context.Context, prefix []string, args ...string) *exec.Cmd {
	args = slices.Concat(prefix, args)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = []string{"PATH=" + in.node().Local.Programs + ":" + os.Getenv("PATH") + ":" + install.SystemPath, "LC_ALL=C"}
	return cmd
}
