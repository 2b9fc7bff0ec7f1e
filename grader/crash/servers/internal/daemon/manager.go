package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"ackbook/grader/internal/cachedir"
)

// Family is the pattern, below the cache folder, of the folders of one program's servers.
type Family string

// The families.
const (
	Brokers   Family = "brokers/*/*"
	Databases Family = "databases/*"
)

// Dirs returns the folder of every server of the family, under any settings.
func (f Family) Dirs() ([]string, error) {
	root, err := cachedir.Dir()
	if err != nil {
		return nil, err
	}
	return subfolders(root, string(f)), nil
}

// subfolders matches below root, whose own name may hold any character.
func subfolders(root, pattern string) []string {
	return slices.DeleteFunc(glob(root, pattern), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.IsDir()
	})
}

func glob(root, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(root), pattern) // the patterns are constants
	for i, path := range paths {
		paths[i] = filepath.Join(root, path)
	}
	return paths
}

// Instance is a pointer to a struct that embeds [Record], and knows one program.
type Instance interface {
	comparable
	Base() *Record
	// Up reports whether the server is ready and running. The receiver may be nil.
	Up() bool
	// Boot starts the nodes, on their data if they have any, waits until they serve clients, and sets Version.
	Boot(ctx context.Context) error
	// InUse reports whether a check or a user's program is using the server.
	InUse(ctx context.Context) bool
}

// Program is what all servers of one program have in common.
type Program[I Instance] struct {
	Name   string
	Family Family
	New    func() I
	// Shutdown is the signal for a clean stop, and Abort the one for a server whose data is not wanted.
	Shutdown, Abort syscall.Signal
}

// Manager looks after the server of one folder. It is safe for concurrent use.
type Manager[I Instance] struct {
	Program[I]
	Dir string
	// Progress is told of each long wait, and may be nil.
	Progress func(string)

	// The rest is needed only to start a server.

	Nodes      int
	Persistent bool
	// Image is tried first, unless it is empty.
	Image string
	// Install returns the folder of the programs for local nodes. Nil rules those out.
	Install func(ctx context.Context, progress func(string)) (string, error)
}

// Check returns what is wrong with a server that is up, or nil.
type Check[I Instance] func(context.Context, I) error

// LastingError is a fault that a new server would not cure.
type LastingError struct{ Err error }

func (e LastingError) Error() string { return e.Err.Error() }
func (e LastingError) Unwrap() error { return e.Err }

// Say reports progress.
func (m Manager[I]) Say(message string) {
	if m.Progress != nil {
		m.Progress(message)
	}
}

// Lock returns a file lock in the server's folder.
func (m Manager[I]) Lock(name string) *flock.Flock { return flock.New(filepath.Join(m.Dir, name)) }

// Load returns nil if the folder holds no record that can be read.
func (m Manager[I]) Load() (found I) {
	in := m.New()
	if r := in.Base(); cachedir.ReadJSON(filepath.Join(m.Dir, recordFile), in) && r.valid() {
		r.dir, r.outer, found = m.Dir, in, in
	}
	return found
}

// Damaged reports whether there is a record that cannot be read.
func (m Manager[I]) Damaged() bool {
	_, err := os.Stat(filepath.Join(m.Dir, recordFile))
	return err == nil && !exists(m.Load())
}

func exists[I Instance](in I) bool { return in != *new(I) }

// Locked calls change with the record, or nil, while no one else can alter it.
func (m Manager[I]) Locked(ctx context.Context, change func(I) error) error {
	lock := m.Lock("record.lock")
	defer lock.Close()
	if err := Await(ctx, lock.TryLock, func() { m.Say("Waiting for " + m.Name + " to start") }); err != nil {
		return err
	}
	return change(m.Load())
}

// Running returns a server that is up and passes check, which may be nil.
func (m Manager[I]) Running(ctx context.Context, check Check[I]) (I, error) {
	m.markUsed()
	in := m.Load()
	if in.Up() && in.Base().Watcher.Alive() && check.on(ctx, in) == nil {
		return in, nil
	}
	// It is looked at again under the lock, since somebody may have been restarting it.
	err := m.Locked(ctx, func(found I) (err error) {
		in, err = m.Ensure(ctx, found, check)
		return err
	})
	return in, err
}

func (c Check[I]) on(ctx context.Context, in I) error {
	if c == nil {
		return nil
	}
	return c(ctx, in)
}

// Ensure is Running for a caller inside Locked. It keeps found if it can, and otherwise replaces it.
func (m Manager[I]) Ensure(ctx context.Context, found I, check Check[I]) (I, error) {
	if _, err := idleLimit(); err != nil {
		return found, err
	}
	if up := found.Up(); up || keepsData(found) {
		var fault error
		if !up {
			fault = m.resume(ctx, found)
		}
		if fault == nil {
			fault = check.on(ctx, found)
		}
		switch {
		case ctx.Err() != nil:
			return found, ctx.Err()
		case fault == nil || errors.As(fault, new(LastingError)):
			return found, errors.Join(fault, m.watch(found))
		}
		m.Say("Replacing " + m.Name + ": " + firstLine(fault))
	}
	if err := m.discard(ctx, found); err != nil {
		return found, fmt.Errorf("cannot clear away the last %s: %w", m.Name, err)
	}
	in, err := m.start(ctx)
	if err != nil {
		return in, err
	}
	if !m.siblingUp() {
		m.Say(m.Name + " stays running, so later runs start at once.\nTo stop it, run: grader broker stop")
	}
	return in, errors.Join(m.watch(in), check.on(ctx, in))
}

func keepsData[I Instance](in I) bool {
	return exists(in) && in.Base().Persistent && in.Base().Version != ""
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

func (m Manager[I]) siblingUp() bool {
	return slices.ContainsFunc(subfolders(filepath.Dir(m.Dir), "*"), func(dir string) bool {
		return dir != m.Dir && Manager[I]{Program: m.Program, Dir: dir}.Load().Up()
	})
}

// Every returns a Manager, fit only for looking and stopping, for each server under any settings.
func (p Program[I]) Every() ([]Manager[I], error) {
	dirs, err := p.Family.Dirs()
	managers := make([]Manager[I], len(dirs))
	for i, dir := range dirs {
		managers[i] = Manager[I]{Program: p, Dir: dir}
	}
	return managers, err
}

// StopAll ends every server and deletes its data. It counts those that were running or had kept data.
func (p Program[I]) StopAll(ctx context.Context, progress func(string)) (stopped int, err error) {
	managers, err := p.Every()
	for _, m := range managers {
		m.Progress = progress
		err = errors.Join(err, m.Locked(ctx, func(in I) error {
			if keepsData(in) || exists(in) && slices.ContainsFunc(in.Base().Nodes, func(n *Node) bool { return n.Host().Alive() }) {
				stopped++
			}
			return m.discard(ctx, in)
		}))
	}
	return stopped, err
}
