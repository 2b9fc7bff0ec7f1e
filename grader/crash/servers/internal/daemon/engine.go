package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"strings"
	"time"

	"github.com/ory/dockertest/v3"
	"github.com/ory/dockertest/v3/docker"
)

const defaultEndpoint = "unix:///var/run/docker.sock"

// ErrRemoteEngine refuses an engine whose loopback may not be this machine's.
var ErrRemoteEngine = errors.New("the Docker engine is not on a local socket")

// Endpoint returns the engine that the docker command would use. Unlike
// dockertest it follows contexts, as Colima, Desktop and rootless Docker need.
func Endpoint(ctx context.Context) string {
	if host := os.Getenv("DOCKER_HOST"); host != "" {
		return host
	}
	output, err := exec.CommandContext(ctx, "docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}").Output()
	if host := strings.TrimSpace(string(output)); err == nil && host != "" {
		return host
	}
	return defaultEndpoint
}

// Engine is a Docker engine on this machine.
type Engine struct{ *dockertest.Pool }

func newEngine(endpoint string) (Engine, error) {
	if !strings.HasPrefix(endpoint, "unix://") {
		return Engine{}, fmt.Errorf("%s: %w", endpoint, ErrRemoteEngine)
	}
	pool, err := dockertest.NewPool(endpoint)
	return Engine{pool}, err
}

// Reach returns the engine at endpoint if it answers.
func Reach(ctx context.Context, endpoint string) (Engine, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	e, err := newEngine(endpoint)
	if err != nil {
		return e, err
	}
	if err := e.Client.PingWithContext(ctx); err != nil {
		return e, fmt.Errorf("no Docker engine answers at %s: %w", endpoint, err)
	}
	return e, nil
}

// Has reports whether the engine holds the image.
func (e Engine) Has(image string) bool {
	_, err := e.Client.InspectImage(image)
	return err == nil
}

// fetch pulls a missing image. Left to dockertest, the pull would be silent and could not be cancelled.
func (e Engine) fetch(ctx context.Context, image string, progress func(string)) error {
	if e.Has(image) {
		return nil
	}
	progress("Downloading the Docker image " + image + " (once)")
	repository, tag := splitImage(image)
	err := e.Client.PullImage(docker.PullImageOptions{
		Context:           ctx,
		Repository:        repository + ":" + tag,
		OutputStream:      io.Discard,
		InactivityTimeout: time.Minute,
	}, docker.AuthConfiguration{})
	if err != nil {
		return fmt.Errorf("cannot get the image (try: docker pull %s): %w", image, err)
	}
	return nil
}

// splitImage gives the two halves that dockertest joins with a colon, which suits a digest too.
func splitImage(image string) (repository, tag string) {
	if !strings.Contains(path.Base(image), ":") { // a registry's port is not a tag
		return image, "latest"
	}
	colon := strings.LastIndex(image, ":")
	return image[:colon], image[colon+1:]
}
