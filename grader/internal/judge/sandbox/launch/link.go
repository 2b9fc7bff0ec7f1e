//go:build linux

package launch

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Process 1 has a link to the sandbox as its standard input, and takes a Plan
// from it for each program to start. That message carries a new link, then the
// program's standard input, output and error, and its files. On the new link process 1
// sends Started and, unless that is an error, Ended.

// Started carries a pidfd for the program and then its listening sockets.
type Started struct{ Error string }

// Ended says how a program ended.
type Ended struct {
	Status syscall.WaitStatus
	// Dirty is true if the scratch folders are no longer as they were made.
	Dirty bool
}

const (
	// A Plan goes on in one environment variable, which Linux limits to this.
	maxMessage = 128 << 10
	maxFiles   = 16
)

var buffers = sync.Pool{New: func() any { return new([maxMessage]byte) }}

// Link is a socket whose messages carry a value and open files.
type Link struct{ conn *net.UnixConn }

// NewLink returns a link, and its other end for Adopt.
func NewLink() (Link, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return Link{}, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "link")
	ours, err := Adopt(os.NewFile(uintptr(fds[0]), "link"))
	if err != nil {
		return Link{}, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// Adopt makes a Link of one end of it, and closes the file.
func Adopt(end *os.File) (Link, error) {
	defer end.Close()
	conn, err := net.FileConn(end)
	if err != nil {
		return Link{}, err
	}
	return Link{conn.(*net.UnixConn)}, nil
}

// Close ends the link.
func (l Link) Close() { l.conn.Close() }

// Send sends a message with copies of the files.
func (l Link) Send(message any, files ...*os.File) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if len(data) > maxMessage {
		return errors.New("the program's arguments are too long")
	}
	descriptors := make([]int, len(files))
	for i, file := range files {
		descriptors[i] = int(file.Fd())
	}
	_, _, err = l.conn.WriteMsgUnix(data, unix.UnixRights(descriptors...), nil)
	runtime.KeepAlive(files)
	return err
}

// Receive waits for a message, and returns the files that it carries.
func (l Link) Receive(message any) (files []*os.File, err error) {
	buffer := buffers.Get().(*[maxMessage]byte)
	defer buffers.Put(buffer)
	data, control := buffer[:], make([]byte, unix.CmsgSpace(4*maxFiles))
	size, controlSize, _, _, err := l.conn.ReadMsgUnix(data, control)
	if err != nil {
		return nil, err
	}
	if size == 0 {
		return nil, io.EOF
	}
	rights, err := unix.ParseSocketControlMessage(control[:controlSize])
	if len(rights) > 0 {
		var descriptors []int
		descriptors, err = unix.ParseUnixRights(&rights[0])
		for _, fd := range descriptors {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	return files, errors.Join(err, json.Unmarshal(data[:size], message))
}
