package limit

import (
	"sync"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

// Shares divides a fixed capacity among keys. No key may hold more than it leaves free. So one key alone gets half and
// the next a quarter, and keys that all want more end up with equal parts, with one part left for a newcomer.
type Shares struct {
	mu   sync.Mutex
	free int
	held map[string]int
}

// NewShares returns Shares of which nothing is taken.
func NewShares(capacity int) *Shares { return &Shares{free: capacity, held: map[string]int{}} }

// Take reports whether the key may have that much more. If so, giveBack must be called once.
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

// Rates keeps a token bucket for each of the 4,096 keys that were used last.
type Rates struct {
	perSecond rate.Limit
	burst     int

	mu      sync.Mutex
	buckets *lru.Cache
}

// NewRates returns Rates whose buckets start full.
func NewRates(perSecond rate.Limit, burst int) *Rates {
	return &Rates{perSecond: perSecond, burst: burst, buckets: lru.New(4096)}
}

// Allow takes a token from the key's bucket, if it has one.
func (r *Rates) Allow(key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	bucket, ok := r.buckets.Get(key)
	if !ok {
		bucket = rate.NewLimiter(r.perSecond, r.burst)
		r.buckets.Add(key, bucket)
	}
	return bucket.(*rate.Limiter).Allow()
}
