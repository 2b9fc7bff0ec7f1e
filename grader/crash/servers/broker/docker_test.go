//go:build docker

package broker

import (
	"os"
	"os/exec"
	"testing"

	"github.com/ory/dockertest/v3/docker"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ackbook/grader/crash/servers/internal/daemon"
	"ackbook/grader/internal/cachedir"
)

func TestDockerContainer(t *testing.T) {
	choose(t, KindDocker, "", "")
	useOwnHome(t)
	endpoint := daemon.Endpoint(t.Context())
	choose(t, "", "", "")

	t.Log("With no settings, the engine of the current context is preferred to a local node.")
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("DOCKER_HOST", "")
	for _, args := range [][]string{{"context", "create", "mine", "--docker", "host=" + endpoint}, {"context", "use", "mine"}} {
		output, err := exec.CommandContext(t.Context(), "docker", args...).CombinedOutput()
		require.NoError(t, err, string(output))
	}
	b := open(t, Shared)
	first := record(t, b).Nodes[0].Docker
	require.NotNil(t, first)
	assert.Equal(t, endpoint, first.Endpoint)

	t.Log("Only the AMQP and management ports are published, on loopback.")
	client := first.Engine().Client
	inspected, err := client.InspectContainer(first.ID)
	require.NoError(t, err)
	var published []string
	for port, bindings := range inspected.NetworkSettings.Ports {
		for _, binding := range bindings {
			published = append(published, binding.HostIP+" "+port.Port())
		}
	}
	assert.ElementsMatch(t, []string{"127.0.0.1 5672", "127.0.0.1 15672"}, published)

	t.Log("A container whose record was deleted is replaced, and its volume goes with it.")
	require.NoError(t, record(t, b).Watcher.Kill(t.Context())) // or it might write to the folder meanwhile
	require.NoError(t, os.RemoveAll(os.Getenv(cachedir.Env)))
	open(t, Shared)
	assert.False(t, first.Alive())
	require.Len(t, inspected.Mounts, 1)
	_, err = client.InspectVolume(inspected.Mounts[0].Name)
	assert.ErrorIs(t, err, docker.ErrNoSuchVolume)
}

// absentImage is refused by the engine itself, so no registry is asked.
const absentImage = "NOT-AN-IMAGE"

func TestDockerNamedImageHasNoStandIn(t *testing.T) {
	t.Setenv(cachedir.Env, t.TempDir())
	choose(t, "", absentImage, "")
	_, err := Open(t.Context(), Shared, nil)
	assert.ErrorContains(t, err, "docker pull "+absentImage)
}

func TestDockerWithoutItsImageGivesWayToALocalNode(t *testing.T) {
	root := layOut(t, "rabbitmq/current/sbin/rabbitmq-env", "rabbitmq/current/sbin/rabbitmq-server",
		"rabbitmq/current/erlang/bin/erl", "rabbitmq/current/erlang/bin/epmd")
	t.Setenv(cachedir.Env, root)
	var news []string
	choose(t, "", "", "")
	b, err := newBroker(Shared, func(line string) { news = append(news, line) })
	require.NoError(t, err)
	b.manager.Image = absentImage
	_, err = b.running(t.Context())
	assert.ErrorContains(t, err, "broken installation")
	require.Len(t, news, 3)
	assert.Contains(t, news[1], "Doing without Docker: cannot get the image")
}
