package main_test

import (
	"slices"
	"strings"
	"testing"

	"ackbook/grader/lab"
)

const queue = "task_queue"

func TestDurableQueue(t *testing.T) {
	lesson := lab.Open(t, lab.Producer, lab.RestartsBroker)

	lesson.Check("task_queue is declared to last", func(r *lab.Run) {
		r.Show(lab.Declare)
		produce(r)

		declared := r.History().Declarations(queue)
		if !declared.Any() {
			others := r.Events(lab.Declare).Where(func(e lab.Event) bool { return !e.Wire.Passive })
			r.Forbid(others, "task_queue was not declared.", "The queue has the wrong name, and workers will look for task_queue.")
			r.Fail("No queue was declared.", "Call ch.QueueDeclare for task_queue.")
		}
		flags := declared[0].Wire
		r.Require(!flags.Exclusive, "task_queue vanished when the program ended.", "An exclusive queue is deleted with the connection that declared it.")
		r.Require(!flags.AutoDelete, "task_queue will vanish with its first worker.", "An auto-delete queue is deleted when its last consumer leaves.")
		r.Require(flags.Durable, "task_queue will vanish when the broker restarts.", "The queue is not durable, so the broker does not record it on disk.")
		r.Require(flags.Arguments == "", "task_queue was declared with arguments.", "Workers declare it with none, and the broker refuses a declaration that differs.")
	})

	lesson.CheckAll("the message reaches the queue and is reported", lab.Play(func(r *lab.Run) {
		task := r.AwkwardTask()
		task.Body = "-n " + task.Body
		r.ShowPrinted("Sent")
		producer := produce(r, strings.SplitN(task.Body, " ", 3)...)

		requirePublished(r)
		r.Require(slices.Equal(bodies(r.Take(queue)), []string{task.Body}), "task_queue does not hold exactly the message.",
			"Publish the arguments once, joined by spaces, to a queue that outlives the program.")
		r.Require(r.Printed("[x] Sent '"+task.Body+"'").Any(), "The message was sent but not reported.", "Print [x] Sent '<message>', with the single quotes.")
		r.Require(producer.Succeeded(), "The program ended with an error.", "After sending, it should exit with status 0.")
		r.Require(r.Events(lab.CloseChannel, lab.Confirm).Since(r.Events(lab.Publish).Last()).Any(), "The program ended without closing its connection.",
			"A broker may discard the last that it got on a connection that just drops, so keep conn.Close.")
	}), lab.Play(func(r *lab.Run) {
		task := r.Task()
		r.ShowPrinted("Sent")
		r.SetReachable(false)
		producer := r.Start("producer", task.Body)

		r.AwaitEvent(lab.Dial)
		r.Watch(5*lab.QuietPeriod, producer.Exited) // it may well keep trying
		r.Require(!producer.Succeeded() && !r.Printed("[x] Sent '"+task.Body).Any(), task.Name+" was not sent, and the program claimed success.",
			"With no broker, print no Sent, and exit with an error.")
	}))

	lesson.Check("running twice sends two messages", func(r *lab.Run) {
		task := r.Task()
		produce(r, task.Body)
		produce(r)

		requirePublished(r)
		r.Require(slices.Equal(bodies(r.Take(queue)), []string{task.Body, "Hello World!"}), "After two runs, task_queue does not hold both messages.",
			"Each run adds one to what is there, and without arguments that is Hello World!")
		r.Require(r.Printed("[x] Sent 'Hello World!'").Any(), "The second message was sent but not reported.", "Print the message that you send, whatever the arguments.")
	})

	lesson.Check("queue and message outlive a broker restart", func(r *lab.Run) {
		task := r.Task()
		r.Show(lab.Declare)
		produce(r, task.Body)
		requirePublished(r)
		r.Require(r.QueueExists(queue), "task_queue is not there even before the restart.", "Go back to step 1.")
		r.Forbid(r.Events(lab.Publish).Where(func(e lab.Event) bool { return e.Wire.Expiration != "" }),
			task.Name+" will be lost if no worker comes in time.", "It has an Expiration, after which the broker drops even a persistent message.")

		r.RestartBroker()

		if !r.QueueExists(queue) {
			r.Observe("task_queue is gone")
			r.Fail(task.Name+" was lost.", "The queue is not durable, so it vanished in the restart with all that it held.")
		}
		if lab.Count(r.Take(queue))[task.Name] == 0 {
			r.Observe("task_queue is back, and empty")
			r.Forbid(r.Events(lab.Publish), task.Name+" was lost.", "The message is transient, and a durable queue keeps only persistent ones through a restart.")
		}
	})
}

func produce(r *lab.Run, args ...string) *lab.Worker {
	producer := r.Start("producer", args...)
	r.Require(producer.AwaitExit(), "The producer did not finish.", "It should send one message and exit.")
	r.Require(r.Dialled(), "The producer never reached the broker.", "Dial the address that shop.URL() gives.")
	return producer
}

func requirePublished(r *lab.Run) {
	published := r.Events(lab.Publish)
	r.Require(published.Any() || r.Workers()[0].Succeeded(), "Nothing was published.", "The program ended with an error first.")
	r.Require(published.Any(), "Nothing was published.", "Printing a line sends nothing: call ch.Publish.")
	why := `Use the default exchange, "", with the name of the queue as the routing key.`
	if published[0].Wire.Exchange == queue {
		why = "The exchange and the routing key are swapped. " + why
	}
	r.Forbid(published.Where(func(e lab.Event) bool { return e.Wire.Exchange != "" || e.Wire.RoutingKey != queue }),
		"The message was not addressed to task_queue.", why)
}

func bodies(messages []lab.Message) (texts []string) {
	for _, m := range messages {
		texts = append(texts, m.Body)
	}
	return texts
}
