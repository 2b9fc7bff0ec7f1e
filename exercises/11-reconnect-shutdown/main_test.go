package main_test

import (
	"slices"
	"testing"
	"time"

	"ackbook/exercises/shop"
	"ackbook/grader/lab"
)

const (
	queue    = "task_queue"
	farewell = "Shutting down"
	noPause  = "The worker redials with no pause to speak of."
	// leastPause leaves room for a ticker of 100 ms on a busy machine.
	leastPause = 70 * time.Millisecond
	// patience outlasts the longest pause between dials that the lesson allows.
	patience = 6 * time.Second
	slowJob  = 6 * time.Second
	manyCuts = 30
)

func TestReconnectShutdown(t *testing.T) {
	lesson := lab.Open(t)

	lesson.Check("work resumes after a cut", func(r *lab.Run) {
		worker := startWorking(r)

		requireResumes(r, worker, cut(r, worker))
		requireResumes(r, worker, cut(r, worker))
	})

	lesson.CheckAll("work resumes wherever the connection is cut", lab.Cuts(oneTask), lab.Errors(oneTask, lab.Dial, lab.Work))

	lesson.Check("work resumes after the queue is deleted", func(r *lab.Run) {
		worker := startWorking(r)
		lastAck, connections := r.Events(lab.Ack).Last(), worker.Connections()
		r.DeleteQueue(queue) // the broker cancels the consumer, and leaves the connection open

		requireResumes(r, worker, lastAck)
		requireOldConnectionClosed(r, worker, connections)
	})

	lesson.Check("no stale tag is acked", func(r *lab.Run) {
		task := cutInMidJob(r, startWorking(r))

		r.Require(r.Await(r.Drained), task.Name+" was not finished after the cut.",
			"Its ack fails with the old channel. Reconnect, and the broker delivers it again.")
		r.RequireSettledOnce()
		r.RequireAtLeastOnce(r.Effects)
	})

	lesson.Check("failed dials are at least 100 ms apart", func(r *lab.Run) {
		worker := startWorking(r)

		r.Require(pausesBetweenDials(r, worker), noPause, "A broker that is starting needs the time, so wait at least 100 ms between dials.")
	})

	lesson.CheckAll("the running job is finished and no other is taken", lab.Play(stopInShortJob), lab.Play(stopInBusyJob))

	lesson.Check("a job that arrives during the shutdown is not started", stopWithJobOnItsWay)

	lesson.CheckAll("an idle or disconnected worker stops",
		lab.Play(stopIdleThenNeverConnected), lab.Play(stopAfterReconnecting), lab.Play(stopInOutage), lab.Play(stopInJobAfterCut))

	lesson.CheckLong("the worker outlasts a long outage and a slow job",
		lab.Play(longOutage), lab.Outages(oneTask, lab.Dial), lab.Play(cutAgainAndAgain), lab.Play(stopInSlowJob))
}

// The scenarios that the checks name.

func oneTask(r *lab.Run) {
	r.SetPatience(patience)
	task := r.Task()
	r.Publish(queue, task)
	r.Start("worker")

	r.Require(r.Await(r.Drained), task.Name+" was not finished.", "A connection can break at any moment, even while it is being set up, "+
		"so treat every error alike: wait at most 5 seconds, dial and set everything up again.")
	r.RequireAtLeastOnce(r.Effects)
	r.RequirePrefetchKept()
}

func longOutage(r *lab.Run) {
	worker := startWorking(r)
	began := beginOutage(r, worker)
	for pause := time.Duration(0); time.Since(began.At)+pause < lab.OutageTime; {
		last := time.Now()
		awaitFailedDial(r)
		pause = time.Since(last)
	}
	r.SetReachable(true)
	requireResumes(r, worker, began)

	gaps := r.Events(lab.Dial).Failed().Gaps()
	short := slices.DeleteFunc(slices.Clone(gaps), func(gap time.Duration) bool { return gap >= leastPause })
	r.Require(len(short) <= len(gaps)/8 || (len(short) <= len(gaps)*3/4 && dialsForOtherReasons(r, worker)), noPause,
		"Wait at least 100 ms between all dials, however long the outage lasts. Add jitter to that pause, and not in its place.")
}

func cutAgainAndAgain(r *lab.Run) {
	worker := startWorking(r)
	for cuts, began := 0, time.Now(); cuts < manyCuts && time.Since(began) < lab.OutageTime-patience/2; cuts++ {
		requireResumes(r, worker, cut(r, worker))
	}
}

func stopInShortJob(r *lab.Run) { stopInMidJob(r, lab.QuietPeriod) }

func stopInSlowJob(r *lab.Run) { stopInMidJob(r, slowJob) }

func stopInMidJob(r *lab.Run, jobTime time.Duration) {
	tasks := r.Tasks(3)
	running := tasks[0]
	job := r.Hold(lab.Before(lab.Work))
	r.Publish(queue, tasks...)
	worker := r.Start("worker")
	r.Require(job.Await(), running.Name+" was never done.", "Pass its body to shop.Do.")

	worker.Terminate()
	r.Require(r.AwaitPrinted(farewell), "The worker did not say that it is shutting down.",
		"Catch SIGTERM, and print Shutting down at once, without waiting for the running job.")
	if r.Watch(jobTime, func() bool { return !slices.Contains(r.Unsettled(), running.Name) }) {
		r.Forbid(r.Events(lab.Ack), running.Name+" was acked in mid-work.", "If the worker dies now, the task is lost. Ack it when it is done.")
		r.Show(lab.CloseChannel)
		why := "The channel was closed under running work, so its ack has nowhere to go. Wait for the job first."
		if jobTime == slowJob {
			why = "The worker waited only a little for the job. One may take 6 seconds, so wait until it has ended."
		}
		r.Fail(running.Name+" was abandoned in mid-work.", why)
	}
	job.Release()

	r.Require(worker.AwaitExit(), "The worker did not exit.", whyStillRunning(r, "After the running job, close the connection and return."))
	r.Forbid(r.Events(lab.Reject).Of(running), running.Name+" was rejected.", "Shutdown is not a failure of the message: finish the job and ack it.")
	r.Require(r.Events(lab.Ack).Of(running).Any(), running.Name+" was not acked, so it will be done again.", "Ack it before you close the channel.")
	r.Require(len(r.Events(lab.Work)) == 1, "The worker took a new job after SIGTERM.", "Look at the context before you start each one.")
	requireKept(r, tasks[1:]...)
	r.Require(worker.Succeeded(), "The worker exited with an error.", "An orderly shutdown has status 0.")
}

func stopInBusyJob(r *lab.Run) {
	worker := startWorking(r)
	task, job := startJob(r)
	r.Refuse(task, shop.ErrBusy)

	worker.Terminate()
	r.AwaitPrinted(farewell)
	job.Release()
	requireStopped(r, worker, "busy")
	requireKept(r, task)
}

func stopWithJobOnItsWay(r *lab.Run) {
	task := r.Task()
	delivery := r.Hold(lab.Before(lab.Deliver))
	r.Publish(queue, task)
	worker := r.Start("worker")
	r.Require(delivery.Await(), task.Name+" was not delivered.", "Consume from task_queue.")

	worker.Terminate()
	// A worker that first waits for its consumer to be cancelled can say nothing yet.
	announced := r.Watch(5*lab.QuietPeriod, func() bool { return r.Printed(farewell).Any() })
	delivery.Release()
	requireStopped(r, worker, "waiting")
	if announced {
		r.Forbid(r.Events(lab.Work), task.Name+" was started after Shutting down.",
			"It was on its way before the consumer was cancelled, so look at the context before you start each job.")
	}
	requireKept(r, task)
}

func stopIdleThenNeverConnected(r *lab.Run) {
	stop(r, startWorking(r), "idle")

	r.SetReachable(false)
	worker := r.Start("worker")
	r.Require(r.Await(func() bool { return r.Events(lab.Dial).By(worker).Any() }), "The worker did not dial.", "Dial shop.URL().")
	stop(r, worker, "disconnected")
}

func stopAfterReconnecting(r *lab.Run) {
	worker := startWorking(r)
	requireResumes(r, worker, cut(r, worker))

	stop(r, worker, "reconnected")
}

func stopInOutage(r *lab.Run) {
	worker := startWorking(r)
	beginOutage(r, worker)
	awaitFailedDial(r)

	stop(r, worker, "disconnected")
}

func stopInJobAfterCut(r *lab.Run) {
	worker := startWorking(r)
	_, job := startJob(r)
	beginOutage(r, worker)

	worker.Terminate()
	r.AwaitPrinted(farewell)
	job.Release()
	requireStopped(r, worker, "disconnected")
}

// Their steps and diagnoses.

// cut drops the worker's connection, and returns that event.
func cut(r *lab.Run, worker *lab.Worker) lab.Event {
	worker.Cut()
	return r.Events(lab.Cut).Last()
}

// beginOutage is cut, and also turns away every new dial.
func beginOutage(r *lab.Run, worker *lab.Worker) lab.Event {
	r.SetReachable(false)
	return cut(r, worker)
}

// cutInMidJob returns the task that the worker was doing when it lost its connection.
func cutInMidJob(r *lab.Run, worker *lab.Worker) lab.Message {
	task, job := startJob(r)
	worker.Cut()
	// A worker that reconnects in the background gets the time to do so.
	r.Watch(5*lab.QuietPeriod, func() bool { return len(r.Events(lab.Deliver).Of(task)) > 1 })
	job.Release()
	return task
}

func stop(r *lab.Run, worker *lab.Worker, state string) {
	worker.Terminate()
	requireStopped(r, worker, state)
}

func requireOldConnectionClosed(r *lab.Run, worker *lab.Worker, connectionsBefore int) {
	r.Require(r.Await(func() bool { return worker.Connections() <= connectionsBefore }), "The old connection was left open.",
		"Each one costs the broker memory and keeps its unacked messages, so close it before you dial again.")
}

// pausesBetweenDials gives two chances: a busy machine can bring two of a ticker's dials together, but hardly twice.
func pausesBetweenDials(r *lab.Run, worker *lab.Worker) bool {
	for range 2 {
		if pausesInShortOutage(r, worker) {
			return true
		}
	}
	return false
}

// pausesInShortOutage turns away three dials, and reports whether the worker paused between them.
func pausesInShortOutage(r *lab.Run, worker *lab.Worker) bool {
	began := beginOutage(r, worker)
	for len(r.Events(lab.Dial).Since(began)) < 3 {
		awaitFailedDial(r)
	}
	r.SetReachable(true)
	gaps := r.Events(lab.Dial).Since(began).Failed().Gaps()
	requireResumes(r, worker, began)
	return slices.Min(gaps) >= leastPause || (slices.Max(gaps) >= leastPause && dialsForOtherReasons(r, worker))
}

// dialsForOtherReasons is true of a connected worker that has a second connection, or opens one
// now and then, as a health check does. The dials of two loops may rightly come together.
func dialsForOtherReasons(r *lab.Run, worker *lab.Worker) bool {
	dials := len(r.Events(lab.Dial))
	return r.Watch(lab.Patience, func() bool { return worker.Connections() > 1 || len(r.Events(lab.Dial)) > dials })
}

// startWorking starts a worker and sees it through one task.
func startWorking(r *lab.Run) *lab.Worker {
	r.SetPatience(patience)
	worker := r.StartConsumer("worker", queue)
	requireWorks(r, worker)
	return worker
}

// startJob sends a task, and holds the worker in it.
func startJob(r *lab.Run) (lab.Message, *lab.Hold) {
	task := r.Task()
	job := r.Hold(lab.Before(lab.Work).Of(task))
	r.Publish(queue, task)
	r.Require(job.Await(), task.Name+" was never done.", "Pass its body to shop.Do.")
	return task, job
}

func requireWorks(r *lab.Run, worker *lab.Worker) {
	r.Publish(queue, r.Task())
	r.RequireDrained()
	r.RequireManualAck()
	r.RequireAtLeastOnce(r.Effects)
	if worker.Prefetch() != 1 {
		r.Show(lab.Qos, lab.Consume)
		r.Fail("The consumer does not have a prefetch of 1.", "Qos belongs to a channel, so set it again on each new one, before you consume.")
	}
}

func awaitFailedDial(r *lab.Run) {
	r.Show(lab.Dial)
	before := len(r.Events(lab.Dial))
	if !r.Await(func() bool { return len(r.Events(lab.Dial)) > before }) {
		r.Forbid(r.Events(lab.Exit), "The worker gave up dialling.", "Keep trying until the broker is back, however many dials fail.")
		r.Fail("The worker did not dial for more than 5 seconds.", "It has stopped trying, or its pause has grown too long. Keep trying, and give the pause a ceiling.")
	}
}

func requireResumes(r *lab.Run, worker *lab.Worker, since lab.Event) {
	if !r.AwaitConsumer(worker.Name, queue, since) {
		why := "The worker stays up but deaf. When the deliveries end, dial and set everything up again."
		if worker.Exited() {
			why = "Whenever the deliveries end, dial and set everything up again."
		} else if r.Events(lab.Dial).Since(since).Any() {
			why = "It dialled, and then did nothing for more than 5 seconds. Give the pause a ceiling, and consume on every new connection."
		}
		r.Show(lab.Dial, lab.Declare)
		r.Fail("The worker did not consume again.", why)
	}
	r.RequireDurable(queue)
	requireWorks(r, worker)
}

func requireStopped(r *lab.Run, worker *lab.Worker, state string) {
	r.ShowPrinted(farewell)
	r.Require(worker.AwaitExit(), "The "+state+" worker did not exit on SIGTERM.", whyStillRunning(r, "Every wait must also end when the context does."))
	r.Require(worker.Succeeded(), "The "+state+" worker did not exit with status 0 on SIGTERM.", "Catch the signal, and return from main. An orderly shutdown is no error.")
	r.Require(r.Printed(farewell).By(worker).Any(), "The "+state+" worker left without a word.", "Print Shutting down before you return from main.")
}

// requireKept requires that each task is done, or that the broker still has it.
func requireKept(r *lab.Run, tasks ...lab.Message) {
	for _, task := range tasks {
		gone := r.Events(lab.Ack, lab.Reject).Of(task).Where(func(e lab.Event) bool { return !e.Wire.Requeue })
		if r.Effects()[task.Name] == 0 {
			r.Forbid(gone, task.Name+" was lost.", "Shutdown is not a failure of the message: leave it to be requeued.")
		}
	}
}

// whyStillRunning knows the one hang that the events can show.
func whyStillRunning(r *lab.Run, otherwise string) string {
	ending := r.Events(lab.Cancel, lab.CloseChannel).Since(r.Events(lab.Terminate).Last())
	if len(ending) == 0 || slices.ContainsFunc(ending, func(e lab.Event) bool { return e.Wire.Channel == 0 }) || !ending.OfKind(lab.CloseChannel).Any() {
		return otherwise
	}
	r.Show(lab.Cancel, lab.CloseChannel)
	return "It hangs in closing its channel. ConsumeWithContext cancels in the background, and when that overlaps ch.Close, " +
		"one of the two can wait for ever. Use Consume, and select on the context."
}
