// Package build compiles students' programs and the lessons' tests.
//
// A program goes straight to Go's compiler and linker, with libraries that the go
// command compiled once. That is quicker than `go build`, and lets both tools
// run in the sandbox with no network and no cache that a student could poison.
// The go command never sees a student's files.
package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/sandbox"
)

// Subfolders of the cache.
const (
	testsFolder    = "tests"
	packagesFolder = "packages"
	archivesFolder = "archives"
)

// Refusal is a build failure that is the student's to fix.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// Builder compiles against one state of a workbook. It is safe for concurrent use.
type Builder struct {
	root     string
	sandbox  sandbox.Policy
	progress func(string)
	// goEnv holds the toolchain's settings by name.
	goEnv map[string]string
	// toolDeadline is far above the second that a tool takes on a slow machine.
	toolDeadline time.Duration

	// module is what programs are built with. ignoresEdits is set if the workbook differs from it.
	module       courseModule
	ignoresEdits bool
	// librariesSum changes with the toolchain and the module, and workbookSum with the
	// toolchain and any source that all lessons' tests are built on.
	librariesSum, workbookSum string

	compiledMu sync.Mutex
	compiled   *libraries
}

// targetSettings must agree between the go command and the tools that we run ourselves.
var targetSettings = []string{"GOEXPERIMENT", "GOAMD64", "GOARM64", "GOFIPS140"}

// New returns a Builder for the student who works in the workbook at root. Programs
// get go.mod and the shop as the course handed them out, as they will in class.
func New(ctx context.Context, root string, policy sandbox.Policy, progress func(string)) (*Builder, error) {
	return newBuilder(ctx, root, policy, progress, false)
}

// NewForAuthor is like New, but programs get go.mod and the shop as they are in the workbook.
func NewForAuthor(ctx context.Context, root string, policy sandbox.Policy, progress func(string)) (*Builder, error) {
	return newBuilder(ctx, root, policy, progress, true)
}

func newBuilder(ctx context.Context, root string, policy sandbox.Policy, progress func(string), withEdits bool) (*Builder, error) {
	b := &Builder{root: root, sandbox: policy, progress: progress, toolDeadline: time.Minute}
	settings, err := b.goCommand(ctx, root, append([]string{"env", "-json", "GOVERSION", "GOROOT", "GOTOOLDIR"}, targetSettings...)...)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(settings, &b.goEnv); err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	workbook := course.Workbook{Root: root}
	edited, err := workbook.PackLibraries()
	archive := edited
	if err == nil && !withEdits {
		archive, err = workbook.Libraries()
	}
	if err != nil {
		return nil, err
	}
	if b.module, err = parseModule(archive); err != nil {
		return nil, err
	}
	grader, err := graderSources(os.DirFS(root))
	b.ignoresEdits = !bytes.Equal(archive, edited)
	b.librariesSum = Sum(string(settings), string(archive))
	b.workbookSum = Sum(append(grader, string(settings), string(edited))...)
	return b, err
}

// graderSources returns the name and text of each of the grader's Go files.
func graderSources(workbook fs.FS) (parts []string, err error) {
	err = fs.WalkDir(workbook, "grader", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		data, err := fs.ReadFile(workbook, name)
		parts = append(parts, name, string(data))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the workbook: %w", err)
	}
	return parts, nil
}

// ProgramSum identifies the binary that Program makes of the source.
func (b *Builder) ProgramSum(source Source) string { return Sum(b.librariesSum, source.Sum()) }

// Prune removes what was compiled and has not been used for the given time.
func Prune(age time.Duration) {
	for _, folder := range []string{testsFolder, packagesFolder, archivesFolder} {
		cachedir.Prune(folder, age)
	}
}

// Sum hashes a list of strings into a file name.
func Sum(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// goCommand runs go in dir, for this machine whatever the user's settings say.
func (b *Builder) goCommand(ctx context.Context, dir string, args ...string) ([]byte, error) {
	scratch, err := cachedir.Dir(cachedir.ScratchFolder)
	if err != nil {
		return nil, err
	}
	program := "go"
	env := append(cachedir.TempEnv(scratch), "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-mod=readonly -buildvcs=false",
		"GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	if root := b.goEnv["GOROOT"]; root != "" { // another folder's go.mod must not choose another toolchain
		program, env = filepath.Join(root, "bin", "go"), append(env, "GOTOOLCHAIN=local", "GOROOT="+root)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // go then removes its work folder
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
