// Package shop is the world outside your program: the broker's address, and the
// jobs and payments that must be neither lost nor repeated.
//
// Run by hand, it prints what it does. Under a check, each call asks the lab,
// which may answer late, answer with an error, or kill your program there.
package shop

import (
	"cmp"
	"errors"
	"os"

	"ackbook/exercises/shop/link"
)

// When a call returns one of these, nothing was done.
var (
	// ErrBusy means that the same job may succeed later.
	ErrBusy = errors.New("shop: busy, try again later")
	// ErrInvalid means that the job can never succeed.
	ErrInvalid = errors.New("shop: invalid job")
)

// bug is the value of the shop's panics.
const bug = "shop: a bug in the shop's library"

// URL returns the broker to dial: AMQP_URL if it is set, and otherwise the one
// in docker-compose.yml.
func URL() string {
	return cmp.Or(os.Getenv("AMQP_URL"), "amqp://guest:guest@127.0.0.1:5672/")
}

// Do does the job in a message's body. It has no memory: call it twice, and the
// job is done twice.
//
// By hand it takes a second for each "." in the body. A body with the word
// "busy" gets ErrBusy twice and then succeeds, one with "stuck" gets ErrBusy
// every time, and one with "invalid" gets ErrInvalid. One with "panic" makes Do
// panic, as a bug in a library would.
func Do(body []byte) error {
	if !link.Connected() {
		return byHand.do(string(body))
	}
	return ask(link.Request{Op: link.Do, Text: string(body)})
}

// Charge takes money through a payment service, which no transaction of yours
// can roll back. The service remembers each key: given one again, it reports
// success and takes nothing. An empty key is never remembered.
//
// By hand it remembers keys only while the program runs, and an order ID can
// hold the same words as a body for Do.
func Charge(key, orderID string, cents int) error {
	if !link.Connected() {
		return byHand.charge(key, orderID, cents)
	}
	return ask(link.Request{Op: link.Charge, Text: orderID, Key: key, Cents: cents})
}

func ask(request link.Request) error {
	switch link.Call(request) {
	case link.Busy:
		return ErrBusy
	case link.Invalid:
		return ErrInvalid
	case link.Panic:
		panic(bug)
	default:
		return nil
	}
}
