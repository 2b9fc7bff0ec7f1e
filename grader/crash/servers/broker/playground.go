package broker

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"ackbook/grader/crash/deadline"
)

// playground names the vhost for runs by hand, and its user.
const playground = "playground"

// Playground returns the URL of a vhost that no check uses, and that keeps its
// durable queues until [Stop]. In a cluster it leads to a node that is running.
func (b *Broker) Playground(ctx context.Context) (url string, err error) {
	err = b.withPlayground(ctx, func(_ context.Context, in *instance) error {
		n, err := in.contact()
		if err == nil {
			url = in.vhostURL(n, playground)
		}
		return err
	})
	return url, err
}

// PlaygroundURLs returns the playground's URL on each node in order, even one that is killed or frozen.
func (b *Broker) PlaygroundURLs(ctx context.Context) (urls []string, err error) {
	in, err := b.playground(ctx)
	if err != nil {
		return nil, err
	}
	for _, n := range in.Nodes {
		urls = append(urls, in.vhostURL(n, playground))
	}
	return urls, nil
}

func (b *Broker) playground(ctx context.Context) (*instance, error) {
	in, err := b.running(ctx)
	if err != nil || b.role == PlaygroundCluster { // that has had it since its first boot
		return in, err
	}
	return in, in.ensurePlayground(ctx)
}

// withPlayground calls use, and gives up soon if nodes that are down keep it waiting.
func (b *Broker) withPlayground(ctx context.Context, use func(context.Context, *instance) error) error {
	in, err := b.playground(ctx)
	switch {
	case err != nil:
		return err
	case len(in.Down) == 0:
		return use(ctx, in)
	case 2*len(in.Down) > len(in.Nodes):
		return ErrNodesDown
	}
	ctx, cancel := deadline.WithTimeout(ctx, 10*time.Second, ErrNodesDown)
	defer cancel()
	if err := use(ctx, in); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (in *instance) ensurePlayground(ctx context.Context) error {
	err := in.get(ctx, nil, "permissions", playground, playground)
	if errors.Is(err, errNotFound) {
		return in.createVhost(ctx, playground, "policymaker")
	}
	return err
}

// Policy gives settings to each queue whose name matches a regular expression.
type Policy struct {
	Name       string         `json:"name"`
	Pattern    string         `json:"pattern"`
	Definition map[string]any `json:"definition"`
}

// SetPolicy gives the playground a policy, in place of any of that name.
func (b *Broker) SetPolicy(ctx context.Context, p Policy) error {
	err := b.withPlayground(ctx, func(ctx context.Context, in *instance) error {
		return in.call(ctx, http.MethodPut, p, nil, "policies", playground, p.Name)
	})
	if refusal := new(statusError); errors.As(err, &refusal) && refusal.code == http.StatusBadRequest {
		return errors.New("RabbitMQ refuses the policy: " + refusal.reason)
	}
	return err
}

// ErrNoPolicy means that the named policy does not exist.
var ErrNoPolicy = errors.New("the playground has no such policy")

// DeletePolicy removes a policy from the playground.
func (b *Broker) DeletePolicy(ctx context.Context, name string) error {
	err := b.withPlayground(ctx, func(ctx context.Context, in *instance) error {
		return in.call(ctx, http.MethodDelete, nil, nil, "policies", playground, name)
	})
	if errors.Is(err, errNotFound) {
		return ErrNoPolicy
	}
	return err
}

// Nodes describes the broker's nodes, in order.
func (b *Broker) Nodes(ctx context.Context) ([]Status, error) {
	in, err := b.running(ctx)
	if err != nil {
		return nil, err
	}
	return in.statuses(true), nil
}

var errNotByHand = errors.New("only nodes of the playground's cluster may be killed, frozen or started by hand")

// SetState kills, freezes or revives nodes of the [PlaygroundCluster], which count from 0. A revived node serves
// clients when it returns, unless pending is set: then the node may be waiting for others that are still down.
func (b *Broker) SetState(ctx context.Context, state State, nodes ...int) (pending bool, err error) {
	if b.role != PlaygroundCluster || slices.ContainsFunc(nodes, func(i int) bool { return i < 0 || i >= ClusterSize }) {
		return false, errNotByHand
	}
	in, err := b.running(ctx)
	if err != nil {
		return false, err
	}
	err = b.interrupt(ctx, in.ID, func(ctx context.Context, locked *instance) error {
		if in = locked; state != Serving {
			return in.takeDown(ctx, state, nodes...)
		}
		// RabbitMQ 4 boots only with a majority, and RabbitMQ 3 only with the node that stopped last.
		allKilled := in.count(Killed) == ClusterSize
		err := in.revive(ctx, nodes...)
		pending = in.count(Frozen) > 0 || in.count(Killed) > 1 || in.count(Killed) == 1 && allKilled
		return err
	})
	if err != nil || pending || state != Serving {
		return pending, err
	}
	return false, in.awaitNodes(ctx)
}

func (in *instance) count(state State) (count int) {
	for _, found := range in.Down {
		if found == state {
			count++
		}
	}
	return count
}
