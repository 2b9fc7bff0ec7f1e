// Startbroker installs and starts the broker that lesson 01 uses. The first `make check` runs it
// while the grader compiles, so it imports no library that package broker does not.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"ackbook/grader/crash/servers/broker"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// After an error the check tries again, and then tells the cause and the cure.
	_, _ = broker.Open(ctx, broker.Restartable, func(news string) {
		fmt.Fprintln(os.Stderr, strings.ReplaceAll(news, "run: grader ", "run: bin/grader "))
	})
}
