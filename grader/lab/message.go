package lab

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash"
)

// Backlog is more messages than the usual page, batch or cache holds.
const Backlog = 120

// producersCents is the amount that the producers' stubs give each order.
const producersCents = 1250

// Message is an input of a run. Copies of one job or order share its Name.
type Message struct {
	Name string
	Body string
	// ID is the AMQP message ID.
	ID string
	// Cents is an order's amount.
	Cents int
	// Customer is whose order it is, and Key is an event's routing key.
	Customer, Key string
}

// String returns the name, so that a failure can speak of the message.
func (m Message) String() string { return m.Name }

// Mentions reports whether text names the message, and not merely one with a longer number.
func (m Message) Mentions(text string) bool { return crash.Mentions(text, m.Name) }

// Resent returns an order as a customer's second click would send it: the same
// order ID, in other bytes, with one more field, and under another message ID.
func (m Message) Resent() Message {
	m.ID += "-resent"
	m.Body = fmt.Sprintf(`{ "amount_cents": %d, "order_id": %q, "click": 2 }`, m.Cents, m.Name)
	return m
}

// Names lists the messages' names, for a program's arguments.
func Names(messages ...Message) (names []string) {
	for _, m := range messages {
		names = append(names, m.Name)
	}
	return names
}

// Count counts messages by name.
func Count(messages []Message) map[string]int { return crash.Count(messages) }

var goods = []string{"mugs", "lamps", "scarves", "kites", "teapots", "puzzles", "candles"}

// Task makes the run's next job: task-1, task-2 and so on. Its body varies with the seed.
func (r *Run) Task() Message {
	return r.job("task", fmt.Sprintf("pack %d %s", 2+r.random.IntN(998), goods[r.random.IntN(len(goods))]))
}

// Tasks makes n jobs.
func (r *Run) Tasks(n int) []Message { return several(n, r.Task) }

// AwkwardTask is a Task whose body is long, and has capitals, a percent sign, letters beyond ASCII,
// a double space and a space at its end.
func (r *Run) AwkwardTask() Message {
	return r.job("task", fmt.Sprintf("Café crème, %d%% off: %s", 10+r.random.IntN(80), strings.Repeat(" one more cup,", 25))+" and the bill ")
}

// Booking is like Task, for the cinema.
func (r *Run) Booking() Message {
	return r.job("booking", fmt.Sprintf("Row %d seat %d", 1+r.random.IntN(30), 1+r.random.IntN(30)))
}

// Bookings makes n bookings.
func (r *Run) Bookings(n int) []Message { return several(n, r.Booking) }

func (r *Run) job(noun, details string) Message {
	name := fmt.Sprintf("%s-%d", noun, len(r.made)+1)
	return r.introduce(Message{Name: name, Body: name + " " + details, ID: r.messageID()})
}

// Order makes an order whose Name is its order ID. A run's orders are awkward on purpose.
// The second is the first's ID with one more digit, for the same amount. Later ones
// have other amounts, and IDs that do not sort by age.
func (r *Run) Order() Message {
	order := Message{ID: r.messageID(), Cents: 100 + r.random.IntN(9900)}
	switch len(r.made) {
	case 0:
		order.Name = "order" + strconv.Itoa(50+r.random.IntN(50))
	case 1:
		order.Name, order.Cents = r.made[0].Name+strconv.Itoa(r.random.IntN(10)), r.made[0].Cents
	default:
		for order.Name == "" || slices.Contains(Names(r.made...), order.Name) {
			order.Name = "order" + strconv.Itoa(1000+r.random.IntN(4000))
		}
	}
	if r.producer {
		order.Cents = producersCents
	}
	return r.introduce(order.withOrderBody())
}

func (m Message) withOrderBody() Message {
	m.Body = fmt.Sprintf(`{"order_id":%q,"amount_cents":%d}`, m.Name, m.Cents)
	return m
}

// lookalikeOrders makes four different orders. The IDs of two differ only in case, and those
// of the others read as the same floating-point number.
func (r *Run) lookalikeOrders() (orders []Message) {
	for _, name := range []string{"orderAb", "orderaB", "90071992547409930001", "90071992547409930002"} {
		orders = append(orders, r.introduce(Message{Name: name, ID: r.messageID(), Cents: 100 + r.random.IntN(9900)}.withOrderBody()))
	}
	return orders
}

// ExtremeOrders makes an order for one cent, and one for a billion whose ID has 64 characters, of every kind that is allowed.
func (r *Run) ExtremeOrders() []Message {
	longest := fmt.Sprintf("Order_%s-%d", strings.Repeat("x", 53), 1000+r.random.IntN(9000))
	return []Message{
		r.introduce(Message{Name: longest, ID: r.messageID(), Cents: 1_000_000_000}.withOrderBody()),
		r.introduce(Message{Name: "orderCheap", ID: r.messageID(), Cents: 1}.withOrderBody()),
	}
}

// Orders makes n orders.
func (r *Run) Orders(n int) []Message { return several(n, r.Order) }

// Made returns the messages that the scenario has made so far.
func (r *Run) Made() []Message { return slices.Clip(r.made) }

// madeAs returns the message that the scenario has made under a name.
func (r *Run) madeAs(name string) (_ Message, found bool) {
	if i := slices.IndexFunc(r.made, func(m Message) bool { return m.Name == name }); i >= 0 {
		return r.made[i], true
	}
	return Message{}, false
}

func several(n int, one func() Message) []Message {
	messages := make([]Message, n)
	for i := range messages {
		messages[i] = one()
	}
	return messages
}

func (r *Run) messageID() string { return fmt.Sprintf("m-%010x", r.random.Int64N(1<<40)) }

func (r *Run) introduce(m Message) Message {
	r.made = append(r.made, m)
	r.Introduce(crash.Message{Name: m.Name, Publishing: amqp091.Publishing{MessageId: m.ID, Body: []byte(m.Body)}})
	return m
}
