package crash

import (
	"errors"
	"os"
	"path/filepath"
)

// slot is what a run needs to itself, and the next run can have after it.
type slot struct {
	vhost *vhost
	host  Host
	dir   string
}

func (s *slot) workDir() string   { return filepath.Join(s.dir, "work") }
func (s *slot) sharedDir() string { return filepath.Join(s.dir, "shared") }

// prepare opens the slot, unless an earlier run has handed it on.
func (s *slot) prepare(e *Engine) (err error) {
	if s.host != nil {
		return nil
	}
	s.host = e.params.NewHost()
	if s.dir, err = os.MkdirTemp(e.params.Dir, ""); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(s.workDir(), 0o700), os.Mkdir(s.sharedDir(), 0o700)); err != nil {
		return err
	}
	s.vhost, err = leaseVhost(e.ctx, e.params.Broker)
	return err
}

// clear removes all trace of a run, or else closes the slot.
func (s *slot) clear() {
	if s.vhost == nil || !s.vhost.empty() || errors.Join(emptyDir(s.workDir()), emptyDir(s.sharedDir())) != nil {
		s.close()
	}
}

// emptyDir keeps the folder itself, which a sandbox may have mounted.
func emptyDir(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}

// close leaves the folder for the Engine's caller to remove.
func (s *slot) close() {
	if s.vhost != nil {
		s.vhost.release()
	}
	if s.host != nil {
		s.host.Close()
	}
	*s = slot{}
}

// slots limits how many runs overlap. A slot that no run is waiting for is closed
// at once: its lease would hold up other engines, and a restart of the broker.
type slots struct {
	open     chan struct{}
	handOver chan *slot
}

func newSlots(limit int) slots {
	return slots{open: make(chan struct{}, limit), handOver: make(chan *slot)}
}

func (p slots) take() *slot {
	select {
	case s := <-p.handOver:
		return s
	case p.open <- struct{}{}:
		return &slot{}
	}
}

func (p slots) pass(s *slot) {
	select {
	case p.handOver <- s:
	default:
		s.close()
		<-p.open
	}
}
