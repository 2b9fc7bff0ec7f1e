package sandbox

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"ackbook/grader/internal/judge/sandbox/launch"
)

const (
	megabyte = 1 << 20
	// reserved is address space that the Go runtime claims and never fills.
	reserved = 1536 * megabyte
	// scratchSize is the space in the working folder, and again in /tmp.
	scratchSize = 16 * megabyte
)

// limitsFor returns the caps that hold under every Policy, so that a greedy
// program fails for its author as it will for the instructor.
func limitsFor(c Command) launch.Limits {
	var memory, fileSize, openFiles, cpuSeconds uint64 = 256 * megabyte, 16 * megabyte, 256, 60
	if c.Compiler {
		memory, fileSize, openFiles, cpuSeconds = 1024*megabyte, 128*megabyte, 1024, 600
	}
	return launch.Limits{
		unix.RLIMIT_DATA: memory,
		// The kernel tests RLIMIT_DATA too late for memory that was reserved
		// first, as Go's is: alone, it lets one allocation of any size through.
		unix.RLIMIT_AS:     memory + reserved,
		unix.RLIMIT_FSIZE:  fileSize,
		unix.RLIMIT_NOFILE: openFiles,
		unix.RLIMIT_CPU:    cpuSeconds,
		unix.RLIMIT_CORE:   0,
	}
}

// maxThreads leaves the Go runtime its thread for each core, and plenty more.
func maxThreads() uint64 { return 128 + 2*uint64(runtime.NumCPU()) }

// applyLimits caps an unconfined process that has just started. It may be over by
// now, so failures mean nothing.
func applyLimits(pid int, c Command) {
	_ = limitsFor(c).Apply(pid)
	preferForOOMKill(pid)
}

// preferForOOMKill makes the process and its future children the kernel's first choice
// when the machine is out of memory, ahead of the broker and the grader.
func preferForOOMKill(pid int) {
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0)
}
