package main_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/exercises/shop"
	"ackbook/grader/lab"
)

const (
	queue         = "labels"
	parkedQueue   = "labels.parked"
	deliveryLimit = 3
	leastPause    = 10 * time.Millisecond
	looks         = 30
)

func TestQuorumQueues(t *testing.T) {
	lesson := lab.Open(t)
	lesson.Teaches(lab.BusyJob, 3)

	lesson.Check("a job that kills its worker is parked", func(r *lab.Run) {
		poison, next := r.AwkwardTask(), r.AwkwardTask()
		kills := killAtEachAttempt(r, poison, next)

		r.RequireDeadLettered(queue, parkedQueue, poison)
		r.Require(kills == deliveryLimit+1, fmt.Sprintf("%s was parked after %d of its 4 deliveries.", poison, kills),
			"A delivery limit of 3 lets a job come back three times. One crash may be no fault of the job's.")
		awaitDoneOrParked(r, next)
		r.RequireWholeBodies()
	})

	lesson.Check("the jobs beside it are not parked", func(r *lab.Run) {
		poison, next := r.Task(), r.Task()
		r.Delay(lab.Before(lab.Work).Of(next), 2*lab.QuietPeriod)
		killAtEachAttempt(r, poison, next)
		r.RequireDeadLettered(queue, parkedQueue, poison)

		r.Require(awaitDoneOrParked(r, next), next.Name+" was parked, although it killed no worker.",
			"A crash counts against every delivery that the worker holds, even one that it has not begun. Set the prefetch to 1.")
		r.Require(r.Await(func() bool { return r.Events(lab.Ack).Of(next).Any() }), next.Name+" was never acked.", "Ack each job after its work.")
	})

	lesson.CheckKills("no job is lost when the worker dies", func(r *lab.Run) {
		startWorker(r, r.Task())

		r.RequireDrained()
		r.RequireAtLeastOnce(r.Effects)
	})

	lesson.Check("an invalid job is parked, and stays until it is replayed", func(r *lab.Run) {
		job := r.Task()
		park(r, job)

		r.RequireKeeps(parkedQueue, job, looks)
	})

	lesson.Check("a job is not lost on its way to the parked queue", func(r *lab.Run) {
		job := r.Task()
		r.RefuseAlways(job, shop.ErrInvalid)
		attempt := r.Hold(lab.Before(lab.Work))
		startWorker(r, job)
		r.Require(attempt.Await(), job.Name+" was never tried.", whyUntried)
		r.DeleteQueue(parkedQueue)
		r.MayExit() // if it parks by publishing a copy
		attempt.Release()
		r.Await(func() bool { return r.Events(lab.Ack, lab.Reject, lab.Publish).Any() })
		r.Quiet()
		r.Observe("the next worker declares " + parkedQueue + " again")
		r.StartConsumer("next worker", queue)

		r.RequireSafeDeadLetters(queue, job)
		r.RequireDeadLettered(queue, parkedQueue, job)
	})

	lesson.CheckAll("a busy job is not parked", lab.Play(func(r *lab.Run) {
		job := r.Task()
		r.Refuse(job, slices.Repeat([]error{shop.ErrBusy}, deliveryLimit+1)...)
		startWorker(r, job)

		requireDoneInTheEnd(r, job)
	}), lab.Play(busyThenInvalid), lab.Play(stopWhileBusy))

	lesson.Check("a replayed job keeps its headers and properties", func(r *lab.Run) {
		job := r.AwkwardTask()
		park(r, job).Kill()
		replayAll(r)

		r.RequireSameMessage(queue, job, properties)
	})

	lesson.Check("a replay ends although its jobs are parked again", func(r *lab.Run) {
		job := r.Task()
		park(r, job)
		ack := r.Hold(lab.Before(lab.Ack).By("replay"))
		replay := startReplay(r)
		if r.Await(func() bool { return ack.Reached() || replay.Exited() }) && r.Events(lab.Publish).By(replay).Any() {
			r.Await(func() bool { return r.Ready(parkedQueue) > 0 })
		}
		ack.Release()

		copies := func() lab.Events { return r.Events(lab.Publish).By(replay) }
		r.Await(func() bool { return replay.Exited() || len(copies()) > 1 })
		r.Forbid(copies()[min(1, len(copies())):], job.Name+" was replayed twice in one run.",
			"A job that still fails is parked again at once, so this replay would never end. Count the parked jobs first, and move only so many.")
		requireEnded(r, replay)
		r.Require(copies().Any(), job.Name+" was not replayed.", whyLeft)

		r.Await(func() bool { return r.Ready(parkedQueue) > 0 })
		next := startReplay(r)
		requireEnded(r, next)
		r.Require(r.Events(lab.Publish).By(next).Any(), job.Name+" was parked again, and the next replay left it there.", whyLeft)
	})

	replayTwo := func(r *lab.Run) {
		park(r, r.Tasks(2)...).Kill()
		replayAll(r)
		r.RequireMoved("replay", queue)
	}
	lesson.CheckAll("no job is lost when the replay dies", lab.Kills(replayTwo).By("replay"), lab.Play(replayTwoAlike))

	lesson.CheckAll("no job is lost when a copy is refused or returned", lab.Errors(replayTwo, lab.Publish).By("replay"))

	lesson.CheckLong("no job is lost in a long outage", lab.Outages(func(r *lab.Run) {
		job := r.Task()
		startWorker(r, job)

		requireDoneInTheEnd(r, job)
	}, lab.Work), lab.LateAnswers(replayTwo).By("replay"), lab.Play(func(r *lab.Run) {
		park(r, r.Tasks(lab.Backlog)...).Kill()
		replayAll(r)
		r.RequireMoved("replay", queue)
	}), lab.Play(func(r *lab.Run) {
		job := r.Task()
		r.StartIdle("worker", queue)
		r.Publish(queue, job)

		requireDoneInTheEnd(r, job)
	}))
}

// properties are those of every job. Some of a producer's own headers begin with x-, as the broker's do.
var properties = amqp.Publishing{
	Headers:     amqp.Table{"traceparent": "00-4bf9-00f0-01", "x-tenant": "north", "version": int32(2), "tags": []any{"gift"}, "box": amqp.Table{"size": "M"}},
	ContentType: "text/plain", ContentEncoding: "identity", DeliveryMode: amqp.Persistent, Priority: 3,
	CorrelationId: "basket-17", ReplyTo: "checkout", Timestamp: time.Unix(1_700_000_000, 0), Type: "label", AppId: "checkout",
}

func startWorker(r *lab.Run, jobs ...lab.Message) *lab.Worker {
	r.PublishWith(queue, properties, jobs...)
	worker := r.StartConsumer("worker", queue)
	r.RequireQuorum(queue, parkedQueue)
	return worker
}

// killAtEachAttempt kills every worker that begins the poison job, until that should be parked.
func killAtEachAttempt(r *lab.Run, poison, next lab.Message) (kills int) {
	attempt := r.Hold(lab.Before(lab.Work).Of(poison))
	startWorker(r, poison, next)
	over := func() bool {
		return r.Ready(parkedQueue) > 0 || r.Arguments(queue)["x-delivery-limit"] == int64(kills-1)
	}
	for r.Await(func() bool { return attempt.Reached() || (kills > 0 && over()) }) && attempt.Reached() {
		r.RequireManualAck()
		r.Require(kills <= deliveryLimit, poison.Name+" was delivered a fifth time.",
			"It has killed four workers, and will kill the rest. Give labels an x-delivery-limit of 3.")
		attempt.Kill()
		kills++
		attempt = r.Hold(lab.Before(lab.Work).Of(poison))
		r.Start("worker")
	}
	r.Require(kills > 0, poison.Name+" was never tried.", whyUntried)
	return kills
}

// awaitDoneOrParked reports whether the job was done. If not, it is parked beside the poison job.
func awaitDoneOrParked(r *lab.Run, job lab.Message) bool {
	done := func() bool { return r.Effects()[job.Name] > 0 }
	r.Require(r.Await(func() bool { return done() || r.Ready(parkedQueue) > 1 }), job.Name+" was never done.", whyUntried)
	return done()
}

// park has the shop find the jobs invalid, and returns the worker once they are all parked.
func park(r *lab.Run, jobs ...lab.Message) *lab.Worker {
	for _, job := range jobs {
		r.Refuse(job, slices.Repeat([]error{shop.ErrInvalid}, looks)...)
	}
	worker := startWorker(r, jobs...)
	r.Await(func() bool {
		return len(r.Events(lab.Work)) > len(jobs) || len(r.Events(lab.Ack, lab.Reject)) >= len(jobs) || r.Drained()
	})
	r.Forbid(r.Events(lab.Work)[min(len(jobs), len(r.Events(lab.Work))):], "An invalid job was tried again.", whyRetried)
	r.Forbid(r.Events(lab.Reject).Where(func(e lab.Event) bool { return e.Wire.Requeue }), "An invalid job was requeued.", whyRetried)
	r.RequireDeadLettered(queue, parkedQueue, jobs...)
	return worker
}

func busyThenInvalid(r *lab.Run) {
	job := r.Task()
	r.Refuse(job, shop.ErrBusy)
	r.RefuseAlways(job, shop.ErrInvalid)
	startWorker(r, job)

	r.Await(func() bool { return len(r.Events(lab.Work)) > 2 || r.Ready(parkedQueue) > 0 })
	r.Require(len(r.Events(lab.Work)) <= 2, job.Name+" was busy, then invalid, and was tried again.", "Look at the error of every attempt, not only of the first.")
	r.RequireDeadLettered(queue, parkedQueue, job)
}

func stopWhileBusy(r *lab.Run) {
	job := r.Task()
	r.RefuseAlways(job, shop.ErrBusy)
	worker := startWorker(r, job)
	r.Require(r.AwaitEvent(lab.Work), job.Name+" was never tried.", whyUntried)

	worker.Terminate()
	r.Watch(5*lab.QuietPeriod, worker.Exited)
	r.Require(!r.Watch(3*lab.QuietPeriod, func() bool { return r.Ready(parkedQueue) > 0 }), job.Name+" was parked at SIGTERM, although the shop was only busy.",
		"A stop is no fault of the job's. Leave it unsettled, and it goes back to its queue.")
}

func replayTwoAlike(r *lab.Run) {
	job := r.Task()
	twin := job
	twin.ID += "-2"
	park(r, job, twin).Kill()
	requireEnded(r, startReplay(r))

	r.Require(r.Watch(lab.Patience, func() bool { return r.Ready(queue) > 1 }),
		"Two jobs read like "+job.Name+", and they did not both come back.", "Move every parked message. Two jobs may have the same text.")
}

func requireDoneInTheEnd(r *lab.Run, job lab.Message) {
	requeues := func() lab.Events { return r.Events(lab.Reject).Where(func(e lab.Event) bool { return e.Wire.Requeue }) }
	done := func() bool { return r.Effects()[job.Name] > 0 }
	r.Await(func() bool { return done() || len(requeues()) > deliveryLimit || r.Ready(parkedQueue) > 0 })
	if !done() {
		r.FailWith(r.WhyBusyJobFailed(job, deliveryLimit))
	}
	r.RequirePauses(r.Events(lab.Work), leastPause, "A shop that is busy needs time to recover, so pause before each new attempt.")
	r.RequireDrained()
}

const (
	whyUntried = "Pass the body of each delivery to shop.Do."
	whyRetried = "It can never succeed, so park it at once: reject it without requeue."
	whyLeft    = "With the argument replay, move each job that is in labels.parked to labels. If one cannot be moved, exit with status 1."
)

func startReplay(r *lab.Run) *lab.Worker {
	r.MayExit()
	return r.Start("replay", "replay")
}

func requireEnded(r *lab.Run, replay *lab.Worker) {
	r.Require(replay.AwaitExit(), "The replay did not end.", "It is a command, and no worker. Move the jobs that were parked when it began, and exit.")
}

// replayAll runs the replay, and again if a fault has stopped it, until it has taken every job from the parked queue.
func replayAll(r *lab.Run) {
	for left := r.Made(); len(left) > 0; {
		r.Require(r.Watch(lab.Patience, func() bool { return r.Ready(parkedQueue) >= len(left) }),
			left[0].Name+" is no longer parked.", "The replay had not settled it, so it should be back in labels.parked.")
		faults := r.Strikes()
		replay := startReplay(r)
		requireEnded(r, replay)
		requireEnded(r, r.Workers()[len(r.Workers())-1]) // which is another, if that one was killed
		left = slices.DeleteFunc(left, func(job lab.Message) bool { return r.LetGoBy("replay", job).Any() })
		disturbed := r.Strikes() > faults
		claimsSuccess := replay.Succeeded() && !r.Events(lab.Killed).By(replay).Any()
		if len(left) > 0 && (claimsSuccess || !disturbed) {
			r.Fail(left[0].Name+" was left in labels.parked.", whyLeft)
		}
		r.Require(replay.Succeeded() || disturbed, "The replay ended with an error.", "When every job is moved, exit with status 0.")
	}
}
