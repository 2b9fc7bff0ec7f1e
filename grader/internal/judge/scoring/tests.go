package scoring

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"ackbook/grader/crash/deadline"
	"ackbook/grader/internal/cachedir"
	"ackbook/grader/internal/judge/course"
	"ackbook/grader/internal/judge/protocol"
	"ackbook/grader/internal/judge/sandbox"
	"ackbook/grader/internal/judge/verdict"
	"ackbook/grader/internal/safetext"
)

// testsTimeout catches a fault of the tests themselves. It leaves room to install
// a broker; a student's program meets the lab's much shorter deadlines first.
const testsTimeout = 30 * time.Minute

// allChecks stands in place of the name of one check.
const allChecks = ""

var notStarted = verdict.Check{Status: verdict.NotStarted}

// testRun is a lesson's test binary, and the program that it is to judge.
type testRun struct {
	options Options
	item    course.Item
	only    string
	binary  string
	setup   protocol.Setup
	// quiet holds back news of stalls and failures: for a stub, which is meant to fail, and after the first failure.
	quiet bool
}

// run runs the binary once.
func (t *testRun) run(ctx context.Context) verdict.Item {
	item, setup, only := t.item, t.setup, t.only
	encoded, err := json.Marshal(setup)
	if err != nil {
		return failedToRun(item, err)
	}
	scratch, err := cachedir.Scratch()
	if err != nil {
		return failedToRun(item, err)
	}
	defer os.RemoveAll(scratch)
	updates, theirEnd, err := os.Pipe()
	if err != nil {
		return failedToRun(item, err)
	}
	defer updates.Close()

	var output bytes.Buffer
	ctx, cancel := deadline.WithTimeout(ctx, testsTimeout, context.DeadlineExceeded)
	defer cancel()
	cmd := exec.CommandContext(ctx, t.binary)
	if only != allChecks {
		cmd.Args = append(cmd.Args, "-test.run=/^"+regexp.QuoteMeta(strings.ReplaceAll(only, " ", "_"))+"$")
	}
	cmd.Env = append(os.Environ(), protocol.Env+"="+string(encoded))
	cmd.Env = append(cmd.Env, cachedir.TempEnv(scratch)...)
	if setup.Peers > 0 { // the other cores are taken, and looking for work on them costs time
		cmd.Env = append(cmd.Env, "GOMAXPROCS=1", "GOGC=300")
	}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = &output, &output, []*os.File{theirEnd}
	// On SIGTERM the tests kill the student's processes before they exit.
	cmd.SysProcAttr = sandbox.Tethered(syscall.SIGTERM)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	err = cmd.Start()
	theirEnd.Close()
	if err != nil {
		return failedToRun(item, err)
	}

	reported, abandoned := t.readUpdates(updates, cancel)
	why := item.TestFile() + " lacks a check that " + course.ManifestFile + " lists."
	if err := cmd.Wait(); err != nil {
		why = cmp.Or(abandoned, fmt.Sprintf("The checks did not finish (%v): %s", err, safetext.Line(output.String(), 1000)))
	}
	absent := verdict.Check{Status: verdict.Ungraded, Message: why}
	chosen, ranOnly := reported[only]
	if ranOnly || t.options.FailFast && anyFailed(reported) {
		absent = notStarted
	}
	result := tally(item, reported, absent)
	if ranOnly {
		result.Status = chosen.Status
	}
	result.Seed = setup.Seed
	return result
}

// readUpdates listens until the tests end. With FailFast it calls stop at the first failure.
func (t *testRun) readUpdates(updates io.Reader, stop func()) (reported map[string]verdict.Check, abandoned string) {
	reported = map[string]verdict.Check{}
	for decoder := json.NewDecoder(updates); ; {
		var update protocol.Update
		switch err := decoder.Decode(&update); {
		case err != nil:
			return reported, abandoned
		case update.Check != nil:
			reported[update.Check.Name] = *update.Check
		case update.Abandoned != "":
			abandoned = update.Abandoned
		case update.Progress != "":
			t.options.Progress(update.Progress)
		case update.LongCheck != "":
			t.options.Progress(t.item.ID + " passes its quick checks. This one takes some seconds: " + update.LongCheck)
		case update.Waiting != "" && !t.quiet:
			t.options.Waiting(t.item, update.Waiting)
		}
		failure, failed := failureIn(update)
		if !failed {
			continue
		}
		if !t.quiet {
			t.quiet = true
			t.options.Failing(tally(t.item, map[string]verdict.Check{failure.Name: failure}, notStarted))
		}
		if t.options.FailFast {
			reported[failure.Name] = failure
			stop()
			_, _ = io.Copy(io.Discard, updates) // the checks that were stopped report errors
			return reported, ""
		}
	}
}

func anyFailed(checks map[string]verdict.Check) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(checks)), func(c verdict.Check) bool { return c.Status == verdict.Fail })
}

func failureIn(update protocol.Update) (verdict.Check, bool) {
	switch {
	case update.Failure != nil:
		failure := *update.Failure
		failure.Status = verdict.Fail
		return failure, true
	case update.Check != nil:
		return *update.Check, update.Check.Status == verdict.Fail
	default:
		return verdict.Check{}, false
	}
}
