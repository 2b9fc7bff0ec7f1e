package main_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"ackbook/exercises/shop"
	"ackbook/grader/lab"
)

const (
	queue, parked     = "customer_orders", "parked_orders"
	workers, prefetch = 4, 32
	farewell          = "Shutting down"
	leastPause        = 50 * time.Millisecond
	slowOrder         = 6 * time.Second
)

func TestWorkerPool(t *testing.T) {
	lesson := lab.Open(t)

	lesson.Check("orders overlap, at most four at a time", func(r *lab.Run) {
		running := r.HoldWork(workers + 1)
		startWith(r, slices.Concat(r.OneOrderEach(prefetch), r.OneOrderEach(8))...)
		requireOverlap(r, running)
		requirePrefetch(r)
		r.Require(running.Reached() <= workers, "More than 4 orders were in shop.Do at the same time.",
			"The prefetch bounds what the worker holds, not what it runs. Let only 4 goroutines call shop.Do.")

		running.Release()
		requireDoneOnce(r)
	})

	lesson.Check("each order is acked after its own work", func(r *lab.Run) {
		orders := r.OneOrderEach(12)
		_, slow := startSlow(r, orders...)
		r.AwaitFor(5*lab.QuietPeriod, func() bool { return r.Events(lab.Ack).Any() })
		r.RequireUnsettled(orders[0])

		slow.Release()
		requireDoneOnce(r)
	})

	lesson.CheckAll("a customer's orders are done one after another", lab.Play(func(r *lab.Run) {
		_, slow := startSlow(r, r.OrdersOf("carol", 6)...)
		r.AwaitCalm()
		slow.Release()
		requireAllInOrder(r)
	}), lab.Play(func(r *lab.Run) {
		for range 5 {
			r.Publish(queue, slices.Concat(r.OneOrderEach(12), r.OrdersOf("carol", 6), r.OrdersOf("dave", 6))...)
		}
		r.StartConsumer("worker", queue)
		requireAllInOrder(r)
	}))

	lesson.Check("a slow customer does not stop the others", func(r *lab.Run) {
		const roomForCarol = "Her later orders keep the others out. Neither the loop that hands out deliveries nor the other goroutines " +
			"may wait for her: leave room for a whole prefetch of her orders."
		_, slow := startSlow(r, slices.Concat(r.OrdersOf("carol", 11), r.OneOrderEach(prefetch-11))...)
		r.Require(r.Await(func() bool { return r.Events(lab.Work).Any() }), "While carol-1 was slow, no other customer was served.", roomForCarol)

		// Now Carol has all of the prefetch but one place, which goes to a customer who does not share her lane.
		r.AwaitCalm()
		free := r.CustomerOf(r.Events(lab.Work).First())
		r.Publish(queue, r.OrdersOf("carol", max(0, prefetch-1-len(r.Made())+len(r.Events(lab.Work))))...)
		last := r.OrdersOf(free, 1)[0]
		r.Publish(queue, last)
		r.Require(r.AwaitDone(last), "While carol-1 was slow, "+last.Name+" had to wait.", roomForCarol)

		slow.Release()
		requireAllInOrder(r)
	})

	lesson.CheckAll("the sequence holds while the shop is busy", lab.Errors(finishTwoOrders, lab.Work))

	lesson.CheckKills("the sequence holds wherever the worker dies", func(r *lab.Run) {
		startWith(r, append(r.OrdersOf("carol", 2), r.OrdersOf("dave", 1)...)...)
		requireAllInOrder(r)
	})

	lesson.CheckAll("an order that can never be done is parked", lab.Play(func(r *lab.Run) {
		orders, strays := r.OrdersOf("carol", 3), r.Tasks(2)
		strays[1].Body = fmt.Sprintf(`{"order_id":%q}`, strays[1])
		r.Refuse(orders[1], shop.ErrBusy)
		r.RefuseAlways(orders[0], shop.ErrInvalid)
		r.RefuseAlways(orders[1], shop.ErrInvalid)
		startWith(r, strays[0], orders[0], strays[1], orders[1], orders[2])

		r.RequireDurable(parked)
		r.RequireParked(parked, append(strays, orders[:2]...)...)
		requireAllInOrder(r)
	}), lab.Play(func(r *lab.Run) { parkBesideSlowOrder(r, shop.ErrInvalid) }))

	lesson.CheckAll("a panic costs one order and nothing else", lab.Play(func(r *lab.Run) {
		orders := r.OrdersOf("carol", workers+2)
		bad := orders[:workers+1]      // enough to use up a pool that loses a goroutine each time
		r.Refuse(bad[1], shop.ErrBusy) // so that it panics in a second try
		for _, order := range bad {
			r.RefuseAlways(order, lab.ErrPanic)
		}
		startWith(r, append(orders, r.OneOrderEach(4)...)...)

		r.RequireParked(parked, bad...)
		requireAllInOrder(r)
		r.Require(len(r.Events(lab.Consume)) == 1, "The worker started again after a panic.", "That repeats the other orders that were running. Keep the connection.")
	}), lab.Play(func(r *lab.Run) { parkBesideSlowOrder(r, lab.ErrPanic) }))

	lesson.CheckAll("a shutdown finishes the running orders and keeps the rest",
		lab.Play(func(r *lab.Run) { stopInMidWork(r, lab.QuietPeriod) }), lab.Play(stopWhileBusy), lab.Play(func(r *lab.Run) {
			worker := r.StartConsumer("worker", queue)
			terminate(r, worker)
			requireStopped(r, worker)
		}))

	lesson.Check("the old pool ends before a new one begins", func(r *lab.Run) { cutInMidWork(r, 10*lab.QuietPeriod) })

	lesson.Check("Bob stands by until Alice dies", func(r *lab.Run) {
		active, _ := startPair(r, 4)
		active.Kill()
		requireAllInOrder(r)
	})

	lesson.Check("a deploy hands the orders over in sequence", func(r *lab.Run) {
		active, slow := startPair(r, 2)
		terminate(r, active)
		cancelled := r.Watch(3*lab.QuietPeriod, func() bool { return r.Events(lab.Cancel).Any() })
		r.Quiet()
		// Sent only now: on RabbitMQ 3.10, a cancel does not hand a backlog to the standby.
		r.Publish(queue, r.OrdersOf("carol", 2)...)
		if cancelled {
			r.Watch(10*lab.QuietPeriod, func() bool { return r.Events(lab.Work).Any() })
		}
		slow.Release()
		requireAllInOrder(r)
		requireDoneOnce(r)
	})

	lesson.CheckLong("the sequence holds through a long outage and a slow shutdown",
		lab.Outages(finishTwoOrders, lab.Work),
		lab.Play(func(r *lab.Run) { stopInMidWork(r, slowOrder) }), lab.Play(func(r *lab.Run) { cutInMidWork(r, slowOrder) }))
}

func startWith(r *lab.Run, orders ...lab.Message) *lab.Worker {
	r.Publish(queue, orders...)
	return r.StartConsumer("worker", queue)
}

// startSlow starts a worker, and holds it in the first of the orders.
func startSlow(r *lab.Run, orders ...lab.Message) (*lab.Worker, *lab.Hold) {
	slow := r.Hold(lab.Before(lab.Work).Of(orders[0]))
	worker := startWith(r, orders...)
	r.Require(slow.Await(), orders[0].Name+" was never done.", "Pass its body to shop.Do.")
	return worker, slow
}

// startPair starts two processes, and holds one of them in the first of n orders of one customer.
func startPair(r *lab.Run, n int) (active *lab.Worker, slow *lab.Hold) {
	r.StartConsumer("Alice", queue)
	r.StartConsumer("Bob", queue)
	orders := r.OrdersOf("carol", n)
	slow = r.Hold(lab.Before(lab.Work).Of(orders[0]))
	r.Publish(queue, orders...)
	r.Require(slow.Await(), orders[0].Name+" was never done.", "Pass its body to shop.Do.")
	r.AwaitCalm()
	r.RequireCustomerOrder()
	return r.Events(lab.Deliver).Of(orders[0]).First().Worker, slow
}

func finishTwoOrders(r *lab.Run) {
	orders := r.OrdersOf("carol", 2)
	startWith(r, orders...)
	if !r.Await(r.Drained) {
		r.RequireCustomerOrder()
		if last := r.Events(lab.Work).Last(); last.Err != nil {
			r.Fail(last.Subject+" was not tried again.", "After shop.ErrBusy, try again within 2 seconds, however often it has failed.")
		}
		r.FailWith(r.WhyNotDrained())
	}
	requireAllInOrder(r)
	for _, order := range orders {
		r.RequirePauses(r.Events(lab.Work).Of(order), leastPause, "A busy shop needs time, so pause before each new try.")
	}
}

// parkBesideSlowOrder sends a message that is no order, and orders that fail, while an earlier order is running.
func parkBesideSlowOrder(r *lab.Run, failure error) {
	orders := append(r.OneOrderEach(8), r.Task())
	for _, order := range orders[1:] {
		r.RefuseAlways(order, failure)
	}
	_, slow := startSlow(r, orders...)
	r.AwaitFor(5*lab.QuietPeriod, func() bool { return r.Events(lab.Work).Any() })
	r.AwaitCalm()
	r.RequireUnsettled(orders[0])

	slow.Release()
	r.RequireParked(parked, orders[1:]...)
	requireAllInOrder(r)
}

func cutInMidWork(r *lab.Run, workTime time.Duration) {
	worker, slow := startSlow(r, r.OrdersOf("carol", 3)...)
	worker.Cut()
	if r.Watch(workTime, func() bool { return len(r.Events(lab.Consume)) > 1 }) {
		r.Watch(5*lab.QuietPeriod, func() bool { return r.Events(lab.Work).Any() })
	}
	r.Forbid(r.Events(lab.Work), "carol-1 was still in shop.Do when more of her work began.",
		"The goroutines of the lost connection were still running beside the new ones. Wait for them before you consume again.")

	slow.Release()
	requireAllInOrder(r)
}

func stopInMidWork(r *lab.Run, workTime time.Duration) {
	worker, slow := startSlow(r, append(r.OrdersOf("carol", prefetch), r.OneOrderEach(8)...)...)
	r.Await(func() bool { return len(r.Unsettled()) >= prefetch || r.Events(lab.Work).Any() })

	terminate(r, worker)
	if r.Watch(workTime, func() bool { return !slices.Contains(r.Unsettled(), "carol-1") }) {
		r.Forbid(r.Events(lab.Ack, lab.Reject).About("carol-1"), "carol-1 was settled in mid-work.", "Wait for shop.Do to return, and then ack.")
		r.Show(lab.CloseChannel)
		r.Fail("carol-1 was abandoned in mid-work.", "The connection closed under running work, so it will be done again. "+
			"Wait for every goroutine first. An order may take 6 seconds.")
	}
	slow.Release()
	requireStopped(r, worker)

	for _, work := range r.Events(lab.Work) {
		r.Require(r.Events(lab.Ack).About(work.Subject).Any(), work.Subject+" was done and not acked.", "Ack it before you close the connection.")
		if r.Events(lab.Deliver).About(work.Subject).Since(r.Printed(farewell).First()).Any() {
			r.Forbid(lab.Events{work}, work.Subject+" arrived after Shutting down, and was started.",
				"Each ack makes room for another delivery, so a busy worker would never stop. Take no more once the context has ended.")
		}
	}
}

func stopWhileBusy(r *lab.Run) {
	orders := r.OrdersOf("carol", 3)
	r.RefuseAlways(orders[0], shop.ErrBusy)
	worker := startWith(r, orders...)
	r.Require(r.AwaitEvent(lab.Work), orders[0].Name+" was never done.", "Pass its body to shop.Do.")

	terminate(r, worker)
	tries := func() int { return len(r.Events(lab.Work).Since(r.Printed(farewell).First())) }
	r.Await(func() bool { return worker.Exited() || tries() > 3 })
	r.RequireCustomerOrder()
	r.Require(tries() <= 3, "The worker went on trying carol-1 after SIGTERM.", "The shop may stay busy for hours. The pause between tries must end with the context.")
	requireStopped(r, worker)
}

func terminate(r *lab.Run, worker *lab.Worker) {
	r.ShowPrinted(farewell)
	worker.Terminate()
	r.Require(r.AwaitPrinted(farewell), "The worker did not say that it is shutting down.", "Keep the stub's main, which prints the line at once.")
}

// requireStopped requires a clean exit that leaves in the queue all that is not done.
func requireStopped(r *lab.Run, worker *lab.Worker) {
	r.Require(worker.AwaitExit(), "The worker did not exit on SIGTERM.", "Every wait must end with the context: for a delivery, for a lane, and between tries.")
	r.Require(worker.Succeeded(), "The worker did not exit with status 0 on SIGTERM.", "An orderly shutdown is no error.")
	effects := r.Effects()
	for _, order := range r.Made() {
		if effects[order.Name] == 0 {
			r.Forbid(r.Events(lab.Ack, lab.Reject).Of(order).Where(func(e lab.Event) bool { return !e.Wire.Requeue }),
				order.Name+" left the queue, and was not done.", "Shutdown is not a failure of the order. Leave it unsettled, and the broker puts it back in its place.")
		}
	}
	r.RequireCustomerOrder()
}

func requireOverlap(r *lab.Run, running lab.Holds) {
	overlaps := r.Await(func() bool { return running.Reached() > 1 })
	r.Require(running.Reached() > 0, "carol-1 was never done.", "Pass its body to shop.Do.")
	r.Show(lab.Qos)
	r.Require(overlaps, "Only one order was in shop.Do at a time.", fmt.Sprintf("The worker held %d of the orders, each of another customer. "+
		"Let several goroutines work, and give them enough to do with a prefetch of 32.", min(prefetch, len(r.Unsettled()))))
}

func requirePrefetch(r *lab.Run) {
	r.RequireManualAck()
	r.Await(func() bool { return len(r.Events(lab.Deliver)) >= min(prefetch, r.Workers()[0].Prefetch()) })
	r.Quiet() // one delivery or one call too many would come now
	r.Show(lab.Consume)
	r.Require(r.Workers()[0].Prefetch() == prefetch && len(r.Unsettled()) <= prefetch, "The worker does not have a prefetch of 32.",
		"Call Qos before Consume, and have one consumer for the whole pool.")
}

func requireDoneOnce(r *lab.Run) {
	r.RequireSettledOnce()
	r.RequireExactlyOnce(r.Effects, "done", "Nothing failed in this run, so each order needs one call of shop.Do.")
	r.RequireWholeBodies()
	r.Forbid(r.Events(lab.Reject).Where(func(e lab.Event) bool { return !e.Wire.Requeue }), "An order was rejected.", "Work that has succeeded is acked.")
}

func requireAllInOrder(r *lab.Run) {
	r.RequireDrained()
	r.RequireAtLeastOnce(r.Effects)
	r.RequireCustomerOrder()
}
