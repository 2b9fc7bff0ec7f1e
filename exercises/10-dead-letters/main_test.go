package main_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ackbook/exercises/shop"
	"ackbook/grader/lab"
)

const (
	queue       = "jobs"
	parkedQueue = "jobs.parked"
	leastDelay  = 250 * time.Millisecond
	maxAttempts = 3
)

func TestDeadLetters(t *testing.T) {
	lesson := lab.Open(t)

	lesson.Check("an invalid job is parked", func(r *lab.Run) {
		job := r.Task()
		r.RefuseAlways(job, shop.ErrInvalid)
		r.StartConsumer("worker", queue)
		r.Publish(queue, job)

		require.Equal(r, 1, attemptsUntilParked(r, job, 1), "%s was tried again. It can never succeed, so park it at once.", job)
	})

	lesson.Check("a busy job is retried later while others flow", func(r *lab.Run) {
		jobs := r.Tasks(2)
		_, retry := failOnce(r, jobs[0], jobs[1])

		require.True(r, r.AwaitDone(jobs[1]), "%s waited behind %s. Let the broker do the waiting, in jobs.retry, and go on to the next job.", jobs[1], jobs[0])
		retry.Release()
		require.True(r, r.AwaitDone(jobs[0]), "%s was not tried again. Send a copy to jobs.retry, which returns it after the delay.", jobs[0])
		attempts := r.Events(lab.Work).Of(jobs[0])
		require.GreaterOrEqual(r, attempts[1].At.Sub(attempts[0].At), leastDelay,
			"%s was retried with no delay. A requeue comes straight back, so send a copy to jobs.retry instead.", jobs[0])
		for _, again := range r.Events(lab.Publish).Of(jobs[0]) {
			require.Equal(r, jobs[0].ID, again.Wire.MessageID,
				"The copy of %s lacks its message ID. A copy has only the fields that you give it, and without that one nobody can tell that the two are one job.", jobs[0])
		}
		awaitSettled(r)
		r.RequireDurable()
	})

	lesson.Check("the original is acked only once its copy is confirmed", func(r *lab.Run) {
		job := r.Task()
		r.Refuse(job, shop.ErrBusy)
		confirm := r.Hold(lab.Before(lab.Confirm))
		r.StartConsumer("worker", queue)
		r.Publish(queue, job)

		r.Await(func() bool { return confirm.Reached() || r.Events(lab.Ack).Any() })
		r.Quiet()
		require.False(r, ackedUnsafe(r), "%s was acked before its retry copy was confirmed. If the broker does not take the copy, the job is gone.", job)
		confirm.Release()
		require.True(r, r.AwaitDone(job), "%s was not tried again. Send a copy to jobs.retry, then ack.", job)
	})

	lesson.Check("a job whose copy is refused is not acked", func(r *lab.Run) {
		job := spoilRetryQueue(r, func(name string) { r.DeclareSmallQueue(name, 0) })

		r.AwaitCalm()
		require.False(r, ackedUnsafe(r), "%s was lost. It was acked although the broker had refused its copy. If the send fails, do not ack.", job)
	})

	lesson.Check("a job whose copy is returned is not acked", func(r *lab.Run) {
		job := spoilRetryQueue(r, func(string) {})

		require.True(r, r.Await(func() bool { return len(r.Unsettled()) == 0 || len(r.Events(lab.Publish, lab.Reject)) > 1 }),
			"%s is stuck with the worker. When its copy is returned, send another, give it back or exit. (The channel for returns needs a buffer.)", job)
		require.True(r, !r.Events(lab.Ack).Any() || r.AwaitDone(job),
			"%s was lost. Its copy reached no queue, and was confirmed all the same. Publish as mandatory and look for the return, as out.send does.", job)
	})

	lesson.CheckKills("no job is lost on its way to a retry", func(r *lab.Run) {
		job := r.Task()
		r.Refuse(job, shop.ErrBusy)
		r.StartConsumer("worker", queue)
		r.Publish(queue, job)

		r.AwaitDone(job)
		require.Empty(r, r.Audit(r.Effects()), "%s was lost. Send a copy to jobs.retry, and ack the original only when that is confirmed.", job)
		awaitSettled(r)
	})

	lesson.Check("a job that stays busy is parked after three attempts", func(r *lab.Run) {
		job := r.Task()
		r.RefuseAlways(job, shop.ErrBusy)
		r.StartConsumer("worker", queue)
		r.Publish(queue, job)

		attempts := attemptsUntilParked(r, job, maxAttempts)
		require.LessOrEqual(r, attempts, maxAttempts, "%s was tried a fourth time. %s", job, whyUncounted(r))
		require.Equal(r, maxAttempts, attempts, "%s was parked too soon. It gets three attempts in all.", job)
	})

	lesson.Check("the count of attempts outlives the worker", func(r *lab.Run) {
		job := r.Task()
		worker, retry := failOnce(r, job)
		r.RefuseAlways(job, shop.ErrBusy)
		require.True(r, r.Await(func() bool { return retry.Reached() && r.Events(lab.Ack, lab.Reject).Any() }),
			"%s did not come back through the broker. Send a copy to jobs.retry, then ack.", job)
		worker.Kill()
		r.Start("worker")

		attempts := attemptsUntilParked(r, job, maxAttempts)
		require.LessOrEqual(r, attempts, maxAttempts,
			"%s was tried a fourth time. A count in memory dies with the worker, so carry it in a header of the message.", job)
		require.Equal(r, maxAttempts, attempts, "%s was parked too soon. A redelivery is not an attempt.", job)
	})
}

// failOnce publishes the jobs, lets the first fail once, and holds its next attempt.
func failOnce(r *lab.Run, jobs ...lab.Message) (worker *lab.Worker, retry *lab.Hold) {
	r.Refuse(jobs[0], shop.ErrBusy)
	first := r.Hold(lab.After(lab.Work).Of(jobs[0]))
	worker = r.StartConsumer("worker", queue)
	r.Publish(queue, jobs...)
	require.True(r, first.Await(), "%s was never tried. Pass its body to shop.Do.", jobs[0])
	retry = r.Hold(lab.Before(lab.Work).Of(jobs[0]))
	first.Release()
	return worker, retry
}

// spoilRetryQueue lets a job fail once, and deletes the queue that its copy is on the way to.
func spoilRetryQueue(r *lab.Run, replace func(name string)) lab.Message {
	job := r.Task()
	r.Refuse(job, shop.ErrBusy)
	publish := r.Hold(lab.Before(lab.Publish))
	r.StartConsumer("worker", queue)
	r.Publish(queue, job)

	require.True(r, r.Await(func() bool { return publish.Reached() || r.Effects()[job.Name] > 0 }),
		"%s was not tried again. Send a copy to jobs.retry, then ack.", job)
	if publish.Reached() && publish.Wire().Exchange == "" {
		r.DeleteQueue(publish.Wire().RoutingKey)
		replace(publish.Wire().RoutingKey)
	}
	publish.Release()
	return job
}

// attemptsUntilParked waits for the job to be parked, or to pass its limit.
func attemptsUntilParked(r *lab.Run, job lab.Message, limit int) int {
	attempts := func() int { return len(r.Events(lab.Work).Of(job)) }
	r.Await(func() bool { return attempts() > limit || r.Ready(parkedQueue) > 0 })
	if attempts() > limit {
		return attempts()
	}
	why := "Park a job by rejecting it without requeue."
	if last := r.Events(lab.Ack, lab.Reject).Last(); last.Kind == lab.Reject && !last.Wire.Requeue {
		why = "The broker passed it to the dead-letter exchange, which has no binding to jobs.parked and so dropped it."
	}
	require.Equal(r, 1, lab.Count(r.Take(parkedQueue))[job.Name], "%s is not in jobs.parked. %s", job, why)
	awaitSettled(r)
	return attempts()
}

// ackedUnsafe is true if the failed job was acked before anything else had made it safe.
func ackedUnsafe(r *lab.Run) bool {
	events := r.Events(lab.Ack, lab.Reject, lab.Confirm, lab.Work).Where(func(e lab.Event) bool { return e.Err == nil })
	return events.Any() && events[0].Kind == lab.Ack
}

func awaitSettled(r *lab.Run) {
	require.True(r, r.Await(func() bool { return len(r.Unsettled()) == 0 }), "A delivery was left unacked. Once its copy is safe, ack the original.")
}

func whyUncounted(r *lab.Run) string {
	switch {
	case r.Events(lab.Reject).Last().Wire.Requeue:
		return "A requeue returns the message as the broker has it, so a header raised on the local copy goes nowhere. Publish a copy instead."
	case strings.Contains(r.Events(lab.Publish).Last().Wire.Headers, "x-death"):
		return "From RabbitMQ 4.0 the broker ignores x-death on a message that you republish, so its count stays at 1. Count in a header of your own."
	default:
		return "Count the attempts in a header of the copy, read it back as the type that you wrote, and park the job after the third."
	}
}
