package unitdir

import (
	"sync"
	"time"
)

// job runs a function on demand, one run at a time. It has no goroutine and no
// timer while nothing is due.
type job struct {
	run func()

	mu      sync.Mutex
	due     time.Time // zero if no run is wanted
	timer   *time.Timer
	running bool
	stopped bool
	runs    sync.WaitGroup
}

// within asks for a run that starts after delay at the latest.
func (j *job) within(delay time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if due := time.Now().Add(delay); j.due.IsZero() || due.Before(j.due) {
		j.due = due
		j.schedule()
	}
}

func (j *job) schedule() {
	if j.timer != nil {
		j.timer.Stop()
		j.timer = nil
	}
	if j.stopped || j.running || j.due.IsZero() {
		return
	}
	if delay := time.Until(j.due); delay > 0 {
		j.timer = time.AfterFunc(delay, j.reschedule)
		return
	}
	j.due, j.running = time.Time{}, true
	j.runs.Go(func() {
		growStack(0)
		j.run()
		j.mu.Lock()
		defer j.mu.Unlock()
		j.running = false
		j.schedule()
	})
}

// growStack gives a new goroutine its room while it has two frames to move. Growing step by step on the way
// to Apply would move dozens, and take a good part of a signal's time.
//
//go:noinline
func growStack(i int) byte {
	var room [12 << 10]byte
	room[i]++
	return room[len(room)-1-i]
}

func (j *job) reschedule() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.schedule()
}

// stop waits for the current run and allows no other.
func (j *job) stop() {
	j.mu.Lock()
	j.stopped = true
	j.schedule()
	j.mu.Unlock()
	j.runs.Wait()
}
