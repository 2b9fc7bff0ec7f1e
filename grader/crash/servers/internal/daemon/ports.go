package daemon

import (
	"errors"
	"math/rand/v2"
	"net"
	"path/filepath"
	"slices"
	"strconv"

	"ackbook/grader/internal/cachedir"
)

// LoopbackIP is the only address on which a private server listens.
const LoopbackIP = "127.0.0.1"

// Loopback returns the address of a port on LoopbackIP.
func Loopback(port int) string { return net.JoinHostPort(LoopbackIP, strconv.Itoa(port)) }

// AssignPorts gives a node more ports. It picks from below the range that the kernel hands out by
// itself, where another socket could take one, and leaves those of stopped servers to them.
func (r *Record) AssignPorts(n *Node, count int) error {
	const first, span = 26000, 6000
	reserved := append(recordedPorts(), r.ports()...)
	err := errors.New("all are taken")
	for _, offset := range rand.Perm(span) {
		port := first + offset
		if slices.Contains(reserved, port) {
			continue
		}
		if err = tryPort(port); err != nil {
			continue
		}
		n.Ports = append(n.Ports, port)
		if count--; count == 0 {
			return r.Save()
		}
	}
	return errors.Join(errors.New("no free port on "+LoopbackIP), err)
}

func tryPort(port int) error {
	listener, err := net.Listen("tcp", Loopback(port))
	if err != nil {
		return err
	}
	return listener.Close()
}

func (r *Record) ports() (ports []int) {
	for _, n := range r.Nodes {
		ports = append(ports, n.Ports...)
	}
	return ports
}

func recordedPorts() (ports []int) {
	for _, family := range []Family{Brokers, Databases} {
		dirs, _ := family.Dirs()
		for _, dir := range dirs {
			if r := new(Record); cachedir.ReadJSON(filepath.Join(dir, recordFile), r) && r.valid() {
				ports = append(ports, r.ports()...)
			}
		}
	}
	return ports
}
