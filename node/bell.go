package node

import (
	"context"
	"time"
)

// bell wakes one loop. Rings that come while the loop is at work count as one.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// wait returns at a ring, or after limit unless that is zero. It returns false once ctx has ended.
func (b bell) wait(ctx context.Context, limit time.Duration) bool {
	var timeout <-chan time.Time
	if limit > 0 {
		timeout = time.After(limit)
	}
	select {
	case <-b:
	case <-timeout:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// sooner returns the shorter of two limits for wait.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
