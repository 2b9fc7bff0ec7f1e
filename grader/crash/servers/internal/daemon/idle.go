package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"ackbook/grader/internal/install"
)

const (
	// EnvIdle is how long a server may go unused before it stops, such as "30m".
	EnvIdle          = "ACKBOOK_IDLE"
	defaultIdleLimit = 4 * time.Hour

	// envWatch names the program whose server, in the working folder, this process is to watch.
	envWatch    = "ACKBOOK_WATCH"
	watcherFile = "ackbook-watcher"
	// usedFile was modified when the server was last known to be in use.
	usedFile = "used"
)

func idleLimit() (time.Duration, error) {
	text := strings.TrimSpace(os.Getenv(EnvIdle))
	if text == "" {
		return defaultIdleLimit, nil
	}
	limit, err := time.ParseDuration(strings.ToLower(text))
	if err != nil || limit < time.Second {
		return 0, fmt.Errorf("%s is %q: give a time of at least a second, such as 30m or 12h, or unset it", EnvIdle, text)
	}
	return limit, nil
}

func (m Manager[I]) markUsed() {
	path, now := filepath.Join(m.Dir, usedFile), time.Now()
	if os.Chtimes(path, now, now) != nil {
		_ = os.WriteFile(path, nil, 0o600) // without it the server stops early, but not while it is in use
	}
}

func (m Manager[I]) usedWithin(limit time.Duration) bool {
	info, err := os.Stat(filepath.Join(m.Dir, usedFile))
	return err == nil && time.Since(info.ModTime()) < limit
}

// watch starts the server's watcher, unless it has one. That is this executable again: see WatchIfAsked.
func (m Manager[I]) watch(in I) error {
	m.markUsed()
	r := in.Base()
	if r.Watcher.Alive() {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// It runs from a copy, since Linux lets nobody overwrite a running program. The arguments are for whoever reads ps.
	cmd := exec.Command("sh", "-c", `rm -f "$1" && cp "$0" "$1" && exec "$@"`, self, "./"+watcherFile, "stop-when-idle", m.Name)
	cmd.Dir = m.Dir
	cmd.Env = []string{envWatch + "=" + m.Name, "PATH=" + os.Getenv("PATH") + ":" + install.SystemPath, EnvIdle + "=" + os.Getenv(EnvIdle), "GOMAXPROCS=1"}
	return r.Detach(cmd, filepath.Join(m.Dir, "watcher.log"), &r.Watcher)
}

// WatchIfAsked never returns in a process that was started as the watcher of one of p's servers.
// Call it from an init function, so that any executable which can start a server can also watch it.
func (p Program[I]) WatchIfAsked() {
	if os.Getenv(envWatch) != p.Name {
		return
	}
	_ = os.Remove(watcherFile) // what is left goes with the server
	dir, err := os.Getwd()
	limit, limitErr := idleLimit()
	if err = errors.Join(err, limitErr); err == nil {
		err = Manager[I]{Program: p, Dir: dir}.stopWhenIdle(context.Background(), limit)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (m Manager[I]) stopWhenIdle(ctx context.Context, limit time.Duration) error {
	watched := func(in I) bool { return exists(in) && in.Base().Watcher.PID == os.Getpid() }
	for in := m.Load(); watched(in); in = m.Load() {
		if in.Up() && in.InUse(ctx) {
			m.markUsed()
		}
		if !m.usedWithin(limit) {
			err := m.Locked(ctx, func(in I) error {
				if !watched(in) {
					return nil
				}
				return m.stopIdle(ctx, in, limit)
			})
			if err != nil {
				return err
			}
		}
		time.Sleep(min(limit/4, time.Minute))
	}
	return nil
}

func (m Manager[I]) stopIdle(ctx context.Context, in I, limit time.Duration) error {
	// A user marks the server as used and then reads the record. This does the reverse, so one sees the other.
	r := in.Base()
	wasReady := r.Ready
	if err := r.SetReady(false); err != nil {
		return err
	}
	if m.usedWithin(limit) {
		return r.SetReady(wasReady)
	}
	if !keepsData(in) {
		return m.discard(ctx, in)
	}
	watcher := r.Watcher
	r.Watcher = Process{}
	if err := m.shutDown(ctx, r); err != nil {
		return err
	}
	return watcher.Kill(ctx)
}
