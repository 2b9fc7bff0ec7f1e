// Package demo puts myths about RabbitMQ to the test. Each demo is a short
// experiment, whose acts the [crash.Engine] plays on a real broker, and reports
// only what that broker did.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash"
	"ackbook/grader/crash/servers/broker"
	"ackbook/grader/crash/timeline"
	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/ui/term"
)

// Demo is one myth, and the experiment that tests it.
type Demo struct {
	Name string
	Myth string
	Needs
	acts func(*experiment)
}

// Needs says which broker a demo runs on, and which outage it begins there, if any.
type Needs struct {
	Role   broker.Role
	Outage broker.Outage
}

// Result is what came of a demo.
type Result struct {
	// Version is the broker's.
	Version string
	Acts    []Act
}

// Act is one trial of an experiment.
type Act struct {
	Title    string
	Timeline []timeline.Line
	// Seen is the outcome.
	Seen string
	// Aside is a measurement that differs from run to run.
	Aside string
}

// Names returns the name of each demo in All.
func Names() []string {
	names := make([]string, len(All))
	for i, demo := range All {
		names[i] = demo.Name
	}
	return names
}

// Lookup finds a demo by name. For a name that fits none, the error offers the nearest.
func Lookup(name string) (Demo, error) {
	want := strings.ToLower(name)
	// The start of a name, such as "poison", is nearer to it than any misspelling.
	distance := func(demo Demo) int {
		if strings.HasPrefix(demo.Name, want) {
			return 0
		}
		return levenshtein.ComputeDistance(want, demo.Name)
	}
	nearest := slices.MinFunc(All, func(a, b Demo) int { return distance(a) - distance(b) })
	if nearest.Name != want {
		return Demo{}, fmt.Errorf("no demo is called %q; the nearest is %s", name, nearest.Name)
	}
	return nearest, nil
}

// Run plays each act in a vhost of its own on node, which must have the demo's Role.
func (d Demo) Run(ctx context.Context, node *broker.Broker) (Result, error) {
	dir, err := cachedir.Scratch()
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	e := &experiment{}
	params := crash.Params{Broker: node.For(d.Outage), NewHost: func() crash.Host { return &e.host }, Dir: dir}
	if d.Role == broker.Cluster {
		params.Addresses = lastNode + 1
	}
	e.engine = crash.New(ctx, params)
	if d.acts(e); e.err != nil {
		return Result{}, fmt.Errorf("the %s demo broke off: %w", d.Name, e.err)
	}
	return e.result, nil
}

// experiment plays a demo's acts, until one breaks off.
type experiment struct {
	engine *crash.Engine
	host   host
	result Result
	err    error
}

// act plays a scenario that starts with an empty task_queue.
func (e *experiment) act(title string, scenario func(*stage)) { e.actWith(title, nil, scenario) }

// actWith is act, with arguments for the queue.
func (e *experiment) actWith(title string, args amqp.Table, scenario func(*stage)) {
	if e.err != nil {
		return
	}
	var s stage
	played := e.engine.Play(func(r *crash.Run) {
		s = stage{Run: r, Act: Act{Title: title}, host: &e.host}
		r.DeclareQueueWith(tasks, args)
		scenario(&s)
	})
	if e.err = played.Err; played.Failure != nil {
		e.err = errors.New(played.Failure.What)
	}
	e.result = Result{Version: s.version, Acts: append(e.result.Acts, s.Act)}
}

// Print writes each act: its title, timeline and outcome.
func (r Result) Print(out term.Screen) {
	for i, act := range r.Acts {
		if i > 0 {
			out.Println()
		}
		out.Println(out.Paint(term.Bold, act.Title))
		for line := range strings.Lines(timeline.Format(act.Timeline)) {
			out.Printf("    %s", line)
		}
		out.Paragraph("  Seen: ", strings.TrimSpace(act.Seen+" "+act.Aside))
	}
}
