package lab

import (
	"os"

	"ackbook/grader/internal/sandbox"
)

// station is what a run needs to itself, and the next run can have after it.
type station struct {
	vhost *vhost
	box   *sandbox.Box
	dir   string
}

// prepare makes whatever the station lacks.
func (s *station) prepare(l *Lesson) (err error) {
	if s.box == nil {
		if s.dir, err = os.MkdirTemp(l.tempDir, ""); err != nil {
			return err
		}
		s.box = l.setup.Sandbox.NewBox()
	}
	if s.vhost == nil {
		if s.vhost, err = leaseVhost(l.ctx, l.broker); err != nil {
			return err
		}
	}
	return os.MkdirAll(s.dir, 0o700)
}

// clear removes all trace of a run. It returns an error if the broker has not stayed well.
func (s *station) clear() (health error) {
	if s.vhost == nil {
		return nil
	}
	health = s.vhost.empty()
	s.box.Reset()
	if os.RemoveAll(s.dir) != nil || s.vhost.untidy {
		s.close()
	}
	return health
}

func (s *station) close() {
	if s.vhost != nil {
		s.vhost.release()
	}
	if s.box != nil {
		s.box.Close()
	}
	*s = station{}
}

// stations limits how many runs overlap. A station that no run is waiting for is
// closed at once: its lease would hold up other lessons, and a restart of the broker.
type stations struct {
	open     chan struct{}
	handOver chan *station
}

// Runs mostly wait, so many overlap. Among a class's programs that would be no
// quicker, and runs that follow one another can share a station.
const maxOverlap, minOverlap = 16, 2

func newStations(peers int) stations {
	limit := max(minOverlap, maxOverlap/(1+peers))
	return stations{open: make(chan struct{}, limit), handOver: make(chan *station)}
}

func (p stations) take() *station {
	select {
	case s := <-p.handOver:
		return s
	case p.open <- struct{}{}:
		return &station{}
	}
}

func (p stations) pass(s *station) {
	select {
	case p.handOver <- s:
	default:
		s.close()
		<-p.open
	}
}
