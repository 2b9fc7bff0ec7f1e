package main_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"ackbook/grader/lab"
)

const queue = "task_queue"

func TestDurableQueue(t *testing.T) {
	lesson := lab.Open(t, lab.Producer, lab.RestartsBroker)

	lesson.Check("task_queue is declared to last", func(r *lab.Run) {
		produce(r)

		declared := r.Events(lab.Declare).Where(func(e lab.Event) bool { return !e.Wire.Passive })
		require.True(r, declared.Any(), "No queue was declared. Call ch.QueueDeclare for task_queue.")
		declared = declared.Where(func(e lab.Event) bool { return e.Wire.Queue == queue })
		require.True(r, declared.Any(), "task_queue was not declared. The queue has the wrong name, and workers will look for task_queue.")
		flags := declared[0].Wire
		require.False(r, flags.Exclusive,
			"task_queue vanished when the program ended. An exclusive queue is deleted with the connection that declared it.")
		require.False(r, flags.AutoDelete,
			"task_queue will vanish with its first worker. An auto-delete queue is deleted when its last consumer leaves.")
		require.True(r, flags.Durable,
			"task_queue will vanish when the broker restarts. The queue is not durable, so the broker does not record it on disk.")
		require.False(r, flags.HasArguments,
			"task_queue was declared with arguments. Workers declare it with none, and the broker refuses a declaration that differs.")
	})

	lesson.Check("the message reaches the queue and is reported", func(r *lab.Run) {
		task := r.Task()
		producer := produce(r, strings.Fields(task.Body)...)

		requirePublished(r)
		require.Equal(r, []string{task.Body}, bodies(r.Take(queue)),
			"task_queue does not hold exactly the message. Publish the arguments once, joined by spaces, to a queue that outlives the program.")
		require.True(r, r.Printed("[x] Sent '"+task.Body+"'").Any(),
			"The message was sent but not reported. Print [x] Sent '<message>', with the single quotes.")
		require.True(r, producer.Succeeded(), "The program ended with an error. After sending, it should exit with status 0.")
		require.True(r, r.Events(lab.CloseChannel, lab.Confirm).Since(r.Events(lab.Publish).Last()).Any(),
			"The program ended without closing its connection. A broker may discard the last that it got on a connection that just drops, so keep conn.Close.")

		r.SetReachable(false)
		unsent := r.Task()
		producer = r.Start("producer", unsent.Body)
		r.Watch(5*lab.QuietPeriod, producer.Exited) // it may well keep trying
		require.False(r, producer.Succeeded() || r.Printed("[x] Sent '"+unsent.Body).Any(),
			"%s was not sent, and the program claimed success. With no broker, print no Sent, and exit with an error.", unsent)
	})

	lesson.Check("running twice sends two messages", func(r *lab.Run) {
		task := r.Task()
		produce(r, task.Body)
		produce(r)

		requirePublished(r)
		require.Equal(r, []string{task.Body, "Hello World!"}, bodies(r.Take(queue)),
			"After two runs, task_queue does not hold both messages. Each run adds one to what is there, and without arguments that is Hello World!")
	})

	lesson.Check("queue and message outlive a broker restart", func(r *lab.Run) {
		task := r.Task()
		produce(r, task.Body)
		requirePublished(r)
		r.Events(lab.Declare) // for the timeline to show
		require.True(r, r.QueueExists(queue), "task_queue is not there even before the restart. Go back to step 1.")
		require.Empty(r, r.Events(lab.Publish).Last().Wire.Expiration,
			"%s will be lost if no worker comes in time. It has an Expiration, after which the broker drops even a persistent message.", task)

		r.RestartBroker()

		if !r.QueueExists(queue) {
			r.Observe("task_queue is gone")
			require.FailNow(r, "no queue", "%s was lost. The queue is not durable, so it vanished in the restart with all that it held.", task)
		}
		if lab.Count(r.Take(queue))[task.Name] == 0 {
			r.Observe("task_queue is back, and empty")
			require.FailNow(r, "no message", "%s was lost. The message is transient, and a durable queue keeps only persistent ones through a restart.", task)
		}
	})
}

func produce(r *lab.Run, args ...string) *lab.Worker {
	producer := r.Start("producer", args...)
	require.True(r, producer.AwaitExit(), "The producer did not finish. It should send one message and exit.")
	require.True(r, r.Dialled(), "The producer never reached the broker. Dial the address that shop.URL() gives.")
	return producer
}

func requirePublished(r *lab.Run) {
	published := r.Events(lab.Publish)
	require.True(r, published.Any(), "Nothing was published. Printing a line sends nothing: call ch.Publish.")
	require.Equal(r, queue, published[0].Wire.RoutingKey,
		"The message was not addressed to task_queue. Use the default exchange, with the name of the queue as the routing key.")
}

func bodies(messages []lab.Message) (texts []string) {
	for _, m := range messages {
		texts = append(texts, m.Body)
	}
	return texts
}
