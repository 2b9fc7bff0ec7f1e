package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
)

// Box starts the processes of one program in one sandbox, since making that
// costs several times as much as starting a process. They share its scratch
// folders and its network. A Box is for one goroutine at a time.
type Box struct {
	policy Policy
	// namespace is nil until a process needs one.
	namespace *namespace
	// sealed is the Shared folder, while processes may be using it.
	sealed string
}

// NewBox returns an empty Box, which the caller must close.
func (p Policy) NewBox() *Box { return &Box{policy: p} }

// Start starts the command. An error is a fault of the machine or the sandbox,
// never of the program. The caller must call Wait. Commands whose processes
// overlap must name the same files.
func (b *Box) Start(c Command) (*Process, error) {
	if c.Stdin == nil {
		empty, err := os.Open(os.DevNull)
		if err != nil {
			return nil, err
		}
		defer empty.Close()
		c.Stdin = empty
	}
	process := &Process{}
	stdout, stderr, err := process.output.connect(c.Stdout, c.Stderr)
	if err == nil {
		err = b.start(process, c, stdout, stderr)
	}
	process.output.handOver()
	if err != nil {
		process.output.finish()
		process.closeListeners()
		return nil, fmt.Errorf("cannot start %s: %w", filepath.Base(c.Path), err)
	}
	return process, nil
}

// Reset sees to it that later processes find nothing of the earlier ones, all of which have ended.
func (b *Box) Reset() {
	b.unseal()
	if b.namespace != nil && b.namespace.isDirty() {
		b.closeNamespace()
	}
}

// Close ends the sandbox. The Box makes another if it is used again.
func (b *Box) Close() {
	b.closeNamespace()
	b.unseal()
}

func (b *Box) closeNamespace() {
	if b.namespace != nil {
		_ = b.namespace.close() // it matters only as the reason why a start failed
		b.namespace = nil
	}
}

func (b *Box) unseal() {
	if b.sealed != "" {
		_ = os.Chmod(b.sealed, 0o700) // a failure shows when the caller uses the folder
		b.sealed = ""
	}
}
