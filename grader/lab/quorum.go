package lab

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/rabbitmq/amqp091-go"
)

// BusyJob is the topic of a job that is given up while the shop is busy. See [Lesson.Teaches].
const BusyJob = "busy job"

// brokerLag is how long a quorum queue may take over what it does without an answer to wait for.
const brokerLag = 10 * QuietPeriod

// deadLetterRetry is how long the private broker may wait before it sends an unconfirmed dead letter again.
const deadLetterRetry = 2 * time.Second

// RequireQuorum fails the run unless the program has declared each of these as a quorum queue.
func (r *Run) RequireQuorum(queues ...string) {
	for _, queue := range queues {
		r.Require(r.Await(func() bool { return r.History().Declarations(queue).Any() }), queue+" was not declared.", "Declare it at every start.")
		if r.Arguments(queue)["x-queue-type"] != "quorum" {
			r.Forbid(r.History().Declarations(queue), queue+" is not a quorum queue.",
				"A classic queue counts no deliveries, and lives on one node. Declare it with x-queue-type set to quorum.")
		}
	}
}

// RequireSafeDeadLetters fails the run unless the queue is set to dead-letter at least once. That
// is known at once, where the loss of a job whose parked queue was missing would need a wait.
func (r *Run) RequireSafeDeadLetters(queue string, job Message) {
	what, declared := queue+" dead-letters at most once, so a job like "+job.Name+" is lost while the parked queue is away.", r.History().Declarations(queue)
	switch settings := r.Arguments(queue); {
	case settings["x-dead-letter-strategy"] != "at-least-once":
		r.Forbid(declared, what, "It forgets a dead letter before any other queue has it. Set x-dead-letter-strategy to at-least-once.")
	case settings["x-overflow"] != "reject-publish":
		r.Forbid(declared, what, "The broker ignores x-dead-letter-strategy, and says so only in its own log, unless x-overflow is reject-publish.")
	}
}

// RequireDeadLettered fails the run unless the jobs, which have failed in one queue, come to be in the other.
func (r *Run) RequireDeadLettered(queue, parkedQueue string, jobs ...Message) {
	job, settings := jobs[0], r.Arguments(queue)
	settled, copied := r.Events(Ack, Reject).Of(job).Last(), r.Events(Publish).Of(job).Any()
	exchange, patience := settings["x-dead-letter-exchange"], QuietPeriod
	var why string
	switch {
	case settled.Kind == Ack && !copied:
		why = "It was acked, which tells the broker to forget it. To park a job, reject it without requeue."
	case len(r.Unsettled()) > 0 && settled.Kind == 0 && !r.Events(Killed).Any():
		why = "The worker still holds it. To park a job, reject it without requeue."
	case exchange == nil:
		why = fmt.Sprintf("%s has no x-dead-letter-exchange, so the broker dropped it.", queue)
	case exchange == "" && settings["x-dead-letter-routing-key"] != parkedQueue:
		why = fmt.Sprintf("A dead letter keeps its routing key, unless x-dead-letter-routing-key names another. Set that to %s.", parkedQueue)
	default:
		why, patience = fmt.Sprintf("No binding leads from the dead-letter exchange to %s.", parkedQueue), Patience+deadLetterRetry
		r.Show(Bind)
	}
	if !r.AwaitFor(patience, func() bool { return r.Ready(parkedQueue) >= len(jobs) }) {
		r.Fail(fmt.Sprintf("%s is not in %s.", job, parkedQueue), why)
	}
}

// RequireKeeps fails the run if the queue may let its one message expire, or drops it when it is looked at so many times.
func (r *Run) RequireKeeps(queue string, m Message, looks int) {
	declared := r.History().Declarations(queue)
	for _, setting := range []string{"x-message-ttl", "x-expires", "x-max-length", "x-max-length-bytes"} {
		if r.Arguments(queue)[setting] != nil {
			r.Forbid(declared, queue+" may drop what it holds.", "It has "+setting+". A parked job must wait until a person has looked at it.")
		}
	}
	for look := range looks + 1 {
		if _, found := r.awaitPeek(queue); !found {
			r.Observe(fmt.Sprintf("%s is looked at and put back %d times", m, look))
			r.Forbid(declared, m.Name+" was lost.", fmt.Sprintf("%s is a quorum queue too, so it has a delivery limit: from RabbitMQ 4.0, 20 unless you set it. "+
				"Each look, and each replay that fails, counts. Give it a limit that is never reached.", queue))
		}
	}
}

func (r *Run) awaitPeek(queue string) (d amqp091.Delivery, found bool) {
	r.Watch(brokerLag, func() bool {
		if !found {
			d, found = r.Peek(queue)
		}
		return found
	})
	return d, found
}

// WhyBusyJobFailed says why a job that the shop was only busy for has not been done.
func (r *Run) WhyBusyJobFailed(job Message, limit int) Finding {
	last := r.Events(Ack, Reject).Of(job).Last()
	f := Finding{What: job.Name + " was given up, although the shop was only busy.", Topic: BusyJob, Blame: last}
	switch {
	case r.Events(Exit).Any():
		f.Why = "An exit counts towards the delivery limit, as a crash does. Keep the delivery, pause, and try again."
	case last.Wire.Requeue:
		f.What = job.Name + " was requeued until it passed the delivery limit."
		f.Why = fmt.Sprintf("Each requeue counts: a reject on every version of RabbitMQ, and a nack up to 4.2. So %d busy answers park a good job. "+
			"Keep the delivery, pause, and try again.", limit+1)
	case last.Kind == Reject:
		f.Why = "It was rejected without requeue, which parks it. An outage can last longer than any number of tries."
	case last.Kind == Ack && r.Events(Publish).Of(job).Any():
		f.Why = "Its copy did not come back to the worker."
	case last.Kind == Ack:
		f.Why = "It was acked although the work had failed. An ack tells the broker to forget the job."
	default:
		f.What, f.Why = job.Name+" was not tried again.", "While the shop is busy, pause for at most 2 seconds, and try again."
	}
	return f
}

// LetGoBy returns the events by which processes of that name made the broker forget a message.
func (r *Run) LetGoBy(name string, m Message) Events {
	return r.Events(Deliver, Ack, Reject).Of(m).Where(func(e Event) bool {
		return e.Worker.Name == name && !e.Wire.Requeue && (e.Kind != Deliver || e.Wire.AutoAck)
	})
}

// RequireMoved fails the run unless the queue has a copy of each message, which processes of that name have taken from another.
func (r *Run) RequireMoved(name, queue string) {
	var moved []Message
	count := func() map[string]int {
		moved = append(moved, r.Take(queue)...)
		return Count(moved)
	}
	r.Watch(brokerLag, func() bool { return len(r.Missing(count())) == 0 })
	r.Verify(Audit{Count: count, WhyLost: func(job string) string { return r.whyNotMoved(name, queue, Message{Name: job}) }})
}

func (r *Run) whyNotMoved(name, queue string, m Message) string {
	letGo := r.LetGoBy(name, m).First()
	switch sent := r.Events(Publish).Of(m).By(letGo.Worker).Until(letGo).Last(); {
	case letGo.Kind == Deliver:
		return "" // the engine knows of auto-ack
	case sent.Kind == 0:
		return "It was settled before its copy was published. Publish, wait for the confirm, and ack last."
	case sent.Text != queue:
		return fmt.Sprintf("Its copy went to %s. A dead letter's exchange and routing key are those that led it to be parked, so publish to %s by name.", sent.Text, queue)
	default:
		return r.History().WhyNotPublished(m.Name).Why
	}
}

// RequireSameMessage fails the run unless the first message in the queue is m, with these headers and properties.
// It may have more headers.
func (r *Run) RequireSameMessage(queue string, m Message, want amqp091.Publishing) {
	got, found := r.awaitPeek(queue)
	if !found {
		r.FailWith(Finding{What: fmt.Sprintf("%s is not in %s.", m, queue), Why: "Publish its copy to the default exchange, with the routing key " + queue + "."})
	}
	type field struct {
		name      string
		got, want any
	}
	fields := []field{
		{"Body", string(got.Body), m.Body}, {"MessageId", got.MessageId, m.ID},
		{"ContentType", got.ContentType, want.ContentType}, {"ContentEncoding", got.ContentEncoding, want.ContentEncoding},
		{"CorrelationId", got.CorrelationId, want.CorrelationId}, {"ReplyTo", got.ReplyTo, want.ReplyTo},
		{"Priority", got.Priority, want.Priority}, {"Timestamp", got.Timestamp.Unix(), want.Timestamp.Unix()},
		{"Type", got.Type, want.Type}, {"AppId", got.AppId, want.AppId},
	}
	for _, name := range slices.Sorted(maps.Keys(want.Headers)) {
		fields = append(fields, field{"header " + name, got.Headers[name], want.Headers[name]})
	}
	for _, f := range fields {
		if !reflect.DeepEqual(f.got, f.want) {
			r.FailWith(Finding{
				What: fmt.Sprintf("%s came back without its %s.", m, f.name), Blame: r.Events(Publish).Of(m).Last(),
				Why: "A copy has only what you give it. Give it every property and every header that its producer set.",
			})
		}
	}
}
