package crash

import (
	"cmp"
	"context"
	"time"

	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/crash/timeline"
)

// Params say what an Engine runs, and where.
type Params struct {
	Broker *broker.Broker
	// Addresses is how many addresses a process is given for the broker. The default is 1.
	// Each leads to a node of its own, if the broker has that many.
	Addresses int
	// NewHost is called once for each run that overlaps another.
	NewHost func() Host
	// Dir holds the runs' files. The caller removes it.
	Dir string
	// Overlap is how many runs may be under way at once. The default is 1.
	Overlap int
	// EndsByItself is for a program that exits when it has done its job. Otherwise it
	// is a service, which runs until it is stopped.
	EndsByItself bool
	// OwnTraffic is for a program that has messages of its own, as Celery has for control.
	// Those that concern none of the run's then pass unrecorded.
	OwnTraffic bool
	// Record asks for the whole timeline of every run, with the state after each line.
	Record bool
	Limits Limits
}

// Limits bound a program that hangs, spins or floods. A zero field takes its default.
type Limits struct {
	// Patience is how long a program may make no progress. The default is [Patience].
	Patience time.Duration
	// Wait is how long a program may keep busy and do nothing new with any message: 30 s.
	Wait time.Duration
	// Events bounds the events of a run that are progress: 1,500, and 20 more for each message.
	// Ten times as many may be of any kind.
	Events int
	// OutputLines bounds what one process prints: 5,000 lines. It may print 1 MiB for each 5,000.
	OutputLines int
	// Declarations bounds the queues and exchanges of a run: 50.
	Declarations int
	// Points bounds the runs of an exploration: 200.
	Points int
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Patience: cmp.Or(l.Patience, Patience), Wait: cmp.Or(l.Wait, 30*time.Second),
		Events: cmp.Or(l.Events, 1500), OutputLines: cmp.Or(l.OutputLines, 5000),
		Declarations: cmp.Or(l.Declarations, 50), Points: cmp.Or(l.Points, 200),
	}
}

// Engine plays scenarios. It is safe for concurrent use.
type Engine struct {
	params Params
	ctx    context.Context
	slots  slots
	pauses *pauseCounter
}

// New returns an Engine that works until ctx ends. Every run then kills its programs and returns.
func New(ctx context.Context, params Params) *Engine {
	params.Limits, params.Addresses = params.Limits.withDefaults(), max(1, params.Addresses)
	return &Engine{params: params, ctx: ctx, slots: newSlots(max(1, params.Overlap)), pauses: countPauses(ctx)}
}

// Result is what came of a scenario. It has passed if it has neither Err nor Failure.
type Result struct {
	// Err says why the program could not be judged.
	Err     error
	Failure *Finding
	// Remark is what a pass has to say.
	Remark Finding
	// Timeline tells of a failure or a remark. With Record, a pass has one too.
	Timeline []timeline.Line
	// Crashes has the outcome of each fault that an exploration injected.
	Crashes []timeline.Crash
	// Output is the end of what the program printed, after a failure or in a recording.
	Output string
}

// Passed reports whether the program was judged, and found right.
func (r Result) Passed() bool { return r.Err == nil && r.Failure == nil }

// Play plays the scenario with no fault. If the machine disturbs it, it is played again,
// so a scenario keeps its state inside itself.
func (e *Engine) Play(scenario func(*Run)) Result { return e.play(scenario, nil).result() }

// maxPlays bounds the tries at a run that the machine keeps disturbing.
const maxPlays = 3

// play returns a run that has passed, or has failed on a machine that was well, or has an error.
func (e *Engine) play(scenario func(*Run), f *fault) *Run {
	for plays := 1; ; plays++ {
		pauses := e.pauses.count()
		r := e.playOnce(scenario, f)
		if e.ctx.Err() != nil || (r.err == nil && !r.failed()) {
			return r
		}
		disturbance := r.disturbance(e.pauses.count() > pauses)
		if disturbance == nil {
			if r.err == nil && r.onFailure != nil {
				r.onFailure(r.result())
			}
			return r
		}
		if plays == maxPlays {
			r.err = disturbance
			return r
		}
	}
}
