package crash

import (
	"fmt"
	"slices"

	"ackbook/grader/crash/amqp"
)

// A process has an address for each node. Nodes are counted from 0 here, and from 1 on a timeline.
// If the broker is a single node, every address leads to it, and the tap alone tells them apart.

func nodeName(node int) string { return fmt.Sprintf("node %d", node+1) }

// DialOrder decides which node each address leads to, for the processes that are started from now on:
// the first address that a process dials leads to the first of these nodes, and so on.
// So a scenario can put a program on a node, whichever address that program prefers.
func (r *Run) DialOrder(nodes ...int) {
	if len(nodes) != r.engine.params.Addresses {
		r.Must(fmt.Errorf("%w: its dial order does not name each node", ErrScenario))
	}
	r.dialOrder = nodes
}

// nodeAt returns the node behind one of the process's addresses. The caller holds run.mu.
func (w *Worker) nodeAt(address int) int {
	if w.dialOrder == nil {
		return address
	}
	if !slices.Contains(w.dialled, address) {
		w.dialled = append(w.dialled, address)
	}
	return w.dialOrder[slices.Index(w.dialled, address)]
}

// Disconnect cuts the programs' connections to the nodes, and refuses their dials from now on.
func (r *Run) Disconnect(nodes ...int) {
	var sessions []*session
	r.mu.Lock()
	for _, node := range nodes {
		r.downNodes[node] = true
		r.record(Event{Kind: Aside, Text: nodeName(node) + " cannot be reached", Injected: true})
	}
	for _, w := range r.workers {
		for _, s := range w.sessions {
			if s.dialled && r.downNodes[s.node] && !isClosed(s.over) {
				sessions = append(sessions, s)
				r.record(Event{Kind: Cut, Worker: w, Text: "from " + nodeName(s.node)})
			}
		}
	}
	r.mu.Unlock()
	for _, s := range sessions {
		s.hangUp()
		<-s.over
	}
}

// Reconnect lets dials to the node succeed again.
func (r *Run) Reconnect(node int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.downNodes, node)
	r.record(Event{Kind: Aside, Text: nodeName(node) + " can be reached again"})
}

// Silence makes the node accept each new connection and then say nothing, as a frozen one does.
func (r *Run) Silence(node int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.silentNodes[node] = true
}

// Mute lets dials succeed, and from then on keeps from the programs all that the broker sends,
// as if each node froze just after the handshake.
func (r *Run) Mute() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.muted, r.interrupted = true, true
	r.record(Event{Kind: Aside, Text: "answers a dial, and nothing after that", Injected: true})
}

func (r *Run) unlessMuted(gate amqp.Gate) amqp.Gate {
	return func(m *amqp.Method, forward func()) bool {
		r.mu.Lock()
		dropped := r.muted && (m.Channel != 0 || m.Kind == amqp.Heartbeat)
		r.mu.Unlock()
		return dropped || gate(m, forward)
	}
}

// Node returns the node that the process has last connected to.
func (w *Worker) Node() int {
	w.run.mu.Lock()
	defer w.run.mu.Unlock()
	for _, s := range slices.Backward(w.sessions) {
		if s.dialled {
			return s.node
		}
	}
	return 0
}
