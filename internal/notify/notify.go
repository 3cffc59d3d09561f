package notify

import (
	"context"
	"time"
)

// Notifier wakes one loop. Notifications that come while the loop is at work count as one.
type Notifier chan struct{}

// New returns a Notifier with no notification pending.
func New() Notifier { return make(Notifier, 1) }

// Notify never blocks.
func (n Notifier) Notify() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// Wait returns at a notification, or after timeout unless that is zero. It returns false once ctx has ended.
func (n Notifier) Wait(ctx context.Context, timeout time.Duration) bool {
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	select {
	case <-n:
	case <-expired:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Sleep waits for d, and returns false if ctx has ended.
func Sleep(ctx context.Context, d time.Duration) bool { return Notifier(nil).Wait(ctx, max(d, 1)) }

// Soonest returns the shortest of the waits that are above zero. As for Wait, zero means no timeout.
func Soonest(waits ...time.Duration) (least time.Duration) {
	for _, wait := range waits {
		if wait > 0 && (least == 0 || wait < least) {
			least = wait
		}
	}
	return least
}
