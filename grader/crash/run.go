package crash

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"ackbook/grader/crash/amqp"
)

// ErrScenario is wrapped by errors that are a mistake in the scenario, and none of the program's.
var ErrScenario = errors.New("the check itself is faulty")

// Run is one playing of a scenario. Its methods are for the scenario's own goroutine,
// unless they only look at the history. Those that cannot do their job end the run
// with an error.
type Run struct {
	engine *Engine
	*slot
	// fault is what this run explores, if anything.
	fault *Hold

	// These belong to the scenario's goroutine.
	patience time.Duration
	// waited is the time since the count of firsts was seenFirsts.
	waited            time.Duration
	seenFirsts        int
	faultInjected     bool
	reviving, mayExit bool
	revivals          int
	taps              []Tap
	onMethod          func(amqp.Method)
	env               []string
	cleanups          []func()
	explainers        []func(Finding) (Finding, bool)
	shownKinds        map[Kind]bool
	shownPrints       []string
	auditResults      auditResults
	remark            Finding
	failure           *Finding
	err               error
	brokerWasSlow     bool
	pingedAt          time.Time
	pingTook          time.Duration
	// starved is set if the machine has held up a process at each tick since the last ping.
	starved bool
	// stalled is set when the last wait gave up on a program that had something to do.
	stalled   bool
	dialOrder []int
	onStall   func(string)
	onFailure func(Result)

	// wake is signalled whenever something below changes.
	wake chan struct{}

	mu       sync.Mutex
	events   Events
	progress int
	// firsts has each kind of progress that has been made on each message.
	firsts   map[Point]bool
	messages []Message
	index    messageIndex
	workers  []*Worker
	holds    []*Hold
	// delays counts the frames and calls that a Hold is keeping back for a time.
	delays int
	// pending counts the messages of each queue that are neither acked nor dropped.
	pending                map[string]int
	unreachable            bool
	downNodes, silentNodes map[int]bool
	muted                  bool
	outage                 outage
	// alarmExpected is set once the scenario has asked for an alarm.
	alarmExpected bool
	// interrupted is set once the scenario has stopped the broker, whose connections may then break.
	interrupted bool
	// stop is a failure that ends the run at once, such as a limit that the program has passed.
	stop *Finding
	// machineFault is a failure that a tap has met.
	machineFault error
}

// Finding is a failure, or a remark, in words.
type Finding struct {
	// What says what happened, in one sentence. The timeline tells of the messages that it names.
	What string
	// Why gives the cause. It is worded alike for all programs that make one mistake.
	Why string
	// Topic is for a caller that files causes under names of its own.
	Topic string
	// Blame is the event at fault, or zero.
	Blame Event
}

// String sets the two parts apart by an empty line.
func (f Finding) String() string { return strings.TrimSpace(f.What + "\n\n" + f.Why) }

// playOnce runs the scenario to its end, and leaves nothing of it but the record.
func (e *Engine) playOnce(scenario func(*Run), f *fault) *Run {
	slot := e.slots.take()
	defer e.slots.pass(slot)

	r := &Run{
		engine: e, slot: slot, patience: e.params.Limits.Patience,
		shownKinds: map[Kind]bool{}, wake: make(chan struct{}, 1), pending: map[string]int{}, firsts: map[Point]bool{},
		downNodes: map[int]bool{}, silentNodes: map[int]bool{},
	}
	r.outage.reset()
	// A failure ends the goroutine, as it does a test's.
	done, returned := make(chan struct{}), false
	go func() {
		defer close(done)
		defer r.finish()
		defer func() { r.checkScenario(recover(), returned) }()
		r.Must(slot.prepare(e))
		if f != nil {
			r.fault = r.addHold(*f)
		}
		scenario(r)
		returned = true
	}()
	<-done
	return r
}

// checkScenario keeps a scenario from passing by accident.
func (r *Run) checkScenario(panicked any, returned bool) {
	switch {
	case panicked != nil:
		r.err = fmt.Errorf("%w: it panicked: %v\n%s", ErrScenario, panicked, debug.Stack())
	case r.err != nil || r.failed():
	case !returned:
		r.err = fmt.Errorf("%w: it stopped and gave no reason", ErrScenario)
	case len(r.Workers()) == 0:
		r.err = fmt.Errorf("%w: it started no program", ErrScenario)
	}
}

func (r *Run) finish() {
	r.mu.Lock()
	workers, told, stop := r.workers, len(r.events), r.stop
	r.mu.Unlock()
	for _, w := range workers {
		w.stop()
	}
	r.events, r.stop = r.events[:told], stop // tidying up is no part of the story
	if r.host != nil {
		r.host.Reset()
	}
	for _, cleanup := range r.cleanups {
		cleanup()
	}
	// A verdict stands only if the broker was well to the end.
	health := r.endOutage()
	if r.vhost != nil {
		health = cmp.Or(health, r.ping())
		health = cmp.Or(r.vhost.alarm(), r.machineFault, r.err, health)
	}
	r.err = cmp.Or(r.engine.ctx.Err(), health, r.err)
	r.clear()
}

func (r *Run) failed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failure != nil || r.stop != nil
}

// Must ends the run with err, unless that is nil. It is for what is no fault of the program's.
func (r *Run) Must(err error) {
	if err != nil {
		r.err = err
		runtime.Goexit()
	}
}

// Abort is Must for a tap's own goroutines, which go on.
func (r *Run) Abort(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.machineFault = cmp.Or(r.machineFault, err)
	r.signal()
}

// Report records a failure and goes on. Only a run's first failure counts.
func (r *Run) Report(f Finding) {
	if f.What == "" {
		r.Must(fmt.Errorf("%w: it failed and did not say what happened", ErrScenario))
	}
	if r.failure == nil {
		r.failure = &f
	}
}

// Fail ends the run with a failure.
func (r *Run) Fail(what, why string) { r.FailWith(Finding{What: what, Why: why}) }

// FailWith is Fail for a whole Finding.
func (r *Run) FailWith(f Finding) {
	r.Report(f)
	runtime.Goexit()
}

// Require fails the run unless ok.
func (r *Run) Require(ok bool, what, why string) {
	if !ok {
		r.Fail(what, why)
	}
}

// Forbid fails the run if there are any such events, and blames the first.
func (r *Run) Forbid(events Events, what, why string) {
	if events.Any() {
		r.FailWith(Finding{What: what, Why: why, Blame: events[0]})
	}
}

// Stop ends the run with a failure as soon as it can. It is for a tap's own goroutines.
func (r *Run) Stop(f Finding) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopLocked(f)
}

func (r *Run) stopLocked(f Finding) {
	if r.stop == nil {
		r.stop = &f
	}
	r.signal()
}

// Remark gives a run that passes something to say, with the timeline of the messages that it names.
func (r *Run) Remark(what, why string) { r.remark = Finding{What: what, Why: why} }

// Share makes a resource in files. The programs may write the files that open makes in
// dir, and get env in their environment; done runs after the last has ended.
func (r *Run) Share(open func(dir string) (env string, done func(), err error)) {
	env, done, err := open(r.sharedDir())
	r.Must(err)
	r.env = append(r.env, env)
	r.Cleanup(done)
}

// Cleanup calls done when the run's last process has ended.
func (r *Run) Cleanup(done func()) { r.cleanups = append(r.cleanups, done) }

// result tells the story of a finished run.
func (r *Run) result() Result {
	switch {
	case r.err != nil:
		return Result{Err: r.err}
	case r.failed():
		f := r.diagnose()
		return Result{Failure: &f, Timeline: r.timeline(f), Output: r.lastOutput()}
	case r.engine.params.Record:
		return Result{Remark: r.remark, Timeline: r.recording(Finding{}), Output: r.allOutput()}
	case r.remark.What != "":
		return Result{Remark: r.remark, Timeline: r.timeline(r.remark)}
	default:
		return Result{}
	}
}
