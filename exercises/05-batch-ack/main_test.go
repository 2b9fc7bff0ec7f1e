package main_test

import (
	"fmt"
	"testing"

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

		requireAcksOfFive(r, worker)
		r.RequireExactlyOnce(r.Effects, "done", "Each task needs one call of shop.Do.")
		r.RequireWholeBodies()
	})

	lesson.Check("no ack covers unfinished work", func(r *lab.Run) {
		tasks := r.Tasks(2 * batchSize)
		second, last := makeSlow(r, tasks[1]), makeSlow(r, tasks[len(tasks)-1])
		startWith(r, tasks...)

		second.requireUnackedUntilDone(r)
		last.requireUnackedUntilDone(r)
		r.Require(r.AwaitEvent(lab.Ack), "No task was acked.", "Count the finished tasks, and ack when there are five.")
		r.RequireManualAck()
	})

	lesson.Check("the prefetch is bounded and lets a batch fill", func(r *lab.Run) {
		task := r.Task()
		r.Show(lab.Qos, lab.Consume)
		worker := startWith(r, task)

		r.Require(r.AwaitDone(task), task.Name+" was never done.", "Pass every body to shop.Do.")
		r.Require(worker.Prefetch() > 0, "The broker may send this worker the whole queue.", "Set a prefetch with ch.Qos, before ch.Consume.")
		requireRoomForBatch(r, worker)
	})

	lesson.CheckAll("a short batch is not stranded", lab.Play(shortBatches), lab.Play(taskAfterIdling))

	lesson.CheckKills("nothing is lost in mid-batch", func(r *lab.Run) {
		startWith(r, r.Tasks(batchSize+1)...)

		r.RequireDrained()
		r.RequireAtLeastOnce(r.Effects)
	})

	lesson.CheckAll("a busy task is requeued and left out of the batch",
		lab.Play(busyAroundBatchEnd), lab.Play(busyThenIdle), lab.Errors(oneBatch, lab.Work), lab.Outages(oneBatch, lab.Work))
}

// The scenarios that the checks name.

func shortBatches(r *lab.Run) {
	tasks := r.Tasks(batchSize + 2)
	startWith(r, tasks...)
	if !r.Await(r.Drained) {
		r.Fail(tasks[batchSize].Name+" was stranded without an ack.", whyStranded(r, tasks[batchSize+1]))
	}

	leaveIdle(r)
	r.Publish(queue, r.Task())
	r.RequireSettledOnce()
}

func taskAfterIdling(r *lab.Run) {
	r.StartConsumer("worker", queue)
	leaveIdle(r)
	task := r.Task()
	r.Publish(queue, task)

	r.Require(r.Await(r.Drained), task.Name+" was stranded without an ack.", "It came after an idle pause, and alone. The timer must run again after every task.")
	r.RequireAtLeastOnce(r.Effects)
}

func busyAroundBatchEnd(r *lab.Run) {
	tasks := r.Tasks(2 * batchSize)
	r.Refuse(tasks[batchSize-1], shop.ErrBusy)
	r.Refuse(tasks[batchSize+1], shop.ErrBusy, shop.ErrBusy)
	requireAllDoneOnce(r, tasks)
}

// busyThenIdle delays a redelivery, so that the worker is idle just after its requeue.
func busyThenIdle(r *lab.Run) {
	tasks := r.Tasks(2)
	r.Refuse(tasks[1], shop.ErrBusy)
	r.Delay(lab.Before(lab.Deliver).Of(tasks[1]).Again(), 5*lab.QuietPeriod)
	requireAllDoneOnce(r, tasks)
}

func oneBatch(r *lab.Run) { requireAllDoneOnce(r, r.Tasks(batchSize)) }

// Their steps and diagnoses.

func startWith(r *lab.Run, tasks ...lab.Message) *lab.Worker {
	r.Publish(queue, tasks...)
	return r.Start("worker")
}

// leaveIdle lets the worker's timer run out while it has nothing to ack.
func leaveIdle(r *lab.Run) {
	r.Watch(5*lab.QuietPeriod, func() bool { return r.Events(lab.BrokerError).Any() })
}

// slowTask stays in shop.Do until its hold is released.
type slowTask struct {
	lab.Message
	work *lab.Hold
}

func makeSlow(r *lab.Run, task lab.Message) slowTask {
	return slowTask{task, r.Hold(lab.Before(lab.Work).Of(task))}
}

func (task slowTask) requireUnackedUntilDone(r *lab.Run) {
	acks := func() lab.Events { return r.Events(lab.Ack).Of(task.Message) }
	r.Require(task.work.Await(), task.Name+" was never done.", "Pass every body to shop.Do, and ack so that more can come.")
	r.Watch(3*lab.QuietPeriod, func() bool { return acks().Any() })
	r.Forbid(acks(), task.Name+" was acked while its work was unfinished.",
		"An ack with multiple=true covers every earlier tag, so all of those must be done first.")
	task.work.Release()
}

// requireAcksOfFive gives several chances, because on a slow machine an idle timer may split a batch.
func requireAcksOfFive(r *lab.Run, worker *lab.Worker) {
	for try := 0; try < 4 && !hasTwoFullAcksInARow(r); try++ {
		requireRoomForBatch(r, worker)
		r.Publish(queue, r.Tasks(4*batchSize)...)
		requireBatchesAcked(r)
	}
	r.Require(hasTwoFullAcksInARow(r), "The acks did not cover five tasks each, from task-1 on.",
		"Instead of one ack per message, send one with multiple=true for every five, and count from zero again after it.")
}

func requireAllDoneOnce(r *lab.Run, tasks []lab.Message) {
	r.StartConsumer("worker", queue)
	r.StayUnderDeliveryLimit(queue)
	r.Publish(queue, tasks...)

	if !r.Await(r.Drained) {
		failed := r.Events(lab.Work).Failed().Last()
		r.Require(failed.Kind == 0 || r.Events(lab.Reject).Since(failed).Any(), "The worker stopped after "+failed.Subject+" failed.",
			"On shop.ErrBusy, requeue that delivery and carry on.")
	}
	r.RequireSettledOnce()
	r.RequireExactlyOnce(r.Effects, "done", "Finished work was requeued with the busy task. Requeue that one alone, with multiple=false.")
	r.RequireRequeued(lab.Work)
	r.RequirePrefetchKept()
	requireNoWideAck(r)
}

func requireBatchesAcked(r *lab.Run) {
	drained := r.Await(r.Drained)
	r.RequireManualAck()
	acks := r.Events(lab.Ack)
	r.Require(acks.Any(), "No task was acked.", "Count the finished tasks, and ack when there are five.")
	r.Require(drained || acks[0].Wire.Multiple, "The ack of "+acks[0].Subject+" left task-1 unacked.", "With multiple=false an ack settles only its own tag.")
	r.Require(drained, "Not every full batch was acked.", "Count from zero again after each ack.")
	requireNoWideAck(r)
}

func hasTwoFullAcksInARow(r *lab.Run) bool {
	acks := r.Events(lab.Ack)
	for i := 1; i < len(acks); i++ {
		if len(acks[i-1].Covers) == batchSize && len(acks[i].Covers) == batchSize {
			return true
		}
	}
	return false
}

func requireRoomForBatch(r *lab.Run, worker *lab.Worker) {
	if prefetch := worker.Prefetch(); prefetch > 0 && prefetch < batchSize {
		r.Forbid(r.Events(lab.Qos), fmt.Sprintf("A batch can never fill with a prefetch of %d.", prefetch),
			"The prefetch is below the batch size, so the broker waits for an ack while the worker waits for a fifth task.")
	}
}

func requireNoWideAck(r *lab.Run) {
	wide := r.Events(lab.Ack).Where(func(ack lab.Event) bool { return len(ack.Covers) > batchSize })
	r.Forbid(wide, "The ack of "+wide.First().Subject+" covered more than five tasks.",
		"A kill would repeat them all, so count finished tasks, not tags, and ack at five.")
}

func whyStranded(r *lab.Run, last lab.Message) string {
	if r.Events(lab.Ack).Of(last).Any() {
		return "The ack of the short batch had multiple=false, and so settled only its last task."
	}
	return "Only full batches are acked, and a fifth task may never come. Ack a short batch after an idle pause."
}
