// Package database provides a private PostgreSQL, in Docker or as a local
// process, and leases out its databases.
//
// Like a RabbitMQ node, the server outlives the process that started it, and is
// shared through a record and a file lock. It never flushes to disk: a crash test
// kills programs, and does not kill the database.
package database

import (
	"context"
	"fmt"
	"syscall"

	"ackbook/grader/crash/servers/internal/daemon"
	"ackbook/grader/internal/cachedir"
)

var program = daemon.Program[*instance]{
	Name: "PostgreSQL", Family: daemon.Databases, New: func() *instance { return new(instance) },
	// A fast and an immediate shutdown. Unlike SIGKILL, both end every session and free the shared memory.
	Shutdown: syscall.SIGINT, Abort: syscall.SIGQUIT,
}

func init() { program.WatchIfAsked() }

// Server is the private PostgreSQL, or whichever replaces it.
// It is safe for concurrent use and needs no closing.
type Server struct {
	manager daemon.Manager[*instance]
	dir     string
}

// Open returns the running server, first installing PostgreSQL or starting it if
// need be. It announces each long wait to progress, which may be nil.
func Open(ctx context.Context, progress func(string)) (*Server, error) {
	chosen, err := readSettings()
	if err != nil {
		return nil, err
	}
	dir, err := cachedir.Dir("databases", chosen.folder())
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, manager: daemon.Manager[*instance]{Program: program, Dir: dir, Progress: progress, Persistent: true, Image: chosen.image}}
	if chosen.local {
		s.manager.Install = chosen.installation
	}
	in, err := s.running(ctx)
	if err != nil {
		return nil, err
	}
	return s, in.dropAbandoned(ctx)
}

// running returns an instance that is up, starting one if there is none.
func (s *Server) running(ctx context.Context) (*instance, error) { return s.manager.Running(ctx, nil) }

// playground names the database for runs by hand, and its owner.
const playground = "playground"

// Playground returns the URL of a database that no check uses, and that keeps its tables until [Stop].
func (s *Server) Playground(ctx context.Context) (url string, err error) {
	in, err := s.running(ctx)
	if err != nil {
		return "", err
	}
	return in.playgroundURL(), s.manager.Locked(ctx, func(*instance) error { return in.ensurePlayground(ctx) })
}

func (in *instance) playgroundURL() string {
	return postgresURL(in.addr(), playground, in.PasswordOf(playground), playground)
}

func (in *instance) ensurePlayground(ctx context.Context) error {
	admin, err := in.connectAsAdmin(ctx, "")
	if err != nil {
		return err
	}
	defer admin.Close(ctx)
	if exists, err := anyRow(ctx, admin, "SELECT FROM pg_database WHERE datname = '"+playground+"'"); exists || err != nil {
		return err
	}
	return execute(ctx, admin, "DROP ROLE IF EXISTS "+playground,
		fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s' CONNECTION LIMIT %d", playground, in.PasswordOf(playground), maxConnections),
		fmt.Sprintf("CREATE DATABASE %[1]s OWNER %[1]s TEMPLATE template0", playground))
}

// Status describes a running server.
type Status struct {
	Version string `json:"version"`
	// Place names the container, or the process and its installation.
	Place string `json:"place"`
	Addr  string `json:"address"`
}

// Running describes every server that is up, under any settings. It starts none.
func Running() ([]Status, error) {
	managers, err := program.Every()
	statuses := []Status{}
	for _, m := range managers {
		if in := m.Load(); in.Up() {
			statuses = append(statuses, Status{Version: in.Version, Place: in.node().Host().String(), Addr: in.addr()})
		}
	}
	return statuses, err
}

// Stop ends every server, under any settings, and deletes its data.
// It returns how many there were. Progress may be nil.
func Stop(ctx context.Context, progress func(string)) (int, error) {
	return program.StopAll(ctx, progress)
}
