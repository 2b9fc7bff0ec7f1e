package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash/deadline"
	"ackbook/grader/crash/servers/internal/daemon"
	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/install"
)

const (
	nodesDir   = "brokers"
	recordFile = "node.json"
	// adminUser's password is never handed to a program.
	adminUser = "ackbook"
)

// node is the record of one RabbitMQ, from its first boot until it is discarded
// with its data. It is saved before anything is started, so that whoever comes
// next can clear up after an interrupted boot.
type node struct {
	dir string

	ID       string `json:"id"`
	Password string `json:"password"`
	AMQPPort int    `json:"amqp_port"`
	HTTPPort int    `json:"http_port"`
	// Ready is false from the start of a boot or restart to its end.
	Ready bool `json:"ready"`
	// Strikes counts the restarts and outages that leases have shared.
	Strikes int `json:"strikes"`
	// Outage is set from just before one begins until the broker has recovered.
	Outage Outage `json:"outage,omitempty"`
	// LimitChanges counts the changes of the memory limit.
	LimitChanges int `json:"limit_changes,omitempty"`
	// Era is set anew by each crash and each mending.
	Era string `json:"crash,omitempty"`
	// AlarmAtBoot shows that replacing the node does not cure an alarm.
	AlarmAtBoot bool `json:"alarm_at_boot,omitempty"`

	Local  *localHost  `json:"local,omitempty"`
	Docker *dockerHost `json:"docker,omitempty"`
}

// host runs a node.
type host interface {
	fmt.Stringer
	// launch starts RabbitMQ, on the node's data if it has any, and does not wait for it.
	launch(ctx context.Context, n *node) error
	alive() bool
	// damage tells what is wrong with the files of a node that has booted, where they can be seen.
	damage(n *node) error
	// control runs rabbitmqctl.
	control(ctx context.Context, n *node, args ...string) error
	// kill sends SIGKILL, and waits until RabbitMQ is gone.
	kill(ctx context.Context) error
	// remove ends the node, however far it got, and deletes its data.
	remove(ctx context.Context, n *node) error
	// output returns what RabbitMQ has printed.
	output(ctx context.Context, n *node) string
}

// loadNode returns nil if dir holds no record that can be read.
func loadNode(dir string) *node {
	n := &node{dir: dir}
	if !cachedir.ReadJSON(filepath.Join(dir, recordFile), n) || n.host() == nil {
		return nil
	}
	return n
}

func (n *node) save() error { return cachedir.WriteJSON(filepath.Join(n.dir, recordFile), n) }

func (n *node) host() host {
	switch {
	case n.Local != nil:
		return n.Local
	case n.Docker != nil:
		return n.Docker
	}
	return nil
}

func (n *node) up() bool { return n != nil && n.Ready && n.host().alive() }

func (n *node) upAs(id string) bool { return n.up() && n.ID == id }

// era changes whenever what was known of the node's vhosts may have become untrue.
// A crash can undo the latest declarations and deletions.
func (n *node) era() string { return cmp.Or(n.Era, n.ID) }

func (n *node) addr() string { return daemon.Loopback(n.AMQPPort) }

// boot launches the node and waits until it serves clients.
func (n *node) boot(ctx context.Context) error {
	ctx, cancel := deadline.WithTimeout(ctx, bootLimit, fmt.Errorf("no answer in %v", bootLimit))
	defer cancel()
	if err := n.host().launch(ctx, n); err != nil {
		return fmt.Errorf("cannot start RabbitMQ: %w", err)
	}
	return n.awaitReady(ctx)
}

func (n *node) awaitReady(ctx context.Context) error {
	// An engine whose socket is mounted into a container publishes ports outside that container.
	const patience = 15 * time.Second
	nextLook, announced := time.Now().Add(patience), false
	err := daemon.Await(ctx, func() (bool, error) {
		switch {
		case !n.host().alive():
			return false, errors.New("it exited")
		case n.answers(ctx):
			return true, nil
		case time.Now().Before(nextLook):
		case announced:
			return false, fmt.Errorf("it is up, but cannot be reached at %s", n.addr())
		default:
			nextLook, announced = time.Now().Add(patience), strings.Contains(n.host().output(ctx, n), "completed with")
		}
		return false, nil
	}, nil)
	if err != nil {
		return fmt.Errorf("RabbitMQ did not start: %w\n%s", err, install.LastLines(n.host().output(context.WithoutCancel(ctx), n)))
	}
	n.Ready = true
	return n.save()
}

// answers is true only at the very end of a boot. RabbitMQ serves clients a moment before
// it counts itself as running, and a vhost deleted in that moment keeps its processes.
// Made again, it shares its files with them, and loses messages at the next restart.
func (n *node) answers(ctx context.Context) bool {
	conn, err := amqp.Dial(amqpURL(n.addr(), adminUser, n.Password, ""))
	if err != nil {
		return false
	}
	_ = conn.Close()
	var vhost struct {
		Nodes map[string]string `json:"cluster_state"`
	}
	return n.get(ctx, &vhost, "vhosts", "/") == nil && len(vhost.Nodes) > 0
}

// discard ends the node, if there is one, and forgets it.
func (n *node) discard(ctx context.Context) error {
	if n == nil {
		return nil
	}
	if err := n.host().remove(ctx, n); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(n.dir, recordFile))
}
