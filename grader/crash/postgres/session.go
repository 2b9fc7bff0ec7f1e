package postgres

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgproto3"
)

// maxPrepared bounds the statements and portals that one session may have open.
const maxPrepared = 10_000

// call is one execution of one statement.
type call struct {
	meaning
	// text holds the SQL and its arguments.
	text string
	// inTransaction is false of a statement that commits by itself.
	inTransaction bool
}

// result is what came of a call.
type result struct {
	err error
	// rows counts those returned or changed, and text holds the values of the former.
	rows int64
	text []byte
}

// action is what to do with a call.
type action int

const (
	proceed action = iota
	fail           // answer with an error, as the server would
	drop           // close the connection
)

// observer sees each call of one session. While it blocks, the session waits.
type observer interface {
	before(call) action
	// after is called before the program hears the result. Returning false closes the connection.
	after(call, result) (stayConnected bool)
}

// session follows one connection. It lets the server have one statement at a
// time, even of a pipeline, so that each has a moment before it and one after.
type session struct {
	watch           observer
	program, server *peer

	statements, portals map[string]call
	// parsed is the latest statement to be prepared and not yet run, whose fault any error would be.
	parsed *call
	// unparsed holds, oldest first, the statements that the server has yet to accept.
	unparsed []*call
	// explicit is true between BEGIN and its end. implicit is true while
	// a pipeline without BEGIN has run statements, which its Sync will commit.
	explicit, implicit bool
	// skipping is true from an error in a pipeline to its Sync. The server ignores all between.
	skipping bool
	// commitFailed is true from a commit that the tap has made fail until the transaction is rolled back.
	commitFailed bool
}

func (s *session) serve() (err error) {
	for err == nil {
		s.program.flush()
		select {
		case m, ok := <-s.server.incoming:
			if !ok {
				return errEnded
			}
			// A notification, the reason for a shutdown, or the answer to a Flush.
			if s.pass(m); m.kind() == typeError {
				s.skipping, err = true, s.blameParsed(result{err: serverError(m)})
			}
		case m, ok := <-s.program.incoming:
			if !ok {
				return errEnded
			}
			for m != nil && err == nil {
				m, err = s.handle(m)
			}
		}
	}
	return err
}

// pass queues a message of the server's for the program. Where several statements
// are prepared together, as for a batch, it works out which of them an error is about.
func (s *session) pass(m message) {
	switch {
	case len(s.unparsed) == 0:
	case m.kind() == typeParseComplete:
		s.unparsed = s.unparsed[1:]
	case m.kind() == typeError && s.parsed != nil:
		s.parsed = s.unparsed[0]
	}
	s.program.send(m)
}

// handle deals with a message of the program's, and returns the next if it has had to read that too.
func (s *session) handle(m message) (next message, err error) {
	switch m.kind() {
	case typeExecute:
		return s.execute(m)
	case typeQuery:
		return nil, s.query(m)
	case typeSync:
		return nil, s.sync(m)
	case typeFunctionCall:
		return nil, s.carryOut(nil, m)
	case typeParse, typeBind, typeClose, typeDescribe:
		s.server.send(m)
		return nil, s.remember(m)
	default:
		s.server.send(m)
		s.server.flush()
		return nil, nil
	}
}

// remember keeps what is needed to tell which statement an Execute runs, and with what.
func (s *session) remember(m message) (err error) {
	switch m.kind() {
	case typeParse:
		var parse pgproto3.Parse
		err = m.decode(&parse)
		c := newCall(parse.Query)
		s.statements[parse.Name], s.parsed, s.unparsed = c, &c, append(s.unparsed, &c)
	case typeBind:
		var bind pgproto3.Bind
		err = m.decode(&bind)
		c := s.statements[bind.PreparedStatement]
		c.text = string(appendValues(nil, bind.Parameters)) + c.text
		s.portals[bind.DestinationPortal] = c
	case typeClose:
		var closed pgproto3.Close
		if err = m.decode(&closed); closed.ObjectType == 'S' {
			delete(s.statements, closed.Name)
		} else {
			delete(s.portals, closed.Name)
		}
	}
	if len(s.statements)+len(s.portals)+len(s.unparsed) > maxPrepared {
		return fmt.Errorf("%w: more than %d prepared statements", ErrProtocol, maxPrepared)
	}
	return err
}

func newCall(sql string) call {
	return call{meaning: understand(sql), text: string([]byte(sql[:min(len(sql), maxText)]))} // a copy, lest it hold on to the rest
}

// query serves the simple protocol, in which one message may hold several statements.
func (s *session) query(m message) error {
	var query pgproto3.Query
	if err := m.decode(&query); err != nil || s.skipping {
		return err
	}
	var calls []call
	for _, sql := range Split(query.String) {
		if calls = append(calls, newCall(sql)); len(calls) > maxPrepared {
			return fmt.Errorf("%w: more than %d statements in one query", ErrProtocol, maxPrepared)
		}
	}
	for i := range calls {
		s.enter(&calls[i], len(calls) == 1)
	}
	if s.implicit {
		calls = append(calls, call{meaning: meaning{kind: commit}})
	}
	return s.carryOut(calls, m)
}

// execute serves the extended protocol. Outside a transaction it is the Sync
// that commits, so a lone statement and its Sync are one call.
func (s *session) execute(m message) (next message, err error) {
	var execute pgproto3.Execute
	if err := m.decode(&execute); err != nil || s.skipping {
		return nil, err
	}
	if next, err = s.program.receive(); err != nil {
		return nil, err
	}
	c, alone := s.portals[execute.Portal], next.kind() == typeSync && !s.implicit
	s.parsed = nil
	s.enter(&c, alone)
	if alone {
		return nil, s.carryOut([]call{c}, m, next)
	}
	return next, s.carryOut([]call{c}, m, encode(&pgproto3.Flush{}))
}

func (s *session) sync(m message) error {
	if s.implicit && !s.skipping {
		return s.carryOut([]call{{meaning: meaning{kind: commit}}}, m)
	}
	return s.carryOut(nil, m)
}

// enter notes what a call will do to the transaction. The server's next ReadyForQuery sets the record straight.
func (s *session) enter(c *call, alone bool) {
	switch {
	case c.kind != ordinary:
		s.explicit, s.implicit = c.kind == begin, false
	case s.explicit:
		c.inTransaction = true
	case !alone || s.implicit:
		c.inTransaction, s.implicit = true, true
	}
}

// blameParsed reports a statement that failed before it could be run, such as one that names no real table.
func (s *session) blameParsed(r result) error {
	c := s.parsed
	if s.parsed = nil; c == nil || r.err == nil {
		return nil
	}
	if c.inTransaction = s.explicit; s.watch.before(*c) == drop || !s.watch.after(*c, r) {
		return errEnded
	}
	return nil
}
