//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ackbook/grader/internal/judge/sandbox/launch"
)

// A tmpfs caps the bytes in files, yet each empty file costs memory too.
const (
	maxScratchFiles = 1000
	scratchInterval = 100 * time.Millisecond
)

// supervisor is process 1. When it exits, the kernel ends all else in the sandbox.
type supervisor struct {
	launch.Init
	// ownFiles counts what bubblewrap has put in the scratch folders.
	ownFiles uint64
}

// supervise starts programs until the grader has closed the link, or is gone.
func supervise() error {
	settings, err := launch.FromEnviron[launch.Init]()
	if err != nil {
		return err
	}
	s := supervisor{Init: settings}
	s.ownFiles = s.scratchFiles()
	if err := s.becomeUser(); err != nil {
		return err
	}
	link, err := launch.Adopt(os.Stdin)
	if err != nil {
		return err
	}
	for {
		var plan launch.Plan
		files, err := link.Receive(&plan)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		replies, err := launch.Adopt(files[0])
		if err != nil {
			return err
		}
		go s.run(plan, replies, files[1:])
	}
}

// becomeUser gives up root, whom no limit on threads binds.
func (s supervisor) becomeUser() error {
	if s.UID == 0 {
		return nil
	}
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(int(s.GID)), syscall.Setuid(int(s.UID))); err != nil {
		return fmt.Errorf("becoming user %d: %w", s.UID, err)
	}
	return nil
}

// run sees one program to its end. A reply fails only if the grader is gone.
func (s supervisor) run(plan launch.Plan, replies launch.Link, files []*os.File) {
	defer replies.Close()
	cmd, handles, err := start(plan, files)
	if err != nil {
		_ = replies.Send(launch.Started{Error: err.Error()})
	} else {
		_ = replies.Send(launch.Started{}, handles...)
	}
	// Copies kept here would hide from either side that the other has closed its end.
	for _, file := range append(files, handles...) {
		file.Close()
	}
	if err != nil {
		return
	}
	ended := make(chan struct{})
	go s.watchScratch(cmd.Process, ended)
	_ = cmd.Wait() // the state says all that the error does
	close(ended)
	_ = replies.Send(launch.Ended{Status: cmd.ProcessState.Sys().(syscall.WaitStatus), Dirty: s.scratchFiles() != s.ownFiles})
}

// start returns the running program, and the files that Started carries.
func start(plan launch.Plan, files []*os.File) (cmd *exec.Cmd, handles []*os.File, err error) {
	for _, port := range plan.Ports {
		listener, err := listen(port)
		if err != nil {
			return nil, handles, fmt.Errorf("listening: %w", err)
		}
		handles = append(handles, listener)
	}
	pidfd := -1
	cmd = exec.Command(os.Args[0])
	cmd.Stdin = files[0]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, PidFD: &pidfd}
	if os.Getuid() != 0 {
		// Threads are counted by user and user namespace, and all programs share the user.
		cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER
	}
	if err := launch.Start(cmd, plan, files[3:], files[1], files[2]); err != nil {
		return nil, handles, err
	}
	return cmd, append([]*os.File{os.NewFile(uintptr(pidfd), "pidfd")}, handles...), nil
}

func listen(port int) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	listener := os.NewFile(uintptr(fd), "listener")
	if err := errors.Join(unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}), unix.Listen(fd, 128)); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func (s supervisor) watchScratch(program *os.Process, ended <-chan struct{}) {
	for tick := time.Tick(scratchInterval); ; {
		select {
		case <-ended:
			return
		case <-tick:
			if s.scratchFiles() > s.ownFiles+maxScratchFiles {
				_ = program.Kill()
			}
		}
	}
}

func (s supervisor) scratchFiles() (count uint64) {
	for _, folder := range s.Scratch {
		var usage unix.Statfs_t
		if unix.Statfs(folder, &usage) == nil && usage.Type == unix.TMPFS_MAGIC {
			count += usage.Files - usage.Ffree
		}
	}
	return count
}
