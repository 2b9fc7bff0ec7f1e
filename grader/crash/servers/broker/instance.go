package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	amqp "github.com/rabbitmq/amqp091-go"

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

// Boot starts every node that is not running, all side by side, and waits until they serve clients.
func (in *instance) Boot(ctx context.Context) error {
	first := in.Version == ""
	if first {
		if err := in.assignPorts(); err != nil {
			return err
		}
	}
	in.Generation = rand.Text()
	if err := in.revive(ctx, in.everyNode()...); err != nil {
		return err
	}
	if err := in.awaitNodes(ctx); err != nil {
		return err
	}
	if first && in.role() == PlaygroundCluster { // now, while no node can be down
		if err := in.ensurePlayground(ctx); err != nil {
			return err
		}
	}
	var overview struct {
		Version string `json:"rabbitmq_version"`
	}
	if err := in.get(ctx, &overview, "overview"); err != nil {
		return err
	}
	in.Version, in.AlarmAtBoot = overview.Version, errors.Is(in.alarm(ctx), ErrAlarm)
	return nil
}

func (in *instance) everyNode() (indexes []int) {
	for i := range in.Nodes {
		indexes = append(indexes, i)
	}
	return indexes
}

func (in *instance) assignPorts() (err error) {
	for i, n := range in.Nodes {
		last := httpPort
		if n.Local != nil {
			last = distPort
		}
		if n.Local != nil && i == 0 {
			last = epmdPort
		}
		err = errors.Join(err, in.AssignPorts(n, last+1))
	}
	return err
}

// takeDown kills or freezes nodes. It records that first, so that nobody takes them for faulty.
func (in *instance) takeDown(ctx context.Context, state State, nodes ...int) error {
	if in.Down == nil {
		in.Down = map[int]State{}
	}
	for _, i := range nodes {
		if in.Down[i] != Killed {
			in.Down[i] = state
		}
	}
	err := in.Save()
	for _, i := range nodes {
		switch host := in.Nodes[i].Host(); {
		case err != nil:
		case state == Killed:
			err = host.Stop(ctx, syscall.SIGKILL)
		default:
			err = host.Freeze(true)
		}
	}
	return err
}

// revive resumes or starts nodes, and does not wait for them.
func (in *instance) revive(ctx context.Context, nodes ...int) error {
	launch := in.launchInDocker
	if in.local() {
		launch = in.launchLocally
	}
	for _, i := range nodes {
		host := in.Nodes[i].Host()
		err := host.Freeze(false)
		if err == nil && in.Down[i] == Killed { // whoever killed it may have died before it was gone
			err = host.Stop(ctx, syscall.SIGKILL)
		}
		if err == nil && !host.Alive() {
			err = launch(ctx, i)
		}
		if err != nil {
			return err
		}
		delete(in.Down, i)
	}
	return in.Save()
}

// awaitNodes waits until every node that is not down serves clients.
func (in *instance) awaitNodes(ctx context.Context) error {
	// An engine whose socket is mounted into a container publishes ports outside that container.
	const patience = 15 * time.Second
	nextLook, announced := time.Now().Add(patience), false
	return daemon.AwaitNodes(ctx, in.serving(), func(ctx context.Context, n *daemon.Node) (bool, error) {
		switch {
		case accepts(amqpURL(n.Addr(), daemon.AdminUser, in.Password, "")):
			nextLook, announced = time.Now().Add(patience), false
			return in.countsAsRunning(ctx, n), nil
		case n.Docker == nil || time.Now().Before(nextLook):
		case announced:
			return false, fmt.Errorf("it is up, but cannot be reached at %s", n.Addr())
		default:
			nextLook, announced = time.Now().Add(patience), strings.Contains(n.Docker.Output(ctx), "completed with")
		}
		return false, nil
	})
}

func accepts(url string) bool {
	conn, err := amqp.Dial(url)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// countsAsRunning is true only at the very end of a boot, when n also sees every other node. RabbitMQ serves
// clients a moment earlier, and a vhost deleted in that moment keeps its processes.
// Made again, it shares its files with them, and loses messages at the next restart.
func (in *instance) countsAsRunning(ctx context.Context, n *daemon.Node) bool {
	var vhost struct {
		Nodes map[string]string `json:"cluster_state"`
	}
	if in.callNode(ctx, n, http.MethodGet, nil, &vhost, "vhosts", "/") != nil {
		return false
	}
	for i := range in.Nodes {
		if in.Down[i] == "" && vhost.Nodes[in.nodeName(i)] != "running" {
			return false
		}
	}
	return true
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
	var connections []struct{}
	err := in.get(ctx, &connections, "vhosts", playground, "connections")
	return len(connections) > 0 || err != nil && !errors.Is(err, errNotFound) && !errors.Is(err, ErrNodesDown)
}
