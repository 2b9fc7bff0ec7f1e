package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// injected is the error of a call that is made to fail. Its code is that of a
// serialization failure, which every client takes for one that is worth another try.
var injected = pgproto3.ErrorResponse{
	Severity: "ERROR", SeverityUnlocalized: "ERROR", Code: "40001", Message: "an injected error; try again",
}

var errRolledBack = errors.New("rolled back, because a statement had failed")

// machineFaults are the codes of a full disk, a lack of memory, and an error of input or output.
var machineFaults = []string{"53100", "53200", "58030"}

// invalidError is a refusal that no retry can mend: bad SQL, a missing table, a bad value or a NULL.
type invalidError struct{ error }

func serverError(m message) error {
	var response pgproto3.ErrorResponse
	if err := m.decode(&response); err != nil {
		return err
	}
	// The code for too many connections is the same when a user has passed its own limit.
	serverIsFull := response.Code == "53300" && !strings.Contains(response.Message, "too many connections for")
	switch code := response.Code; {
	case serverIsFull, slices.Contains(machineFaults, code):
		return fmt.Errorf("%w: %s", ErrServer, response.Message)
	case strings.HasPrefix(code, "42"), strings.HasPrefix(code, "22"), code == "23502":
		return invalidError{errors.New(response.Message)}
	}
	return errors.New(response.Message)
}

// carryOut shows the calls to the observer, sends the request that makes them,
// and shows the observer their results before the program may hear them.
func (s *session) carryOut(calls []call, request ...message) error {
	calls = slices.DeleteFunc(calls, func(c call) bool { return c.meaning == meaning{} }) // an empty query
	failing := false
	for i, c := range calls {
		next := s.watch.before(c)
		if next == drop {
			return errEnded
		}
		if failing = next == fail; failing {
			s.commitFailed = slices.ContainsFunc(calls[:i+1], func(c call) bool { return c.kind == commit })
			calls, request = calls[i:i+1], sabotage(request)
			break
		}
	}
	results, err := s.exchange(request, failing)
	if err != nil {
		s.program.flush() // the server may have said why it left
		return err
	}
	if len(calls) == 0 && len(results) > 0 {
		return s.blameParsed(results[len(results)-1])
	}
	s.parsed = nil
	// An error at the very end, such as of a deferred constraint, undoes the last call.
	if last := len(results) - 1; len(calls) > 0 && last >= len(calls) && results[last].err != nil {
		results[len(calls)-1] = results[last]
	}
	for i, c := range calls {
		var r result // an implicit commit has no answer of its own
		if i < len(results) {
			r = results[i]
		}
		if c.kind != commit && errors.Is(r.err, errRolledBack) {
			r.err = nil
		}
		if !s.watch.after(c, r) {
			err = errEnded
		}
		if r.err != nil && !errors.Is(r.err, errRolledBack) {
			break
		}
	}
	return err
}

// sabotage returns a request that the server will refuse, so that the
// transaction is left just as a real error would leave it.
func sabotage(request []message) []message {
	missing := encode(&pgproto3.Execute{Portal: "injected error"})
	switch request[0].kind() {
	case typeQuery:
		return []message{encode(&pgproto3.Query{String: "injected error"})}
	case typeExecute:
		return []message{missing, request[1]}
	default:
		return []message{missing, request[0]}
	}
}

// exchange sends a request and queues the whole answer for the program.
// It returns a result for each statement that has ended.
func (s *session) exchange(request []message, failing bool) (results []result, err error) {
	for _, m := range request {
		s.server.send(m)
	}
	// After a Flush the answer ends with the statement, and otherwise when the server is ready.
	last := request[len(request)-1].kind()
	untilReady := last == typeQuery || last == typeSync || last == typeFunctionCall
	var current result
	for {
		s.server.flush()
		m, err := s.server.receive()
		if err != nil {
			return nil, err
		}
		if m.kind() == typeReady {
			return results, s.ready(m)
		}
		if m.kind() == typeError && failing {
			m = encode(&injected)
		}
		s.pass(m)
		if m.kind() == typeCopyIn {
			// The server ignores a Sync during a copy, so the program will send another.
			untilReady = last == typeQuery
			if m, err = s.copyIn(!untilReady, &current); err != nil {
				return nil, err
			}
		}
		if !current.read(m) {
			continue
		}
		if results, current = append(results, current), (result{}); !untilReady {
			s.skipping = m.kind() == typeError
			return results, nil
		}
	}
}

// read takes in a message of the server's, and reports whether it ends the statement.
func (r *result) read(m message) (ended bool) {
	switch m.kind() {
	case typeDataRow:
		var row pgproto3.DataRow
		if m.decode(&row) == nil {
			r.rows, r.text = r.rows+1, appendValues(r.text, row.Values)
		}
	case typeCommandComplete:
		var done pgproto3.CommandComplete
		_ = m.decode(&done) // without a tag there are no rows to count
		if r.rows = pgconn.NewCommandTag(string(done.CommandTag)).RowsAffected(); string(done.CommandTag) == "ROLLBACK" {
			r.err = errRolledBack
		}
		return true
	case typeError:
		*r = result{err: serverError(m)}
		return true
	}
	return m.kind() == typeEmptyQuery || m.kind() == typePortalSuspended
}

// copyIn passes the data of a COPY FROM STDIN, and keeps its text. It returns the message
// that ends it, which is the server's if that refuses a row before the program has finished.
func (s *session) copyIn(extended bool, copied *result) (message, error) {
	for {
		s.program.flush()
		s.server.flush()
		select {
		case m, ok := <-s.server.incoming:
			if !ok {
				return nil, errEnded
			}
			if s.pass(m); m.kind() == typeError {
				return m, nil
			}
		case m, ok := <-s.program.incoming:
			if !ok {
				return nil, errEnded
			}
			switch m.kind() {
			case typeSync:
				continue
			case typeCopyDone, typeCopyFail:
				if s.server.send(m); extended {
					s.server.send(encode(&pgproto3.Flush{}))
				}
				return m, nil
			case typeCopyData:
				copied.text = appendValue(copied.text, m[5:])
			}
			s.server.send(m)
		}
	}
}

// ready takes in a ReadyForQuery, which says whether a transaction is open.
func (s *session) ready(m message) (err error) {
	const idle = 'I'
	var ready pgproto3.ReadyForQuery
	if err := m.decode(&ready); err != nil {
		return err
	}
	// A commit that really fails also ends its transaction.
	mustRollBack := s.commitFailed && ready.TxStatus != idle
	if s.commitFailed = false; mustRollBack {
		s.server.send(encode(&pgproto3.Query{String: "ROLLBACK"}))
		s.server.flush()
		for m, err = s.server.receive(); err == nil && m.kind() != typeReady; m, err = s.server.receive() {
			if m.kind() == typeNotification { // the server had kept it until the transaction ended
				s.program.send(m)
			}
		}
		if err != nil {
			return err
		}
		return s.ready(m)
	}
	if s.explicit, s.implicit, s.skipping = ready.TxStatus != idle, false, false; !s.explicit {
		clear(s.portals)
	}
	s.unparsed = nil
	s.program.send(m)
	return nil
}
