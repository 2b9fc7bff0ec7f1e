package main_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ackbook/grader/lab"
)

const (
	queue       = "orders"
	maxAttempts = 3
	leastPause  = 50 * time.Millisecond
)

func TestPublisherConfirms(t *testing.T) {
	lesson := lab.Open(t, lab.Producer)

	lesson.Check("an order is reported only once it is confirmed", func(r *lab.Run) {
		orders := r.Orders(2)
		r.DeclareQueue(queue)
		confirm := r.Hold(lab.Before(lab.Confirm))
		producer := r.Start("producer", lab.Names(orders...)...)

		confirm.Await()
		require.False(r, r.Watch(lab.QuietPeriod, func() bool { return sent(r, orders[0]) }),
			"%s was reported as sent before any confirm. A nil error from Publish means only that the bytes have left. "+
				"Turn confirms on, and wait for the broker's.", orders[0])
		confirm.Release()

		requireAllSent(r, orders)
		require.True(r, producer.Succeeded(), "The program ended with an error. When every order is sent, exit with status 0.")
		r.RequireDurable()
	})

	lesson.Check("a refused order is not reported as sent", func(r *lab.Run) {
		order := r.Order()
		r.DeclareSmallQueue(queue, 0)
		producer := r.Start("producer", order.Name)
		awaitEnd(r)

		require.False(r, sent(r, order), "%s was reported as sent, and the broker did not take it. "+
			"A full queue answers with a nack, which is a false confirm. Wait for the confirm, and look at its value.", order)
		require.True(r, r.Events(lab.Refuse).Any(), "%s got no answer. Publish it with confirms on, and do not declare the queue.", order)
		requireReportedUnsent(r, producer, order)
	})

	lesson.Check("an unroutable order is not reported as sent", func(r *lab.Run) {
		order := r.Order()
		r.DeclareQueue(queue)
		publish := r.Hold(lab.Before(lab.Publish))
		producer := r.Start("producer", order.Name)
		require.True(r, publish.Await(), "%s was not published. Publish each order to the queue orders.", order)
		r.DeleteQueue(queue)
		publish.Release()
		awaitEnd(r)

		why := "The broker returned it, and the program did not notice. Listen with NotifyReturn before you publish, and look there after the confirm."
		if !r.Events(lab.Publish).Last().Wire.Mandatory {
			why = "It was not mandatory, so the broker dropped it and confirmed it all the same."
		}
		require.False(r, sent(r, order), "%s was reported as sent, and no queue has it. %s", order, why)
		requireReportedUnsent(r, producer, order)
	})

	lesson.Check("each order has a message ID of its own", func(r *lab.Run) {
		orders := r.Orders(3)
		r.DeclareQueue(queue)
		r.Start("producer", lab.Names(orders[:2]...)...)
		awaitEnd(r)
		r.Start("producer", orders[2].Name)
		awaitEnd(r)

		owners := map[string]string{}
		messages := r.Take(queue)
		require.Len(r, lab.Count(messages), len(orders), "Not every order reached the queue. Publish one message for each argument.")
		for _, m := range messages {
			require.NotEmpty(r, m.ID, "%s has no message ID. Set MessageId, so that a consumer can tell a resend from a new message.", m)
			owner := cmp.Or(owners[m.ID], m.Name)
			require.Equal(r, owner, m.Name, "%s and %s have the same message ID. With one ID for several messages, a consumer drops all but the first as duplicates.", owner, m)
			owners[m.ID] = owner
		}
	})

	lesson.CheckCuts("an unconfirmed order is resent under the same ID", func(r *lab.Run) {
		orders := r.Orders(2)
		r.DeclareQueue(queue)
		r.Start("producer", lab.Names(orders...)...)

		requireAllSent(r, orders)
		for _, order := range orders {
			copies := r.Events(lab.Publish).Of(order)
			require.NotEmpty(r, copies[0].Wire.MessageID, "%s has no message ID. Do step 3 first.", order)
			require.Equal(r, copies[0].Wire.MessageID, copies.Last().Wire.MessageID,
				"%s was resent under a new message ID. A consumer cannot tell that the two are one, so choose the ID once, before the first attempt.", order)
		}
	})

	lesson.Check("the producer gives up if the broker stays away", func(r *lab.Run) {
		order := r.Order()
		r.SetReachable(false)
		producer := r.Start("producer", order.Name)

		require.True(r, r.AwaitEnd(), "The producer did not give up on %s. Make three attempts in all, then report it as not sent.", order)
		dials := r.Events(lab.Dial)
		require.GreaterOrEqual(r, len(dials), maxAttempts, "%s got fewer than three attempts. A failed dial is no answer either, so try again.", order)
		require.GreaterOrEqual(r, slices.Max(dials.Gaps()), leastPause,
			"The attempts for %s came with no pause. They are all spent before the broker can recover, so wait between them.", order)
		require.False(r, sent(r, order), "%s was reported as sent without a broker. Return the error of the last attempt.", order)
		requireReportedUnsent(r, producer, order)
	})

	lesson.Check("the producer gives up if no confirm ever comes", func(r *lab.Run) {
		order := r.Order()
		r.DeclareQueue(queue)
		var confirms []*lab.Hold
		for range maxAttempts + 1 {
			confirms = append(confirms, r.Hold(lab.Before(lab.Confirm)))
		}
		producer := r.Start("producer", order.Name)

		for _, confirm := range confirms[:maxAttempts] {
			if confirm.Await() {
				producer.Cut()
			}
		}
		require.False(r, confirms[maxAttempts].Await(), "%s was sent a fourth time. Make three attempts in all, then report it as not sent.", order)
		require.Greater(r, len(r.Events(lab.Publish)), 1, "%s was not resent. Without a confirm you cannot know, so dial again and resend.", order)
		require.False(r, sent(r, order), "%s was reported as sent without a confirm. Return the error of the last attempt.", order)
		requireReportedUnsent(r, producer, order)
	})
}

func sent(r *lab.Run, order lab.Message) bool { return r.Printed("Sent " + order.Name).Any() }

func awaitEnd(r *lab.Run) {
	require.True(r, r.AwaitEnd(), "The producer did not finish. It should report each order as sent or not sent, and exit.")
}

func requireAllSent(r *lab.Run, orders []lab.Message) {
	awaitEnd(r)
	missing := r.Audit(lab.Count(r.Take(queue)))
	for _, order := range orders {
		require.True(r, sent(r, order), "%s was not reported as sent. "+
			"Print Sent and its ID once it is confirmed. If the connection goes first you cannot know, so dial again and resend.", order)
		require.True(r, r.Events(lab.Confirm).Of(order).Any(),
			"%s was reported as sent without a confirm. Only a true confirm says that the broker has it.", order)
		require.NotContains(r, missing, order, "%s is not in the queue. Publish to the default exchange, with the routing key orders.", order)
	}
}

func requireReportedUnsent(r *lab.Run, producer *lab.Worker, order lab.Message) {
	require.True(r, r.Printed("Not sent "+order.Name).Any(), "%s failed in silence. Print Not sent and its ID.", order)
	require.False(r, producer.Succeeded(), "The program exited with status 0 although %s was not sent. Exit with status 1.", order)
}
