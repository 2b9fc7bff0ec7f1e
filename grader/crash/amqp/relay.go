// Package amqp is the tap for RabbitMQ: a proxy between a program and the broker that
// understands AMQP 0-9-1. It shows each method to a Gate, which may hold it or
// cut the connection.
//
// The program never learns the broker's address or credentials. Whatever vhost
// it asks for, the tap signs it in to the one that it was given.
package amqp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

const (
	protocolHeader = "AMQP\x00\x00\x09\x01"
	// farewellDeadline catches a broker that hangs while a connection closes.
	farewellDeadline = time.Minute
)

// ErrBroker is wrapped by errors that are the broker's fault and not the program's.
var ErrBroker = errors.New("the broker failed")

// ErrAlarm is wrapped by the error of a broker that has stopped reading from publishers.
var ErrAlarm = errors.New("RabbitMQ has raised an alarm, and blocks publishers")

// Login is a user's name and password.
type Login struct{ User, Password string }

func (l Login) plain() string { return "\x00" + l.User + "\x00" + l.Password }

// Route says whom the tap lets in, and where to.
type Route struct {
	Program     Login
	Broker      Login
	Addr, Vhost string
	// AlarmExpected, if set, says whether the program is to hear of an alarm. Otherwise one ends the relay with [ErrAlarm].
	AlarmExpected func() bool
}

// Gate sees a method on its way, may change it, and passes it on by calling forward. While it
// blocks, later methods in that direction wait. Returning false cuts the connection.
type Gate func(m *Method, forward func()) (stayConnected bool)

// Relay serves one connection of a program, until it ends or is closed.
//
// What a dead program had already written is still delivered. Relay returns only
// when the broker has seen the connection go, and so has requeued what was unacked,
// or when ctx ends.
func Relay(ctx context.Context, program net.Conn, route Route, toBroker, toProgram Gate) error {
	defer program.Close()
	header := make([]byte, len(protocolHeader))
	if _, err := io.ReadFull(program, header); err != nil {
		return nil // the program left before it said anything
	}
	if string(header) != protocolHeader {
		return fmt.Errorf("%w: it began with %q", ErrProtocol, header)
	}
	broker, err := net.Dial("tcp", route.Addr)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBroker, err)
	}
	defer broker.Close()
	defer context.AfterFunc(ctx, func() { broker.Close() })()
	_, _ = broker.Write(header) // a failed write shows when we read

	r := relay{program: program, broker: broker, route: route}
	inbound := make(chan error)
	go func() { inbound <- r.fromBroker(toProgram) }()
	err = r.fromProgram(toBroker)
	r.leave()
	return errors.Join(err, <-inbound)
}

type relay struct {
	program, broker net.Conn
	route           Route

	mu sync.Mutex
	// opened and closing say which of these the broker has been sent.
	opened, closing bool
	left            bool
}

func (r *relay) fromProgram(gate Gate) error {
	for methods := newDecoder(r.program); ; {
		m, err := methods.next()
		if err == nil {
			err = r.signIn(&m)
		}
		if errors.Is(err, ErrProtocol) {
			return err
		}
		if err != nil || !gate(&m, func() { r.send(m) }) {
			return nil //nolint:nilerr // any other error is the end of the connection
		}
	}
}

// signIn swaps the program's login and vhost for the real ones.
func (r *relay) signIn(m *Method) error {
	switch m.Kind {
	case connectionStartOK:
		args := fields{rest: frame(m.wire).payload()[4:]}
		properties, _, login, locale := args.longString(), args.shortString(), args.longString(), args.shortString()
		if login != r.route.Program.plain() {
			return fmt.Errorf("%w: a user or password other than the one in its URL", ErrProtocol)
		}
		m.wire = connectionMethod(m.Kind,
			longString(properties), shortString("PLAIN"), longString(r.route.Broker.plain()), shortString(locale))
	case ConnectionOpen:
		m.wire = connectionMethod(m.Kind, shortString(r.route.Vhost), shortString(""), []byte{0})
	}
	return nil
}

func (r *relay) send(m Method) {
	r.mu.Lock()
	r.opened = r.opened || m.Kind == ConnectionOpen
	r.closing = r.closing || m.Kind == ConnectionClose
	r.mu.Unlock()
	_, _ = r.broker.Write(m.wire) // a failed write shows when we read
}

// leave closes the connection in the program's name. A broker that merely sees
// its socket drop may discard the last frames, and never says when it is done.
func (r *relay) leave() {
	r.program.Close()
	r.mu.Lock()
	r.left = true
	opened, closing := r.opened, r.closing
	r.mu.Unlock()

	_ = r.broker.SetDeadline(time.Now().Add(farewellDeadline))
	switch {
	case !opened:
		r.broker.Close()
	case !closing:
		const success, noMethod = "\x00\xc8", "\x00\x00\x00\x00"
		_, _ = r.broker.Write(connectionMethod(ConnectionClose, []byte(success), shortString(""), []byte(noMethod)))
	}
}

func (r *relay) fromBroker(gate Gate) error {
	defer r.program.Close()
	connected := true
	for methods := newDecoder(r.broker); ; {
		m, err := methods.next()
		r.mu.Lock()
		left, opened := r.left, r.opened
		r.mu.Unlock()
		if err != nil {
			if left && !opened {
				return nil
			}
			return fmt.Errorf("%w: %w", ErrBroker, err)
		}
		if m.Kind == ConnectionBlocked && (r.route.AlarmExpected == nil || !r.route.AlarmExpected()) {
			return fmt.Errorf("%w: %s", ErrAlarm, m.ReplyText)
		}
		// A write fails only when the program is gone, which fromProgram sees.
		if connected && !left && !gate(&m, func() { _, _ = r.program.Write(m.wire) }) {
			connected = false
			r.program.Close()
		}
		switch m.Kind {
		case ConnectionClose:
			_, _ = r.broker.Write(connectionMethod(ConnectionCloseOK))
			return nil
		case ConnectionCloseOK:
			return nil
		}
	}
}
