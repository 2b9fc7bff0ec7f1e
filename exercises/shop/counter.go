package shop

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// busyAnswers is how often a "busy" job is turned away.
const busyAnswers = 2

// counter serves a program that is run by hand.
type counter struct {
	mu       sync.Mutex
	attempts map[string]int
	keys     map[string]bool
}

var byHand = counter{attempts: map[string]int{}, keys: map[string]bool{}}

func (c *counter) do(job string) error {
	if err := c.admit(job); err != nil {
		return err
	}
	time.Sleep(time.Duration(strings.Count(job, ".")) * time.Second)
	fmt.Printf("[shop] done: %s\n", job)
	return nil
}

func (c *counter) charge(key, orderID string, cents int) error {
	if err := c.admit(orderID); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keys[key] {
		fmt.Printf("[shop] key %q is known: %s is not charged again\n", key, orderID)
		return nil
	}
	c.keys[key] = key != ""
	fmt.Printf("[shop] charged %d cents for %s\n", cents, orderID)
	return nil
}

// admit turns away the jobs that ask for it.
func (c *counter) admit(job string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.attempts[job]++
	switch {
	case strings.Contains(job, "panic"):
		fmt.Printf("[shop] panic: %s\n", job)
		panic(bug)
	case strings.Contains(job, "invalid"):
		fmt.Printf("[shop] invalid: %s\n", job)
		return ErrInvalid
	case strings.Contains(job, "stuck"), strings.Contains(job, "busy") && c.attempts[job] <= busyAnswers:
		fmt.Printf("[shop] busy: %s\n", job)
		return ErrBusy
	default:
		return nil
	}
}
