//go:build linux

// Launcher confines itself and becomes a student's program. It is a program
// apart from the grader so that it starts in a millisecond. See package launch.
package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"ackbook/grader/internal/judge/sandbox/launch"
)

func main() {
	if err := run(strings.Join(os.Args[1:], " ")); err != nil {
		fmt.Fprintln(errorOutput, "launcher:", err)
		os.Exit(1)
	}
}

// errorOutput is the launcher's own standard error, which is not the program's.
var errorOutput = os.Stderr

func run(role string) error {
	switch role {
	case launch.ProbeArg:
		return probe()
	case launch.InitArg:
		return supervise()
	default:
		return become()
	}
}

// probe fails unless the filter binds it.
func probe() error {
	if _, err := unix.MemfdCreate("probe", 0); !errors.Is(err, unix.EPERM) || os.Geteuid() == 0 {
		return errors.New("the program is not confined")
	}
	return nil
}

// become returns only if it fails.
func become() error {
	plan, err := launch.FromEnviron[launch.Plan]()
	if err != nil {
		return err
	}
	runtime.LockOSThread() // the filter binds one thread, and exec keeps only that one
	if err := arrangeDescriptors(3 + plan.Files); err != nil {
		return err
	}
	if err := plan.Limits.Apply(0); err != nil {
		return err
	}
	if err := installFilter(); err != nil {
		return fmt.Errorf("seccomp: %w", err)
	}
	if _, err := errorOutput.WriteString(launch.Ready); err != nil {
		return err
	}
	err = syscall.Exec(plan.Path, append([]string{plan.Path}, plan.Args...), plan.Env)
	return fmt.Errorf("exec %s: %w", plan.Path, err)
}

// arrangeDescriptors moves the program's standard error from last into its place,
// and has all from last up close at exec: whatever started the grader may have
// left some open.
func arrangeDescriptors(last int) error {
	own, err := unix.FcntlInt(2, unix.F_DUPFD_CLOEXEC, last)
	if err != nil {
		return err
	}
	errorOutput = os.NewFile(uintptr(own), "errorOutput")
	if err := unix.Dup3(last, 2, 0); err != nil {
		return err
	}
	if unix.CloseRange(uint(last), math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) != nil {
		for fd := last; fd < 1024; fd++ { // before Linux 5.11
			unix.CloseOnExec(fd)
		}
	}
	return nil
}
