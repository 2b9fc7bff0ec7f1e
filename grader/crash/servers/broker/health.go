package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"ackbook/grader/crash/deadline"
)

// ErrAlarm means that a node blocks publishers, because it is short of memory or disk.
var ErrAlarm = errors.New("it has raised a memory or disk alarm, and blocks publishers")

// answerLimit is how long a node may take over an examination before it counts as broken.
const answerLimit = 30 * time.Second

var errSilent = fmt.Errorf("it has not answered in %v", answerLimit)

// examination returns what is wrong with a node that is up, or nil.
type examination func(context.Context, *node) error

func trust(context.Context, *node) error { return nil }

// examine is the examination that is quick enough for every run.
func examine(ctx context.Context, n *node) error {
	if err := n.host().damage(n); err != nil {
		return err
	}
	if n.Outage != noOutage {
		return nil
	}
	return n.alarm(ctx)
}

// alarm returns ErrAlarm if there is one.
func (n *node) alarm(ctx context.Context) error {
	ctx, cancel := deadline.WithTimeout(ctx, answerLimit, errSilent)
	defer cancel()
	err := n.get(ctx, nil, "health", "checks", "alarms")
	if refusal := new(statusError); errors.As(err, &refusal) && refusal.code == http.StatusServiceUnavailable {
		return ErrAlarm
	}
	return err
}

// probe also has the node store a message in a new vhost. The caller holds lifeLock.
func probe(ctx context.Context, n *node) error {
	const name = "probe"
	if err := examine(ctx, n); err != nil || n.Outage != noOutage {
		return err
	}
	ctx, cancel := deadline.WithTimeout(ctx, answerLimit, errSilent)
	defer cancel()
	if err := n.renewVhost(ctx, name); err != nil {
		return err
	}
	return onChannel(amqpURL(n.addr(), name, n.passwordOf(name), name), func(ch *amqp.Channel) error {
		return declareAndPublish(ctx, ch, name, []string{name})
	})
}

// Mend is for after a run that the broker may have spoilt. It replaces each running node that
// cannot store a message, and has the others make every vhost afresh. Progress may be nil.
func Mend(ctx context.Context, progress func(string)) error {
	for _, role := range []Role{Shared, Restartable} {
		b, err := newBroker(role, progress)
		if err == nil && loadNode(b.dir).up() {
			err = b.mend(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Broker) mend(ctx context.Context) error {
	return b.withLife(ctx, func(found *node) error {
		n, err := b.keepOrReplace(ctx, found, probe)
		if err != nil {
			return err
		}
		n.Era = rand.Text()
		return n.save()
	})
}

// keepOrReplace returns found if it is up and well, and otherwise a new node. The caller holds lifeLock.
func (b *Broker) keepOrReplace(ctx context.Context, found *node, check examination) (*node, error) {
	if found.up() {
		fault := check(ctx, found)
		switch {
		case fault == nil || ctx.Err() != nil:
			return found, ctx.Err()
		case errors.Is(fault, ErrAlarm) && found.AlarmAtBoot:
			return nil, errLastingAlarm
		}
		b.say("Replacing RabbitMQ: " + fault.Error())
	}
	if err := found.discard(ctx); err != nil {
		return nil, fmt.Errorf("cannot clear away the last RabbitMQ: %w", err)
	}
	n, err := b.start(ctx)
	if err != nil {
		return nil, err
	}
	if !b.siblingUp() {
		b.say("RabbitMQ stays running, so later runs start at once.\nTo stop it, run: grader broker stop")
	}
	if n.AlarmAtBoot = errors.Is(examine(ctx, n), ErrAlarm); n.AlarmAtBoot {
		return nil, errors.Join(errLastingAlarm, n.save())
	}
	return n, nil
}

var errLastingAlarm = fmt.Errorf("even a new RabbitMQ cannot be used: %w; make room on the disk that it uses, and try again", ErrAlarm)

// Fault is what is wrong with a node.
type Fault struct {
	Role Role
	Err  error
	// Lasting is set if a new node would be no better. Otherwise the next run replaces this one.
	Lasting bool
}

// Faults examines every node, under any settings. It changes none.
func Faults(ctx context.Context) ([]Fault, error) {
	brokers, err := everyBroker()
	var faults []Fault
	for _, b := range brokers {
		fault := Fault{Role: b.role}
		switch n := loadNode(b.dir); {
		case n == nil:
			if _, err := os.Stat(filepath.Join(b.dir, recordFile)); err == nil {
				fault.Err = errors.New("its record is damaged")
			}
		case n.up():
			fault.Err = examine(ctx, n)
			fault.Lasting = n.AlarmAtBoot && errors.Is(fault.Err, ErrAlarm)
		case n.Ready: // it ends itself when its folder is emptied
			fault.Err = n.host().damage(n)
		}
		if fault.Err != nil {
			faults = append(faults, fault)
		}
	}
	return faults, err
}
