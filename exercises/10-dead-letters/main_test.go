package main_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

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
		job, next := r.Task(), r.Task()
		r.RefuseAlways(job, shop.ErrInvalid)
		startOn(r, job, next)

		r.Require(attemptsUntilParked(r, job, 1) == 1, job.Name+" was tried again.", "It can never succeed, so park it at once.")
		r.Require(r.AwaitDone(next), next.Name+" was not done.", "Go on to the next job after you have parked one.")
		awaitSettled(r)
		r.Forbid(r.Events(lab.Reject, lab.Publish).Of(next), next.Name+" was done, and then passed on.", "A job that has succeeded needs only an ack.")
	})

	lesson.CheckAll("a busy job is retried later while others flow", lab.Play(busyJobThenAnother), lab.Play(busyJobWithProperties))

	lesson.Check("the original is acked only once its copy is confirmed", func(r *lab.Run) {
		job, confirm := busyOnce(r), r.Hold(lab.Before(lab.Confirm))
		startOn(r, job)

		r.Await(func() bool { return confirm.Reached() || r.Events(lab.Ack).Any() })
		r.Quiet()
		r.Forbid(unsafeAck(r), job.Name+" was acked before its retry copy was confirmed.", "If the broker does not take the copy, the job is gone.")
		confirm.Release()
		requireRetried(r, job)
	})

	lesson.Check("a job whose copy is refused is not acked", func(r *lab.Run) {
		job := deleteRetryQueue(r, func(name string) { r.DeclareSmallQueue(name, 0) })

		r.AwaitCalm()
		r.Forbid(unsafeAck(r), job.Name+" was lost.", "It was acked although the broker had refused its copy. If the send fails, do not ack.")
	})

	lesson.Check("a job whose copy is returned is not acked", func(r *lab.Run) {
		job := deleteRetryQueue(r, func(string) {})

		requireReturnHandled(r, job)
	})

	lesson.CheckAll("no job is lost on its way to a retry", lab.Kills(retryOneJob), lab.Kills(parkInvalidJob))

	lesson.CheckAll("a job that stays busy is parked after three attempts", lab.Play(alwaysBusyJob), lab.Play(threeJobsAtOnce))

	lesson.Check("the count of attempts outlives the worker", func(r *lab.Run) {
		job := r.Task()
		replaceWorkerAtRetry(r, job)

		attempts := attemptsUntilParked(r, job, maxAttempts)
		r.Require(attempts <= maxAttempts, job.Name+" was tried a fourth time.",
			"A count in memory dies with the worker. Carry it in a header of the message, and read it from there.")
		r.Require(attempts == maxAttempts, job.Name+" was parked too soon.", "A redelivery is not an attempt.")
	})

	lesson.CheckAll("no job is lost whichever publish fails", lab.Errors(parkInvalidAndBusyJob, lab.Publish).OrNoPoints())

	lesson.CheckLong("no job is lost in a long outage", lab.Outages(parkInvalidAndBusyJob, lab.Publish).OrNoPoints(), lab.Play(retryAfterIdling))
}

// The scenarios that the checks name.

func busyJobThenAnother(r *lab.Run) {
	busy, other := r.AwkwardTask(), r.Task()
	_, retry := failOnce(r, busy, other)

	r.Require(r.AwaitDone(other), other.Name+" waited behind "+busy.Name+".", "Let the broker do the waiting, in jobs.retry, and go on to the next job.")
	retry.Release()
	requireRetried(r, busy)
	requireDelaysAndCopies(r, busy)
	r.RequireExactlyOnce(r.Effects, "done", "Send one copy, and ack the original.")
}

func retryOneJob(r *lab.Run) {
	job := busyOnce(r)
	startOn(r, job)

	if r.AwaitDone(job) && r.Events(lab.Publish).Any() && r.Events(lab.Deliver).Last().Wire.Redelivered {
		r.AwaitFor(5*lab.QuietPeriod, func() bool { return r.Effects()[job.Name] > 1 }) // its copy is still to come
	}
	r.Verify(lab.Audit{Count: r.Effects, WhyLost: func(string) string { return whyNotRetried(r, job) }})
	awaitSettled(r)
}

func retryAfterIdling(r *lab.Run) {
	job := busyOnce(r)
	r.StartIdle("worker", queue)
	r.Publish(queue, job)

	requireRetried(r, job)
}

func parkInvalidJob(r *lab.Run) { requireParkedInTheEnd(r, shop.ErrInvalid) }

func parkInvalidAndBusyJob(r *lab.Run) { requireParkedInTheEnd(r, shop.ErrInvalid, shop.ErrBusy) }

func alwaysBusyJob(r *lab.Run) {
	job := r.Task()
	r.RefuseAlways(job, shop.ErrBusy)
	startOn(r, job)

	attempts := attemptsUntilParked(r, job, maxAttempts)
	r.Require(attempts <= maxAttempts, job.Name+" was tried a fourth time.", whyUncounted(r))
	r.Require(attempts == maxAttempts, job.Name+" was parked too soon.", "It gets three attempts in all.")
}

// threeJobsAtOnce needs a count of attempts for each job.
func threeJobsAtOnce(r *lab.Run) {
	stuck, lucky, spoilt := r.Task(), r.Task(), r.Task()
	r.RefuseAlways(stuck, shop.ErrBusy)
	r.Refuse(lucky, shop.ErrBusy, shop.ErrBusy)
	r.Refuse(spoilt, shop.ErrBusy)
	r.RefuseAlways(spoilt, shop.ErrInvalid)
	startOn(r, stuck, lucky, spoilt)

	attempts := func(job lab.Message) int { return len(r.Events(lab.Work).Of(job)) }
	r.Await(func() bool {
		return attempts(stuck) > maxAttempts || r.Ready(parkedQueue)+r.Effects()[lucky.Name] >= 3
	})
	r.Quiet()
	parked := lab.Count(r.Take(parkedQueue))
	for _, want := range []struct {
		job              lab.Message
		attempts, parked int
	}{{stuck, maxAttempts, 1}, {lucky, maxAttempts, 0}, {spoilt, 2, 1}} {
		r.Require(attempts(want.job) == want.attempts && parked[want.job.Name] == want.parked,
			fmt.Sprintf("%s had %d attempts and %d parked copies, not %d and %d.", want.job, attempts(want.job), parked[want.job.Name], want.attempts, want.parked),
			"Each job has its own count. Park it when it is invalid, or when its third attempt has failed.")
	}
}

// busyJobWithProperties only remarks on lost ones, since the contract asks a copy only for its ID and body.
func busyJobWithProperties(r *lab.Run) {
	job := busyOnce(r)
	r.StartConsumer("worker", queue)
	r.PublishWith(queue, amqp.Publishing{Headers: amqp.Table{"trace": "t-1"}, ContentType: "text/plain", CorrelationId: "c-1"}, job)

	requireRetried(r, job)
	if again := r.Events(lab.Deliver).Last(); lab.Headers(again)["trace"] == nil || again.Wire.ContentType == "" || again.Wire.CorrelationID == "" {
		r.Remark(job.Name+" came back without its headers or properties.", "This costs no points. At work, copy them all: others rely on them. Step 2 shows how.")
	}
}

// Their steps and diagnoses.

// startOn starts a worker, and sends the jobs once it has declared its queues.
func startOn(r *lab.Run, jobs ...lab.Message) *lab.Worker {
	w := r.StartConsumer("worker", queue)
	r.Publish(queue, jobs...)
	return w
}

// busyOnce makes a job whose first attempt fails.
func busyOnce(r *lab.Run) lab.Message {
	job := r.Task()
	r.Refuse(job, shop.ErrBusy)
	return job
}

// replaceWorkerAtRetry sends a job that stays busy, and kills the worker as it begins the second attempt.
func replaceWorkerAtRetry(r *lab.Run, job lab.Message) {
	worker, retry := failOnce(r, job)
	r.RefuseAlways(job, shop.ErrBusy)
	if !r.Await(func() bool { return retry.Reached() && r.Events(lab.Ack, lab.Reject).Any() }) {
		r.Fail(job.Name+" did not come back through the broker.", whyNotRetried(r, job))
	}
	worker.Kill()
	r.Start("worker")
}

func requireReturnHandled(r *lab.Run, job lab.Message) {
	r.Require(r.Await(func() bool { return len(r.Unsettled()) == 0 || len(r.Events(lab.Publish, lab.Reject)) > 1 }), job.Name+" is stuck with the worker.",
		"When its copy is returned, send another, give it back or exit. (The channel for returns needs a buffer.)")
	if r.Events(lab.Ack).Any() && !r.AwaitDone(job) && r.Ready(parkedQueue) == 0 {
		r.Forbid(r.Events(lab.Ack), job.Name+" was lost.",
			"Its copy reached no queue, and was confirmed all the same. Publish as mandatory and look for the return, as out.send does.")
	}
}

// failOnce publishes the jobs, lets the first fail once, and holds its next attempt.
func failOnce(r *lab.Run, jobs ...lab.Message) (worker *lab.Worker, retry *lab.Hold) {
	r.Refuse(jobs[0], shop.ErrBusy)
	first := r.Hold(lab.After(lab.Work).Of(jobs[0]))
	worker = startOn(r, jobs...)
	r.Require(first.Await(), jobs[0].Name+" was never tried.", "Pass its body to shop.Do.")
	retry = r.Hold(lab.Before(lab.Work).Of(jobs[0]))
	first.Release()
	return worker, retry
}

// deleteRetryQueue lets a job fail once, and deletes the queue that its copy is on the way to.
func deleteRetryQueue(r *lab.Run, replace func(name string)) lab.Message {
	job := busyOnce(r)
	publish := r.Hold(lab.Before(lab.Publish))
	startOn(r, job)

	if !r.Await(func() bool { return publish.Reached() || r.Effects()[job.Name] > 0 }) {
		r.Fail(job.Name+" was not tried again.", whyNotRetried(r, job))
	}
	r.MayExit() // without an ack, that is one right answer
	if publish.Reached() && publish.Wire().Exchange == "" {
		r.DeleteQueue(publish.Wire().RoutingKey)
		replace(publish.Wire().RoutingKey)
	}
	publish.Release()
	return job
}

// requireParkedInTheEnd sends a job that always fails for each of the errors.
func requireParkedInTheEnd(r *lab.Run, errs ...error) {
	r.Revive()
	r.StartConsumer("worker", queue)
	for _, err := range errs {
		job := r.Task()
		r.Refuse(job, slices.Repeat([]error{err}, lab.Backlog)...)
		r.Publish(queue, job)
	}

	var parked []lab.Message
	count := func() map[string]int {
		parked = append(parked, r.Take(parkedQueue)...)
		return lab.Count(parked)
	}
	r.Await(func() bool { return len(count()) == len(errs) })
	r.Verify(lab.Audit{Count: count, WhyLost: func(name string) string {
		if why := r.History().WhyNotPublished(name).Why; why != "" || r.Events(lab.Ack, lab.Reject).About(name).Last().Kind != lab.Ack {
			return why
		}
		return "It was acked before a queue had its copy. Ack the original last."
	}})
	for i, job := range r.Made() {
		r.Require(errors.Is(errs[i], shop.ErrInvalid) || len(r.Events(lab.Work).Of(job)) >= maxAttempts, job.Name+" was parked too soon.",
			"A publish that fails is no fault of the job's. Give the delivery back, so that it still gets its three attempts.")
	}
	awaitSettled(r)
}

func requireRetried(r *lab.Run, job lab.Message) {
	if !r.AwaitDone(job) {
		r.Fail(job.Name+" was not tried again.", whyNotRetried(r, job))
	}
}

// attemptsUntilParked waits for the job to be parked, or to pass its limit.
func attemptsUntilParked(r *lab.Run, job lab.Message, limit int) int {
	attempts := func() int { return len(r.Events(lab.Work).Of(job)) }
	r.Await(func() bool { return attempts() > limit || r.Ready(parkedQueue) > 0 })
	if attempts() > limit {
		return attempts()
	}
	awaitSettled(r)
	requireNoExpiry(r)
	r.Quiet() // a second copy would come now
	parked := slices.DeleteFunc(r.Take(parkedQueue), func(m lab.Message) bool { return m.Name != job.Name })
	if len(parked) == 0 {
		r.Fail(job.Name+" is not in jobs.parked.", whyNotParked(r, job, attempts() < limit))
	}
	r.Require(len(parked) == 1, job.Name+" is in jobs.parked more than once.", "Either reject it, or publish a copy and ack. Do not do both.")
	r.Require(parked[0].Body == job.Body, job.Name+" was parked with another body.", "Whoever runs it again needs the job as it was sent.")
	requireDelaysAndCopies(r, job)
	return attempts()
}

// requireDelaysAndCopies looks at the delays between a job's attempts, and at its copies.
func requireDelaysAndCopies(r *lab.Run, job lab.Message) {
	r.RequirePauses(r.Events(lab.Work).Of(job), leastDelay, "Each retry must wait for 300 ms. A requeue comes straight back, so send a copy to jobs.retry.")
	r.Forbid(r.Events(lab.Publish).Of(job).Where(func(e lab.Event) bool { return e.Wire.MessageID != job.ID }), "The copy of "+job.Name+" lacks its message ID.",
		"A copy has only the fields that you give it, and without that one nobody can tell that the two are one job.")
	awaitSettled(r)
	r.RequireWholeBodies()
	r.RequireDurable()
}

func requireNoExpiry(r *lab.Run) {
	const what, why = "What is parked will expire.", "A parked job must wait until a person has looked at it, so give neither it nor its queue a time to live."
	r.Forbid(r.Events(lab.Publish).Where(func(e lab.Event) bool { return e.Wire.RoutingKey == parkedQueue && e.Wire.Expiration != "" }), what, why)
	if settings := r.Arguments(parkedQueue); settings["x-message-ttl"] != nil || settings["x-expires"] != nil {
		r.Forbid(r.History().Declarations(parkedQueue), what, why)
	}
}

// unsafeAck returns the ack of a failed job, if that came before anything else had made it safe.
func unsafeAck(r *lab.Run) lab.Events {
	events := r.Events(lab.Ack, lab.Reject, lab.Confirm, lab.Transaction, lab.Work).Where(func(e lab.Event) bool {
		return e.Err == nil && (e.Kind != lab.Transaction || r.Events(lab.Publish).Until(e).Any())
	})
	return events[:min(1, len(events))].OfKind(lab.Ack).Where(func(ack lab.Event) bool { return !ack.InTransaction })
}

func awaitSettled(r *lab.Run) {
	r.Require(r.Await(func() bool { return len(r.Unsettled()) == 0 }), "A delivery was left unacked.", "Once its copy is safe, ack the original.")
}

// whyNotRetried follows the job's last copy.
func whyNotRetried(r *lab.Run, job lab.Message) string {
	attempt := r.Events(lab.Work).Of(job).Last()
	again, settled := r.Events(lab.Publish).Of(job).Since(attempt).Last(), r.Events(lab.Ack, lab.Reject).Of(job).Since(attempt).Last()
	room := again.Wire.RoutingKey
	settings := r.Arguments(room)
	switch key := settings["x-dead-letter-routing-key"]; {
	case again.Kind == 0 && settled.Kind == lab.Ack:
		return "It was acked with no copy sent. Send a copy to jobs.retry, and ack the original only when that is confirmed."
	case again.Kind == 0:
		return "Send a copy to jobs.retry, which returns it after the delay. Then ack the original."
	case again.Wire.Exchange != "":
		return "Its copy went to an exchange, and never came back to jobs."
	case !r.History().Declarations(room).Any():
		return "Its copy went to a queue that the program has not declared."
	case room == parkedQueue:
		return "It was parked, although it was only busy."
	case settings["x-message-ttl"] == nil && again.Wire.Expiration == "":
		return "Its copy waits for ever, because that queue has no x-message-ttl."
	case settings["x-dead-letter-exchange"] == nil:
		return "Its copy expired and was dropped, because that queue has no x-dead-letter-exchange."
	case settings["x-expires"] != nil:
		return "That queue has x-expires, and nobody consumes from it. So the broker deletes it, with the copies that wait there."
	case settings["x-dead-letter-exchange"] == "" && key != queue:
		return "The expired copy has no route back. A dead letter keeps its routing key, unless the queue's x-dead-letter-routing-key names another. Set that to jobs."
	default:
		return "Its copy was published, and did not come back to jobs within 3 seconds."
	}
}

func whyNotParked(r *lab.Run, job lab.Message, early bool) string {
	switch last := r.Events(lab.Ack, lab.Reject).Of(job).Last(); {
	case last.Kind == lab.Reject && !last.Wire.Requeue && r.Arguments(queue)["x-dead-letter-exchange"] == nil:
		return "It was rejected, and jobs has no x-dead-letter-exchange, so the broker dropped it."
	case last.Kind == lab.Reject && !last.Wire.Requeue && r.Events(lab.Bind).Any():
		r.Show(lab.Bind)
		return "The broker passed it to the dead-letter exchange, and no binding there leads it to jobs.parked. Check the binding's queue, key and exchange."
	case last.Kind == lab.Reject && !last.Wire.Requeue:
		return "The broker passed it to the dead-letter exchange, which has no binding to jobs.parked and so dropped it."
	case early:
		return whyNotRetried(r, job)
	default:
		return "Park a job by rejecting it without requeue."
	}
}

// whyUncounted compares the headers that the program gave its first two copies.
func whyUncounted(r *lab.Run) string {
	copies := r.Events(lab.Publish)
	if r.Events(lab.Reject).Last().Wire.Requeue {
		return "A requeue returns the message as the broker has it, so a header raised on the local copy goes nowhere. Publish a copy instead."
	} else if len(copies) < 2 {
		return "Count the attempts, and park the job when its third has failed."
	}
	first, second := ownHeaders(copies[0]), ownHeaders(copies[1])
	switch _, hasDeaths := lab.Headers(copies[1])["x-death"]; {
	case len(second) == 0 && hasDeaths:
		return "The copies have no count of your own. From RabbitMQ 4.0 the broker ignores x-death on a message that you republish, so its count stays at 1. Count in a header of your own."
	case len(second) == 0:
		return "The copies carry no count. Count the attempts in a header of the copy, and park the job after the third."
	case maps.Equal(first, second):
		return "Every copy carries the same count, so it is never read back, or the new one is overwritten. Read the header as the type in which it arrives: an int that you write comes back as an int32."
	case maps.Equal(second, ownHeaders(copies.Last())) && len(copies) > 2:
		return "The count stops growing at the second copy. Add 1 to the header that the last copy carried. " +
			"(x-death will not do: from RabbitMQ 4.0 it starts again on a message that you republish.)"
	default:
		return "The count grows, and the limit is out by one. Park the job when its third attempt has failed."
	}
}

// ownHeaders leaves out those that the broker adds to a dead letter.
func ownHeaders(e lab.Event) map[string]any {
	headers := lab.Headers(e)
	maps.DeleteFunc(headers, func(name string, _ any) bool {
		return strings.Contains(name, "-death") || name == "x-delivery-count" || name == "x-acquired-count"
	})
	return headers
}
