package broker

import (
	"fmt"
	"path/filepath"
	"strings"

	"ackbook/grader/crash/servers/internal/daemon"
)

const enabledPlugins = "[rabbitmq_management].\n"

// emulatorFlags size the Erlang VM for a few hundred connections. They replace
// RabbitMQ's own, which reserve tables for a million processes and pin
// schedulers to cores. Idle schedulers sleep at once instead of spinning.
const emulatorFlags = "+pc unicode +P 65536 +Q 8192 +t 1048576 +sbwt none +sbwtdcpu none +sbwtdio none"

// config returns a rabbitmq.conf that RabbitMQ 3.10 and later accept. The memory
// and disk limits are absolute because an alarm blocks publishers, and the
// defaults raise one on a small or nearly full machine.
func (in *instance) config(ip string, amqpListener, httpListener int) string {
	return fmt.Sprintf(`listeners.tcp.default = %[1]s:%[2]d
management.tcp.ip = %[1]s
management.tcp.port = %[3]d
default_user = %[4]s
default_pass = %[5]s
cluster_name = ackbook

vm_memory_high_watermark.absolute = 1GB
disk_free_limit.absolute = 5MB
tcp_listen_options.backlog = 1024
tcp_listen_options.nodelay = true

management_agent.disable_metrics_collector = true
management.disable_stats = true
management.enable_queue_totals = true

log.file = false
log.console = true
log.console.level = warning
log.console.use_colors = off
log.connection.level = none
log.channel.level = none
`, ip, amqpListener, httpListener, daemon.AdminUser, in.Password) + in.clusterConfig()
}

func (in *instance) clusterConfig() string {
	if !in.role().IsCluster() {
		return ""
	}
	// On RabbitMQ 3, nodes that have lost each other stay apart unless they are told to heal.
	lines := []string{`
queue_leader_locator = client-local
cluster_partition_handling = autoheal
cluster_formation.peer_discovery_backend = classic_config`}
	for i := range in.Nodes {
		lines = append(lines, fmt.Sprintf("cluster_formation.classic_config.nodes.%d = %s", i+1, in.nodeName(i)))
	}
	return strings.Join(lines, "\n") + "\n"
}

// cookie is the secret with which the nodes and rabbitmqctl know each other.
func (in *instance) cookie() string { return in.PasswordOf("cookie") }

// environment returns the variables that every kind of node needs. Home holds its settings.
func (in *instance) environment(i int, home string) []string {
	// A refused dead letter is retried after a second, and not after three minutes.
	flags := emulatorFlags + " -rabbit dead_letter_worker_publisher_confirm_timeout 1000"
	if in.role() == Cluster {
		// However long a freeze lasts, the nodes do not give each other up, and so have no partition to heal.
		flags += " -kernel net_ticktime 86400"
	}
	return []string{
		"HOME=" + home,
		"ERL_CRASH_DUMP_SECONDS=0",
		"RABBITMQ_NODENAME=" + in.nodeName(i),
		"RABBITMQ_CONFIG_FILE=" + filepath.Join(home, configFile),
		"RABBITMQ_CONFIG_FILES=" + filepath.Join(home, "absent.d"), // or the system's conf.d would override that file
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + filepath.Join(home, "absent.config"),
		"RABBITMQ_CONF_ENV_FILE=" + filepath.Join(home, "absent.conf"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + filepath.Join(home, pluginsFile),
		"RABBITMQ_SERVER_ERL_ARGS=" + flags,
		// This makes the script become the Erlang VM, so that signals reach that.
		"RUNNING_UNDER_SYSTEMD=true",
	}
}
