package database

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/ory/dockertest/v3"

	"ackbook/grader/crash/servers/internal/daemon"
)

// bootScript makes a cluster in the folder $DATA, unless there is one, and becomes its server.
const bootScript = `set -e
umask 077
mkdir -p "$DATA"
cd "$DATA"
if [ ! -d cluster ]; then
	printf %s "$PASSWORD" >password
	initdb --pgdata=cluster --no-sync --encoding=UTF8 --locale=C --auth=scram-sha-256 --username=` + daemon.AdminUser + ` --pwfile=password
	printf %s "$CONFIG" >>cluster/postgresql.conf
	printf %s "$ACCESS" >cluster/pg_hba.conf
fi
exec postgres -D cluster`

// access lets each user into the database of its own name, and no other.
const access = "host all " + daemon.AdminUser + " all scram-sha-256\nhost sameuser all all scram-sha-256\n"

const config = `
unix_socket_directories = ''
max_connections = 500
shared_buffers = 64MB
dynamic_shared_memory_type = mmap
temp_file_limit = 256MB
fsync = off
full_page_writes = off
autovacuum = off
jit = off
timezone = 'UTC'
password_encryption = 'scram-sha-256'
# The log is read only after a failed boot, and would otherwise grow with every duplicate key.
log_min_messages = fatal
log_min_error_statement = panic
log_checkpoints = off
`

// instance is the record of one PostgreSQL, which has a single node.
type instance struct{ daemon.Record }

func (in *instance) node() *daemon.Node { return in.Nodes[0] }

func (in *instance) addr() string { return in.node().Addr() }

// Up reports whether the server is ready and running.
func (in *instance) Up() bool { return in != nil && in.Ready && in.node().Host().Alive() }

// scriptEnv returns the variables that bootScript reads.
func (in *instance) scriptEnv(data, listen string, port int) []string {
	return []string{
		"DATA=" + data, "PASSWORD=" + in.Password, "ACCESS=" + access,
		fmt.Sprintf("CONFIG=%slisten_addresses = '%s'\nport = %d\n", config, listen, port),
	}
}

// Boot starts the server and waits until it serves clients.
func (in *instance) Boot(ctx context.Context) error {
	if in.Version == "" {
		if err := in.AssignPorts(in.node(), 1); err != nil {
			return err
		}
	}
	launch := in.launchInDocker
	if in.node().Local != nil {
		launch = in.launchLocally
	}
	if err := launch(ctx); err != nil {
		return err
	}
	return daemon.AwaitNodes(ctx, in.Nodes, func(ctx context.Context, _ *daemon.Node) (bool, error) {
		conn, err := in.connectAsAdmin(ctx, "")
		if err != nil {
			return false, nil //nolint:nilerr // it is still starting
		}
		in.Version, _, _ = strings.Cut(conn.ParameterStatus("server_version"), " ")
		return true, conn.Close(ctx)
	})
}

// launchInDocker needs of the image only a shell, PostgreSQL on PATH, and a user named postgres.
func (in *instance) launchInDocker(ctx context.Context) error {
	const port = 5432
	return in.node().Docker.Start(ctx, dockertest.RunOptions{
		User:       "postgres",
		Entrypoint: []string{"sh", "-c", bootScript},
		Env:        in.scriptEnv("/tmp/ackbook", "0.0.0.0", port),
	}, map[int]int{port: in.node().Ports[0]})
}

// InUse reports whether anybody is connected, as the holder of a lease always is. In doubt, somebody is.
func (in *instance) InUse(ctx context.Context) bool {
	admin, err := in.connectAsAdmin(ctx, "")
	if err != nil {
		return true
	}
	defer admin.Close(ctx)
	others, err := anyRow(ctx, admin, "SELECT FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()")
	return others || err != nil
}

func anyRow(ctx context.Context, conn *pgconn.PgConn, query string) (bool, error) {
	tag, err := conn.ExecParams(ctx, query, nil, nil, nil, nil).Close()
	return tag.RowsAffected() > 0, err
}

// connectAsAdmin opens a session, which other sessions can see under the given label.
func (in *instance) connectAsAdmin(ctx context.Context, label string) (*pgconn.PgConn, error) {
	return connect(ctx, postgresURL(in.addr(), daemon.AdminUser, in.Password, "postgres"), label)
}
