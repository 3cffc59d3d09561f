package unitdir

import (
	"math"
	"sync"
	"time"
)

// task runs a function on demand, and never twice at once. It has no goroutine while nothing is due.
type task struct {
	run func()

	mu               sync.Mutex
	timer            *time.Timer
	due              time.Time // zero if no run is wanted
	running, stopped bool
	runs             sync.WaitGroup
}

func newTask(run func()) *task {
	t := &task{run: run}
	t.timer = time.AfterFunc(math.MaxInt64, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.schedule()
	})
	return t
}

// runWithin asks for a run that starts after delay at the latest, or when the current run ends.
func (t *task) runWithin(delay time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if due := time.Now().Add(delay); t.due.IsZero() || due.Before(t.due) {
		t.due = due
		t.schedule()
	}
}

// schedule starts a run that is due, or sets the timer for it. The caller holds the lock.
func (t *task) schedule() {
	if t.running || t.stopped || t.due.IsZero() {
		return
	}
	if left := time.Until(t.due); left > 0 {
		t.timer.Reset(left)
		return
	}
	t.running, t.due = true, time.Time{}
	t.runs.Go(func() {
		t.run()
		t.mu.Lock()
		defer t.mu.Unlock()
		t.running = false
		t.schedule()
	})
}

// stop waits for the current run and allows no other.
func (t *task) stop() {
	t.mu.Lock()
	t.stopped = true
	t.mu.Unlock()
	t.runs.Wait()
	t.timer.Stop()
}
