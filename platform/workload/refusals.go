package workload

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// maxRetryPause is the longest pause between two tries at a create that was refused.
const maxRetryPause = 10 * time.Second

// retries paces creates that the API server refused. All of a Workload's Units, and all of its pods, meet the
// same quota or policy. So they are tried one at a time, until one gets through or the Workload is edited.
type retries struct {
	mu    sync.Mutex
	turns *cache.Expiring // the last turn, by Workload
}

type turn struct {
	generation int64
	next       time.Time
	pause      time.Duration
}

// takeTurn returns zero if the caller may try now, and otherwise the time until the next turn. w may be nil.
func (r *retries) takeTurn(workload cluster.Key, w *api.Workload, now time.Time) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, _ := r.turns.Get(workload)
	last, _ := value.(turn)
	var generation int64
	if w != nil {
		generation = w.Generation
	}
	if last.generation != generation {
		last = turn{}
	} else if now.Before(last.next) {
		return last.next.Sub(now)
	}
	pause := min(max(2*last.pause, time.Second), maxRetryPause)
	r.turns.Set(workload, turn{generation, now.Add(pause), pause}, pause+maxRetryPause)
	return 0
}

// reset lets the next try go at once.
func (r *retries) reset(workload cluster.Key) { r.turns.Delete(workload) }
