package unitdir

import (
	"math"
	"sync"
	"time"
)

// task is a timer whose function never runs twice at once. It has no goroutine while nothing is due.
type task struct {
	mu               sync.Mutex
	timer            *time.Timer
	due              time.Time // zero if no run is wanted
	running, stopped bool
	runs             sync.WaitGroup
}

func newTask(run func()) *task {
	t := &task{}
	t.timer = time.AfterFunc(math.MaxInt64, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.running || t.stopped {
			return
		}
		t.running, t.due = true, time.Time{}
		t.runs.Add(1)
		defer t.runs.Done()
		t.mu.Unlock()
		run()
		t.mu.Lock()
		if t.running = false; !t.due.IsZero() {
			t.timer.Reset(time.Until(t.due))
		}
	})
	return t
}

// runWithin asks for a run that starts after delay at the latest, or when the current run ends.
func (t *task) runWithin(delay time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if due := time.Now().Add(delay); t.due.IsZero() || due.Before(t.due) {
		t.due = due
		t.timer.Reset(delay)
	}
}

// stop waits for the current run and allows no other.
func (t *task) stop() {
	t.mu.Lock()
	t.stopped = true
	t.mu.Unlock()
	t.runs.Wait()
	t.timer.Stop()
}
