package demo

import "ackbook/grader/crash/servers/broker"

var (
	shared         = Needs{Role: broker.Shared}
	restartable    = Needs{Role: broker.Restartable}
	alarm          = Needs{broker.Restartable, broker.Alarm}
	nodeKilled     = Needs{broker.Cluster, broker.NodeKilled}
	majorityFrozen = Needs{broker.Cluster, broker.MajorityFrozen}
)

// All holds the demos, in the order of docs/myths.md.
var All = []Demo{
	{"ack-flag", "Consumers auto-ack by default.", shared, ackFlag},
	{"auto-ack", "Auto-ack causes duplicates.", shared, autoAck},
	{"ack-one", "An ack of tag 3 also acks 1 and 2.", shared, ackOne},
	{"double-ack", "A second ack does no harm.", shared, doubleAck},
	{"forgotten-acks", "A forgotten ack does no harm.", shared, forgottenAcks},
	{"stale-tag", "A delivery tag names a message.", shared, staleTag},

	{"at-least-once", "Manual acks give exactly-once.", shared, atLeastOnce},
	{"record-first", "Record the ID before the work and you are safe.", shared, recordFirst},
	{"transactions", "AMQP transactions give exactly-once.", shared, transactions},

	{"persistence", "A persistent message survives a restart.", restartable, persistence},
	{"unconfirmed-loss", "Once Publish returns, a persistent message is safe.", restartable, unconfirmedLoss},
	{"redeclare", "Declaring a queue again changes its settings.", shared, redeclare},

	{"unroutable", "A confirm means that a queue has the message.", shared, unroutable},
	{"full-queue", "A full queue makes Publish fail.", shared, fullQueue},
	{"unread-confirms", "A notify channel that nobody reads does no harm.", shared, unreadConfirms},
	{"blocked", "A context puts a time limit on a publish.", alarm, blocked},

	{"shared-queue", "Every consumer of a queue gets every message.", shared, sharedQueue},
	{"missing-binding", "With mandatory, I hear when a service misses an event.", shared, missingBinding},
	{"alternate-exchange", "An exchange keeps an event until a queue is bound.", shared, alternateExchange},

	{"round-robin", "Consumers share work equally by themselves.", shared, roundRobin},
	{"prefetch", "Prefetch keeps a fast consumer from overloading a slow one.", shared, prefetch},
	{"single-active", "A queue is in order, so the work is done in order.", shared, singleActive},

	{"redelivery", "A redelivery goes to another consumer.", shared, redelivery},
	{"poison-loop", "On failure, just requeue.", shared, poisonLoop},
	{"dead-letter", "A dead-letter exchange keeps what is rejected.", shared, deadLetter},
	{"delivery-limit", "A requeued message is never lost.", shared, deliveryLimit},
	{"lossy-dead-letter", "A dead letter always reaches the queue that is bound for it.", shared, lossyDeadLetter},

	{"node-loss", "In a cluster, every queue is on every node.", nodeKilled, nodeLoss},
	{"minority", "While my node is up, a publish gets an answer.", majorityFrozen, minority},
}
