package demo

import "ackbook/grader/crash"

// charge does the job of the next delivery, and returns its tag.
func (c *client) charge() uint64 {
	body, tag := c.receive()
	c.work(body, "the card is charged")
	return tag
}

func atLeastOnce(e *experiment) {
	e.act("A durable queue, a persistent message, and an ack after the work", func(s *stage) {
		s.fill(order)
		alice := s.worker("Alice", 0)
		alice.charge()
		alice.kill()

		bob := s.worker("Bob", 0)
		bob.ack(bob.charge())
		s.seen("%s was published once and charged %s.", order, times(s.Effects()[order]))
	})
}

// The tables in which a worker records an order's ID, and its payment.
const (
	inbox    = "inbox"
	payments = "payments"
)

// database counts the committed rows of each table.
type database map[string]int

// insert commits a row to each of the tables at once.
func (db database) insert(c *client, tables []string) {
	together := len(tables) > 1
	if together {
		c.report(crash.Event{Kind: crash.Begin})
		defer c.report(crash.Event{Kind: crash.Commit})
	}
	for _, table := range tables {
		c.report(c.s.StatementEvent("INSERT INTO "+table, "", together))
		db[table]++
	}
}

func recordFirst(e *experiment) {
	for _, design := range []struct {
		title   string
		commits [][]string
	}{
		{"The ID first, then the payment", [][]string{{inbox}, {payments}}},
		{"The payment first, then the ID", [][]string{{payments}, {inbox}}},
		{"Both in one transaction", [][]string{{inbox, payments}}},
	} {
		e.act(design.title, func(s *stage) {
			s.fill(order)
			db := database{}
			alice := s.worker("Alice", 0)
			alice.receive()
			db.insert(alice, design.commits[0])
			alice.kill()

			bob := s.worker("Bob", 0)
			_, tag := bob.receive()
			if db[inbox] > 0 {
				bob.does("finds the ID in %s, and skips the order", inbox)
			} else {
				for _, tables := range design.commits {
					db.insert(bob, tables)
				}
			}
			bob.ack(tag)
			s.seen("Payments for %s: %d.", order, db[payments])
		})
	}
}

func transactions(e *experiment) {
	const receipts = "receipts"
	e.act("The ack and a receipt share an AMQP transaction", func(s *stage) {
		s.DeclareQueueWith(receipts, nil)
		s.fill(order)
		handle := func(name string) *client {
			worker := s.worker(name, 0)
			worker.called(crash.Transaction, worker.ch.Tx())
			tag := worker.charge()
			worker.publish(receipts, persistent(name+"'s receipt"))
			worker.ack(tag)
			return worker
		}

		handle("Alice").kill()
		bob := handle("Bob")
		bob.called(crash.Transaction, bob.ch.TxCommit())
		s.seen("The broker kept only %s, but %s was charged %s.", s.left(receipts), order, times(s.Effects()[order]))
	})
}
