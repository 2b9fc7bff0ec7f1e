package sandbox

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// sleepOf returns how long an idle Go process chose to sleep for, or zero if it is not idle or
// Linux will not say. One thread of such a process waits for the network, with the time until
// the program's next timer as its timeout. The others wait on a futex, or for input.
func sleepOf(pid int) (sleep time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/syscall", pid))
	for _, thread := range threads {
		state, _ := os.ReadFile(thread) // an empty one does not scan
		var call int
		var args [4]uint64
		if _, err := fmt.Sscan(string(state), &call, &args[0], &args[1], &args[2], &args[3]); err != nil {
			return 0
		}
		switch timeout := int32(args[3]); {
		case call == unix.SYS_FUTEX, call == unix.SYS_READ:
		case call != unix.SYS_EPOLL_PWAIT || sleep > 0:
			return 0
		case timeout < 0:
			sleep = math.MaxInt64
		default:
			sleep = time.Duration(timeout) * time.Millisecond
		}
	}
	return sleep
}
