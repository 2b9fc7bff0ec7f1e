package daemon

import (
	"context"
	"time"
)

// Await calls try until it succeeds or fails, less often as time goes by. If that
// takes long enough to notice, it calls slow, which may be nil, once.
func Await(ctx context.Context, try func() (bool, error), slow func()) error {
	const noticeable, longestPause = time.Second, 40 * time.Millisecond
	began := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if done, err := try(); done || err != nil {
			return err
		}
		if slow != nil && time.Since(began) > noticeable {
			slow()
			slow = nil
		}
		time.Sleep(pause)
	}
}
