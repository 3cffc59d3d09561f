package limit

import (
	"sync"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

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
