package lab

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"

	"github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash"
)

// Run is one playing of a scenario.
type Run struct {
	*crash.Run
	random   *rand.Rand
	producer bool
	shop     *shopTap
	// made are the messages that the scenario has made, and bodies all that it has published.
	made   []Message
	bodies map[string]bool
}

func newRun(played *crash.Run, random *rand.Rand, producer bool) *Run {
	r := &Run{Run: played, random: random, producer: producer, shop: newShopTap(), bodies: map[string]bool{}}
	r.Attach(r.shop)
	r.Explain(r.ownLock)
	r.Explain(r.unreadNotice)
	return r
}

// Publish puts the messages in a queue, in order. If nobody has declared the queue yet,
// they are there as soon as the program has.
func (r *Run) Publish(queue string, messages ...Message) {
	r.PublishWith(queue, amqp091.Publishing{}, messages...)
}

// PublishWith is Publish for messages with headers or other properties.
func (r *Run) PublishWith(queue string, properties amqp091.Publishing, messages ...Message) {
	sent := make([]crash.Message, len(messages))
	for i, m := range messages {
		// Transient unless the properties say otherwise, to spare the disk.
		properties.MessageId, properties.Body = m.ID, []byte(m.Body)
		sent[i], r.bodies[m.Body] = crash.Message{Name: m.Name, Publishing: properties}, true
	}
	r.Run.Publish(queue, sent...)
}

// Take removes and returns all that a queue holds ready, which is nothing if it does not exist.
func (r *Run) Take(queue string) (messages []Message) {
	for _, m := range r.Run.Take(queue) {
		messages = append(messages, Message{Name: m.Name, Body: string(m.Body), ID: m.MessageId})
	}
	return messages
}

// Audit returns the messages that have had no effect and are not excused.
func (r *Run) Audit(effects map[string]int) (lost []Message) {
	if len(r.Messages()) == 0 {
		r.Must(fmt.Errorf("%w: it audits no messages", crash.ErrScenario))
	}
	for _, m := range r.Missing(effects) {
		if made, found := r.madeAs(m.Name); found {
			lost = append(lost, made)
		} else {
			lost = append(lost, Message{Name: m.Name, Body: string(m.Body), ID: m.MessageId})
		}
	}
	return lost
}

// RaceToWrite publishes a message for each running worker, and lets none of them
// write to the database until all have read what they like and are about to.
func (r *Run) RaceToWrite(queue string, messages ...Message) {
	var holds []*Hold
	for _, w := range r.Workers() {
		holds = append(holds, r.Hold(crash.BeforeWrite().By(w.Name)))
	}
	r.Publish(queue, messages...)
	r.Await(func() bool {
		return r.Drained() || !slices.ContainsFunc(holds, func(h *Hold) bool { return !h.Reached() })
	})
	for _, h := range holds {
		h.Release()
	}
}

// StayUnderDeliveryLimit ends the run's outage early if the program has made the queue a
// quorum queue. It is for lessons that do not teach how those limit deliveries.
func (r *Run) StayUnderDeliveryLimit(queue string) {
	const failures = 15
	if r.Arguments(queue)["x-queue-type"] == "quorum" {
		r.ShortenOutage(failures)
	}
}

// Remarkf gives a check that passes something to say, with the timeline of the messages that it names.
func (r *Run) Remarkf(format string, args ...any) { r.Remark(fmt.Sprintf(format, args...), "") }

// Errorf records a failure with no cause. With FailNow, it lets a Run stand in for a
// *testing.T in an assertion library.
func (r *Run) Errorf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if _, message, ok := strings.Cut(text, "\n\tMessages:"); ok {
		text = message // the rest of testify's report is of no use to a student
	}
	r.Report(Finding{What: strings.Join(strings.Fields(text), " ")})
}

// FailNow ends the run. Unless a failure has been recorded, that is an error of the check's.
func (r *Run) FailNow() { runtime.Goexit() }
