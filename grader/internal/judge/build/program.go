package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ackbook/grader/internal/cachedir"
)

// Program compiles the source in the empty folder dir, and returns the binary's
// path. The error is a *Refusal when the source is at fault.
func (b *Builder) Program(ctx context.Context, source Source, dir string) (string, error) {
	err := b.program(ctx, source, dir)
	if refusal := new(Refusal); errors.As(err, &refusal) && b.ignoresEdits {
		err = refuse("%s\n\nYour go.mod, go.sum or exercises/shop is not the course's. Programs are built with the course's, "+
			"so put code of your own in the lesson's folder. (To change the course itself, run: make generate)", refusal.Reason)
	}
	return filepath.Join(dir, binaryFile), err
}

// program refuses the source after a tool's failure only by experiment: a right
// program must get through the same steps, and the source must then fail again.
func (b *Builder) program(ctx context.Context, source Source, dir string) error {
	goVersion, _, _ := strings.Cut(b.goEnv["GOVERSION"], " ")
	p, err := newPlan(source, goVersion)
	if err != nil {
		return err
	}
	var failure *toolFailure
	if err := b.attempt(ctx, p, dir, true); !errors.As(err, &failure) {
		return err
	}
	b.distrustLibraries()
	if err := b.tryControl(ctx, p, failure.linking); err != nil {
		return fmt.Errorf("this machine cannot compile even a right program just now: %w\n"+
			"See that the disk and the memory have room, and run: grader doctor", err)
	}
	if err := b.attempt(ctx, p, dir, true); !errors.As(err, &failure) || failure.fromOutside {
		return err
	}
	return &Refusal{failure.Error()}
}

func (b *Builder) tryControl(ctx context.Context, p *plan, link bool) error {
	dir, err := cachedir.Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return b.attempt(ctx, p.control(), dir, link)
}

// attempt compiles the plan's packages in dir, and links them if asked to.
func (b *Builder) attempt(ctx context.Context, p *plan, dir string, link bool) error {
	compiled, err := b.librariesFor(ctx, p.libraries)
	if err != nil {
		return err
	}
	j := job{builder: b, plan: p, libraries: compiled, dir: dir, box: b.sandbox.NewBox()}
	defer j.box.Close()
	if err := j.prepare(); err != nil {
		return fmt.Errorf("%w\nSee that the disk has room, or set %s to a folder on another", err, cachedir.Env)
	}
	for i := range p.packages {
		if err := j.compile(ctx, i); err != nil {
			return err
		}
	}
	if !link {
		return nil
	}
	return j.link(ctx)
}
