package crash

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash/amqp"
	"ackbook/grader/internal/safetext"
)

// Spins is the failure of a program that has passed a limit on its calls.
var Spins = Finding{
	What: "The program spins.",
	Why: "It was stopped for making far more calls than these few messages need. " +
		"Look for an endless loop, such as a requeue or a redial with no pause and no limit.",
}

var (
	outOfMemory = regexp.MustCompile(`(out of|cannot allocate) memory`)
	// runtimePanic matches the panics of Go's own, as against those by which a program reports an error.
	runtimePanic = regexp.MustCompile(`^fatal error: |^panic: (runtime error|assignment to entry|interface conversion|close of|send on closed|sync: )`)
)

// Explain adds a diagnosis of the scenario's own. If the run fails, and the history shows no
// cause that must come first, each is given the failure in turn, until one knows better.
func (r *Run) Explain(explain func(Finding) (better Finding, ok bool)) {
	r.explainers = append(r.explainers, explain)
}

// Stalled reports whether the last wait gave up on a program that had something to do.
func (r *Run) Stalled() bool { return r.stalled }

// diagnose words the run's failure. The scenario knows what went wrong in its own
// terms; the history may know the first cause.
func (r *Run) diagnose() Finding {
	f := r.failure
	if r.stop != nil {
		f = r.stop
	}
	for _, explain := range slices.Concat([]func(Finding) (Finding, bool){r.badTagAck, r.refusal, r.runtimeError}, r.explainers) {
		if better, ok := explain(*f); ok {
			return better
		}
	}
	found := *f
	switch quit, trace := r.Quitters().First(), r.events.Where(beginsTrace).Last(); {
	case r.stop != nil:
	case quit.Kind != 0 && quit.Worker == trace.Worker && !r.mayExit:
		found.Why = strings.TrimSpace("The program ended with a panic: its output says where. " + found.Why)
	case quit.Kind != 0 && quit.Worker.input != nil:
		found.Why = strings.TrimSpace("The program ended before its input did. " + found.Why)
	case quit.Kind != 0 && !r.mayExit:
		found.Why = strings.TrimSpace("The program ended by itself, and a consumer must run until it is stopped. " + found.Why)
	case r.stalled:
		found.Why = strings.TrimSpace(found.Why + " (After that the program made no progress: it was waiting, or in an endless loop.)")
	}
	return found
}

func (r *Run) badTagAck(Finding) (Finding, bool) {
	ack := r.Strays().First()
	tag := fmt.Sprintf("tag %d", ack.Wire.Tag)
	if ack.Subject != "" {
		tag = "the tag of " + ack.Subject
	}
	return Finding{What: "The broker closed the channel over " + tag + ".", Why: ack.badTag, Blame: ack}, ack.Kind != 0
}

// runtimeError finds a bug that ended the last process of its name.
func (r *Run) runtimeError(Finding) (Finding, bool) {
	for _, trace := range r.events.Where(beginsTrace) {
		f := Finding{What: "The program crashed.", Why: "Go ended it with: " + safetext.Line(trace.Text, 120)}
		publish := r.events.OfKind(Publish).By(trace.Worker).Last()
		switch {
		case trace.Worker.replaced || !runtimePanic.MatchString(trace.Text):
			continue
		case outOfMemory.MatchString(trace.Text):
			f.Why = "The program ran out of memory."
		case publish.Unconfirmed && strings.Contains(trace.Text, "nil pointer"):
			f.Why += "\nIt had published on a channel without confirms, where there is no confirm to wait for. Call Confirm on the channel first."
			f.Blame = publish
		}
		return f, true
	}
	return Finding{}, false
}

// refusal explains the last error of the broker's, unless the program got over it.
func (r *Run) refusal(f Finding) (Finding, bool) {
	last := r.events.OfKind(BrokerError).Last()
	since := r.events.Since(last)
	if last.Kind == 0 || (since.OfKind(Consume, Deliver, Publish).By(last.Worker).Any() && !r.keepsBeingRefused()) {
		return f, false
	}
	request := r.events.Until(last).OfKind(Declare, Bind, Qos, Consume, Publish).Where(func(e Event) bool {
		return e.channel == last.channel || last.Wire.Channel == 0 && e.Worker == last.Worker
	}).Last()
	if request.Injected || (request.Wire.Passive && last.Wire.ReplyCode == amqp091.NotFound && since.OfKind(Dial, OpenChannel).Any() && r.engine.params.EndsByItself) {
		return f, false // the refusal is one that the program was meant to get over
	}
	f.Why, f.Blame = r.whyRefused(request.Wire, last.Wire), request
	if noun, ok := map[Kind]string{Declare: "declaration", Bind: "binding"}[request.Kind]; ok {
		f.What = "The broker refused the program's " + noun + "."
	}
	return f, true
}

var inequivalent = regexp.MustCompile(`inequivalent arg '([\w-]+)'`)

func (r *Run) whyRefused(request, answer amqp.Method) string {
	isQueue := func(name string) bool {
		return r.declaration(name).Kind != 0 || r.events.OfKind(Sent).Where(func(e Event) bool { return e.Text == name }).Any()
	}
	isExchange := func(name string) bool {
		return slices.ContainsFunc(r.events, func(e Event) bool { return e.Wire.Kind == amqp.ExchangeDeclare && e.Wire.Exchange == name })
	}
	text := answer.ReplyText
	switch setting := inequivalent.FindStringSubmatch(text); {
	case answer.ReplyCode == amqp091.NotFound && (strings.Contains(text, "down or inaccessible") || strings.Contains(text, "stopped by supervisor")):
		return "The queue is a classic one, which lives on one node, and that node is down. A quorum queue has a copy on each node."
	case strings.Contains(text, "transient_nonexcl_queues"):
		return "The queue is not durable, and this broker refuses a shared queue that is not."
	case setting != nil:
		return fmt.Sprintf("The queue or exchange exists already with other settings: %s differs. "+
			"Everyone who declares it must give the same ones.", safetext.Line(setting[1], nameWidth))
	case request.Kind == amqp.Publish && answer.ReplyCode == amqp091.NotFound && (isQueue(request.Exchange) || request.RoutingKey == ""):
		return `The exchange and the routing key are swapped. The exchange comes first: to reach a queue by its name, give "" and then that name.`
	case request.Kind == amqp.QueueBind && !isExchange(request.Exchange) && isExchange(request.RoutingKey):
		return "The exchange and the routing key are swapped. A binding takes the queue, then the routing key, then the exchange."
	case request.Kind == amqp.QueueBind && isExchange(request.Queue):
		return "The exchange stands where the queue should. A binding takes the queue, then the routing key, then the exchange."
	case answer.ReplyCode == amqp091.NotFound:
		return "The broker closed the channel, because the queue or exchange does not exist. " +
			"Check its name, and declare it on every connection before you use it."
	default:
		return "The broker closed the channel: " + safetext.Line(text, 160)
	}
}
