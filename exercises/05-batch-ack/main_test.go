package main_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"ackbook/exercises/shop"
	"ackbook/grader/lab"
)

const (
	queue     = "task_queue"
	batchSize = 5
)

func TestBatchAck(t *testing.T) {
	lesson := lab.Open(t)

	lesson.Check("one ack covers five tasks", func(r *lab.Run) {
		worker := r.StartConsumer("worker", queue)
		// On a slow machine an idle timer may split a batch, so there are three chances.
		for range 3 {
			requireRoomForBatch(r, worker)
			r.Publish(queue, r.Tasks(2*batchSize)...)
			drained := r.Await(r.Drained)

			r.RequireManualAck()
			acks := r.Events(lab.Ack)
			require.True(r, acks.Any(), "No task was acked. Count the finished tasks, and ack when there are five.")
			require.True(r, drained || acks[0].Wire.Multiple,
				"The ack of %s left task-1 unacked. With multiple=false an ack settles only its own tag.", acks[0].Subject)
			require.True(r, drained, "Two full batches were not both acked. Count from zero again after each ack.")
			requireNoWideAck(r)
			if slices.ContainsFunc(acks, func(ack lab.Event) bool { return len(ack.Covers) == batchSize }) {
				r.RequireExactlyOnce(r.Effects, "done", "Each task needs one call of shop.Do.")
				return
			}
		}
		require.FailNow(r, "no batch", "No ack covered five tasks, from task-1 on. "+
			"Instead of one ack per message, send one with multiple=true for every five.")
	})

	lesson.Check("no ack covers unfinished work", func(r *lab.Run) {
		tasks := r.Tasks(2 * batchSize)
		slow := []lab.Message{tasks[1], tasks[len(tasks)-1]}
		holds := []*lab.Hold{r.Hold(lab.Before(lab.Work).Of(slow[0])), r.Hold(lab.Before(lab.Work).Of(slow[1]))}
		r.Publish(queue, tasks...)
		r.Start("worker")

		for i, task := range slow {
			require.True(r, holds[i].Await(), "%s was never done. Pass every body to shop.Do, and ack so that more can come.", task)
			acked := r.Watch(3*lab.QuietPeriod, func() bool { return r.Events(lab.Ack).Of(task).Any() })
			require.False(r, acked, "%s was acked while its work was unfinished. "+
				"An ack with multiple=true covers every earlier tag, so all of those must be done first.", task)
			holds[i].Release()
		}
		require.True(r, r.AwaitEvent(lab.Ack), "No task was acked. Count the finished tasks, and ack when there are five.")
		r.RequireManualAck()
	})

	lesson.Check("the prefetch is bounded and lets a batch fill", func(r *lab.Run) {
		task := r.Task()
		r.Publish(queue, task)
		worker := r.Start("worker")
		require.True(r, r.AwaitDone(task), "%s was never done. Pass every body to shop.Do.", task)

		require.Positive(r, worker.Prefetch(),
			"The broker may send this worker the whole queue. Set a prefetch with ch.Qos, before ch.Consume.")
		requireRoomForBatch(r, worker)
	})

	lesson.Check("a short batch is not stranded", func(r *lab.Run) {
		tasks := r.Tasks(batchSize + 2)
		r.Publish(queue, tasks...)
		r.Start("worker")
		drained := r.Await(r.Drained)
		why := "Only full batches are acked, and a fifth task may never come. Ack a short batch after an idle pause."
		if r.Events(lab.Ack).Of(tasks[batchSize+1]).Any() {
			why = "The ack of the short batch had multiple=false, and so settled only its last task."
		}
		require.True(r, drained, "%s was stranded without an ack. %s", tasks[batchSize], why)

		// Idle again, the worker has nothing to ack.
		r.Watch(5*lab.QuietPeriod, func() bool { return r.Events(lab.BrokerError).Any() })
		r.Publish(queue, r.Task())
		r.RequireSettledOnce()
	})

	lesson.CheckKills("nothing is lost in mid-batch", func(r *lab.Run) {
		r.Publish(queue, r.Tasks(batchSize+1)...)
		r.Start("worker")

		r.RequireDrained()
		r.RequireAtLeastOnce(r.Effects)
	})

	lesson.Check("a busy task is requeued and left out of the batch", func(r *lab.Run) {
		tasks := r.Tasks(2 * batchSize)
		busy := tasks[batchSize-1]
		r.Refuse(busy, shop.ErrBusy)
		r.Refuse(tasks[batchSize+1], shop.ErrBusy, shop.ErrBusy)
		r.Publish(queue, tasks...)
		r.Start("worker")

		require.True(r, r.Await(r.Drained), "The worker stopped after %s failed. On shop.ErrBusy, requeue that delivery and carry on.", busy)
		r.RequireSettledOnce()
		r.RequireExactlyOnce(r.Effects, "done", "Finished work was requeued with the busy task. Requeue that one alone, with multiple=false.")
		requireNoWideAck(r)
	})
}

func requireRoomForBatch(r *lab.Run, worker *lab.Worker) {
	prefetch := worker.Prefetch()
	require.False(r, prefetch > 0 && prefetch < batchSize, "A batch can never fill with a prefetch of %d. "+
		"The prefetch is below the batch size, so the broker waits for an ack while the worker waits for a fifth task.", prefetch)
}

func requireNoWideAck(r *lab.Run) {
	for _, ack := range r.Events(lab.Ack) {
		require.LessOrEqual(r, len(ack.Covers), batchSize, "The ack of %s covered more than five tasks. "+
			"A kill would repeat them all, so count finished tasks, not tags, and ack at five.", ack.Subject)
	}
}
