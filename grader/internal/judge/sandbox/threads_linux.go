package sandbox

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick is the unit of the times in /proc.
const clockTick = 10 * time.Millisecond

// MachineIsCrowded reports whether any thread on the machine is waiting for a processor just now, or may be.
func MachineIsCrowded() bool {
	load, _ := os.ReadFile("/proc/loadavg") // an empty one does not scan
	var average float64
	var runnable int
	_, err := fmt.Sscanf(string(load), "%f %f %f %d/", &average, &average, &average, &runnable)
	return err != nil || runnable > runtime.NumCPU()
}

// threadsOf returns the folder in /proc of each of a process's threads.
func threadsOf(pid int) []string {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid)) // the pattern is well formed
	return threads
}

// readStat returns a thread's state, as ps shows it, and the processor time that it has used.
func readStat(thread string) (state string, used time.Duration) {
	const stateField, userField, systemField = 0, 11, 12 // counted from the end of the name
	stat, _ := os.ReadFile(filepath.Join(thread, "stat"))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= systemField { // it has ended
		return "", 0
	}
	user, _ := strconv.Atoi(fields[userField])
	system, _ := strconv.Atoi(fields[systemField])
	return fields[stateField], time.Duration(user+system) * clockTick
}

// demandOf reports whether a process wants a processor or the disk, and how much processor time it has had.
func demandOf(pid int) (wants bool, used time.Duration) {
	for _, thread := range threadsOf(pid) {
		state, own := readStat(thread)
		wants, used = wants || state == "R" || state == "D", used+own
	}
	return wants, used
}

// sleepOf returns how long an idle Go process chose to sleep for, or zero if it is not idle or
// Linux will not say. One thread of such a process waits for the network, with the time until
// the program's next timer as its timeout. The others wait on a futex, or for input.
func sleepOf(pid int) (sleep time.Duration) {
	for _, thread := range threadsOf(pid) {
		state, _ := readStat(thread)
		waitsIn, _ := os.ReadFile(filepath.Join(thread, "syscall")) // an empty one does not scan
		var call int
		var args [4]uint64
		if _, err := fmt.Sscan(string(waitsIn), &call, &args[0], &args[1], &args[2], &args[3]); err != nil || state != "S" {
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

// pidOf returns the number that a pidfd's process has in our namespace, or one that no process has.
func pidOf(pidfd uintptr) (pid int) {
	info, _ := os.ReadFile(fmt.Sprintf("/proc/self/fdinfo/%d", pidfd))
	_, rest, _ := strings.Cut(string(info), "\nPid:")
	_, _ = fmt.Sscan(rest, &pid)
	return pid
}
