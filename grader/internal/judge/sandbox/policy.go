// Package sandbox starts a student's program, or the compiler on it, so that
// nothing of it outlives its check and, when a class is graded, so that it can
// reach nothing but what it is given. docs/sandbox.md describes the guards.
package sandbox

import "path/filepath"

// Policy says how processes are confined. The zero Policy only caps what they
// use, which suits a student's own machine; Require and AsUser return the
// others. It is comparable, and travels to the tests as JSON.
type Policy struct {
	// Launcher is the program that applies the limits from inside.
	Launcher string `json:"launcher,omitempty"`
	// Bwrap is the bubblewrap program. Without it there are no namespaces.
	Bwrap string `json:"bwrap,omitempty"`
	// UID and GID, unless zero, are who the processes run as.
	UID uint32 `json:"uid,omitempty"`
	GID uint32 `json:"gid,omitempty"`
}

// String names the kind and version of the confinement, for the keys of saved
// results. It is the same wherever the programs are installed.
func (p Policy) String() string {
	switch {
	case p.Bwrap != "":
		return "bubblewrap " + filepath.Base(p.Launcher)
	case p.Launcher != "":
		return "separate user " + filepath.Base(p.Launcher)
	default:
		return "unconfined"
	}
}

// Start is [Box.Start] in a Box that ends with the process.
func (p Policy) Start(c Command) (*Process, error) {
	box := p.NewBox()
	process, err := box.Start(c)
	if err != nil {
		box.Close()
		return nil, err
	}
	process.cleanups = append(process.cleanups, box.Close)
	return process, nil
}
