// Package limit keeps one client of the controller from using up what all of them need.
package limit

import "sync"

// Shares divides a fixed capacity. No key may hold more than it leaves free, so one alone gets half, the
// next a quarter, and keys that all want more end up with equal parts and leave one part for a newcomer.
type Shares struct {
	mu   sync.Mutex
	free int
	held map[string]int
}

// NewShares returns Shares of which nothing is taken.
func NewShares(capacity int) *Shares { return &Shares{free: capacity, held: map[string]int{}} }

// Take never waits. If it succeeds, giveBack must be called once.
func (s *Shares) Take(key string, amount int) (giveBack func(), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if amount > 0 && s.held[key]+amount > s.free-amount {
		return nil, false
	}
	s.add(key, amount)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.add(key, -amount)
	}, true
}

func (s *Shares) add(key string, amount int) {
	s.free -= amount
	if s.held[key] += amount; s.held[key] == 0 {
		delete(s.held, key)
	}
}
