package main_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"ackbook/grader/lab"
)

const (
	queue      = "orders"
	redialling = "redialling"

	leastWindow, mostWindow = 50, 200
	mostChannels            = 2
	maxSilence              = 5 * time.Second
	// giveUpWithin allows for CloseDeadline, which a heartbeat can make late.
	giveUpWithin = 16 * time.Second
	leastPause   = 10 * time.Millisecond
)

func TestBackPressure(t *testing.T) {
	lesson := lab.Open(t, lab.Producer)
	lesson.Teaches(redialling, 3)

	lesson.Check("the window is used, and has a limit", func(r *lab.Run) {
		orders := r.ManyOrders(2 * mostWindow)
		r.DeclareQueue(queue)
		confirms := r.Hold(lab.Before(lab.Confirm))
		producer := produce(r, orders)

		window := func() int { _, unanswered := r.History().Peaks(); return unanswered.Count }
		r.Await(func() bool { return r.Events(lab.Publish).Any() })
		r.Watch(lab.Patience, func() bool { return window() >= leastWindow || producer.Exited() })
		r.Quiet() // a producer with no limit would pass it now
		requireLimits(r)
		if confirms.Reached() {
			r.Require(window() >= leastWindow, fmt.Sprintf("The window is too small: the program stopped publishing at %d.", window()),
				"Each wait for a confirm costs a round trip and a write to disk. Publish at least 50 orders before you wait for the first.")
		}
		confirms.Release()
		requireTrueReports(r, producer)
	})

	lesson.Check("a refused order is not reported as sent", func(r *lab.Run) {
		r.DeclareSmallQueue(queue, 70)
		producer := produce(r, r.ManyOrders(lab.Backlog))

		r.Await(func() bool { return len(r.Events(lab.Publish)) > lab.Backlog })
		r.Require(len(r.Events(lab.Publish)) <= lab.Backlog, r.Events(lab.Refuse).First().Subject+" was refused, and then orders were published again.",
			"A nack is final here. A queue that is full is asking for less, and resending gives it more.")
		requireTrueReports(r, producer)
	})

	lesson.Check("a returned order is not reported as sent", func(r *lab.Run) {
		orders := r.ManyOrders(2 * mostWindow)
		r.DeclareQueue(queue)
		for _, order := range orders[30 : 30+mostWindow+leastWindow] { // more in a row than any window holds
			r.MisrouteAt(lab.Before(lab.Publish).Of(order))
		}
		for three := range slices.Chunk(orders[2*mostWindow-90:], 3) { // two returns overtake the confirm of the first
			r.MisrouteAt(lab.Before(lab.Publish).Of(three[1]))
			r.MisrouteAt(lab.Before(lab.Publish).Of(three[2]))
		}

		requireTrueReports(r, produce(r, orders))
	})

	lesson.Check("each of 3,000 orders gets its own answer", func(r *lab.Run) {
		orders := r.ManyOrders(3000)
		r.DeclareQueue(queue)
		for i := 40; i < len(orders); i += 67 {
			r.NackAt(lab.Before(lab.Publish).Of(orders[i]))
			r.MisrouteAt(lab.Before(lab.Publish).Of(orders[i-20]))
		}

		requireTrueReports(r, produce(r, orders))
	})

	lesson.CheckAll("every order is sent wherever the connection is cut", lab.Cuts(send(1)), lab.Cuts(send(3)), lab.Errors(send(1), lab.Dial))

	lesson.Check("after a cut, only the window is resent", func(r *lab.Run) {
		orders := r.ManyOrders(1000)
		r.DeclareQueue(queue)
		r.CutAt(lab.Before(lab.Confirm).Of(orders[600]))
		r.CutAt(lab.Before(lab.Publish).Of(orders[850]))
		r.MisrouteAt(lab.Before(lab.Publish).Of(orders[850])) // its resend
		r.FailAt(lab.Before(lab.Publish).Of(orders[900]))     // a new channel counts its publishes from 1 again
		r.MisrouteAt(lab.Before(lab.Publish).Of(orders[950]))

		requireTrueReports(r, produce(r, orders))
		r.Forbid(r.Events(lab.Publish).Of(orders[0])[1:], orders[0].Name+" was resent, long after its confirm.",
			"Each resend may be a duplicate. Send again only the orders that have had no answer.")
	})

	lesson.CheckLong("a silent broker ends in a deadline, and a slow one does not", lab.During(lab.Alarm, func(r *lab.Run) {
		orders := r.ManyOrders(2 * mostWindow)
		r.DeclareQueue(queue)
		r.BeginOutage()
		producer := produce(r, orders)

		requireGivesUp(r, producer)
		r.EndOutage()
		requireReports(r, producer, lab.MayGiveUp)
	}), lab.Play(func(r *lab.Run) {
		r.Show(lab.Dial)
		r.SetReachable(false)
		producer := produce(r, r.ManyOrders(2))

		requireGivesUp(r, producer)
		requireReports(r, producer, lab.MayGiveUp)
		requirePauses(r)
	}), lab.Play(func(r *lab.Run) {
		r.DeclareQueue(queue)
		sendToSlowBroker(r, lab.Confirm)
	}), lab.Play(func(r *lab.Run) {
		r.DeclareSmallQueue(queue, 0)
		sendToSlowBroker(r, lab.Refuse)
	}))
}

// sendToSlowBroker has the answers take longer in all than the silence that ends the program.
func sendToSlowBroker(r *lab.Run, answer lab.Kind) {
	orders := r.ManyOrders(1500)
	for i := 0; i < len(orders); i += mostWindow + leastWindow {
		r.Delay(lab.Before(answer).Of(orders[i]), 1500*time.Millisecond)
	}

	requireTrueReports(r, produce(r, orders))
}

func send(orders int) func(*lab.Run) {
	return func(r *lab.Run) {
		r.DeclareQueue(queue)

		requireTrueReports(r, produce(r, r.ManyOrders(orders)))
	}
}

func produce(r *lab.Run, orders []lab.Message) *lab.Worker {
	r.ShowPrinted("Sent ", "Not sent ")
	return r.Start("producer", lab.Names(orders...)...)
}

// requireTrueReports is for a broker that answers every order in the end.
func requireTrueReports(r *lab.Run, producer *lab.Worker) { requireReports(r, producer, lab.MustWait) }

func requireReports(r *lab.Run, producer *lab.Worker, rule lab.SilenceRule) {
	ended := producer.AwaitExit()
	requireLimits(r)
	r.RequireUndeclared(queue)
	if !ended {
		r.FailWith(r.WhyNotFinished())
	}
	allSent := r.RequireTrueReports(queue, rule)
	r.RequireDurable()

	r.Show(lab.Exit)
	r.Require(producer.Succeeded() == allSent, "The program ended with the wrong status.", "Exit with status 0 if every order was sent, and otherwise with 1.")
}

func requireLimits(r *lab.Run) {
	channels, unanswered := r.History().Peaks()
	if unconfirmed := r.Events(lab.Publish).First(); unconfirmed.Unconfirmed {
		r.Forbid(lab.Events{unconfirmed}, unconfirmed.Subject+" was published without confirms.", "Call Confirm on the channel before you publish.")
	}
	if channels.Count > mostChannels {
		r.Forbid(lab.Events{channels.Event}, fmt.Sprintf("The program had %d channels open at once, by %s.", channels.Count, r.Events(lab.Publish).Until(channels.Event).Last().Subject),
			"Each costs the broker memory until it is closed, and a connection has only 2,047. Publish on one channel, and keep it until it fails.")
	}
	if unanswered.Count > mostWindow {
		r.Forbid(lab.Events{unanswered.Event}, unanswered.Event.Subject+" was published while 200 or more orders had no answer.",
			"With no limit, a slow broker does not slow the producer down, and a cut leaves every order in doubt. When the window is full, wait for a confirm.")
	}
}

func requirePauses(r *lab.Run) {
	dials := r.Events(lab.Dial)
	if i := slices.IndexFunc(dials.Gaps(), func(gap time.Duration) bool { return gap < leastPause }); i >= 0 {
		r.FailWith(lab.Finding{
			What: "The program dialled again with no pause.", Why: "A broker that is starting needs time. Pause after a dial that has failed.",
			Topic: redialling, Blame: dials[i+1],
		})
	}
}

// requireGivesUp is for a broker that never answers.
func requireGivesUp(r *lab.Run, producer *lab.Worker) {
	if !r.Watch(giveUpWithin, producer.Exited) {
		what := r.Made()[0].Name + " had no answer for 15 seconds, and the program had not ended."
		if closing := r.Events(lab.CloseChannel); closing.Any() {
			r.Forbid(closing, what, "Close waits for the broker's reply, and a blocked broker does not read the request. Close the socket, or use CloseDeadline.")
		}
		r.Fail(what, "A broker that is blocked sends no error, and dials can fail for ever. Give up when nothing has been answered for 5 seconds.")
	}
	if first := r.Printed("Not sent ").First(); first.Kind != 0 && first.At.Sub(r.Events(lab.Dial).First().At) < maxSilence/2 {
		r.Forbid(lab.Events{first}, r.Mentioned(first.Text)+" was given up too soon.",
			"An alarm or a restart is often over in a moment. Wait until the broker has been silent for 5 seconds.")
	}
}
