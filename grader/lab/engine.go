package lab

import (
	"ackbook/grader/crash"
	"ackbook/grader/crash/servers/broker"
)

// The engine's types, so that a lesson needs only this package.
type (
	// Event is one thing that happened in a run.
	Event = crash.Event
	// Events is a run's history, or a part of it.
	Events = crash.Events
	// Kind is a kind of event.
	Kind = crash.Kind
	// Point is a moment in a run.
	Point = crash.Point
	// Hold stops the first call or frame that reaches a point.
	Hold = crash.Hold
	// Worker is one process of the student's program.
	Worker = crash.Worker
	// Audit says what must have become of every message.
	Audit = crash.Audit
	// Finding is a failure in words.
	Finding = crash.Finding
)

// The kinds of event. Work is a call of shop.Do, and Charge one of shop.Charge.
const (
	Deliver      = crash.Deliver
	Work         = crash.Work
	Charge       = crash.Request
	Begin        = crash.Begin
	Statement    = crash.Statement
	Commit       = crash.Commit
	Rollback     = crash.Rollback
	Publish      = crash.Publish
	Return       = crash.Return
	Confirm      = crash.Confirm
	Refuse       = crash.Refuse
	Ack          = crash.Ack
	Reject       = crash.Reject
	Dial         = crash.Dial
	OpenChannel  = crash.OpenChannel
	ConfirmMode  = crash.ConfirmMode
	Declare      = crash.Declare
	Bind         = crash.Bind
	Transaction  = crash.Transaction
	Qos          = crash.Qos
	Consume      = crash.Consume
	Cancel       = crash.Cancel
	Cancelled    = crash.Cancelled
	Purge        = crash.Purge
	CloseChannel = crash.CloseChannel
	BrokerError  = crash.BrokerError
	Blocked      = crash.Blocked
	Input        = crash.Input
	Print        = crash.Print
	Restart      = crash.Restart
	Exit         = crash.Exit
	Killed       = crash.Killed
	Cut          = crash.Cut
	Terminate    = crash.Terminate
	Aside        = crash.Aside
)

// The outages of the broker itself, for [During].
const (
	Alarm          = broker.Alarm
	NodeKilled     = broker.NodeKilled
	MajorityFrozen = broker.MajorityFrozen
)

// The guarantees that an [Audit] can ask for.
const (
	AtLeastOnce = crash.AtLeastOnce
	ExactlyOnce = crash.ExactlyOnce
)

// The engine's periods.
const (
	QuietPeriod = crash.QuietPeriod
	Patience    = crash.Patience
	LateAnswer  = crash.LateAnswer
	OutageTime  = crash.OutageTime
)

// Before is the moment when something is about to happen.
func Before(kind Kind) Point { return crash.Before(kind) }

// After is the moment when something has happened, and the program does not yet know.
func After(kind Kind) Point { return crash.After(kind) }
