package crash

import (
	"crypto/rand"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"ackbook/grader/crash/amqp"
)

// drainDeadline bounds the reading of a dead program's sockets, which a child of it might hold open.
const drainDeadline = 5 * time.Second

// Worker is one process of the program.
type Worker struct {
	// Name is what the timeline calls it. A process that takes over keeps the name.
	Name string

	run     *Run
	args    []string
	process Process
	login   amqp.Login
	output  output
	// input is nil unless the scenario types to the process.
	input     *os.File
	dialOrder []int
	// killed is set from the moment that the engine decides to kill it.
	killed atomic.Bool
	// These belong to the scenario's goroutine. replaced is set once another process has taken over.
	replaced, toldToStop bool
	// dead closes when the process ends, and gone once all that it wrote is dealt with.
	dead, gone chan struct{}
	exit       ExitStatus
	serving    sync.WaitGroup

	// These are guarded by run.mu, and keep what has closed too.
	sessions             []*session
	channels             []*channel
	connections, traffic int
	// dialled has the addresses that it has tried, in order.
	dialled []int
}

// Start runs the program under the given name.
func (r *Run) Start(name string, args ...string) *Worker { return r.start(name, args, nil) }

func (r *Run) start(name string, args []string, input *os.File) *Worker {
	w := &Worker{
		Name: name, run: r, args: args, dialOrder: r.dialOrder, login: amqp.Login{User: "program", Password: rand.Text()},
		dead: make(chan struct{}), gone: make(chan struct{}),
	}
	w.output.worker = w
	if r.engine.params.EndsByItself {
		r.waited = 0 // running it again is the scenario's doing
	}

	attachments, err := r.attach(w)
	command := w.command(attachments)
	if command.Input = input; err == nil {
		w.process, err = r.host.Start(command)
	}
	if CloseAll(command.Files); err != nil {
		closeTaps(attachments)
		r.Must(err)
	}

	r.mu.Lock()
	r.workers = append(r.workers, w)
	r.mu.Unlock()
	listeners := w.process.Listeners()
	for address, listener := range listeners[:r.engine.params.Addresses] {
		w.serving.Go(func() { w.acceptConnections(address, listener) })
	}
	listeners = listeners[r.engine.params.Addresses:]
	for _, attachment := range attachments {
		if attachment.Serve != nil {
			w.serving.Go(attachment.Serve)
		}
		if attachment.Address != nil {
			listener := listeners[0]
			listeners = listeners[1:]
			w.serving.Go(func() { attachment.Accept(listener) })
		}
	}
	go w.awaitDeath(attachments)
	return w
}

// command gives the first ports to the broker, and the rest to the taps that ask for one.
func (w *Worker) command(attachments []Attachment) Command {
	r, brokers := w.run, w.run.engine.params.Addresses
	c := Command{Args: w.args, Ports: brokers, Dir: r.workDir(), Shared: r.sharedDir(), Output: &w.output}
	for _, attachment := range attachments {
		if c.Files = append(c.Files, attachment.Files...); attachment.Address != nil {
			c.Ports++
		}
	}
	c.Env = func(addrs []string) []string {
		var urls []string
		for _, addr := range addrs[:brokers] {
			u := url.URL{Scheme: "amqp", User: url.UserPassword(w.login.User, w.login.Password), Host: addr, Path: "/"}
			urls = append(urls, u.String())
		}
		env := append([]string{BrokerEnv + "=" + urls[0]}, r.env...)
		if addrs = addrs[brokers:]; brokers > 1 {
			env = append(env, ClusterEnv+"="+strings.Join(urls, ","))
		}
		for _, attachment := range attachments {
			if env = append(env, attachment.Env...); attachment.Address != nil {
				env, addrs = append(env, attachment.Address(addrs[0])...), addrs[1:]
			}
		}
		return env
	}
	return c
}

func (w *Worker) awaitDeath(attachments []Attachment) {
	w.exit = w.process.Wait()
	close(w.dead)
	w.output.flush()
	CloseAll(w.process.Listeners())
	overdue := time.AfterFunc(drainDeadline, func() {
		closeTaps(attachments)
		w.hangUp()
	})
	w.serving.Wait()
	overdue.Stop()
	closeTaps(attachments)

	w.run.mu.Lock()
	defer w.run.mu.Unlock()
	if !w.killed.Load() {
		w.run.record(Event{Kind: Exit, Worker: w})
	}
	close(w.gone)
	w.run.signal()
}

// Kill sends SIGKILL, and returns when the broker has seen the process go.
// What a Hold was keeping back is lost with it.
func (w *Worker) Kill() { w.killAt("") }

func (w *Worker) killAt(point string) {
	r := w.run
	place := len(r.History())
	w.replaced = true
	w.stop()

	// The kill stands after what the process had written, and before what others made of its death.
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, e := range r.events {
		if e.Worker == w {
			place = max(place, i+1)
		}
	}
	r.insert(place, Event{Kind: Killed, Worker: w, Text: point})
}

func (w *Worker) stop() {
	if !isClosed(w.dead) {
		w.killed.Store(true)
		w.process.Kill()
	}
	<-w.gone
}

// Terminate sends SIGTERM.
func (w *Worker) Terminate() {
	w.run.note(Event{Kind: Terminate, Worker: w})
	w.toldToStop = true
	w.process.Terminate()
}

// Cut breaks the process's connections to the broker, and returns when the broker has seen them go.
func (w *Worker) Cut() {
	w.run.note(Event{Kind: Cut, Worker: w})
	for _, s := range w.hangUp() {
		<-s.over
	}
}

func (w *Worker) hangUp() []*session {
	w.run.mu.Lock()
	sessions := slices.Clone(w.sessions)
	w.run.mu.Unlock()
	for _, s := range sessions {
		s.hangUp()
	}
	return sessions
}

// Connections counts those that the process has open to the broker.
func (w *Worker) Connections() (open int) {
	w.run.mu.Lock()
	defer w.run.mu.Unlock()
	for _, s := range w.sessions {
		if s.dialled && !isClosed(s.over) {
			open++
		}
	}
	return open
}

// Exited reports whether the process has ended, and all that it wrote is dealt with.
func (w *Worker) Exited() bool { return isClosed(w.gone) }

// AwaitExit waits for the process to end by itself.
func (w *Worker) AwaitExit() bool { return w.run.Await(w.Exited) }

// Succeeded reports whether the process has ended with exit status 0.
func (w *Worker) Succeeded() bool { return w.Exited() && w.exit == ExitStatus{} }

// Workers returns every process that has been started.
func (r *Run) Workers() []*Worker {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.workers)
}

func (r *Run) anyRunning() bool {
	return slices.ContainsFunc(r.Workers(), func(w *Worker) bool { return !w.Exited() })
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
