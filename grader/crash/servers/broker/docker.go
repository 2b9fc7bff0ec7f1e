package broker

import (
	"context"

	"github.com/ory/dockertest/v3"

	"ackbook/grader/crash/servers/internal/daemon"
)

// launchInDocker needs of the image only a shell, RabbitMQ on PATH, and a user named rabbitmq who owns /var/lib/rabbitmq.
func (in *instance) launchInDocker(ctx context.Context, i int) error {
	const amqpInside, httpInside = 5672, 15672
	n := in.Nodes[i]
	return n.Docker.Start(ctx, dockertest.RunOptions{
		User: "rabbitmq",
		// The files travel in the environment: an engine inside a VM may not see this machine's folders.
		Entrypoint: []string{"sh", "-c", daemon.RaiseOpenFiles + `
			umask 077 && printf %s "$COOKIE" >"$HOME/.erlang.cookie" &&
			printf %s "$CONFIG" >"$RABBITMQ_CONFIG_FILE" &&
			printf %s "$PLUGINS" >"$RABBITMQ_ENABLED_PLUGINS_FILE" && exec rabbitmq-server`},
		Env: append(in.environment(i, "/var/lib/rabbitmq"),
			"COOKIE="+in.cookie(), "CONFIG="+in.config("0.0.0.0", amqpInside, httpInside), "PLUGINS="+enabledPlugins),
	}, map[int]int{amqpInside: n.Ports[amqpPort], httpInside: n.Ports[httpPort]})
}
