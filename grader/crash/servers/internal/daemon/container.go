package daemon

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ory/dockertest/v3"
	"github.com/ory/dockertest/v3/docker"
)

// Container is the record of one container.
type Container struct {
	Endpoint string `json:"endpoint"`
	Image    string `json:"image"`
	// Name follows from the server's folder, so that a container which outlived its record is found again.
	Name string `json:"name"`
	// Network is set for the nodes of a cluster, which reach each other there by Name.
	Network string `json:"network,omitempty"`
	// ID is set once the container exists.
	ID string `json:"container"`
}

// newContainer names a container of the server whose record is in dir. Suffix tells the nodes of a cluster apart.
func newContainer(endpoint, image, dir, suffix string) *Container {
	sum := sha256.Sum256([]byte(dir))
	name := fmt.Sprintf("ackbook-%s-%x", filepath.Base(dir), sum[:4])
	c := &Container{Endpoint: endpoint, Image: image, Name: name + suffix}
	if suffix != "" {
		c.Network = name
	}
	return c
}

// Engine cannot fail: the endpoint was reached before it was recorded.
func (c *Container) Engine() Engine {
	e, _ := newEngine(c.Endpoint)
	return e
}

// Start starts the container, first creating it if need be. Ports maps its own ports to ports on loopback.
func (c *Container) Start(ctx context.Context, options dockertest.RunOptions, ports map[int]int) error {
	if c.ID != "" {
		return c.Engine().Client.StartContainerWithContext(c.ID, nil, ctx)
	}
	if err := c.ensureNetwork(ctx); err != nil {
		return err
	}
	options.Name, options.Hostname = c.Name, c.Name
	options.Repository, options.Tag = splitImage(c.Image)
	options.PortBindings = map[docker.Port][]docker.PortBinding{}
	// Host ports that Docker chose could change when the container starts again.
	for inside, outside := range ports {
		port := fmt.Sprintf("%d/tcp", inside)
		options.ExposedPorts = append(options.ExposedPorts, port)
		options.PortBindings[docker.Port(port)] = []docker.PortBinding{{HostIP: LoopbackIP, HostPort: strconv.Itoa(outside)}}
	}
	resource, err := c.Engine().RunWithOptions(&options, func(config *docker.HostConfig) {
		config.PublishAllPorts = false // or the image's other ports would be open on every interface
		config.NetworkMode = c.Network
		// A stopped container has no name, and a machine that is offline would look for one for 20 s.
		config.DNSOptions = []string{"timeout:1", "attempts:1"}
	})
	if err == nil {
		c.ID = resource.Container.ID
	}
	return err
}

func (c *Container) ensureNetwork(ctx context.Context) error {
	if c.Network == "" {
		return nil
	}
	client := c.Engine().Client
	_, err := client.NetworkInfo(c.Network)
	if missing := new(docker.NoSuchNetwork); errors.As(err, &missing) {
		_, err = client.CreateNetwork(docker.CreateNetworkOptions{Context: ctx, Name: c.Network, CheckDuplicate: true})
	}
	return err
}

// Exec runs a command in the container, and returns what it printed.
func (c *Container) Exec(ctx context.Context, command ...string) ([]byte, error) {
	client := c.Engine().Client
	exec, err := client.CreateExec(docker.CreateExecOptions{Context: ctx, Container: c.ID, Cmd: command, AttachStdout: true, AttachStderr: true})
	if err != nil {
		return nil, err
	}
	var output bytes.Buffer
	if err := client.StartExec(exec.ID, docker.StartExecOptions{Context: ctx, OutputStream: &output, ErrorStream: &output}); err != nil {
		return nil, err
	}
	result, err := client.InspectExec(exec.ID)
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("exit status %d", result.ExitCode)
	}
	return output.Bytes(), err
}

func (c *Container) state() docker.State {
	if c.ID == "" {
		return docker.State{}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	client := c.Engine().Client
	defer client.HTTPClient.CloseIdleConnections()
	found, err := client.InspectContainerWithContext(c.ID, ctx)
	if err != nil {
		return docker.State{}
	}
	return found.State
}

// Alive reports whether the container is running.
func (c *Container) Alive() bool {
	state := c.state()
	return state.Running && !state.Paused
}

// Freeze pauses the container, or lets it go on.
func (c *Container) Freeze(frozen bool) error {
	switch state := c.state(); {
	case !state.Running || state.Paused == frozen:
		return nil
	case frozen:
		return c.Engine().Client.PauseContainer(c.ID)
	}
	return c.Engine().Client.UnpauseContainer(c.ID)
}

// Stop sends a signal to the container's first process, and waits until it is gone.
func (c *Container) Stop(ctx context.Context, signal syscall.Signal) error {
	stopped := func() (bool, error) { return !c.state().Running, nil }
	err := c.Engine().Client.KillContainer(docker.KillContainerOptions{Context: ctx, ID: c.ID, Signal: docker.Signal(signal)})
	if err != nil && c.state().Running {
		return err
	}
	return Await(ctx, stopped, nil)
}

// remove also deletes the container's volumes, and its network if no other container is on that.
func (c *Container) remove(ctx context.Context) error {
	e, err := Reach(ctx, c.Endpoint)
	if err != nil {
		// The container stopped with its engine, and the next launch clears it away.
		return ctx.Err()
	}
	err = e.Client.RemoveContainer(docker.RemoveContainerOptions{Context: ctx, ID: c.Name, Force: true, RemoveVolumes: true})
	if missing := new(docker.NoSuchContainer); err != nil && !errors.As(err, &missing) {
		return err
	}
	if c.Network != "" {
		_ = e.Client.RemoveNetwork(c.Network) // refused until the last node has gone
	}
	return nil
}

// Output returns what the container has printed since it last started.
func (c *Container) Output(ctx context.Context) string {
	var output strings.Builder
	_ = c.Engine().Client.Logs(docker.LogsOptions{
		Context: ctx, Container: c.ID, Since: max(0, c.state().StartedAt.Unix()),
		Stdout: true, Stderr: true, OutputStream: &output, ErrorStream: &output,
	})
	return output.String()
}

func (c *Container) String() string { return fmt.Sprintf("container %s, from %s", c.Name, c.Image) }
