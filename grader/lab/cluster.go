package lab

import (
	"github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash"
)

// RequireReplicated fails the run if the queue cannot serve without the node that has been killed.
func (r *Run) RequireReplicated(queue string) {
	declarations := r.History().Declarations(queue)
	if !r.QueueExists(queue) {
		r.AwaitFor(Patience, func() bool { return r.Events(Cancelled, Cut).Any() }) // so that the timeline shows what the program saw
		r.Forbid(declarations, queue+" went down with node 1, and its tasks are out of reach.",
			"A classic queue lives on one node, whichever node you dial. Until that node is back, nobody can publish to it, "+
				"consume from it or declare it again. A quorum queue has a copy on each node.")
	}
	if members, set := r.Arguments(queue)["x-quorum-initial-group-size"].(int64); set && members < clusterSize {
		r.Forbid(declarations, queue+" has too few members to lose one.",
			"A quorum queue serves while most of its members do, so it needs three. Leave x-quorum-initial-group-size out.")
	}
}

// AwaitLeader returns when the queue has confirmed a new task of the lab's own, which shows that it serves again.
func (r *Run) AwaitLeader(queue string) {
	task := r.Task()
	r.bodies[task.Body] = true
	r.PublishOnceServed(queue, crash.Message{Name: task.Name, Publishing: amqp091.Publishing{MessageId: task.ID, Body: []byte(task.Body)}})
}
