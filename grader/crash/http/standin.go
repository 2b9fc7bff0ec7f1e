// Package http is a [crash.Tap] that stands in for an outside service. It answers
// every request, and reports it as a [crash.Request] of the messages that its
// URL, headers or body name.
package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"ackbook/grader/crash"
	"ackbook/grader/internal/safetext"
)

// maxBody is the size of the largest request.
const maxBody = 16 << 20

var errUnavailable = errors.New("503, an injected error")

// Response is what a StandIn answers.
type Response struct {
	Status            int
	ContentType, Body string
}

// StandIn is one outside service, for one run.
type StandIn struct {
	// Env names the variable that gets the service's URL. It is also the Party of each event.
	Env string
	// IdempotencyHeader, if it is set, names the header that holds a key. A request with the
	// method, path and key of an earlier one gets that one's response, and has no effect.
	IdempotencyHeader string
	// Respond is given a request's method and path, and the first message that it names, if any.
	Respond func(method, path, message string) Response
	// Delay comes between a request's effect and its response.
	Delay time.Duration

	// answered is guarded by [crash.Worker.After].
	answered map[[3]string]Response
}

// Target returns the method and path of a request that a StandIn has reported.
func Target(e crash.Event) (method, path string) {
	method, path, _ = strings.Cut(e.Payload, " ")
	return method, path
}

// Attach gives the process an address of its own on loopback.
func (s *StandIn) Attach(w *crash.Worker) (crash.Attachment, error) {
	server := &http.Server{
		Handler:  http.HandlerFunc(func(rw http.ResponseWriter, request *http.Request) { s.serve(w, rw, request) }),
		ErrorLog: log.New(io.Discard, "", 0),
	}
	ctx, cancel := context.WithCancel(context.Background())
	return crash.Attachment{
		Address: func(addr string) []string { return []string{s.Env + "=http://" + addr} },
		Accept: func(listener net.Listener) {
			go func() { _ = server.Serve(listener) }() // which ends with an error when it is shut down
			<-w.Dead()
			_ = server.Shutdown(ctx) // Close ends what is left
		},
		Close: func() {
			cancel()
			server.Close()
		},
	}, nil
}

func (s *StandIn) serve(w *crash.Worker, rw http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(rw, request.Body, maxBody))
	if err != nil {
		http.Error(rw, err.Error(), http.StatusBadRequest)
		return
	}
	run, method, path := w.Run(), request.Method, request.URL.Path
	key := request.Header.Get(s.IdempotencyHeader)
	e := crash.Event{
		Kind: crash.Request, Party: s.Env, Text: run.WithNames(key),
		Action: safetext.Line(run.WithNames(method+" "+path), 60), Payload: method + " " + path,
	}.Concerning(run.AllMentioned(fmt.Sprintf("%s\n%s\n%s", request.URL, request.Header, body)))

	response := s.Respond(method, path, e.Subject)
	switch w.Before(e) {
	case crash.Drop:
		panic(http.ErrAbortHandler)
	case crash.Fail:
		e.Err, e.Injected = errUnavailable, true
		response = Response{http.StatusServiceUnavailable, "application/json", `{"error": "an injected error; try again"}`}
	}
	if !w.After(e, func(e *crash.Event) {
		if e.Err == nil && key != "" {
			response, e.Repeat = s.recall([3]string{method, path, key}, response)
		}
	}) {
		panic(http.ErrAbortHandler)
	}
	select {
	case <-time.After(s.Delay):
	case <-w.Dead():
	}
	rw.Header().Set("Content-Type", response.ContentType)
	rw.WriteHeader(response.Status)
	_, _ = io.WriteString(rw, response.Body) // fails only if the program has gone
}

// recall returns the response that an earlier request got, or else remembers this one.
func (s *StandIn) recall(request [3]string, fresh Response) (_ Response, known bool) {
	if earlier, known := s.answered[request]; known {
		return earlier, true
	}
	if s.answered == nil {
		s.answered = map[[3]string]Response{}
	}
	s.answered[request] = fresh
	return fresh, false
}
