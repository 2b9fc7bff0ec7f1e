package crashtest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"ackbook/grader/crash/deadline"
	"ackbook/grader/crash/postgres"
	"ackbook/grader/crash/servers/database"
	"ackbook/grader/internal/crashtest/plan"
	"ackbook/grader/internal/crashtest/proctree"
	"ackbook/grader/internal/install"
)

// setUpLimit bounds the schema and the migrations.
const setUpLimit = 5 * time.Minute

// openDatabase makes the template of which each run gets a copy.
func (t *test) openDatabase(ctx context.Context) (err error) {
	t.Status("Waiting for PostgreSQL")
	if t.server, err = database.Open(ctx, t.Say); err != nil {
		return err
	}
	if t.template, err = t.server.Lease(ctx, nil); err != nil {
		return err
	}
	t.Status("Setting the database up")
	ctx, cancel := deadline.WithTimeout(ctx, setUpLimit, fmt.Errorf("it had not ended after %v", setUpLimit))
	defer cancel()
	for _, script := range t.Postgres.Scripts {
		if err == nil {
			err = t.load(ctx, script)
		}
	}
	if err == nil && len(t.Postgres.Migrate) > 0 {
		if err = t.migrate(ctx); err != nil {
			err = fmt.Errorf("migrate: %w", err)
		}
	}
	if err != nil {
		t.template.Release()
	}
	return err
}

// load runs a script as psql would: in a session of its own, one statement at a time.
func (t *test) load(ctx context.Context, script plan.Script) error {
	conn, err := t.template.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for offset, sql := range postgres.Split(script.SQL) {
		switch command, _, _ := strings.Cut(strings.TrimSpace(sql), " "); {
		case command == `\restrict` || command == `\unrestrict`: // which pg_dump writes around every dump
		case strings.HasPrefix(sql, `\`), strings.EqualFold(command, "COPY") && strings.Contains(strings.ToLower(sql), "stdin"):
			err = errors.New(`only psql can run this; in place of schema, write migrate = "psql -v ON_ERROR_STOP=1 -f ` + script.Name + `"`)
		default:
			err = conn.Exec(ctx, sql).Close()
		}
		if refusal := new(pgconn.PgError); errors.As(err, &refusal) && strings.Contains(refusal.Message, "role") {
			err = fmt.Errorf("%w\nThe database has one user, who owns it. Make a dump with --no-owner --no-privileges", err)
		}
		if err != nil {
			return fmt.Errorf("%s, line %d: %w", script.Name, 1+strings.Count(script.SQL[:offset], "\n"), err)
		}
	}
	if conn.TxStatus() != 'I' {
		return fmt.Errorf("%s ends inside a transaction: add COMMIT", script.Name)
	}
	return nil
}

func (t *test) migrate(ctx context.Context) error {
	before, err := t.catalog(ctx)
	if err != nil {
		return err
	}
	// A framework's settings may insist on every variable, so the others lead to a port that hangs up.
	nowhere, err := listen()
	if err != nil {
		return err
	}
	defer nowhere.Close()
	go func() {
		for conn, err := nowhere.Accept(); err == nil; conn, err = nowhere.Accept() {
			conn.Close()
		}
	}()
	urls := map[string]string{
		t.Postgres.Env: t.template.URL(),
		t.RabbitMQ.Env: "amqp://none:none@" + nowhere.Addr().String() + "/",
	}
	for _, h := range t.HTTP {
		urls[h.Env] = "http://" + nowhere.Addr().String()
	}

	var output tail
	tree, err := startCommand(t.Plan, t.Postgres.Migrate, urls, proctree.Command{Output: &output})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, tree.Kill)()
	if exit := tree.Wait(); exit.Status != 0 {
		reason := context.Cause(ctx)
		if reason == nil {
			reason = errors.New("it failed")
		}
		return fmt.Errorf("%w\n%s", reason, install.LastLines(string(output)))
	}
	after, err := t.catalog(ctx)
	if err == nil && before == after && len(t.Postgres.Scripts) == 0 {
		err = fmt.Errorf("it made no table in the database that %s names, so it may have changed a real one. "+
			"Make it read that variable, or give it {postgres.url}", t.Postgres.Env)
	}
	return err
}

// catalog returns a count that changes when the template gains a table.
func (t *test) catalog(ctx context.Context) (string, error) {
	conn, err := t.template.Connect(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	result := conn.ExecParams(ctx, "SELECT count(*) FROM pg_class", nil, nil, nil, nil).Read()
	if result.Err != nil {
		return "", result.Err
	}
	return string(result.Rows[0][0]), nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const keep = 4 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-keep):]
	return len(p), nil
}

// attachDatabase gives the run a copy of the template, and a connection of its own for audits.
func (p *playing) attachDatabase() {
	r := p.run
	lease, err := p.server.Lease(p.ctx, p.template)
	r.Must(err)
	p.databaseTap = &postgres.Tap{Addr: lease.Addr, Env: func(addr string) []string { return []string{p.Postgres.Env + "=" + lease.URLVia(addr)} }}
	r.Attach(p.databaseTap)
	r.Cleanup(func() {
		if err := lease.Ping(p.ctx); err != nil {
			r.Abort(fmt.Errorf("%w: %w", postgres.ErrServer, err))
		}
		if p.auditor != nil {
			_ = p.auditor.Close(p.ctx)
		}
		lease.Release()
	})
	p.auditor, err = lease.Connect(p.ctx)
	r.Must(err)
	for i, b := range p.batches {
		for _, m := range b.messages {
			if err := p.auditor.Exec(p.ctx, strings.ReplaceAll(b.Setup, plan.IDMark, m.Token)).Close(); err != nil {
				r.Must(fmt.Errorf("[[send]] number %d: setup: %w", i+1, err))
			}
		}
	}
	// While it waits for the service's lock, an audit would keep the run from dealing its fault.
	r.Must(p.auditor.Exec(p.ctx, "SET lock_timeout = '200ms'; SET statement_timeout = '30s'; SET default_transaction_read_only = on").Close())
}
