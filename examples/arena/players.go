package main

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

// udpTimeout is how long a UDP player may send nothing before it counts as gone.
const udpTimeout = 5 * time.Second

// playerSet tracks who is playing.
type playerSet struct {
	connections atomic.Int32

	mu         sync.Mutex
	lastSeen   map[string]time.Time // when each UDP player last sent a packet, by address
	lastJoined time.Time            // when the latest player came
}

// seen records a packet from a UDP player.
func (r *playerSet) seen(address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if _, known := r.lastSeen[address]; !known {
		r.lastJoined = now
	}
	r.lastSeen[address] = now
}

// connect records a new TCP player.
func (r *playerSet) connect() {
	r.connections.Add(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastJoined = time.Now()
}

// expecting reports whether the unit is allocated to a match whose players have yet to come.
func (r *playerSet) expecting() bool {
	allocated := allocatedAt()
	r.mu.Lock()
	defer r.mu.Unlock()
	return allocated.After(r.lastJoined)
}

func (r *playerSet) forget(address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.lastSeen, address)
}

func (r *playerSet) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.lastSeen, func(_ string, at time.Time) bool { return time.Since(at) > udpTimeout })
	return len(r.lastSeen) + int(r.connections.Load())
}
