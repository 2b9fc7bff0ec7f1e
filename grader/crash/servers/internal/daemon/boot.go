package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// resume starts a server again, on its data and at its address.
func (m Manager[I]) resume(ctx context.Context, in I) error {
	r := in.Base()
	m.Say("Starting " + m.Name + " again, with the playground as it was")
	if err := m.shutDown(ctx, r); err != nil {
		return err
	}
	for _, port := range r.ports() {
		if err := tryPort(port); err != nil {
			return LastingError{fmt.Errorf("%s cannot start again, because port %d is taken: "+
				"close the program that has it, or give up the playground with: grader broker stop", m.Name, port)}
		}
	}
	return m.boot(ctx, in)
}

// shutDown ends whatever still runs of a server, and keeps its data.
func (m Manager[I]) shutDown(ctx context.Context, r *Record) error {
	if err := r.SetReady(false); err != nil {
		return err
	}
	return r.stop(ctx, m.Shutdown, 30*time.Second)
}

func (m Manager[I]) boot(ctx context.Context, in I) error {
	if err := in.Boot(ctx); err != nil {
		return fmt.Errorf("%s did not start: %w", m.Name, err)
	}
	return in.Base().SetReady(true)
}

// start boots a new server in the first way that the settings and the machine allow.
func (m Manager[I]) start(ctx context.Context) (in I, err error) {
	if m.Image != "" {
		endpoint := Endpoint(ctx)
		engine, err := Reach(ctx, endpoint)
		answered := err == nil
		if answered {
			err = engine.fetch(ctx, m.Image, m.Say)
		}
		if err == nil {
			in, err = m.bootNew(ctx, "in Docker", func(suffix string) *Node {
				return &Node{Docker: newContainer(endpoint, m.Image, m.Dir, suffix)}
			})
		}
		if err == nil || m.Install == nil || ctx.Err() != nil {
			return in, err
		}
		if answered {
			m.Say("Doing without Docker: " + firstLine(err))
		}
	}
	programs, err := m.Install(ctx, m.Say)
	if err != nil {
		return in, err
	}
	return m.bootNew(ctx, "as a local process", func(suffix string) *Node {
		return &Node{Local: &Local{Programs: programs, Data: filepath.Join(m.Dir, "data"+suffix), Log: filepath.Join(m.Dir, "output"+suffix+".log")}}
	})
}

// bootNew leaves nothing behind if it fails.
func (m Manager[I]) bootNew(ctx context.Context, how string, newNode func(suffix string) *Node) (I, error) {
	in := m.New()
	r := in.Base()
	*r = Record{ID: rand.Text(), Password: rand.Text(), Persistent: m.Persistent, dir: m.Dir, outer: in}
	if m.Nodes > 1 {
		m.Say(fmt.Sprintf("Starting %d %s nodes, each %s", m.Nodes, m.Name, how))
		for i := range m.Nodes {
			r.Nodes = append(r.Nodes, newNode(fmt.Sprint("-", i+1)))
		}
	} else {
		m.Say("Starting " + m.Name + " " + how)
		r.Nodes = []*Node{newNode("")}
	}
	// A container may have outlived its record.
	err := errors.Join(r.removeData(ctx), r.Save())
	if err == nil {
		err = m.boot(ctx, in)
	}
	if err != nil {
		err = errors.Join(err, m.discard(context.WithoutCancel(ctx), in))
	}
	return in, err
}

// discard ends the server, if there is one, and deletes its data.
func (m Manager[I]) discard(ctx context.Context, in I) (err error) {
	var watcher Process
	if exists(in) {
		r := in.Base()
		r.Ready, watcher = false, r.Watcher
		_ = r.Save() // the disk may be full
		if err := r.stop(ctx, m.Abort, 10*time.Second); err != nil {
			return err
		}
		if err := r.removeData(ctx); err != nil {
			return err
		}
	}
	// Processes whose record was lost end when these go.
	for _, pattern := range []string{"id-*", "data*", "*.log", "*.json", watcherFile} {
		for _, path := range glob(m.Dir, pattern) {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return errors.Join(err, watcher.Kill(ctx)) // last, since it may be this process
}
