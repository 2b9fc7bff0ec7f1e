package broker

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/gofrs/flock"

	"ackbook/grader/crash/servers/internal/daemon"
	"ackbook/grader/internal/install"
)

// The indexes of a node's ports. A container has only the first two, and the last is node 0's alone.
const (
	amqpPort = iota
	httpPort
	distPort
	epmdPort
)

// State tells what has been done to a node on purpose.
type State string

// The states of a node.
const (
	Serving State = "running"
	Killed  State = "killed"
	Frozen  State = "frozen"
)

// instance is the record of one RabbitMQ, which is a node or a cluster.
type instance struct {
	daemon.Record

	// Down holds the nodes that have been killed or frozen on purpose.
	Down map[int]State `json:"down,omitempty"`
	// Outage is set from just before one begins until the broker has recovered.
	Outage Outage `json:"outage,omitempty"`
	// Strikes counts the restarts and outages that leases have shared.
	Strikes int `json:"strikes"`
	// LimitChanges counts the changes of the memory limit.
	LimitChanges int `json:"limit_changes,omitempty"`
	// Generation changes whenever what was known of the vhosts may have become untrue,
	// as after a crash, which can undo the latest declarations and deletions.
	Generation string `json:"generation"`
	// AlarmAtBoot shows that replacing the broker does not cure an alarm.
	AlarmAtBoot bool `json:"alarm_at_boot,omitempty"`
}

func (in *instance) role() Role { return roleOf(in.Dir()) }

func (in *instance) local() bool { return in.Nodes[0].Local != nil }

// Up reports whether the broker is ready, and every node runs that is meant to.
func (in *instance) Up() bool {
	if in == nil || !in.Ready || in.local() && !in.Helper.Alive() {
		return false
	}
	for _, n := range in.serving() {
		if !n.Host().Alive() {
			return false
		}
	}
	return true
}

func (in *instance) upAs(id string) bool { return in.Up() && in.ID == id }

// serving returns the nodes that have not been killed or frozen.
func (in *instance) serving() (nodes []*daemon.Node) {
	for i, n := range in.Nodes {
		if in.Down[i] == "" {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// ErrNodesDown means that a cluster cannot do what is asked until nodes come back.
var ErrNodesDown = errors.New("too many nodes are killed or frozen")

// contact returns the node that Ackbook itself talks to. No outage strikes the last one.
func (in *instance) contact() (*daemon.Node, error) {
	nodes := in.serving()
	if len(nodes) == 0 {
		return nil, ErrNodesDown
	}
	return nodes[len(nodes)-1], nil
}

// nodeName is Erlang's name for a node. It counts from 1, as the user does.
func (in *instance) nodeName(i int) string {
	host := "localhost"
	if c := in.Nodes[i].Docker; c != nil {
		host = c.Name
	}
	return fmt.Sprintf("node%d@%s", i+1, host)
}

// nodeIndex returns -1 for a name that is no node's.
func (in *instance) nodeIndex(name string) int {
	for i := range in.Nodes {
		if in.nodeName(i) == name {
			return i
		}
	}
	return -1
}

func amqpURL(addr, user, password, vhost string) string {
	u := url.URL{Scheme: "amqp", User: url.UserPassword(user, password), Host: addr, Path: "/" + vhost}
	return u.String()
}

// vhostURL leads through a node into a vhost, as the user of the same name.
func (in *instance) vhostURL(n *daemon.Node, vhost string) string {
	return amqpURL(n.Addr(), vhost, in.PasswordOf(vhost), vhost)
}

// eval has rabbitmqctl run Erlang code on a single node.
func (in *instance) eval(ctx context.Context, script string) (err error) {
	var output []byte
	if n := in.Nodes[0]; n.Local != nil {
		output, err = in.command(ctx, 0, localScript(n, "rabbitmqctl"), "eval", script).CombinedOutput()
	} else {
		output, err = n.Docker.Exec(ctx, "rabbitmqctl", "eval", script)
	}
	if err != nil {
		return fmt.Errorf("rabbitmqctl: %w\n%s", err, install.LastLines(string(output)))
	}
	return nil
}

// InUse reports whether a lease is held or a program is connected to the playground. In doubt, one is.
func (in *instance) InUse(ctx context.Context) bool {
	for _, group := range in.role().groups() {
		if free, _ := available(in.Dir(), groupLock(group), (*flock.Flock).TryLock); !free {
			return true
		}
	}
	if !in.Persistent {
		return false
	}
	// Without statistics, the API's list of one vhost's connections is always empty.
	type connection struct{ Vhost string }
	var connections []connection
	err := in.get(ctx, &connections, "connections")
	return slices.Contains(connections, connection{playground}) || err != nil && !errors.Is(err, ErrNodesDown)
}
