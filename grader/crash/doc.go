// Package crash runs a program against a real RabbitMQ, makes things go wrong at
// every point that matters, and audits what became of each message. The program
// may be in any language, and is not changed.
//
//	scenario ── Run ──── publishes, holds, kills, audits ────────┐
//	             │                                               ▼
//	 program ────┼─ AMQP ──────► records, holds, cuts, fails ─► RabbitMQ
//	             └─ other taps ► the same, for a database or an outside service
//
// Three things compose.
//
// A scenario is the workload. It is a function of a [Run], which is one vhost, the
// processes started in it, and every [Event] so far. It publishes messages, starts
// workers, and waits for events, never for time.
//
// [Faults] say what goes wrong. [Engine.Explore] plays the scenario undisturbed and
// lists each [Point] that it passed, such as "before the commit for order41". It then
// plays it again for each point, with one fault there. The scenario is the same every
// time, since any wait injects a fault that is due and replaces a process that was killed.
//
// An [Audit] says what must be true in the end, given a count of each message's effects.
//
//	engine := crash.New(ctx, crash.Params{Broker: node, NewHost: newHost, Dir: dir})
//	result := engine.Explore(func(r *crash.Run) {
//		r.Attach(payments) // a Tap
//		r.Publish("orders", order)
//		r.Start("worker")
//		r.RequireDrained()
//		r.Verify(crash.Audit{Count: r.Effects, Times: crash.ExactlyOnce, Verb: "charged"})
//	}, crash.Kills(), crash.Cuts(), crash.Errors(crash.Request))
//
// The [Result] has a [Finding], worked out from the events, and a timeline.
//
// A [Host] starts the processes, and a [Tap] adds a protocol. A fault that hits a
// server and not the program is made with [Strikes].
//
// Two rules hold throughout. Silence is never a pass: a run that starts no program, an
// audit of no messages and an exploration of no points are errors. And a failure needs
// a machine that was well: after a pause, a signal from outside or a full disk, the run
// is played again, and then ends in an error, not a finding.
package crash
