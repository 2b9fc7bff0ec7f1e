package main_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ackbook/grader/lab"
)

const (
	queue      = "task_queue"
	farewell   = "Shutting down"
	leastPause = 100 * time.Millisecond
	// patience outlasts the longest pause between dials that the lesson allows.
	patience = 6 * time.Second
)

func TestReconnectShutdown(t *testing.T) {
	lesson := lab.Open(t)

	lesson.Check("work resumes after a cut", func(r *lab.Run) {
		worker := startWorking(r)

		worker.Cut()
		requireResumes(r, worker, r.Events(lab.Cut).Last())
	})

	lesson.CheckCuts("work resumes wherever the connection is cut", func(r *lab.Run) {
		r.SetPatience(patience)
		task := r.Task()
		r.Publish(queue, task)
		r.Start("worker")

		require.True(r, r.Await(r.Drained), "%s was not finished. A connection can break at any moment, even while it is being set up, "+
			"so treat every error alike: dial again and set everything up afresh.", task)
		r.RequireAtLeastOnce(r.Effects)
	})

	lesson.Check("work resumes after the queue is deleted", func(r *lab.Run) {
		worker := startWorking(r)

		lastAck, connections := r.Events(lab.Ack).Last(), worker.Connections()
		r.DeleteQueue(queue) // the broker cancels the consumer, and leaves the connection open
		requireResumes(r, worker, lastAck)
		require.True(r, r.Await(func() bool { return worker.Connections() <= connections }),
			"The old connection was left open. Each one costs the broker memory and keeps its unacked messages, so close it before you dial again.")
	})

	lesson.Check("no stale tag is acked", func(r *lab.Run) {
		worker := startWorking(r)
		task := r.Task()
		job := r.Hold(lab.Before(lab.Work))
		r.Publish(queue, task)
		require.True(r, job.Await(), "%s was never done. Pass its body to shop.Do.", task)

		worker.Cut()
		// A worker that reconnects in the background gets the time to do so.
		r.Watch(5*lab.QuietPeriod, func() bool { return len(r.Events(lab.Deliver).Of(task)) > 1 })
		job.Release()

		require.True(r, r.Await(r.Drained), "%s was not finished after the cut. "+
			"Its ack fails with the old channel. Reconnect, and the broker delivers it again.", task)
		r.RequireSettledOnce()
		r.RequireAtLeastOnce(r.Effects)
	})

	lesson.Check("failed dials are at least 100 ms apart", func(r *lab.Run) {
		worker := startWorking(r)

		r.SetReachable(false)
		worker.Cut()
		failed := func() lab.Events { return r.Events(lab.Dial).Where(func(e lab.Event) bool { return e.Err != nil }) }
		for dials := range 3 {
			require.True(r, r.Await(func() bool { return len(failed()) > dials }), "The worker gave up dialling. Keep trying until the broker is back.")
		}
		dials := failed()
		require.GreaterOrEqual(r, slices.Max(dials.Gaps()), leastPause*9/10,
			"The worker redials with no pause to speak of. A broker that is starting needs the time, so wait at least 100 ms between dials.")

		r.SetReachable(true)
		requireResumes(r, worker, dials[2])
	})

	lesson.Check("the running job is finished and no other is taken", func(r *lab.Run) {
		tasks := r.Tasks(3)
		running := tasks[0]
		job := r.Hold(lab.Before(lab.Work))
		r.Publish(queue, tasks...)
		worker := r.Start("worker")
		require.True(r, job.Await(), "%s was never done. Pass its body to shop.Do.", running)

		worker.Terminate()
		require.True(r, r.AwaitPrinted(farewell), "The worker did not say that it is shutting down. "+
			"Catch SIGTERM, and print Shutting down at once, without waiting for the running job.")
		r.Quiet()
		require.False(r, r.Events(lab.CloseChannel, lab.Exit).Any(), "%s was abandoned in mid-work. "+
			"The channel was closed under running work, so its ack has nowhere to go. Wait for the job first.", running)
		job.Release()

		require.True(r, worker.AwaitExit(), "The worker did not exit. After the running job, close the connection and return.")
		require.False(r, r.Events(lab.Reject).Of(running).Any(),
			"%s was rejected. Shutdown is not a failure of the message: finish the job and ack it.", running)
		require.True(r, r.Events(lab.Ack).Of(running).Any(), "%s was not acked, so it will be done again. Ack it before you close the channel.", running)
		require.Len(r, r.Events(lab.Work), 1, "The worker took a new job after SIGTERM. Look at the context before you start each one.")
		require.Len(r, r.Take(queue), len(tasks)-1, "A waiting task was lost. Shutdown is not a failure of the message: leave it to be requeued.")
		require.True(r, worker.Succeeded(), "The worker exited with an error. An orderly shutdown has status 0.")
	})

	lesson.Check("a job that arrives during the shutdown is not started", func(r *lab.Run) {
		task := r.Task()
		delivery := r.Hold(lab.Before(lab.Deliver))
		r.Publish(queue, task)
		worker := r.Start("worker")
		require.True(r, delivery.Await(), "%s was not delivered. Consume from task_queue.", task)

		worker.Terminate()
		// A worker that first waits for its consumer to be cancelled can say nothing yet.
		announced := r.Watch(5*lab.QuietPeriod, func() bool { return r.Printed(farewell).Any() })
		delivery.Release()
		requireStopped(r, worker, "waiting")
		require.False(r, announced && r.Events(lab.Work).Any(), "%s was started after Shutting down. "+
			"It was on its way before the consumer was cancelled, so look at the context before you start each job.", task)
		require.True(r, r.Effects()[task.Name] > 0 || len(r.Take(queue)) > 0, "%s was lost. Shutdown is not a failure of the message: leave it to be requeued.", task)
	})

	lesson.Check("an idle or disconnected worker stops", func(r *lab.Run) {
		worker := startWorking(r)
		worker.Terminate()
		requireStopped(r, worker, "idle")

		r.SetReachable(false)
		worker = r.Start("worker")
		require.True(r, r.Await(func() bool { return r.Events(lab.Dial).By(worker).Any() }), "The worker did not dial. Dial shop.URL().")
		worker.Terminate()
		requireStopped(r, worker, "disconnected")
	})
}

// startWorking starts a worker and sees it through one task.
func startWorking(r *lab.Run) *lab.Worker {
	r.SetPatience(patience)
	worker := r.StartConsumer("worker", queue)
	r.Publish(queue, r.Task())
	r.RequireDrained()
	r.RequireManualAck()
	return worker
}

func requireResumes(r *lab.Run, worker *lab.Worker, since lab.Event) {
	why := "The worker stays up but deaf. When the deliveries end, dial again and set everything up afresh."
	resumed := r.AwaitConsumer(worker.Name, queue, since)
	if worker.Exited() {
		why = "When the deliveries end, dial again and set everything up afresh."
	}
	r.Events(lab.Dial, lab.Declare) // for the timeline to show
	require.True(r, resumed, "The worker did not consume again. %s", why)
	require.Equal(r, 1, worker.Prefetch(), "The new consumer does not have a prefetch of 1. Qos belongs to a channel, so set it again on each new one.")

	r.Publish(queue, r.Task())
	r.RequireDrained()
	r.RequireAtLeastOnce(r.Effects)
}

func requireStopped(r *lab.Run, worker *lab.Worker, state string) {
	require.True(r, worker.AwaitExit() && worker.Succeeded(),
		"The %s worker did not exit with status 0 on SIGTERM. Every wait must also end when the context does.", state)
	require.True(r, r.Printed(farewell).By(worker).Any(), "The %s worker left without a word. Print Shutting down before you return from main.", state)
}
