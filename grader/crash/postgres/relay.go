package postgres

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The codes with which a connection may begin, beside a protocol version.
const (
	cancelCode = 80877102
	tlsCode    = 80877103
	gssCode    = 80877104
)

// farewellDeadline catches a server that hangs while a session ends.
const farewellDeadline = time.Minute

// ErrServer is wrapped by errors that are the server's fault and not the program's.
var ErrServer = errors.New("PostgreSQL failed")

// errEnded means that either side has gone, or that the observer has dropped the connection.
var errEnded = errors.New("the connection has ended")

// relay serves one connection of a program, until it ends or ctx does.
//
// What a dead program had already written is still carried out. Unless ctx has
// ended, relay returns only when the server has ended the session, and so has
// rolled its transaction back and released its locks.
func relay(ctx context.Context, program net.Conn, addr string, watch observer) error {
	defer program.Close()
	defer context.AfterFunc(ctx, func() { program.Close() })()
	input := bufio.NewReader(program)
	startup, err := readStartup(input, program)
	if err != nil {
		return unlessEnded(err)
	}
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrServer, err)
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()

	s := &session{
		watch: watch, program: newPeer(program, input), server: newPeer(server, bufio.NewReader(server)),
		statements: map[string]call{}, portals: map[string]call{},
	}
	s.server.send(startup)
	if binary.BigEndian.Uint32(startup[4:]) == cancelCode {
		s.server.flush()
	} else if err = s.logIn(); err == nil {
		err = s.serve()
	}

	program.Close()
	_ = server.(*net.TCPConn).CloseWrite()
	_ = server.SetDeadline(time.Now().Add(farewellDeadline))
	s.program.drain()
	s.server.drain()
	return errors.Join(unlessEnded(err), unlessEnded(s.program.err), unlessEnded(s.server.err))
}

// unlessEnded drops any error that only says that a connection is over.
func unlessEnded(err error) error {
	if errors.Is(err, ErrProtocol) || errors.Is(err, ErrServer) {
		return err
	}
	return nil
}

// readStartup returns the first message that the server should see. It refuses
// encryption, as a server without it would, so that the rest can be read.
func readStartup(input io.Reader, program io.Writer) ([]byte, error) {
	for range 3 {
		startup, err := readSized(input, 0)
		if err != nil {
			return nil, err
		}
		if len(startup) < 8 {
			break
		}
		if code := binary.BigEndian.Uint32(startup[4:]); code != tlsCode && code != gssCode {
			return startup, nil
		}
		_, _ = program.Write([]byte{'N'}) // a failed write shows when we read
	}
	return nil, fmt.Errorf("%w: it does not begin with a startup message", ErrProtocol)
}

// logIn passes the server's challenges and the program's answers, until the server is ready.
func (s *session) logIn() error {
	for {
		s.server.flush()
		m, err := s.server.receive()
		if err != nil {
			return err
		}
		s.program.send(m)
		s.program.flush()
		switch m.kind() {
		case typeReady:
			return nil
		case typeError:
			return serverError(m)
		}
		if m.kind() != typeAuthentication || len(m) < 9 {
			continue
		}
		if step := binary.BigEndian.Uint32(m[5:]); step != pgproto3.AuthTypeOk && step != pgproto3.AuthTypeSASLFinal {
			if m, err = s.program.receive(); err != nil {
				return err
			}
			s.server.send(m)
		}
	}
}

// peer is one end of a session.
type peer struct {
	conn io.Writer
	// incoming closes after err is set.
	incoming chan message
	err      error
	// unsent is what the peer gets at the next flush.
	unsent []byte
}

func newPeer(conn io.Writer, input io.Reader) *peer {
	p := &peer{conn: conn, incoming: make(chan message)}
	go func() {
		defer close(p.incoming)
		for {
			var m message
			if m, p.err = readMessage(input); p.err != nil {
				return
			}
			p.incoming <- m
		}
	}()
	return p
}

func (p *peer) receive() (message, error) {
	m, ok := <-p.incoming
	if !ok {
		return nil, errEnded
	}
	return m, nil
}

// send queues a message. It writes older ones early only when many have piled up.
func (p *peer) send(m []byte) {
	const backlog = 1 << 20
	if len(p.unsent) > backlog {
		p.flush()
	}
	p.unsent = append(p.unsent, m...)
}

func (p *peer) flush() {
	if len(p.unsent) > 0 {
		_, _ = p.conn.Write(p.unsent) // a failed write shows when we read
		p.unsent = p.unsent[:0]
	}
}

// drain discards all that comes until the connection closes.
func (p *peer) drain() {
	for range p.incoming { //nolint:revive // receiving is the loop's work
	}
}
