package lab

import (
	"errors"
	"slices"
	"strconv"
	"sync"

	"ackbook/exercises/shop"
	"ackbook/exercises/shop/link"
	"ackbook/grader/crash"
	"ackbook/grader/internal/judge/verdict"
)

// ErrPanic is for [Run.Refuse]. It makes the call panic in the goroutine that made it.
var ErrPanic = errors.New("shop: panic")

// shopTap is the shop and the database's observer, for all the processes of a run.
type shopTap struct {
	mu       sync.Mutex
	refusals map[string][]error
	// always holds the answer to every call for a message, once its refusals are used up.
	always     map[string]error
	chargeKeys map[string]bool
	// sqlFailures counts the errors that were not injected, by statement and message.
	sqlFailures map[string]int
	// writing has the processes that are waiting for the write lock, to begin a transaction or to write outside one.
	writing map[*Worker]bool
}

func newShopTap() *shopTap {
	return &shopTap{
		refusals: map[string][]error{}, always: map[string]error{}, chargeKeys: map[string]bool{},
		sqlFailures: map[string]int{}, writing: map[*Worker]bool{},
	}
}

// Refuse makes the shop answer the next calls for a message with these errors,
// one each: shop.ErrBusy, shop.ErrInvalid or ErrPanic.
func (r *Run) Refuse(m Message, errs ...error) {
	r.shop.mu.Lock()
	defer r.shop.mu.Unlock()
	r.shop.refusals[m.Name] = append(r.shop.refusals[m.Name], errs...)
}

// RefuseAlways makes the shop answer every later call for a message with err, and excuses the message.
func (r *Run) RefuseAlways(m Message, err error) {
	r.shop.mu.Lock()
	defer r.shop.mu.Unlock()
	r.shop.always[m.Name] = err
	r.Excuse(m)
}

// AwaitDone waits until each message has had an effect in the shop.
func (r *Run) AwaitDone(messages ...Message) bool {
	return r.Await(func() bool {
		effects := r.Effects()
		return !slices.ContainsFunc(messages, func(m Message) bool { return effects[m.Name] == 0 })
	})
}

func (s *shopTap) answer(w *Worker, request link.Request) (_ link.Answer, ok bool) {
	if request.Op != link.Do && request.Op != link.Charge {
		return s.observeSQL(w, request)
	}
	e := Event{Kind: Work, Party: verdict.Shop, Subject: w.Run().NameOf(request.Text), Payload: request.Text}
	if request.Op == link.Charge {
		e.Kind, e.Action, e.Text, e.Payload = Charge, "charge", request.Key, strconv.Itoa(request.Cents)
	}
	decision := w.Before(e)
	if decision == crash.Drop {
		return "", false
	}
	e.Injected = decision == crash.Fail
	answer := link.OK
	ok = w.After(e, func(e *Event) { answer = s.decide(e) })
	return answer, ok
}

// decide settles how a job or a charge turns out.
func (s *shopTap) decide(e *Event) link.Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch refusals := s.refusals[e.Subject]; {
	case e.Injected:
		e.Err = shop.ErrBusy
	case len(refusals) > 0:
		e.Err, s.refusals[e.Subject] = refusals[0], refusals[1:]
	default:
		e.Err = s.always[e.Subject]
	}
	switch {
	case errors.Is(e.Err, shop.ErrBusy):
		e.Note = "fails: ErrBusy"
		return link.Busy
	case errors.Is(e.Err, ErrPanic):
		e.Note = "panics"
		return link.Panic
	case e.Err != nil:
		e.Note = "fails: ErrInvalid"
		return link.Invalid
	case e.Kind == Charge && e.Text != "":
		e.Repeat, s.chargeKeys[e.Text] = s.chargeKeys[e.Text], true
	}
	return link.OK
}
