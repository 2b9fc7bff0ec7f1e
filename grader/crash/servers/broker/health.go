package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash/deadline"
	"ackbook/grader/crash/servers/internal/daemon"
)

// ErrAlarm means that a node blocks publishers, because it is short of memory or disk.
var ErrAlarm = errors.New("it has raised a memory or disk alarm, and blocks publishers")

// answerLimit is how long a node may take over an examination before it counts as broken.
const answerLimit = 30 * time.Second

var errSilent = fmt.Errorf("it has not answered in %v", answerLimit)

// examine is the check that is quick enough for every run.
func examine(ctx context.Context, in *instance) error {
	if in.role() == PlaygroundCluster { // the user makes it unwell on purpose, and would lose its queues
		return nil
	}
	if err := in.damage(); err != nil || in.Outage != noOutage {
		return err
	}
	err := in.alarm(ctx)
	if errors.Is(err, ErrAlarm) && in.AlarmAtBoot {
		return daemon.LastingError{Err: fmt.Errorf("even a new RabbitMQ cannot be used: %w; make room on the disk that it uses, and try again", err)}
	}
	return err
}

// alarm returns ErrAlarm if there is one.
func (in *instance) alarm(ctx context.Context) error {
	ctx, cancel := deadline.WithTimeout(ctx, answerLimit, errSilent)
	defer cancel()
	err := in.get(ctx, nil, "health", "checks", "alarms")
	if refusal := new(statusError); errors.As(err, &refusal) && refusal.code == http.StatusServiceUnavailable {
		return ErrAlarm
	}
	return err
}

// probe also has the node store a message in a new vhost. The record must be locked.
func probe(ctx context.Context, in *instance) error {
	const name = "probe"
	if err := examine(ctx, in); err != nil || in.Outage != noOutage {
		return err
	}
	ctx, cancel := deadline.WithTimeout(ctx, answerLimit, errSilent)
	defer cancel()
	if err := in.renewVhost(ctx, name); err != nil {
		return err
	}
	return in.onChannel(ctx, name, func(ch *amqp.Channel) error {
		return declareAndPublish(ctx, ch, name, []string{name})
	})
}

// Mend is for after a run that the broker may have spoilt. It replaces each running broker that
// cannot store a message, and has the others make every vhost afresh. Progress may be nil.
func Mend(ctx context.Context, progress func(string)) error {
	for _, role := range []Role{Shared, Restartable, Cluster} {
		b, err := newBroker(role, progress)
		if err == nil && b.manager.Load().Up() {
			err = b.mend(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Broker) mend(ctx context.Context) error {
	return b.manager.Locked(ctx, func(found *instance) error {
		in, err := b.manager.Ensure(ctx, found, probe)
		if err != nil {
			return err
		}
		in.Generation = rand.Text()
		return in.Save()
	})
}

// Fault is what is wrong with a broker.
type Fault struct {
	Role Role
	Err  error
	// Lasting is set if a new broker would be no better. Otherwise the next run replaces this one.
	Lasting bool
}

// Faults examines every broker, under any settings. It changes none.
func Faults(ctx context.Context) ([]Fault, error) {
	brokers, err := everyBroker()
	var faults []Fault
	for _, b := range brokers {
		fault := Fault{Role: b.role}
		switch in := b.manager.Load(); {
		case b.manager.Damaged():
			fault.Err = errors.New("its record is damaged")
		case in.Up():
			fault.Err = examine(ctx, in)
			fault.Lasting = errors.As(fault.Err, new(daemon.LastingError))
		case in != nil && in.Ready:
			fault.Err = in.damage()
		}
		if fault.Err != nil {
			faults = append(faults, fault)
		}
	}
	return faults, err
}
