package daemon

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"
)

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// startOf returns when a process started, or "" if it has ended.
func startOf(pid int) string {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return ""
	}
	// The fields after the command's name, which may itself hold spaces: see proc_pid_stat(5).
	const state, threads, startTime = 0, 17, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	// A zombie's files stay open until its last thread has gone.
	if len(fields) <= startTime || fields[state] == "Z" && fields[threads] == "1" {
		return ""
	}
	return bootID() + "/" + fields[startTime]
}
