package main_test

import (
	"slices"
	"testing"
	"time"

	"ackbook/grader/lab"
)

const (
	queue = "replicated_tasks"
	// A task is tried for at least leastTry, and reported within reportLimit.
	leastTry, reportLimit = 3 * time.Second, 8 * time.Second
	// nextDial is the longest from one failed dial to the next: a wait for an answer, and a pause.
	nextDial = 5 * time.Second
)

const ownID = "Make an ID for each line, once, that no other producer will make: rand.Text() from crypto/rand does."

// The orders in which a program's dials reach the nodes.
var onNodeOne, onNodeTwo, onNodeThree = []int{0, 1, 2}, []int{1, 0, 2}, []int{2, 0, 1}

func TestFailover(t *testing.T) {
	lesson := lab.Open(t, lab.Cluster)

	lesson.CheckAll("the worker finds the one node that answers", withOnlyNode(0), withOnlyNode(1), withOnlyNode(2))

	lesson.CheckAll("the worker moves on each time that it loses its node", lab.Play(func(r *lab.Run) {
		worker := startWorker(r)

		for range 3 { // so that it must come back to a node that it has left
			task := r.Task()
			work := r.Hold(lab.Before(lab.Work).Of(task))
			r.Publish(queue, task)
			r.Require(work.Await(), task.Name+" was never done.", whyStuck(r))
			node := worker.Node()
			r.Disconnect(node)
			work.Release()
			r.Require(awaitWhileDialling(r, r.Drained), "The worker did not get "+task.Name+" again.", whyStuck(r))
			r.Reconnect(node)
		}
		requireAllDone(r)
	}), lab.Play(func(r *lab.Run) {
		worker := startWorker(r)
		r.Require(awaitConsumer(r), "The worker did not consume from "+queue+".", whyStuck(r))
		first := r.Events(lab.Consume).Last()
		r.DeleteQueue(queue) // the broker cancels the consumer, and leaves the connection open

		r.Require(r.AwaitConsumer(worker.Name, queue, first), "The broker cancelled the consumer, and the worker did not consume again.",
			"The deliveries can end while the connection stays open. Whenever they end, close it and go on to the next address.")
	}))

	lesson.Check("the worker skips a node that says nothing", func(r *lab.Run) {
		r.DialOrder(onNodeOne...)
		r.Silence(0)
		startWorker(r)

		r.Require(awaitConsumer(r), "The worker is still waiting for node 1.", "amqp.Dial waits 30 seconds for a node that says nothing. Give the dial a timeout.")
	})

	lesson.Check("the worker waits for a cluster that is down", func(r *lab.Run) {
		r.SetReachable(false)
		startWorker(r)

		awaitWhileDialling(r, func() bool { return len(r.Events(lab.Dial)) > 3 })
		r.Watch(15*lab.QuietPeriod, func() bool { return dialsInHaste(r).Any() })
		r.Forbid(dialsInHaste(r), "The worker dials more than 100 times a second.", "Pause after a failed dial, or after each round of them.")
		r.SetReachable(true)
		r.Require(r.AwaitEvent(lab.Consume), "The worker gave up dialling.", "Try the addresses in turn for as long as it takes.")
	})

	lesson.Check("a task is reported only once it is confirmed", func(r *lab.Run) {
		r.Delay(lab.Before(lab.Confirm), lab.QuietPeriod)
		producer := startProducer(r, "producer")

		requireSent(r, producer, r.AwkwardTask(), r.Task())
		requireTrueEnd(r, producer)
		requireQueued(r)
	})

	lesson.Check("each task has a message ID of its own", func(r *lab.Run) {
		task := r.Task()
		alice, bob := startProducer(r, "Alice"), startProducer(r, "Bob")
		for _, producer := range []*lab.Worker{alice, alice, bob} {
			producer.Type(task.Name, task.Body)
		}

		r.Await(func() bool { return len(sent(r, task))+len(unconfirmed(r, task)) == 3 || r.Events(lab.Exit).Any() })
		r.Require(r.Events(lab.Publish).Any(), task.Name+" was not published.", "Publish each line of the input.")
		ids := map[string]bool{}
		for _, m := range r.Published() {
			ids[m.ID] = true
		}
		r.Require(!ids[""] && len(ids) >= len(sent(r, task)), "Three lines read alike, and did not get three message IDs.", ownID)
	})

	lesson.CheckAll("the producer moves on each time that it loses its node", lab.Play(func(r *lab.Run) {
		producer := startProducer(r, "producer")
		requireSent(r, producer, r.Task())

		for range 3 {
			node := producer.Node()
			r.Disconnect(node)
			requireSent(r, producer, r.Task())
			r.Reconnect(node)
		}
		requireQueued(r)
	}), lab.Play(func(r *lab.Run) {
		r.SetReachable(false)
		producer, task := startProducer(r, "producer"), r.Task()
		producer.Type(task.Name, task.Body)
		r.Watch(time.Second, func() bool { return unconfirmed(r, task).Any() || producer.Exited() })
		r.SetReachable(true)

		requireReport(r, producer, task)
	}))

	lesson.CheckAll("a task is sent again whatever goes wrong", lab.Cuts(sendOne), lab.Errors(sendOne, lab.Publish))

	lesson.CheckLong("every task is done when the leader's node is killed", killNodeOne(onNodeOne, onNodeTwo))

	lesson.CheckLong("every task is done when the client's node is killed", killNodeOne(onNodeTwo, onNodeOne), killNodeOne(onNodeOne, onNodeOne))

	lesson.CheckLong("a busy shop costs no task", lab.Outages(func(r *lab.Run) {
		r.Publish(queue, r.Task())
		startWorker(r)

		requireAllDone(r)
	}, lab.Work))

	lesson.CheckLong("without a majority nothing is reported as sent", lab.During(lab.MajorityFrozen, func(r *lab.Run) {
		r.DialOrder(onNodeThree...)
		onRunningNode := startProducer(r, "Alice")
		requireSent(r, onRunningNode, r.Task())
		r.DialOrder(onNodeOne...)
		onFrozenNode := startProducer(r, "Bob")
		requireSent(r, onFrozenNode, r.Task())

		r.BeginOutage()
		requireUnconfirmed(r, onRunningNode, onFrozenNode)
		r.EndOutage()

		r.AwaitLeader(queue)
		for _, producer := range []*lab.Worker{onRunningNode, onFrozenNode} {
			requireSent(r, producer, r.Task())
			requireTrueEnd(r, producer)
		}
		requireQueued(r)
	}), reportsInTime(func(r *lab.Run) { r.SetReachable(false) }), reportsInTime((*lab.Run).Mute), lab.Play(sendAfterIdling))
}

// reportsInTime cuts a producer off, and keeps it from getting any further after that.
func reportsInTime(keepAway func(*lab.Run)) lab.Trial {
	return lab.Play(func(r *lab.Run) {
		producer := startProducer(r, "producer")
		requireSent(r, producer, r.Task())
		keepAway(r)
		producer.Cut()

		requireUnconfirmed(r, producer)
	})
}

// sendAfterIdling shows a producer whose time for a task begins before the task has come, or at an earlier task's failure.
func sendAfterIdling(r *lab.Run) {
	r.CutAt(lab.Before(lab.Confirm))
	producer := startProducer(r, "producer")
	requireSent(r, producer, r.Task())
	r.Watch(reportLimit, producer.Exited)
	r.Observe("has had no task for 8 seconds")
	r.CutAt(lab.Before(lab.Confirm))

	requireSent(r, producer, r.Task())
}

func withOnlyNode(node int) lab.Trial {
	return lab.Play(func(r *lab.Run) {
		r.Disconnect((node+1)%3, (node+2)%3)
		r.Publish(queue, r.AwkwardTask())
		startWorker(r)

		r.Require(awaitConsumer(r), "The worker did not consume from "+queue+".", whyStuck(r))
		requireAllDone(r)
	})
}

func sendOne(r *lab.Run) {
	requireSent(r, startProducer(r, "producer"), r.Task())
	requireQueued(r)
}

// killNodeOne has Alice make the queue through one node, which then leads it, and puts the later clients on another or the same.
func killNodeOne(leader, clients []int) lab.Trial {
	return lab.During(lab.NodeKilled, func(r *lab.Run) {
		r.DialOrder(leader...)
		first := startProducer(r, "Alice")
		requireSent(r, first, r.Task())
		requireTrueEnd(r, first)

		r.DialOrder(clients...)
		outliveNodeOne(r)
	})
}

// outliveNodeOne has it killed while one task is being worked on, and another waits.
func outliveNodeOne(r *lab.Run) {
	producer := startProducer(r, "Bob")
	requireSent(r, producer, r.Task())
	work := r.Hold(lab.Before(lab.Work))
	r.Start("worker")
	r.Require(work.Await(), "The worker took no task.", whyStuck(r))

	r.BeginOutage()
	r.RequireReplicated(queue)
	during := r.Task()
	producer.Type(during.Name, during.Body)
	r.AwaitLeader(queue)
	work.Release()
	requireReport(r, producer, during)
	requireSent(r, producer, r.Task())

	r.Await(func() bool { return len(r.Audit(r.Effects())) == 0 })
	r.RequireRunning()
	r.Verify(lab.Audit{Count: r.Effects})
}

func startWorker(r *lab.Run) *lab.Worker {
	r.Show(lab.Dial)
	r.SetPatience(nextDial)
	return r.Start("worker")
}

func awaitConsumer(r *lab.Run) bool {
	return awaitWhileDialling(r, func() bool { return r.Events(lab.Consume).Any() })
}

// awaitWhileDialling waits for as long as the dials could be those of a program that picks addresses at random.
func awaitWhileDialling(r *lab.Run, done func() bool) bool {
	const mostDials, mostToOneNode = 35, 12
	for earlier := len(r.Events(lab.Dial)); !done(); {
		dials := r.Events(lab.Dial)[earlier:]
		toOthers := dials.Where(func(e lab.Event) bool { return e.Text != dials[0].Text })
		if len(dials) > mostDials || (len(dials) > mostToOneNode && !toOthers.Any()) ||
			!r.Await(func() bool { return done() || len(r.Events(lab.Dial)) > earlier+len(dials) }) {
			return done()
		}
	}
	return true
}

func startProducer(r *lab.Run, name string) *lab.Worker {
	r.Show(lab.Dial)
	r.ShowPrinted("Sent ", "Unconfirmed ")
	r.SetPatience(reportLimit + lab.Patience)
	return r.StartWithInput(name, "send")
}

func sent(r *lab.Run, task lab.Message) lab.Events { return r.Printed("Sent " + task.Name) }
func unconfirmed(r *lab.Run, task lab.Message) lab.Events {
	return r.Printed("Unconfirmed " + task.Name)
}

// requireSent gives the producer the tasks, one after the other. On a crowded machine a task may rightly
// run out of time, so a producer that did reach a node gets two more chances.
func requireSent(r *lab.Run, producer *lab.Worker, tasks ...lab.Message) {
	for _, task := range tasks {
		for tries := 1; ; tries, task = tries+1, r.Task() {
			if producer.Type(task.Name, task.Body); requireReport(r, producer, task) {
				break
			}
			calls := r.Events(lab.Dial, lab.Publish).By(producer).Since(r.Events(lab.Input).Last())
			r.Require(tries < 3 && len(calls) > len(calls.Failed()), task.Name+" was not sent, although a node could take it.", whyStuck(r))
		}
	}
}

// requireReport fails the run unless the producer says what is true of the task. It returns whether that was Sent.
func requireReport(r *lab.Run, producer *lab.Worker, task lab.Message) bool {
	reported := func() bool { return sent(r, task).Any() || unconfirmed(r, task).Any() }
	r.Await(func() bool { return reported() || producer.Exited() })
	r.Require(reported(), task.Name+" was not reported.", "Print Sent or Unconfirmed, a space and the task, before you read the next line.")
	report := slices.Concat(sent(r, task), unconfirmed(r, task))
	r.Forbid(report[1:], task.Name+" was reported twice.", "Print one line for each task, when its attempts are over.")
	if sent(r, task).Any() {
		requireConfirmed(r, task)
		return true
	}
	r.Excuse(task)
	if report[0].At.Sub(r.Events(lab.Input).Of(task).First().At) < leastTry {
		r.Forbid(report, task.Name+" was given up in under 3 seconds.", "A failover takes a moment. After any failure, send it again through the next address.")
	}
	return false
}

func requireConfirmed(r *lab.Run, task lab.Message) {
	report := sent(r, task)
	before := r.History().Until(report[0]).Of(task)
	for _, confirm := range before.OfKind(lab.Confirm) {
		if !before.OfKind(lab.Publish).Until(confirm).Last().Injected {
			return
		}
	}
	why := "No confirm had come. A timeout or a lost connection is no answer: send it again, or report it as unconfirmed."
	switch publish := r.Events(lab.Publish).Of(task).Last(); {
	case publish.Unconfirmed:
		why = "It was published on a channel without confirms. Turn them on for each new channel, and wait for the answer."
	case before.Since(publish).OfKind(lab.Refuse).Any():
		why = "The broker answered with a nack. Only a true confirm says that the queue has it."
	case before.Since(publish).OfKind(lab.Confirm).Any():
		why = "It reached no queue, and was confirmed all the same. Publish as mandatory, and look for the return."
	}
	r.Forbid(report, task.Name+" was reported as sent, and the broker had not taken it.", why)
}

// requireUnconfirmed gives each producer a task that cannot be confirmed.
func requireUnconfirmed(r *lab.Run, producers ...*lab.Worker) {
	tasks := r.Tasks(len(producers))
	for i, task := range tasks {
		producers[i].Type(task.Name, task.Body)
	}
	silent := func(task lab.Message) bool { return !sent(r, task).Any() && !unconfirmed(r, task).Any() }
	r.Watch(reportLimit+2*time.Second, func() bool { return !slices.ContainsFunc(tasks, silent) })
	for i, task := range tasks {
		if silent(task) {
			failAsSilent(r, producers[i], task)
		}
		if requireReport(r, producers[i], task) {
			r.Forbid(sent(r, task), task.Name+" was confirmed by one node alone.", "That is its only copy. A quorum queue confirms when a majority has the message.")
		}
	}
}

func requireTrueEnd(r *lab.Run, producer *lab.Worker) {
	r.Show(lab.Exit)
	producer.EndInput()
	r.Require(producer.AwaitExit(), "The producer did not exit.", "It ends when its input does.")
	allSent := !r.Printed("Unconfirmed task-").By(producer).Any()
	r.Require(producer.Succeeded() == allSent, "The producer's exit status is wrong.", "Exit with status 1 if any task was unconfirmed, and otherwise with 0.")
}

func requireQueued(r *lab.Run) {
	queued := lab.Count(r.Take(queue))
	r.RequireAtLeastOnce(func() map[string]int { return queued })
	for _, m := range r.Published() {
		whole := slices.ContainsFunc(r.Made(), func(task lab.Message) bool { return task.Body == m.Body })
		r.Require(whole, m.Name+" was published with another body.", "The body is the whole line, without its line end.")
	}
	r.RequireMessageIDs(r.Published(), ownID)
	r.RequireDurable()
}

func requireAllDone(r *lab.Run) {
	r.RequireDrained()
	r.RequireAtLeastOnce(r.Effects)
	r.RequireWholeBodies()
	r.RequireManualAck()
	r.RequireDurable()
}

// dialsInHaste returns a dial that came less than half a second after the fiftieth before it.
func dialsInHaste(r *lab.Run) lab.Events {
	dials := r.Events(lab.Dial)
	for i := 50; i < len(dials); i++ {
		if dials[i].At.Sub(dials[i-50].At) < time.Second/2 {
			return dials[i : i+1]
		}
	}
	return nil
}

func whyStuck(r *lab.Run) string {
	dials := r.Events(lab.Dial).Since(r.Events(lab.Cut).Last())
	switch last := dials.Last(); {
	case !r.Dialled():
		return "It dialled none of the addresses that shop.URLs() gives."
	case !dials.Any():
		return "It did not dial again. When a connection ends, go on to the next address."
	case len(dials.Failed()) == len(dials):
		return "It dialled no node that was up. Take every address in turn, and after the last begin again with the first."
	default:
		return "It reached " + last.Text + ". Set everything up again on each new connection."
	}
}

func failAsSilent(r *lab.Run, producer *lab.Worker, task lab.Message) {
	calls := r.Events(lab.Publish, lab.Dial, lab.OpenChannel, lab.Declare, lab.ConfirmMode, lab.CloseChannel).By(producer)
	last := calls.Since(r.Events(lab.Input).Of(task).First()).Last()
	r.FailWith(lab.Finding{What: task.Name + " was not reported within 8 seconds.", Why: whySilent(last), Blame: last})
}

func whySilent(lastCall lab.Event) string {
	switch lastCall.Kind {
	case lab.Publish:
		return "Its last call was a publish, and no confirm can come. Put a time limit on the wait, and on all the attempts together."
	case lab.CloseChannel:
		return "Its last call was a close. Close waits for a reply that a frozen node never sends, so use conn.CloseDeadline."
	default:
		return "Its last call was to set up a connection. Any call can hang on a frozen node, so one time limit must cover them all."
	}
}
