package lab

import (
	"context"
	"encoding/json"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"ackbook/grader/crash"
	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/internal/judge/protocol"
	"ackbook/grader/internal/judge/verdict"
)

// Trait says how a lesson differs from the usual one, whose program is a
// consumer that runs until it is stopped.
type Trait int

const (
	// Producer is for a program that ends by itself.
	Producer Trait = iota
	// RestartsBroker is for a lesson that calls RestartBroker. It gets a node apart.
	RestartsBroker
	// Cluster is for a program that is given three addresses. They lead to three nodes only
	// [During] an outage. Otherwise one node serves them all, which is far quicker.
	Cluster
)

// clusterSize is the number of addresses in a Cluster lesson.
const clusterSize = 3

// Runs mostly wait, so many overlap. Among a class's programs that would be no quicker,
// and runs that follow one another can share a vhost and a sandbox. Long runs hardly use the processor.
const maxOverlap, minOverlap, minLongOverlap = 16, 2, 8

// Lesson runs the checks of one exercise, all at once.
type Lesson struct {
	t      *testing.T
	setup  protocol.Setup
	params crash.Params
	// ctx ends on Ctrl-C. Every run then kills its programs, and the test ends as usual.
	ctx context.Context
	// engines holds a function that returns the engine for each engineKey.
	engines sync.Map
	// steps gives the step that teaches each topic.
	steps    map[string]int
	progress func(string)
	// tellGrader is nil under plain `go test`.
	tellGrader func(protocol.Update)

	// added ends when the test has added all its checks.
	added     context.Context
	markAdded func()
	// quick counts the checks that a long one waits for.
	quick       sync.WaitGroup
	quickFailed atomic.Bool
	// The grader hears of one failure, one stall and one long check.
	firstFailure, firstStall, firstLong sync.Once
}

// Open gets a broker and the program to judge: the one that the grader names,
// or else the one in the test's own folder.
func Open(t *testing.T, traits ...Trait) *Lesson {
	t.Helper()
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	t.Cleanup(stop)
	l := &Lesson{t: t, ctx: ctx, steps: map[string]int{}, progress: func(news string) { t.Log(news) }}

	if setup, graded := os.LookupEnv(protocol.Env); graded {
		l.tellGrader = openUpdates()
		l.progress = func(news string) { l.tellGrader(protocol.Update{Progress: news}) }
		l.must(json.Unmarshal([]byte(setup), &l.setup))
	} else {
		l.setup = l.ownSetup(l.progress)
	}

	l.connect(traits)
	return l
}

// connect gets a broker, and an engine for the program that l.setup names.
func (l *Lesson) connect(traits []Trait) {
	l.t.Helper()
	l.added, l.markAdded = context.WithCancel(l.ctx)
	role := broker.Shared
	if slices.Contains(traits, RestartsBroker) {
		role = broker.Restartable
	}
	node, err := broker.Open(l.ctx, role, l.progress)
	l.must(err)
	l.params = crash.Params{
		Broker: node, Dir: l.t.TempDir(), Overlap: max(minOverlap, maxOverlap/(1+l.setup.Peers)),
		NewHost:      func() crash.Host { return host{l.setup.Sandbox.NewBox(), l.setup.Program} },
		EndsByItself: slices.Contains(traits, Producer), Record: l.setup.Record,
	}
	if slices.Contains(traits, Cluster) {
		l.params.Addresses = clusterSize
	}
}

type engineKey struct {
	outage broker.Outage
	long   bool
}

// engineFor returns the one engine for such trials. The first call for an outage starts the broker that has it.
func (l *Lesson) engineFor(outage broker.Outage, long bool) (*crash.Engine, error) {
	engine, _ := l.engines.LoadOrStore(engineKey{outage, long}, sync.OnceValues(func() (*crash.Engine, error) {
		params := l.params
		if long {
			params.Overlap = max(params.Overlap, minLongOverlap)
		}
		if outage == 0 {
			return crash.New(l.ctx, params), nil
		}
		role := broker.Cluster
		if outage == Alarm {
			role = broker.Restartable
		}
		node, err := broker.Open(l.ctx, role, l.progress)
		if err != nil {
			return nil, err
		}
		params.Broker = node.For(outage)
		return crash.New(l.ctx, params), nil
	}))
	return engine.(func() (*crash.Engine, error))()
}

// Teaches says which step explains a topic. A failure with that cause is shown under that
// step, whichever check has met it. Call it before adding any check.
func (l *Lesson) Teaches(topic string, step int) { l.steps[topic] = step }

// Check adds a check that plays the scenario once.
func (l *Lesson) Check(name string, scenario func(*Run)) {
	l.t.Helper()
	l.CheckAll(name, Play(scenario))
}

// CheckKills adds a check of [Kills].
func (l *Lesson) CheckKills(name string, scenario func(*Run)) {
	l.t.Helper()
	l.CheckAll(name, Kills(scenario))
}

// CheckCuts adds a check of [Cuts].
func (l *Lesson) CheckCuts(name string, scenario func(*Run)) {
	l.t.Helper()
	l.CheckAll(name, Cuts(scenario))
}

// CheckAll adds a check that passes if each of the trials does.
func (l *Lesson) CheckAll(name string, trials ...Trial) {
	l.t.Helper()
	l.add(name, func() verdict.Check {
		check := l.judge(name, trials, false)
		if check.Status != verdict.Pass {
			l.quickFailed.Store(true)
		}
		return check
	}, &l.quick)
}

// CheckLong is CheckAll for trials that take seconds. It runs only when all the checks that are
// not long have passed, so long checks come last.
func (l *Lesson) CheckLong(name string, trials ...Trial) {
	l.t.Helper()
	l.add(name, func() verdict.Check {
		<-l.added.Done()
		if l.quick.Wait(); l.quickFailed.Load() {
			return verdict.Check{Name: name, Status: verdict.NotStarted, Message: "This check takes some seconds, so it runs when all the others have passed."}
		}
		l.firstLong.Do(func() { l.tellNews(protocol.Update{LongCheck: name}) })
		return l.judge(name, trials, true)
	}, new(sync.WaitGroup))
}

// add runs a check as a subtest, and counts it in group.
func (l *Lesson) add(name string, judge func() verdict.Check, group *sync.WaitGroup) {
	l.t.Helper()
	l.t.Run(name, func(t *testing.T) {
		t.Helper()
		// Started before t.Parallel, which would let only as many wait as there are cores.
		judged := make(chan verdict.Check, 1)
		group.Go(func() { judged <- l.tell(judge()) })
		t.Parallel() // which returns when the other checks have all been added
		l.markAdded()
		l.log(t, <-judged)
	})
}

func (l *Lesson) tell(check verdict.Check) verdict.Check {
	l.tellNews(protocol.Update{Check: &check})
	return check
}

func (l *Lesson) tellFirstFailure(name string, failed crash.Result) {
	l.firstFailure.Do(func() {
		check := l.verdict(name, []crash.Result{failed})
		l.tellNews(protocol.Update{Failure: &check})
	})
}

func (l *Lesson) tellStall(waitingFor string) {
	l.firstStall.Do(func() { l.tellNews(protocol.Update{Waiting: waitingFor}) })
}

func (l *Lesson) tellNews(update protocol.Update) {
	if l.tellGrader != nil {
		l.tellGrader(update)
	}
}

// log gives the verdict to plain `go test`.
func (l *Lesson) log(t *testing.T, check verdict.Check) {
	t.Helper()
	switch {
	case l.tellGrader != nil:
	case check.Status == verdict.Pass:
		t.Log(check.Story())
	case check.Status == verdict.NotStarted:
		t.Skip(check.Message)
	default:
		t.Errorf("\n%s\nTo replay, set %s=%d", check.Story(), seedEnv, l.setup.Seed)
	}
}
