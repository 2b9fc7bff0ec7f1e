package main_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ackbook/exercises/shop"
	"ackbook/grader/lab"
)

const (
	queue      = "movie_tickets"
	leastPause = 20 * time.Millisecond
)

func TestRejectRequeue(t *testing.T) {
	lesson := lab.Open(t)

	lesson.Check("a busy booking goes through in the end", func(r *lab.Run) {
		booking := bookWhenBusy(r, 4)

		require.True(r, r.Events(lab.Reject).Any(), "%s was never requeued. "+
			"Retrying in a loop keeps it from every other worker, so give it back to the queue.", booking)
	})

	lesson.Check("a busy booking is not retried at once", func(r *lab.Run) {
		booking := bookWhenBusy(r, 3)

		for _, gap := range r.Events(lab.Work).Gaps() {
			require.GreaterOrEqual(r, gap, leastPause, "%s was retried at once. "+
				"The broker hands a requeued message straight back, thousands of times a second. Pause before you requeue.", booking)
		}
	})

	lesson.Check("an invalid booking is tried once and blocks nothing", func(r *lab.Run) {
		bookings := r.Bookings(3)
		poison := bookings[0]
		r.RefuseAlways(poison, shop.ErrInvalid)
		r.Publish(queue, bookings...)
		r.Start("Alice")

		triedAgain := func() bool { return len(r.Events(lab.Work).Of(poison)) > 1 }
		require.True(r, r.Await(func() bool { return r.Drained() || triedAgain() }),
			"%s was neither acked nor rejected, and blocks the rest. Every path must settle its delivery.", poison)
		require.False(r, triedAgain(), "%s keeps coming back. It can never succeed, so reject it without requeue.", poison)
		r.RequireSettledOnce()
		require.True(r, r.Events(lab.Reject).Of(poison).Any(), "%s was acked as if it had been booked. "+
			"Reject it without requeue: only a reject lets the broker keep it as a dead letter.", poison)
		r.RequireAtLeastOnce(r.Effects)
	})

	lesson.Check("every delivery is settled once", func(r *lab.Run) {
		bookings := r.Bookings(5)
		r.Refuse(bookings[1], shop.ErrBusy)
		r.Refuse(bookings[2], shop.ErrBusy, shop.ErrInvalid) // sold out meanwhile
		r.Excuse(bookings[2])
		r.Publish(queue, bookings...)
		r.Start("Alice")

		r.RequireSettledOnce()
		r.RequireExactlyOnce(r.Effects, "booked", "A booking that has succeeded must be acked, not requeued.")
		require.Zero(r, r.Effects()[bookings[2].Name], "%s was tried again after ErrInvalid. Reject it without requeue.", bookings[2])
		require.False(r, r.Events(lab.Ack).Of(bookings[2]).Any(), "%s was acked as if it had been booked. Reject it without requeue.", bookings[2])
	})
}

// bookWhenBusy sends one booking that the shop turns away several times, and requires that it goes through.
func bookWhenBusy(r *lab.Run, times int) lab.Message {
	booking := r.Booking()
	r.Refuse(booking, slices.Repeat([]error{shop.ErrBusy}, times)...)
	r.StartConsumer("Alice", queue)
	r.Publish(queue, booking)

	r.RequireSettledOnce()
	r.RequireExactlyOnce(r.Effects, "booked", "A booking that has succeeded must be acked, not requeued.")
	return booking
}
