// Package link carries the shop's calls to the lab while a check runs.
// Lessons never use it directly.
package link

import (
	"encoding/json"
	"os"
	"sync"
	"syscall"
)

const (
	// Env is set when the program runs under the lab.
	Env = "ACKBOOK_LAB"
	// DatabaseEnv names the SQLite file that the lab will audit.
	DatabaseEnv = "ACKBOOK_DATABASE"
	// InjectedError is the text of the error that a program gets when a check makes the database fail.
	InjectedError = "disk I/O error"
	// socketFD is the program's end of the link, on which each side writes lines of JSON.
	socketFD = 3
)

// Op is what a program asks for.
type Op string

// The operations. The database's are each sent twice: before, and when Done.
const (
	Do        Op = "do"
	Charge    Op = "charge"
	Begin     Op = "begin"
	Statement Op = "statement"
	Commit    Op = "commit"
	Rollback  Op = "rollback"
)

// Request is one call.
type Request struct {
	ID uint64
	Op Op
	// Text is a job, an order ID, or a statement's arguments.
	Text  string
	Key   string `json:",omitempty"`
	Cents int    `json:",omitempty"`

	SQL           string `json:",omitempty"`
	InTransaction bool   `json:",omitempty"`
	Done          bool   `json:",omitempty"`
	Error         string `json:",omitempty"`
	// Unchanged is set when a statement that is Done has changed no row.
	Unchanged bool `json:",omitempty"`
}

// Answer is the lab's word on a Request.
type Answer string

// The answers.
const (
	OK      Answer = "ok"
	Busy    Answer = "busy"
	Invalid Answer = "invalid"
	Panic   Answer = "panic"
)

// Reply answers the Request with the same ID.
type Reply struct {
	ID     uint64
	Answer Answer
}

type client struct {
	mu       sync.Mutex
	requests *json.Encoder
	lastID   uint64
	waiting  map[uint64]chan Answer
}

var lab = connect()

func connect() *client {
	if os.Getenv(Env) == "" {
		return nil
	}
	syscall.CloseOnExec(socketFD)
	socket := os.NewFile(socketFD, "lab")
	c := &client{requests: json.NewEncoder(socket), waiting: map[uint64]chan Answer{}}
	go c.dispatch(json.NewDecoder(socket))
	return c
}

// Connected reports whether the program runs under the lab.
func Connected() bool { return lab != nil }

// Call blocks until the lab answers. By hand, the answer is OK.
func Call(request Request) Answer {
	if lab == nil {
		return OK
	}
	answer := make(chan Answer, 1)
	lab.mu.Lock()
	lab.lastID++
	request.ID = lab.lastID
	lab.waiting[request.ID] = answer
	_ = lab.requests.Encode(request) // if the lab is gone, dispatch ends the program
	lab.mu.Unlock()
	return <-answer
}

func (c *client) dispatch(replies *json.Decoder) {
	for {
		var reply Reply
		if replies.Decode(&reply) != nil {
			os.Exit(1) // the lab is gone, and a program must not outlive its check
		}
		c.mu.Lock()
		c.waiting[reply.ID] <- reply.Answer
		delete(c.waiting, reply.ID)
		c.mu.Unlock()
	}
}
