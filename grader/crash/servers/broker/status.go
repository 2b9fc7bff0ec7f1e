package broker

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
)

// Status describes one node of a broker that is up.
type Status struct {
	Role Role `json:"role"`
	// Node counts from 1, and is 0 outside a cluster.
	Node    int    `json:"node,omitempty"`
	State   State  `json:"state"`
	Kind    string `json:"kind"`
	Version string `json:"version"`
	// Place names the container, or the process and its installation.
	Place string `json:"place"`
	Addr  string `json:"address"`
	// Selected is false for a node that was started under other settings.
	Selected bool `json:"selected"`
	// Playground is set if the broker has one.
	Playground *Access `json:"playground,omitempty"`
}

// Access tells how to enter the playground, as a program and in a browser.
type Access struct {
	URL        string `json:"url"`
	Management string `json:"management_url"`
	User       string `json:"user"`
	Password   string `json:"password"`
}

// Running describes the nodes of every broker that is up, under any settings. It starts none.
func Running(ctx context.Context) ([]Status, error) {
	chosen, err := readSettings()
	if err != nil {
		return nil, err
	}
	brokers, err := everyBroker()
	statuses := []Status{}
	for _, b := range brokers {
		in := b.manager.Load()
		if !in.Up() {
			continue
		}
		if b.role == Shared {
			if err := in.ensurePlayground(ctx); err != nil {
				return nil, fmt.Errorf("RabbitMQ (%s) does not answer: %w", in.Nodes[0].Host(), err)
			}
		}
		statuses = append(statuses, in.statuses(filepath.Base(filepath.Dir(in.Dir())) == chosen.folder())...)
	}
	return statuses, err
}

func (in *instance) statuses(selected bool) (statuses []Status) {
	for i, n := range in.Nodes {
		status := Status{
			Role: in.role(), State: cmp.Or(in.Down[i], Serving), Kind: KindLocal, Version: in.Version,
			Place: n.Host().String(), Addr: n.Addr(), Selected: selected,
		}
		if n.Docker != nil {
			status.Kind = KindDocker
		}
		if in.role().IsCluster() {
			status.Node = i + 1
		}
		if in.role().hasPlayground() {
			status.Playground = &Access{URL: in.vhostURL(n, playground), Management: managementURL(n), User: playground, Password: in.PasswordOf(playground)}
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// Stop ends every broker, under any settings, and deletes its data.
// It returns how many there were. Progress may be nil.
func Stop(ctx context.Context, progress func(string)) (int, error) {
	return program.StopAll(ctx, progress)
}
