package main_test

import (
	"strings"
	"testing"
	"time"

	"ackbook/grader/lab"
)

const (
	queue        = "task_queue"
	confirmation = "Done processing"
	workTime     = time.Second
)

func TestDelayAndConfirm(t *testing.T) {
	lesson := lab.Open(t)

	lesson.Check("the task is announced", func(r *lab.Run) {
		task := r.AwkwardTask()
		r.StartConsumer("worker", queue)
		r.Publish(queue, task)

		requireAnnounced(r, task)
	})

	lesson.CheckAll("the ack follows a second of work", lab.Play(func(r *lab.Run) {
		r.StartConsumer("worker", queue)
		for _, task := range r.Tasks(2) {
			r.Publish(queue, task)
			requireAckAfterWork(r, task)
		}
	}), lab.Play(func(r *lab.Run) {
		task := r.Task()
		r.Publish(queue, task, task) // two tasks may read alike
		r.Start("worker")

		r.RequireSettledOnce()
	}))

	lesson.Check("a second worker gets the task of one that died", func(r *lab.Run) {
		task := r.Task()
		r.Hold(lab.Before(lab.Ack).By("Alice")) // so that the kill cannot come too late
		r.Publish(queue, task)
		alice := r.Start("Alice")
		r.Require(r.AwaitEvent(lab.Deliver), task.Name+" was not delivered.", "Consume from task_queue.")
		r.RequireManualAck()

		r.StartConsumer("Bob", queue)
		alice.Kill()

		requireAckAfterWork(r, task)
		r.Require(r.Events(lab.Deliver).Last().Wire.Redelivered, task.Name+" did not come back.", "Settle it only after the work.")
		r.Remarkf("Alice died holding %s, so the broker gave it to Bob.", task)
	})

	lesson.Check("each task is confirmed once, when it is done", func(r *lab.Run) {
		tasks := r.Tasks(2)
		r.ShowPrinted(confirmation)
		r.Publish(queue, tasks...)
		r.Start("worker")

		for i, task := range tasks {
			r.Require(r.Await(func() bool { return len(r.Printed(confirmation)) > i }), "The confirmation for "+task.Name+" is missing.",
				"Print Done processing once for every task, after its ack.")
			deliveries := r.Events(lab.Deliver)
			r.Require(len(deliveries) > i && r.Printed(confirmation)[i].At.Sub(deliveries[i].At) >= workTime, task.Name+" was confirmed too early.",
				"Done processing was printed on receipt, or before the second of work was over.")
			requireAnnounced(r, task)
		}
		r.RequireSettledOnce()
		r.Forbid(r.Printed(confirmation)[len(tasks):], "There are more confirmations than tasks.", "Print Done processing once for each.")
		r.Forbid(r.Events(lab.Reject), "A task was rejected.", "Work that has succeeded is acked.")
	})

	lesson.CheckLong("the worker still works after an idle spell", lab.Play(func(r *lab.Run) {
		task := r.Task()
		r.StartIdle("worker", queue)
		r.Publish(queue, task)

		requireAckAfterWork(r, task)
		r.Require(r.AwaitPrinted(confirmation), "The confirmation for "+task.Name+" is missing.", "Print Done processing for every task, however long the worker has run.")
	}))
}

func requireAnnounced(r *lab.Run, task lab.Message) {
	r.Require(r.AwaitPrinted("Received "+strings.TrimSpace(task.Body)), task.Name+" was not announced.", "For each delivery, print Received, a space, and the body as text.")
}

func requireAckAfterWork(r *lab.Run, task lab.Message) {
	r.RequireSettledOnce()
	r.Forbid(r.Events(lab.Reject), task.Name+" was rejected.", "Work that has succeeded is acked.")
	delivery := r.Events(lab.Deliver).Of(task).Last()
	early := r.Events(lab.Ack).Of(task).Where(func(ack lab.Event) bool { return ack.At.Sub(delivery.At) < workTime })
	r.Forbid(early, task.Name+" was acked within a second of its delivery.",
		"Either there is no delay, or the ack comes before it. Sleep for the whole second first: a worker that dies after its ack takes the task with it.")
}
