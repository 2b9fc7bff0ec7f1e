package lab

import "context"

// Use opens something that the lesson's checks share, such as a server, and closes it after the last of them.
// If open fails, the lesson is ungraded. Call it before adding any check.
func (l *Lesson) Use(open func(ctx context.Context, progress func(string)) (done func(), err error)) {
	l.t.Helper()
	done, err := open(l.ctx, l.progress)
	l.must(err)
	l.t.Cleanup(done)
}
