package crash

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ackbook/grader/crash/amqp"
	"ackbook/grader/crash/timeline"
	"ackbook/grader/internal/safetext"
)

// nameWidth bounds a name that the program chose.
const nameWidth = 40

// Line draws one event.
func (e Event) Line() timeline.Line {
	switch {
	case e.Kind == Sent:
		return timeline.Line{From: timeline.Broker, Text: e.Subject + " arrives in " + e.Text}
	case e.Worker == nil && e.Kind == Restart:
		return timeline.Line{From: timeline.Broker, Text: "restarts", Fault: true}
	case e.Worker == nil:
		return timeline.Line{From: cmp.Or(e.Party, timeline.Broker), Text: e.Text, Fault: e.Injected}
	}
	line := timeline.Line{From: e.Worker.Name, Fault: e.Injected}
	switch e.Kind {
	case Deliver, Return, Confirm, Refuse, Cancelled, BrokerError, Blocked:
		line.From, line.To = timeline.Broker, e.Worker.Name
		line.Text, line.Note = e.fromBroker()
	case Dial, OpenChannel, ConfirmMode, Declare, Bind, Qos, Consume, Cancel, Purge, Transaction, CloseChannel, Publish, Ack, Reject:
		line.To = timeline.Broker
		line.Text, line.Note = e.toBroker()
	case Work, Request:
		line.To = e.Party
		line.Text, line.Note = e.toService()
	case Begin, Statement, Commit, Rollback:
		line.To = timeline.Database
		line.Text, line.Note = e.toDatabase()
	default:
		line.Text, line.Fault = e.ofProcess()
	}
	line.Note = cmp.Or(e.Note, line.Note)
	return line
}

func (e Event) fromBroker() (text, note string) {
	m := e.Wire
	switch e.Kind {
	case Deliver:
		text = fmt.Sprintf("deliver %s (tag %d%s)", e.Subject, m.Tag, flag(m.Redelivered, ", redelivered"))
		return text, flag(m.AutoAck, "auto-ack: now forgotten")
	case Return:
		return "return " + e.Subject, "no queue takes it"
	case Confirm:
		return "confirm " + span(e.Covers), ""
	case Refuse:
		return "nack " + span(e.Covers), "the broker does not take it"
	case Cancelled:
		return "cancel the consumer", ""
	case Blocked:
		return "connection.blocked", "the broker reads no more"
	default:
		_, reason, _ := strings.Cut(m.ReplyText, " - ")
		reason, _, _ = strings.Cut(reason, " in vhost ")
		return safetext.Line(fmt.Sprintf("close, %d: %s", m.ReplyCode, reason), 56), ""
	}
}

func (e Event) toBroker() (text, note string) {
	m := e.Wire
	queue := safetext.Line(cmp.Or(m.Queue, m.Exchange), nameWidth)
	switch e.Kind {
	case Dial:
		return strings.TrimSpace("dial " + e.Text), flag(e.Err != nil, "no answer")
	case OpenChannel:
		return "open a channel", ""
	case ConfirmMode:
		return "turn confirms on", ""
	case Declare:
		arguments := strings.Join(slices.Sorted(maps.Keys(amqp.ReadTable(m.Arguments))), ", ")
		return "declare " + queue + " (" + flag(!m.Durable, "not ") + "durable" +
				flag(m.Exclusive, ", exclusive") + flag(m.AutoDelete, ", auto-delete") + flag(m.Passive, ", passive") + ")",
			flag(arguments != "", "with "+safetext.Line(arguments, 2*nameWidth))
	case Bind:
		return fmt.Sprintf("bind %s to %q", queue, safetext.Line(m.Exchange, nameWidth)),
			flag(m.RoutingKey != "", fmt.Sprintf("key %q", safetext.Line(m.RoutingKey, nameWidth)))
	case Qos:
		return fmt.Sprintf("set prefetch %d", m.Prefetch), flag(m.Prefetch == 0, "no limit")
	case Consume:
		return "consume " + queue + flag(m.AutoAck, " (auto-ack)"), ""
	case Cancel:
		return "stop consuming", ""
	case Purge:
		return map[amqp.Kind]string{amqp.QueuePurge: "purge ", amqp.QueueDelete: "delete "}[m.Kind] + queue, ""
	case Transaction:
		return map[amqp.Kind]string{amqp.TxSelect: "turn transactions on", amqp.TxCommit: "TxCommit"}[m.Kind], ""
	case CloseChannel:
		return "close", ""
	case Publish:
		return fmt.Sprintf("publish %s to %s%s", e.Subject, flag(m.Exchange != "", "exchange "), e.Text), flag(!m.Persistent, "transient")
	default:
		return e.settlement()
	}
}

func (e Event) settlement() (text, note string) {
	m := e.Wire
	verb := map[amqp.Kind]string{amqp.Ack: "ack", amqp.Nack: "nack", amqp.Reject: "reject"}[m.Kind]
	text = fmt.Sprintf("%s tag %d%s%s", verb, m.Tag, flag(m.Multiple, ", multiple"), flag(m.Requeue, ", requeue"))
	switch {
	case e.badTag != "":
		return text, "the channel has no such tag open"
	case e.InTransaction:
		return text, "waits for TxCommit"
	case m.Requeue:
		return text, "back in the queue"
	case len(e.Covers) > 1:
		return text, "settles " + span(e.Covers)
	case e.Kind == Reject:
		return text, e.Subject + " leaves the queue"
	default:
		return text, "the broker now forgets " + e.Subject
	}
}

func (e Event) toService() (text, note string) {
	text = "work on " + e.Subject
	if e.Kind == Request {
		text = strings.TrimSpace(e.Action+" "+e.Subject) + fmt.Sprintf(", key %q", safetext.Line(e.Text, 20))
	}
	switch {
	case e.Err != nil:
		return text, "fails: " + e.Err.Error()
	case e.Repeat:
		return text, "a known key: no effect"
	default:
		return text, "done"
	}
}

func (e Event) toDatabase() (text, note string) {
	text = map[Kind]string{Begin: "BEGIN", Statement: e.Text, Commit: "COMMIT", Rollback: "ROLLBACK"}[e.Kind]
	if e.Kind == Statement && e.Subject != "" {
		text += " (" + cmp.Or(span(e.Covers), e.Subject) + ")"
	}
	switch {
	case e.Err != nil:
		return text, "fails: " + e.Err.Error()
	case e.Writes && e.Unchanged:
		return text, "changes no row"
	default:
		return text, flag(e.Writes && !e.InTransaction, "commits by itself")
	}
}

func (e Event) ofProcess() (text string, fault bool) {
	switch e.Kind {
	case Killed:
		return strings.TrimSpace("killed " + e.Text), true
	case Cut:
		return strings.TrimSpace("cut off " + e.Text), true
	case Terminate:
		return "gets SIGTERM", true
	case Restart:
		return "starts again", false
	case Input:
		return "is given " + e.Subject, false
	case Aside:
		return e.Text, e.Injected
	case Exit:
		if signal := e.Worker.exit.Signal; signal != 0 {
			return "dies of a signal: " + signal.String(), false
		}
		return fmt.Sprintf("exits with status %d", e.Worker.exit.Code), false
	default:
		return `prints "` + safetext.Line(e.Text, 60) + `"`, false
	}
}

func flag(set bool, text string) string {
	if set {
		return text
	}
	return ""
}

// span names one or two messages, and counts more.
func span(names []string) string {
	if len(names) > 2 {
		return fmt.Sprintf("%d messages", len(names))
	}
	return strings.Join(names, " and ")
}
