package main

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

// silence is how long a UDP player may say nothing before it counts as gone.
const silence = 5 * time.Second

// roster knows who is playing.
type roster struct {
	connections atomic.Int32

	mu     sync.Mutex
	heard  map[string]time.Time // UDP players, by address
	joined time.Time            // when the latest player came
}

func (r *roster) hear(address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if _, known := r.heard[address]; !known {
		r.joined = now
	}
	r.heard[address] = now
}

func (r *roster) connect() {
	r.connections.Add(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.joined = time.Now()
}

// expecting reports whether the unit is allocated to a match whose players have yet to come.
func (r *roster) expecting() bool {
	allocated := allocatedAt()
	r.mu.Lock()
	defer r.mu.Unlock()
	return allocated.After(r.joined)
}

func (r *roster) forget(address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.heard, address)
}

func (r *roster) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.heard, func(_ string, at time.Time) bool { return time.Since(at) > silence })
	return len(r.heard) + int(r.connections.Load())
}
