package crash

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitmq/amqp091-go"

	"ackbook/grader/internal/safetext"
)

// Message is an input of a run. Copies of one message share its Name.
//
// Whatever holds the Name, such as a body, a statement or a request, concerns that
// message. A Name that a digit follows does not count: task-12 is not task-1.
type Message struct {
	Name string
	// Token, if it is set, is what stands for the message in such texts, in place of the Name.
	Token string
	amqp091.Publishing
}

// String returns the name.
func (m Message) String() string { return m.Name }

// Introduce makes messages known to the run, for events to be named after and audits
// to cover. Publishing does that too.
func (r *Run) Introduce(messages ...Message) {
	if slices.ContainsFunc(messages, func(m Message) bool { return m.Name == "" }) {
		r.Must(fmt.Errorf("%w: a message has no name", ErrScenario))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range messages {
		if r.index.add(m) {
			r.messages = append(r.messages, m)
		}
	}
}

// Messages returns the first copy of each message that the run knows.
func (r *Run) Messages() []Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.messages)
}

// Count counts messages by name.
func Count[M fmt.Stringer](messages []M) map[string]int {
	counts := map[string]int{}
	for _, m := range messages {
		counts[m.String()]++
	}
	return counts
}

// Mentions is strings.Contains, except that a digit may not follow the name.
func Mentions(text, name string) bool {
	endsInDigit := name != "" && isDigit(name[len(name)-1])
	for name != "" {
		_, rest, found := strings.Cut(text, name)
		if !found || !endsInDigit || rest == "" || !isDigit(rest[0]) {
			return found
		}
		text = rest
	}
	return true
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// Mentioned returns the name of the first of the run's messages that text concerns, or "".
func (r *Run) Mentioned(text string) string {
	if names := r.AllMentioned(text); len(names) > 0 {
		return names[0]
	}
	return ""
}

// AllMentioned returns the names of all the run's messages that text concerns.
func (r *Run) AllMentioned(text string) (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, position := range r.index.find(text) {
		names = append(names, r.messages[position].Name)
	}
	return names
}

// NameOf finds the message that a body belongs to, or else quotes the body.
func (r *Run) NameOf(body string) string {
	if name := r.Mentioned(body); name != "" {
		return name
	}
	return `"` + safetext.Line(body, 24) + `"`
}
