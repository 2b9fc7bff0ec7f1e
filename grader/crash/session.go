package crash

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"ackbook/grader/crash/amqp"
	"ackbook/grader/crash/servers/broker"
)

// Limits on what passes between one process and the broker.
const (
	maxDials       = 15_000
	maxConnections = 200
	maxChannels    = 500
	maxTraffic     = 8 << 20
)

var errUnreachable = errors.New("no answer")

// session is one AMQP connection of a worker, as the tap shows it.
type session struct {
	worker *Worker
	// address says which of the process's addresses it dialled.
	address int
	conn    net.Conn
	reader  *bufio.Reader
	// hangUp breaks the connection and closes broken. over closes when the broker has seen it go.
	hangUp       func()
	broken, over chan struct{}

	// These are guarded by run.mu. Channel 0 stands for the connection itself.
	dialled  bool
	node     int
	channels map[uint16]*channel
}

func (w *Worker) acceptConnections(address int, listener net.Listener) {
	for r := w.run; ; {
		conn, err := listener.Accept()
		if err != nil {
			if !errors.Is(err, net.ErrClosed) {
				r.Abort(fmt.Errorf("cannot take the program's connection: %w", err))
			}
			return
		}
		s := &session{
			worker: w, address: address, conn: conn, reader: bufio.NewReaderSize(conn, 16),
			broken: make(chan struct{}), over: make(chan struct{}), channels: map[uint16]*channel{},
		}
		s.hangUp = sync.OnceFunc(func() {
			close(s.broken)
			conn.Close()
		})
		r.mu.Lock()
		if w.sessions = append(w.sessions, s); len(w.sessions) > maxDials {
			r.stopLocked(Spins)
		}
		r.mu.Unlock()
		w.serving.Go(s.serve)
	}
}

func (s *session) serve() {
	defer s.hangUp()
	r, lease := s.worker.run, s.worker.run.vhost.lease
	var err error
	if s.admit() {
		abandoned, abandon := context.WithCancel(context.Background())
		defer abandon()
		go s.abandonIfUnresponsive(abandon)
		err = amqp.Relay(abandoned, watchedConn{s.conn, s}, amqp.Route{
			Program: s.worker.login, Broker: amqp.Login{User: lease.User, Password: lease.Password},
			Addr: lease.Addrs[s.node%len(lease.Addrs)], Vhost: lease.Vhost, AlarmExpected: r.expectsAlarm,
		}, s.gate((*channel).fromProgram), r.unlessMuted(s.gate((*channel).fromBroker)))
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case errors.Is(err, amqp.ErrProtocol):
		r.record(Event{Kind: BrokerError, Worker: s.worker, Wire: amqp.Method{ReplyText: err.Error()}})
	case err != nil && (!r.interrupted || errors.Is(err, amqp.ErrAlarm)):
		r.machineFault = err
	case errors.Is(err, amqp.ErrBroker) && s.node == 0 && lease.Outage() == broker.NodeKilled && len(s.channels) > 0:
		r.record(Event{Kind: Cut, Worker: s.worker, Text: "from " + nodeName(s.node)})
	}
	s.closeChannels()
	close(s.over)
	r.signal()
}

// abandonIfUnresponsive keeps the end of a connection from waiting for a broker that is in an outage.
func (s *session) abandonIfUnresponsive(abandon func()) {
	select {
	case <-s.broken:
	case <-s.worker.dead:
	}
	r := s.worker.run
	r.mu.Lock()
	unresponsive := r.outage.unresponsive
	r.mu.Unlock()
	select {
	case <-unresponsive.Done():
		abandon()
	case <-s.over:
	}
}

func (r *Run) expectsAlarm() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.alarmExpected
}

// admit records the dial, and reports whether it succeeds. A connection that says
// nothing only probes the port, and is no dial.
func (s *session) admit() bool {
	if _, err := s.reader.Peek(1); err != nil {
		return false
	}
	r, e := s.worker.run, Event{Kind: Dial, Worker: s.worker}
	h, ok := r.beforeEvent(e, s.broken)
	silent := false
	ok = ok && r.afterEvent(e, s.broken, func(e *Event) {
		if s.node = s.worker.nodeAt(s.address); r.engine.params.Addresses > 1 {
			e.Text = nodeName(s.node)
		}
		if silent = r.silentNodes[s.node]; silent {
			e.Note = "it accepts, and then says nothing"
		}
		if e.Injected = h != nil && h.action == fail; e.Injected || silent || r.unreachable || r.downNodes[s.node] {
			e.Err = errUnreachable
		}
		if s.dialled = e.Err == nil; s.dialled {
			if s.worker.connections++; s.worker.connections > maxConnections+2*len(r.messages) {
				r.stopLocked(Spins)
			}
		}
	}, nothing)
	if silent {
		_, _ = io.Copy(io.Discard, s.reader) // until the program gives up
	}
	return ok && s.dialled
}

// watchedConn tells the session when the tap closes it, so that no Hold outlasts its connection.
type watchedConn struct {
	net.Conn
	session *session
}

func (c watchedConn) Read(p []byte) (int, error) { return c.session.reader.Read(p) }

func (c watchedConn) Close() error {
	c.session.hangUp()
	return nil
}

// gate turns the methods of one direction into events. read says what a method
// means, and returns how it changes the channel if it is let through.
func (s *session) gate(read func(*channel, *Event) (apply func())) amqp.Gate {
	r := s.worker.run
	return func(m *amqp.Method, forward func()) bool {
		if m.Kind == amqp.Heartbeat {
			forward()
			return true
		}
		if limit := r.engine.params.Limits.Declarations; r.vhost.track(*m) > limit {
			r.Stop(Finding{
				What: fmt.Sprintf("The program declared more than %d queues and exchanges.", limit),
				Why:  "Each costs the broker memory. Look for a loop that declares a new name each time.",
			})
		}
		e := Event{Worker: s.worker, Wire: *m}
		if m.Kind.CarriesMessage() {
			r.identify(&e)
		}
		if r.onMethod != nil {
			r.onMethod(*m)
		}
		r.mu.Lock()
		c := s.channel(*m)
		e.channel = c
		requested, apply := c.requested, read(c, &e)
		r.mu.Unlock()
		if m.Kind == amqp.ConnectionBlocked {
			e.Kind = Blocked
		}

		if err := c.feed(*m, requested); err != nil {
			r.Abort(err)
			return false
		}
		h, ok := r.beforeEvent(e, s.broken)
		if e.Kind == Publish && h != nil && (h.action == fail || h.action == failLate) {
			c.awaitAnswers()
		}
		return ok && r.afterEvent(e, s.broken, func(e *Event) {
			c.reroute(m, e, h)
			apply()
			c.follow(*e)
			r.dropIfForeign(e)
		}, forward)
	}
}

// channel returns the state of the method's channel, new if the method opens it.
func (s *session) channel(m amqp.Method) *channel {
	w, ch := s.worker, s.channels[m.Channel]
	if ch == nil || m.Kind == amqp.ChannelOpen {
		ch = newChannel(s)
		s.channels[m.Channel] = ch
		w.channels = append(w.channels, ch)
	}
	if w.traffic += len(m.Body); w.traffic > maxTraffic || len(w.channels) > maxChannels {
		w.run.stopLocked(Spins)
	}
	return ch
}

func (s *session) closeChannels() {
	for _, ch := range s.channels {
		ch.close()
	}
}
