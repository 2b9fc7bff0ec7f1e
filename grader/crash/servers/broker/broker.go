// Package broker provides private RabbitMQ nodes, in Docker or as local
// processes, and leases out their virtual hosts.
//
// A node outlives the process that started it, so that the next run finds it
// warm. Processes share it through a folder of records and file locks; there is
// no daemon but RabbitMQ itself.
package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"ackbook/grader/crash/servers/internal/container"
	"ackbook/grader/crash/servers/internal/daemon"
	"ackbook/grader/internal/cachedir"
)

// Role chooses between two nodes, each started on first use.
type Role int

const (
	// Shared serves most checks, and the playground.
	Shared Role = iota
	// Restartable serves the checks that restart or crash their broker.
	Restartable
	// Cluster has three nodes, and serves the checks that kill or freeze some.
	Cluster
)

func (r Role) String() string {
	if r == Restartable {
		return "restartable"
	}
	return "shared"
}

// bootLimit catches a hang. A boot takes seconds, but far longer under load.
const bootLimit = 4 * time.Minute

// Broker is the node of one role, or whichever replaces it.
// It is safe for concurrent use and needs no closing.
type Broker struct {
	role     Role
	outage   Outage
	settings settings
	dir      string
	progress func(string)
}

// Open returns the running node of a role, first installing RabbitMQ, starting the node or
// replacing a faulty one if need be. It announces each long wait to progress, which may be nil.
func Open(ctx context.Context, role Role, progress func(string)) (*Broker, error) {
	if err := CheckOpenFiles(); err != nil {
		return nil, err
	}
	b, err := newBroker(role, progress)
	if err != nil {
		return nil, err
	}
	if _, err := b.examined(ctx, examine); err != nil {
		return nil, err
	}
	return b, nil
}

func newBroker(role Role, progress func(string)) (*Broker, error) {
	chosen, err := readSettings()
	if err != nil {
		return nil, err
	}
	dir, err := cachedir.Dir(nodesDir, chosen.folder(), role.String())
	return &Broker{role: role, settings: chosen, dir: dir, progress: progress}, err
}

// running returns a node that is up, starting one if there is none.
func (b *Broker) running(ctx context.Context) (*node, error) { return b.examined(ctx, trust) }

// examined returns a node that is up and passes the examination.
func (b *Broker) examined(ctx context.Context, check examination) (*node, error) {
	n := loadNode(b.dir)
	if n.up() && check(ctx, n) == nil {
		return n, nil
	}
	// It is looked at again under the lock, since somebody may have been restarting it.
	err := b.withLife(ctx, func(found *node) (err error) {
		n, err = b.keepOrReplace(ctx, found, check)
		return err
	})
	return n, err
}

// withLife calls change with the node's record, or nil, while no one else can alter it.
func (b *Broker) withLife(ctx context.Context, change func(*node) error) error {
	life := b.lock(lifeLock)
	defer life.Close()
	if err := daemon.Await(ctx, life.TryLock, func() { b.say("Waiting for RabbitMQ to start") }); err != nil {
		return err
	}
	return change(loadNode(b.dir))
}

// start boots a new node in the first way that the settings and the machine allow.
func (b *Broker) start(ctx context.Context) (*node, error) {
	if b.settings.kind == KindLocal {
		return b.startLocally(ctx)
	}
	endpoint := container.Endpoint(ctx)
	e, err := container.Reach(ctx, endpoint)
	answered := err == nil
	var n *node
	if answered {
		err = e.Fetch(ctx, b.settings.image, b.say)
	}
	if err == nil {
		n, err = b.bootNew(ctx, "in Docker", node{Docker: &dockerHost{container.New(endpoint, b.settings.image, b.dir)}})
	}
	if err == nil || b.settings.kind == KindDocker || ctx.Err() != nil {
		return n, err
	}
	if answered {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		b.say("Doing without Docker: " + reason)
	}
	return b.startLocally(ctx)
}

func (b *Broker) startLocally(ctx context.Context) (*node, error) {
	scripts, err := b.settings.installation(ctx, b.say)
	if err != nil {
		return nil, err
	}
	return b.bootNew(ctx, "as a local process", node{Local: &localHost{Scripts: scripts}})
}

// bootNew gives n, which names only its host, an identity and boots it.
func (b *Broker) bootNew(ctx context.Context, how string, n node) (*node, error) {
	ports, err := daemon.FreePorts(2)
	if err != nil {
		return nil, err
	}
	n.dir, n.ID, n.Password, n.AMQPPort, n.HTTPPort = b.dir, rand.Text(), rand.Text(), ports[0], ports[1]
	b.say("Starting RabbitMQ " + how)
	if err := n.boot(ctx); err != nil {
		return nil, errors.Join(err, n.discard(context.WithoutCancel(ctx)))
	}
	return &n, nil
}

func (b *Broker) say(message string) {
	if b.progress != nil {
		b.progress(message)
	}
}

func (b *Broker) siblingUp() bool {
	sibling := Shared
	if b.role == Shared {
		sibling = Restartable
	}
	return loadNode(filepath.Join(filepath.Dir(b.dir), sibling.String())).up()
}
