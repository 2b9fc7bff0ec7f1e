package demo

import "ackbook/grader/crash/servers/broker"

// All holds the demos, in the order of docs/myths.md.
var All = []Demo{
	{"ack-flag", "Consumers auto-ack by default.", broker.Shared, ackFlag},
	{"auto-ack", "Auto-ack causes duplicates.", broker.Shared, autoAck},
	{"ack-one", "An ack of tag 3 also acks 1 and 2.", broker.Shared, ackOne},
	{"double-ack", "A second ack does no harm.", broker.Shared, doubleAck},
	{"forgotten-acks", "A forgotten ack does no harm.", broker.Shared, forgottenAcks},
	{"stale-tag", "A delivery tag names a message.", broker.Shared, staleTag},

	{"at-least-once", "Manual acks give exactly-once.", broker.Shared, atLeastOnce},
	{"record-first", "Record the ID before the work and you are safe.", broker.Shared, recordFirst},
	{"transactions", "AMQP transactions give exactly-once.", broker.Shared, transactions},

	{"persistence", "A persistent message survives a restart.", broker.Restartable, persistence},
	{"unconfirmed-loss", "Once Publish returns, a persistent message is safe.", broker.Restartable, unconfirmedLoss},
	{"redeclare", "Declaring a queue again changes its settings.", broker.Shared, redeclare},

	{"unroutable", "A confirm means that a queue has the message.", broker.Shared, unroutable},
	{"full-queue", "A full queue makes Publish fail.", broker.Shared, fullQueue},
	{"unread-confirms", "A notify channel that nobody reads does no harm.", broker.Shared, unreadConfirms},

	{"shared-queue", "Every consumer of a queue gets every message.", broker.Shared, sharedQueue},
	{"missing-binding", "With mandatory, I hear when a service misses an event.", broker.Shared, missingBinding},
	{"alternate-exchange", "An exchange keeps an event until a queue is bound.", broker.Shared, alternateExchange},

	{"round-robin", "Consumers share work equally by themselves.", broker.Shared, roundRobin},
	{"prefetch", "Prefetch keeps a fast consumer from overloading a slow one.", broker.Shared, prefetch},
	{"single-active", "A queue is in order, so the work is done in order.", broker.Shared, singleActive},

	{"redelivery", "A redelivery goes to another consumer.", broker.Shared, redelivery},
	{"poison-loop", "On failure, just requeue.", broker.Shared, poisonLoop},
	{"dead-letter", "A dead-letter exchange keeps what is rejected.", broker.Shared, deadLetter},
	{"delivery-limit", "A requeued message is never lost.", broker.Shared, deliveryLimit},
	{"lossy-dead-letter", "A dead letter always reaches the queue that is bound for it.", broker.Shared, lossyDeadLetter},
}
