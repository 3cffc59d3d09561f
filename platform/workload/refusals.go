package workload

import (
	"sync"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// longestRetry is the longest pause between two tries at the refused pods of one Workload.
const longestRetry = 10 * time.Second

// retries paces the units whose pods were refused. A Workload's units meet the same quota or policy, so they
// try one at a time, until one gets through or the Workload is edited.
type retries struct {
	mu         sync.Mutex
	byWorkload map[cluster.Key]retry
}

type retry struct {
	generation int64
	next       time.Time
	pause      time.Duration
}

// wait returns zero if it is the unit's turn, and else how long until the next turn. The Workload may be nil.
func (r *retries) wait(u *api.Unit, w *api.Workload, now time.Time) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	var generation int64
	if w != nil {
		generation = w.Generation
	}
	key := cluster.WorkloadOf(u)
	last := r.byWorkload[key]
	if last.generation != generation || now.Sub(last.next) > longestRetry {
		last = retry{}
	} else if now.Before(last.next) {
		return last.next.Sub(now)
	}
	pause := min(max(2*last.pause, time.Second), longestRetry)
	r.byWorkload[key] = retry{generation, now.Add(pause), pause}
	return 0
}

// forget gives the next unit its turn at once.
func (r *retries) forget(workload cluster.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byWorkload, workload)
}
