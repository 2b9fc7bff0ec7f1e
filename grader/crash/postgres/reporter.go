package postgres

import (
	"errors"
	"slices"
	"strings"
	"time"

	"ackbook/grader/crash"
	"ackbook/grader/internal/safetext"
)

// maxHidden bounds the calls of a run that [Tap.HidePolls] leaves out. It is a minute of polling every 10 ms.
const maxHidden = 20_000

// reporter turns the calls of one session into events.
type reporter struct {
	tap    *Tap
	worker *crash.Worker
	// met names the messages that the open transaction concerns, and wrote is true if it has changed rows.
	met   []string
	wrote bool
	// failing is true from the decision to fail a call until its report.
	failing bool
}

var kinds = map[kind]crash.Kind{ordinary: crash.Statement, begin: crash.Begin, commit: crash.Commit, rollback: crash.Rollback}

func (p *reporter) event(c call) crash.Event {
	if c.kind == begin || (c.kind == ordinary && !c.inTransaction) {
		p.met, p.wrote = nil, false
	}
	e := crash.Event{Kind: kinds[c.kind], Text: safetext.Line(c.gist, 60), Writes: c.writes, InTransaction: c.inTransaction}
	names := p.worker.Run().AllMentioned(c.text)
	if len(names) == 0 {
		return e.Concerning(slices.Clone(p.met))
	}
	p.meet(names)
	return e.Concerning(names)
}

func (p *reporter) meet(names []string) {
	for _, name := range names {
		if !slices.Contains(p.met, name) {
			p.met = append(p.met, name)
		}
	}
}

func (p *reporter) before(c call) action {
	decision := p.worker.Before(p.event(c))
	p.failing = decision == crash.Fail
	return map[crash.Decision]action{crash.Proceed: proceed, crash.Fail: fail, crash.Drop: drop}[decision]
}

func (p *reporter) after(c call, r result) bool {
	run, e := p.worker.Run(), p.event(c)
	if e.Subject == "" {
		e = e.Concerning(run.AllMentioned(string(r.text)))
		e.Found = e.Subject != ""
		p.meet(e.Covers)
	}
	if errors.Is(r.err, ErrServer) {
		run.Abort(r.err)
	}
	if r.err != nil {
		e.Err, e.Injected = errors.New(safetext.Line(run.WithNames(r.err.Error()), 100)), p.failing
	}
	verb, _, _ := strings.Cut(c.gist, " ")
	e.Unchanged = r.err == nil && r.rows == 0 && slices.Contains([]string{"INSERT", "UPDATE", "DELETE", "MERGE"}, verb)
	if e.Unchanged && e.Subject == "" {
		e.Writes = false // a poll that found nothing
	}
	p.wrote = p.wrote || e.Writes
	idle := e.Subject == "" && e.Err == nil && !p.wrote
	if c.kind == commit || c.kind == rollback {
		p.met, p.wrote = nil, false
	}
	if idle && p.tap.HidePolls {
		p.tap.hide(run, c.kind == ordinary && r.rows == 0 && verb != c.gist)
		return true
	}
	stay := p.worker.After(e, nil)
	if errors.As(r.err, new(invalidError)) {
		p.tap.countInvalid(run, e)
	}
	return stay
}

func (t *Tap) hide(run *crash.Run, poll bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if poll {
		t.lastPoll = time.Now()
	}
	if t.hidden++; t.hidden == maxHidden {
		run.Stop(crash.Finding{What: "The program polls the database with no pause.", Why: "When a query finds nothing, wait before the next one."})
	}
}

func (t *Tap) countInvalid(run *crash.Run, e crash.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.invalid++; t.invalid == t.MaxInvalid {
		run.Stop(crash.Finding{What: "A statement keeps failing.", Why: "The database says: " + e.Err.Error()})
	}
}
