package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash/servers/internal/daemon"
)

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
	version, err := in.version(ctx)
	if err == nil {
		in.Version, in.AlarmAtBoot = version, errors.Is(in.alarm(ctx), ErrAlarm)
	}
	return err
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
			nextLook, announced = time.Now().Add(patience), announcedBoot(ctx, n)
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
	if len(in.Nodes) == 1 {
		return true
	}
	// RabbitMQ 3.10 counts a node as running earlier still, but starts no new vhost on it until it has booted.
	version, err := in.version(ctx)
	return err == nil && (!strings.HasPrefix(version, "3.") || announcedBoot(ctx, n))
}

func announcedBoot(ctx context.Context, n *daemon.Node) bool {
	return strings.Contains(n.Host().Output(ctx), "completed with")
}

func (in *instance) version(ctx context.Context) (string, error) {
	var overview struct {
		Version string `json:"rabbitmq_version"`
	}
	err := in.get(ctx, &overview, "overview")
	return overview.Version, err
}
