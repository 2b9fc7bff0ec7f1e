package broker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"ackbook/grader/crash/servers/internal/daemon"
	"ackbook/grader/internal/install"
)

const (
	configFile  = "rabbitmq.conf"
	pluginsFile = "enabled_plugins"
)

// installLink leads from the data folder to the installation. Its scripts are run
// by this relative path because they do not quote their own, which may hold a space.
const installLink = "./rabbitmq"

func localScript(n *daemon.Node, name string) string {
	return installLink + "/" + filepath.Join(filepath.Base(n.Local.Programs), name)
}

func (in *instance) dataPath(i int, name string) string {
	return filepath.Join(in.Nodes[i].Local.Data, name)
}

// storePath is each instance's own, because one whose record was lost runs on for some seconds beside the next.
func (in *instance) storePath(i int) string { return in.dataPath(i, "store-"+in.ID) }

// settingsFiles returns the text of each file that a node reads at every start.
func (in *instance) settingsFiles(i int) map[string]string {
	ports := in.Nodes[i].Ports
	return map[string]string{
		configFile:       in.config(daemon.LoopbackIP, ports[amqpPort], ports[httpPort]),
		pluginsFile:      enabledPlugins,
		".erlang.cookie": in.cookie(),
	}
}

func (in *instance) launchLocally(ctx context.Context, i int) error {
	ctx = context.WithoutCancel(ctx)
	n := in.Nodes[i]
	link := in.dataPath(i, installLink)
	err := errors.Join(os.MkdirAll(n.Local.Data, 0o700), os.RemoveAll(link), os.Symlink(filepath.Dir(n.Local.Programs), link))
	for name, text := range in.settingsFiles(i) {
		err = errors.Join(err, os.WriteFile(in.dataPath(i, name), []byte(text), 0o600))
	}
	// Left to Erlang, the port mapper would become a daemon whose PID nobody knows. A cluster's nodes share one.
	if err == nil && !in.Helper.Alive() {
		err = in.Detach(in.command(ctx, i, "epmd"), filepath.Join(in.Dir(), "epmd.log"), &in.Helper)
	}
	if err != nil {
		return err
	}
	return in.Detach(in.command(ctx, i, localScript(n, "rabbitmq-server")), n.Local.Log, &n.Local.Server)
}

// damage tells what is wrong with the files of nodes that have booted. It cannot
// see into a container: there a lease finds out when it makes a vhost.
func (in *instance) damage() error {
	if !in.local() {
		return nil
	}
	for i, n := range in.Nodes {
		if vhosts, _ := os.ReadDir(filepath.Join(in.storePath(i), in.nodeName(i), "msg_stores", "vhosts")); len(vhosts) == 0 {
			return errors.New("its data is gone")
		}
		if _, err := os.Stat(n.Local.Programs); err != nil {
			return errors.New("its installation is gone")
		}
		for name, text := range in.settingsFiles(i) {
			if found, _ := os.ReadFile(in.dataPath(i, name)); string(found) != text {
				return fmt.Errorf("its %s has changed", name)
			}
		}
	}
	return nil
}

// command inherits only PATH, so that no setting of the user's own RabbitMQ or Erlang reaches node i.
func (in *instance) command(ctx context.Context, i int, name string, args ...string) *exec.Cmd {
	const onLoopback = "-kernel inet_dist_use_interface {127,0,0,1}"
	// The monitor pastes the data folder into a shell command, and hangs on an apostrophe.
	const noDiskMonitor = "-rabbit disk_monitor_failure_retries 0"
	n := in.Nodes[i]
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = n.Local.Data
	cmd.Env = append(in.environment(i, n.Local.Data),
		"PATH="+strings.Join(append(erlangDirs(n.Local.Programs), os.Getenv("PATH"), install.SystemPath), ":"),
		"LANG=C.UTF-8",
		"ERL_EPMD_ADDRESS="+daemon.LoopbackIP,
		fmt.Sprint("ERL_EPMD_PORT=", in.Nodes[0].Ports[epmdPort]),
		fmt.Sprint("RABBITMQ_DIST_PORT=", n.Ports[distPort]),
		"RABBITMQ_SCRIPTS_DIR="+localScript(n, "."),
		"RABBITMQ_MNESIA_BASE="+in.storePath(i),
		"RABBITMQ_LOG_BASE="+in.dataPath(i, "log"),
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="+onLoopback+" "+noDiskMonitor,
		"RABBITMQ_CTL_ERL_ARGS="+onLoopback,
	)
	return cmd
}
