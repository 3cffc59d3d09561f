package allocation

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// counterRetention is how long a workload's counters outlast it, so that its last ends are scraped.
const counterRetention = 10 * time.Minute

// EndCounters is the collector of zaroz_allocations_ended_total.
type EndCounters struct {
	*prometheus.CounterVec
	clock  clock.PassiveClock
	exists func(workload cluster.Key) bool

	mu       sync.Mutex
	lastSeen map[cluster.Key]time.Time // by workload
}

func newEndCounters(clock clock.PassiveClock, exists func(cluster.Key) bool) *EndCounters {
	return &EndCounters{
		clock: clock, exists: exists, lastSeen: map[cluster.Key]time.Time{},
		CounterVec: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "zaroz_allocations_ended_total",
			Help: "Matches that have ended, by reason. Each is counted by one replica.",
		}, []string{"workload_namespace", "workload", "reason"}),
	}
}

// start starts a workload's counters at zero, or a rate would miss the first end.
func (e *EndCounters) start(workload cluster.Key) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, started := e.lastSeen[workload]; !started {
		e.prune() // There may be no scrapes.
		for _, reason := range []api.EndReason{api.EndReleased, api.EndExited, api.EndFailed, api.EndNoShow, api.EndDrained, api.EndLost} {
			e.WithLabelValues(workload.Namespace, workload.Name, string(reason))
		}
	}
	e.lastSeen[workload] = e.clock.Now()
}

func (e *EndCounters) count(workload cluster.Key, reason api.EndReason) {
	e.start(workload)
	e.WithLabelValues(workload.Namespace, workload.Name, string(reason)).Inc()
}

// Collect leaves out the workloads that are long gone.
func (e *EndCounters) Collect(out chan<- prometheus.Metric) {
	e.mu.Lock()
	e.prune()
	e.mu.Unlock()
	e.CounterVec.Collect(out)
}

// prune needs the caller to hold the lock.
func (e *EndCounters) prune() {
	for workload, seen := range e.lastSeen {
		if e.exists(workload) {
			e.lastSeen[workload] = e.clock.Now()
		} else if e.clock.Since(seen) > counterRetention {
			delete(e.lastSeen, workload)
			e.DeletePartialMatch(prometheus.Labels{"workload_namespace": workload.Namespace, "workload": workload.Name})
		}
	}
}
