//go:build linux

package main

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// allowed are the system calls of Go's runtime and standard library, of SQLite
// and of the toolchain that can do no harm whatever their arguments. All others
// fail with EPERM. Among those are ways round the cap on memory (mprotect,
// mremap, memfd_create, shmget), round that on disk (fallocate, ioctl), to other
// processes (ptrace) and to new namespaces (unshare, clone3).
var allowed = slices.Concat(allowedHere, []uint32{
	// Descriptors.
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_READV, unix.SYS_WRITEV, unix.SYS_PREAD64, unix.SYS_PWRITE64,
	unix.SYS_CLOSE, unix.SYS_LSEEK, unix.SYS_FCNTL, unix.SYS_DUP, unix.SYS_DUP3, unix.SYS_PIPE2, unix.SYS_EVENTFD2,
	unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_PPOLL, unix.SYS_PSELECT6,
	// Files.
	unix.SYS_OPENAT, unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_STATX, unix.SYS_STATFS, unix.SYS_FSTATFS,
	unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_GETDENTS64, unix.SYS_READLINKAT, unix.SYS_GETCWD,
	unix.SYS_CHDIR, unix.SYS_FCHDIR, unix.SYS_MKDIRAT, unix.SYS_UNLINKAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2,
	unix.SYS_FTRUNCATE, unix.SYS_TRUNCATE, unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_FLOCK, unix.SYS_UTIMENSAT, unix.SYS_UMASK,
	// Connections that the program makes.
	unix.SYS_CONNECT, unix.SYS_SHUTDOWN, unix.SYS_SENDTO, unix.SYS_RECVFROM, unix.SYS_SENDMSG, unix.SYS_RECVMSG,
	unix.SYS_GETSOCKOPT, unix.SYS_SETSOCKOPT, unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME,
	// Memory.
	unix.SYS_MUNMAP, unix.SYS_MADVISE, unix.SYS_MINCORE, unix.SYS_MSYNC, unix.SYS_BRK,
	// Threads, signals and time.
	unix.SYS_FUTEX, unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY, unix.SYS_EXIT, unix.SYS_EXIT_GROUP, unix.SYS_EXECVE,
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
	unix.SYS_KILL, unix.SYS_TGKILL, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_CLOCK_GETTIME,
	unix.SYS_GETTIMEOFDAY, unix.SYS_SETITIMER,
	// Facts about itself.
	unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID, unix.SYS_GETEGID,
	unix.SYS_GETRUSAGE, unix.SYS_GETRLIMIT, unix.SYS_UNAME, unix.SYS_GETRANDOM,
})

// instructions are classic BPF, as seccomp(2) describes it.
type instructions = []unix.SockFilter

var (
	allow  = instructions{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	refuse = instructions{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}}
)

// Offsets in struct seccomp_data. An argument's is that of its low half.
const (
	numberField = 0
	archField   = 4
	arg0        = 16
	arg2        = arg0 + 2*8
	arg3        = arg0 + 3*8
)

func filter() instructions {
	return slices.Concat(load(archField), ifEqual(auditArch,
		load(numberField),
		// Threads but no processes, so that the caps on one process cap it all.
		ifEqual(unix.SYS_CLONE, load(arg0), ifAny(unix.CLONE_NEWNS|unix.CLONE_NEWNET|unix.CLONE_NEWIPC|unix.CLONE_NEWUTS|unix.CLONE_NEWCGROUP, refuse),
			ifAny(unix.CLONE_THREAD, load(arg0), ifAny(unix.CLONE_FILES, allow)), refuse),
		// RLIMIT_DATA counts neither stacks nor shared memory. A shared file has its own cap.
		ifEqual(unix.SYS_MMAP, load(arg3), ifAny(unix.MAP_GROWSDOWN|unix.MAP_HUGETLB, refuse),
			ifAny(unix.MAP_ANONYMOUS, ifAny(unix.MAP_SHARED, refuse)), allow),
		// TCP and UDP only: other families reach past a network namespace.
		ifEqual(unix.SYS_SOCKET, load(arg2), ifAny(^uint32(unix.IPPROTO_TCP), refuse),
			load(arg0), ifEqual(unix.AF_INET, allow), ifEqual(unix.AF_INET6, allow), refuse),
		ifEqual(unix.SYS_PRLIMIT64, load(arg0), ifEqual(0, allow), refuse),
		allowAmong(slices.Sorted(slices.Values(allowed))),
	), refuse)
}

func load(field uint32) instructions {
	return instructions{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: field}}
}

// ifEqual runs the body if the loaded field is value.
func ifEqual(value uint32, body ...instructions) instructions {
	return branch(unix.BPF_JEQ, value, slices.Concat(body...))
}

// allowAmong searches the sorted numbers by halves. Whenever a process starts, the kernel
// runs the filter on every call's number, and one long list would take it a millisecond.
func allowAmong(numbers []uint32) instructions {
	const shortList = 8
	if half := len(numbers) / 2; len(numbers) > shortList {
		return append(branch(unix.BPF_JGE, numbers[half], allowAmong(numbers[half:])), allowAmong(numbers[:half])...)
	}
	var code instructions
	for i, number := range numbers {
		code = append(code, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jt: uint8(len(numbers) - i)})
	}
	return slices.Concat(code, refuse, allow)
}

// ifAny runs the body if the loaded field has any of the bits.
func ifAny(bits uint32, body ...instructions) instructions {
	return branch(unix.BPF_JSET, bits, slices.Concat(body...))
}

// branch skips the body with a jump of its own, as a test can jump only 255 ahead.
func branch(test uint16, operand uint32, body instructions) instructions {
	return append(instructions{
		{Code: unix.BPF_JMP | test | unix.BPF_K, K: operand, Jt: 1},
		{Code: unix.BPF_JMP | unix.BPF_JA, K: uint32(len(body))},
	}, body...)
}

// installFilter binds the calling thread, and what it becomes, for good.
func installFilter() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	code := filter()
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}
