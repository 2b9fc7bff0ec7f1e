// Package broker provides private RabbitMQ nodes and clusters, in Docker or as
// local processes, and leases out their virtual hosts.
//
// A broker outlives the process that started it, so that the next run finds it
// warm. Processes share it through a folder of records and file locks.
package broker

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ackbook/grader/crash/servers/internal/daemon"
	"ackbook/grader/internal/cachedir"
)

// Role chooses among the brokers, each started on first use.
type Role int

const (
	// Shared serves most checks, and the playground.
	Shared Role = iota
	// Restartable serves the checks that restart or crash their broker, or raise an alarm.
	Restartable
	// Cluster has three nodes, and serves the checks that kill or freeze some.
	Cluster
	// PlaygroundCluster has three nodes that the user kills and freezes by hand. It serves no check.
	PlaygroundCluster
)

// ClusterSize is the number of nodes in a cluster.
const ClusterSize = 3

var roleNames = []string{"shared", "restartable", "cluster", "playground-cluster"}

func (r Role) String() string { return roleNames[r] }

// MarshalText makes JSON show a role by name.
func (r Role) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// Name is what a sentence calls the role's broker.
func (r Role) Name() string {
	if r.IsCluster() {
		return strings.ReplaceAll(r.String(), "-", " ")
	}
	return r.String() + " node"
}

// roleOf returns the role of the broker that has the given folder, or -1.
func roleOf(dir string) Role { return Role(slices.Index(roleNames, filepath.Base(dir))) }

func (r Role) hasPlayground() bool { return r == Shared || r == PlaygroundCluster }

// IsCluster reports whether the role's broker has several nodes.
func (r Role) IsCluster() bool { return r == Cluster || r == PlaygroundCluster }

var program = daemon.Program[*instance]{
	Name: "RabbitMQ", Family: daemon.Brokers, New: func() *instance { return new(instance) },
	Shutdown: syscall.SIGTERM, Abort: syscall.SIGKILL,
}

func init() { program.WatchIfAsked() }

// Broker is the node or cluster of one role, or whichever replaces it.
// It is safe for concurrent use and needs no closing.
type Broker struct {
	role    Role
	outage  Outage
	manager daemon.Manager[*instance]
}

// Open returns the running broker of a role, first installing RabbitMQ, starting the broker or
// replacing a faulty one if need be. It announces each long wait to progress, which may be nil.
func Open(ctx context.Context, role Role, progress func(string)) (*Broker, error) {
	if err := CheckOpenFiles(); err != nil {
		return nil, err
	}
	b, err := newBroker(role, progress)
	if err != nil {
		return nil, err
	}
	if _, err := b.manager.Running(ctx, examine); err != nil {
		return nil, err
	}
	return b, nil
}

func newBroker(role Role, progress func(string)) (*Broker, error) {
	chosen, err := readSettings()
	if err != nil {
		return nil, err
	}
	m := daemon.Manager[*instance]{Program: program, Progress: progress, Persistent: role.hasPlayground(), Image: chosen.image}
	if role.IsCluster() {
		m.Nodes = ClusterSize
	}
	if chosen.kind != KindDocker {
		m.Install = chosen.installation
	}
	m.Dir, err = cachedir.Dir("brokers", chosen.folder(), role.String())
	return &Broker{role: role, manager: m}, err
}

// everyBroker returns a Broker, fit only for looking, for each folder under any settings.
func everyBroker() (brokers []*Broker, err error) {
	managers, err := program.Every()
	for _, m := range managers {
		if role := roleOf(m.Dir); role >= 0 {
			brokers = append(brokers, &Broker{role: role, manager: m})
		}
	}
	slices.SortStableFunc(brokers, func(a, b *Broker) int { return int(a.role - b.role) })
	return brokers, err
}

// running returns an instance that is up, starting one if there is none.
func (b *Broker) running(ctx context.Context) (*instance, error) { return b.manager.Running(ctx, nil) }

// MinOpenFiles is the least limit that a node can do with. A class of 32 takes it to about 700.
const MinOpenFiles = 1024

// CheckOpenFiles returns an error, with the cure, if the limit on open files cannot be raised far enough.
func CheckOpenFiles() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil || limit.Max >= MinOpenFiles {
		return err
	}
	return fmt.Errorf("the hard limit on open files is %d, and RabbitMQ needs %d: use a new terminal where \"ulimit -n\" has not lowered it, "+
		"or raise nofile in /etc/security/limits.conf or in the container's settings", limit.Max, MinOpenFiles)
}
