package apihealth

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"
)

// ErrUnreachable is the cause of a context that WhileReachable has ended.
var ErrUnreachable = errors.New("the Kubernetes API server does not answer")

// Tracker holds the result of the last probe.
type Tracker struct {
	log *slog.Logger

	mu        sync.Mutex
	period    context.Context // ends at the next change between reachable and unreachable
	endPeriod context.CancelFunc
	down      bool
	recovered time.Time
}

// New returns a Tracker that counts the API server as reachable until a probe fails.
func New(log *slog.Logger) *Tracker {
	t := &Tracker{log: log}
	t.period, t.endPeriod = context.WithCancel(context.Background())
	return t
}

// Set records a probe's result, and reports whether an outage began or ended with it.
func (t *Tracker) Set(err error) (changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.down == (err != nil) {
		return false
	}
	if t.down = err != nil; t.down {
		t.log.Warn("the API server is unreachable; units keep serving", "error", err)
	} else {
		t.log.Info("the API server is back")
		t.recovered = time.Now()
	}
	t.endPeriod()
	t.period, t.endPeriod = context.WithCancel(context.Background())
	return true
}

// State reports whether the API server is reachable, and returns a context that ends when that changes.
func (t *Tracker) State() (reachable bool, period context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.down, t.period
}

// Reachable reports whether the last probe succeeded.
func (t *Tracker) Reachable() bool {
	reachable, _ := t.State()
	return reachable
}

// Recovered returns when the last outage ended, or the zero time if none has.
func (t *Tracker) Recovered() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.recovered
}

// WhileReachable returns a context that ends with ErrUnreachable in an outage, be it the present one or the next.
func (t *Tracker) WhileReachable(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	reachable, period := t.State()
	if !reachable {
		cancel(ErrUnreachable)
	}
	stop := context.AfterFunc(period, func() { cancel(ErrUnreachable) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
