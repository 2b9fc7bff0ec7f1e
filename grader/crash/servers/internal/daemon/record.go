package daemon

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"ackbook/grader/crash/deadline"
	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/install"
)

const (
	recordFile = "record.json"
	// AdminUser has a password that is never handed to a program.
	AdminUser = "ackbook"
	// BootLimit catches a hang. A boot takes seconds, but far longer under load.
	BootLimit = 4 * time.Minute
)

// Record describes one server, from its first boot until it is discarded with its data. It is
// saved before anything is started, so that whoever comes next can clear up after an interrupted boot.
type Record struct {
	ID       string `json:"id"`
	Password string `json:"password"`
	// Version is empty until the first boot has ended.
	Version string `json:"version"`
	// Ready is false while the server starts, restarts or is stopped.
	Ready bool `json:"ready"`
	// Persistent is set if the server holds a user's data. Once stopped, it is started again and not replaced.
	Persistent bool    `json:"persistent"`
	Nodes      []*Node `json:"nodes"`
	// Helper is a process that local nodes need, and that ends with them.
	Helper Process `json:"helper,omitzero"`
	// Watcher stops the server when it is idle.
	Watcher Process `json:"watcher,omitzero"`

	dir string
	// outer is the Instance that embeds this record, and is saved with it.
	outer any
}

// Node is one process of a server. Either Local or Docker is set.
type Node struct {
	// Ports are on loopback. Clients dial the first.
	Ports  []int      `json:"ports"`
	Local  *Local     `json:"local,omitempty"`
	Docker *Container `json:"docker,omitempty"`
}

// Host runs a node.
type Host interface {
	fmt.Stringer
	Alive() bool
	// Freeze suspends the node, or lets it go on. It does nothing to one that is not running.
	Freeze(frozen bool) error
	// Stop sends a signal, and waits until the node is gone.
	Stop(ctx context.Context, signal syscall.Signal) error
	// Output returns what the node has printed since it last started.
	Output(ctx context.Context) string
	// remove deletes the data of a node that has stopped.
	remove(ctx context.Context) error
}

// Host returns what runs the node.
func (n *Node) Host() Host {
	if n.Local != nil {
		return n.Local
	}
	return n.Docker
}

// Addr returns the address that clients dial.
func (n *Node) Addr() string { return Loopback(n.Ports[0]) }

// Base lets a [Manager] reach the record inside an [Instance].
func (r *Record) Base() *Record { return r }

func (r *Record) valid() bool {
	return len(r.Nodes) > 0 && !slices.ContainsFunc(r.Nodes, func(n *Node) bool { return n == nil || n.Local == nil && n.Docker == nil })
}

// Dir returns the server's folder.
func (r *Record) Dir() string { return r.dir }

// Save writes the record. The caller is inside [Manager.Locked].
func (r *Record) Save() error { return cachedir.WriteJSON(filepath.Join(r.dir, recordFile), r.outer) }

// SetReady saves whether the server may be used.
func (r *Record) SetReady(ready bool) error {
	r.Ready = ready
	return r.Save()
}

// PasswordOf derives a user's password, so that none has to be stored.
func (r *Record) PasswordOf(user string) string {
	mac := hmac.New(sha256.New, []byte(r.Password))
	mac.Write([]byte(user))
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

// Detach starts cmd, which prints to the file log, and saves it in p. It ends by itself if the server's folder is cleared.
func (r *Record) Detach(cmd *exec.Cmd, log string, p *Process) error {
	marker := filepath.Join(r.dir, "id-"+r.ID)
	if err := os.WriteFile(marker, nil, 0o600); err != nil {
		return err
	}
	output, err := os.Create(log)
	if err != nil {
		return err
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	return detach(cmd, marker, func(started Process) error {
		*p = started
		return r.Save()
	})
}

// AwaitNodes waits until each node serves clients. An error ends with what the node at fault has printed.
func AwaitNodes(ctx context.Context, nodes []*Node, serves func(context.Context, *Node) (bool, error)) error {
	ctx, cancel := deadline.WithTimeout(ctx, BootLimit, fmt.Errorf("no answer in %v", BootLimit))
	defer cancel()
	for _, awaited := range nodes {
		err := Await(ctx, func() (bool, error) {
			// One node may be waiting for another that has gone.
			if i := slices.IndexFunc(nodes, func(n *Node) bool { return !n.Host().Alive() }); i >= 0 {
				awaited = nodes[i]
				return false, errors.New("it exited")
			}
			return serves(ctx, awaited)
		}, nil)
		if err != nil {
			return fmt.Errorf("%w\n%s", err, install.LastLines(awaited.Host().Output(context.WithoutCancel(ctx))))
		}
	}
	return nil
}

// stop ends every process of the server but its watcher. A node that ignores the signal for grace is killed.
func (r *Record) stop(ctx context.Context, signal syscall.Signal, grace time.Duration) error {
	var nodes errgroup.Group
	for _, n := range r.Nodes {
		nodes.Go(func() error {
			patient, cancel := deadline.WithTimeout(ctx, grace, context.DeadlineExceeded)
			defer cancel()
			if n.Host().Freeze(false) == nil && n.Host().Stop(patient, signal) == nil {
				return nil
			}
			return n.Host().Stop(ctx, syscall.SIGKILL)
		})
	}
	return errors.Join(nodes.Wait(), r.Helper.Kill(ctx))
}

func (r *Record) removeData(ctx context.Context) (err error) {
	for _, n := range r.Nodes {
		err = errors.Join(err, n.Host().remove(ctx))
	}
	return err
}
