package database

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	leasePrefix = "lease_"
	// maxConnections keeps one program from using up the server's.
	maxConnections = 100
)

// Lease is the sole use of a database, through a user of the same name who owns
// it and can enter no other.
type Lease struct {
	Addr, Name, Password string

	// keeper is an admin's session that bears the lease's name. A database without one has been abandoned.
	keeper   *pgconn.PgConn
	released sync.Once
}

// Lease makes a database. It is empty, or else a copy of template, to which
// nobody may be connected. A copy's user has the rights of the template's, so
// share a template only among runs of one program. If the server has died, it is replaced first.
func (s *Server) Lease(ctx context.Context, template *Lease) (*Lease, error) {
	in, err := s.running(ctx)
	if err != nil {
		return nil, err
	}
	l := &Lease{Addr: in.addr(), Name: leasePrefix + strings.ToLower(rand.Text()[:12]), Password: rand.Text()}
	if l.keeper, err = in.connectAsAdmin(ctx, l.Name); err != nil {
		return nil, fmt.Errorf("cannot lease a database: %w", err)
	}
	role := fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s' CONNECTION LIMIT %d", l.Name, l.Password, maxConnections)
	source := "template0"
	if template != nil {
		role, source = role+" IN ROLE "+template.Name, template.Name
	}
	// A cancelled statement would close the session that Release needs.
	err = execute(context.WithoutCancel(ctx), l.keeper, role, fmt.Sprintf("CREATE DATABASE %[1]s OWNER %[1]s TEMPLATE %s", l.Name, source))
	if err != nil {
		l.Release()
		return nil, fmt.Errorf("cannot lease a database: %w", err)
	}
	return l, nil
}

// URL returns the address that a client dials.
func (l *Lease) URL() string { return l.URLVia(l.Addr) }

// URLVia is URL for a client that goes through a proxy at addr.
func (l *Lease) URLVia(addr string) string { return postgresURL(addr, l.Name, l.Password, l.Name) }

// Connect opens a session as the database's owner.
func (l *Lease) Connect(ctx context.Context) (*pgconn.PgConn, error) {
	return connect(ctx, l.URL(), "")
}

// Ping makes one round trip, to show that the server has stayed well. It is not safe for concurrent use.
func (l *Lease) Ping(ctx context.Context) error { return l.keeper.Ping(ctx) }

// Release ends the database's sessions and drops it; later calls do nothing.
// Release a template after its copies.
func (l *Lease) Release() {
	l.released.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		_ = drop(ctx, l.keeper, l.Name) // what is left, the next Open drops
		_ = l.keeper.Close(ctx)
	})
}

func drop(ctx context.Context, admin *pgconn.PgConn, name string) error {
	// Its owner may have made it a template, which cannot be dropped.
	return execute(ctx, admin, "UPDATE pg_database SET datistemplate = false WHERE datistemplate AND datname = '"+name+"'",
		"DROP DATABASE IF EXISTS "+name+" WITH (FORCE)", "DROP ROLE IF EXISTS "+name)
}

// dropAbandoned drops the leases of processes that died holding them.
func (in *instance) dropAbandoned(ctx context.Context) error {
	admin, err := in.connectAsAdmin(ctx, "")
	if err != nil {
		return err
	}
	defer admin.Close(ctx)
	// Newest first, because a copy depends on its template's role.
	found := admin.ExecParams(ctx, `SELECT rolname FROM pg_roles WHERE starts_with(rolname, '`+leasePrefix+`')
		AND rolname NOT IN (SELECT application_name FROM pg_stat_activity WHERE usename = current_user) ORDER BY oid DESC`,
		nil, nil, nil, nil).Read()
	for _, row := range found.Rows {
		_ = drop(ctx, admin, string(row[0])) // another process may be dropping it too
	}
	return errors.Join(found.Err, ctx.Err())
}

// execute sends the statements one by one, since those on databases cannot share a transaction.
func execute(ctx context.Context, conn *pgconn.PgConn, statements ...string) error {
	for _, statement := range statements {
		if err := conn.Exec(ctx, statement).Close(); err != nil {
			return err
		}
	}
	return nil
}

// postgresURL has no parameters, since not every client takes the same ones.
func postgresURL(addr, user, password, database string) string {
	u := url.URL{Scheme: "postgresql", User: url.UserPassword(user, password), Host: addr, Path: "/" + database}
	return u.String()
}

// connect overrides what the user's own PG variables would add to the URL.
func connect(ctx context.Context, address, label string) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(address + "?sslmode=disable&connect_timeout=60&target_session_attrs=any&channel_binding=disable&sslnegotiation=postgres")
	if err != nil {
		return nil, err
	}
	config.RuntimeParams = map[string]string{"application_name": label}
	return pgconn.ConnectConfig(ctx, config)
}
