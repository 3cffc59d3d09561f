package platform

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

func workloadHistogram(name, help string, buckets ...float64) *prometheus.HistogramVec {
	return promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets},
		[]string{"workload_namespace", "workload"})
}

var (
	startTimes = workloadHistogram("zaroz_unit_start_duration_seconds", "From a unit's creation or restart until it is ready.",
		.5, 1, 2, 3, 5, 10, 20, 30, 60, 120, 300, 600, 1800)
	allocationTimes = workloadHistogram("zaroz_allocation_duration_seconds", "From an Allocation's creation until a node has accepted it.",
		.0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60, 300)
	drainTimes = workloadHistogram("zaroz_drain_duration_seconds", "From the start of a drain until the unit has ended.",
		1, 2, 5, 15, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600)
	drainEnds = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "zaroz_drains_ended_total", Help: "Drains by their reason, and by whether the unit finished or ran until its deadline.",
	}, []string{"workload_namespace", "workload", "reason", "outcome"})

	workloadSeries = []*prometheus.MetricVec{startTimes.MetricVec, allocationTimes.MetricVec, drainTimes.MetricVec, drainEnds.MetricVec}
)

const (
	outcomeFinished = "finished"
	outcomeDeadline = "deadline"
	// seriesLinger is how long a workload's series outlast it, so that their last values are scraped.
	seriesLinger = 10 * time.Minute
)

// timings fills those metrics from the changes in the stores. It writes nothing to the cluster. The API server stamps only
// whole seconds, so starts and allocations are timed by when this replica sees them.
type timings struct {
	*cluster.Cluster

	mu sync.Mutex
	// began has the starts and allocations under way. The time is zero for those that began before this term.
	began map[types.UID]time.Time
	// lastSeen has the workloads that have series.
	lastSeen map[cluster.Key]time.Time
}

func newTimings(c *cluster.Cluster) *timings {
	t := &timings{Cluster: c, began: map[types.UID]time.Time{}, lastSeen: map[cluster.Key]time.Time{}}
	for _, series := range workloadSeries {
		series.Reset() // An earlier term's workloads may be gone.
	}
	for _, u := range c.Units.All() {
		if starting(u) {
			t.began[u.UID] = time.Time{}
		}
	}
	for _, al := range c.Allocations.All() {
		if al.Pending() {
			t.began[al.UID] = time.Time{}
		}
	}
	return t
}

// loop returns the Loop that follows the stores. What it reconciles is whether a workload still needs its series.
func (t *timings) loop() cluster.Loop {
	return cluster.Loop{Name: "timings", Reconcile: t.expire, Triggers: []cluster.Trigger{
		observe(t, t.Workloads, t.onWorkload), observe(t, t.Units, t.onUnit), observe(t, t.Allocations, t.onAllocation),
		cluster.Every(time.Minute, func() []cluster.Key {
			t.mu.Lock()
			defer t.mu.Unlock()
			return slices.Collect(maps.Keys(t.lastSeen))
		}),
	}}
}

// observe calls handle for each change, under the lock. It never gets two different objects of one name together.
func observe[T cluster.Object](t *timings, store *cluster.Store[T], handle func(old, now T)) cluster.Trigger {
	return cluster.OnChange(store, func(old, now T) []cluster.Key {
		t.mu.Lock()
		defer t.mu.Unlock()
		var none T
		if old != none && now != none && old.GetUID() != now.GetUID() {
			handle(old, none)
			old = none
		}
		handle(old, now)
		return nil
	})
}

func (t *timings) onWorkload(old, now *api.Workload) { t.labels(cluster.KeyOf(cmp.Or(now, old))) }

func (t *timings) onUnit(old, now *api.Unit) {
	u := cmp.Or(now, old)
	labels := t.labels(cluster.WorkloadOf(u))
	if took, ok := t.stopwatch(u.UID, now != nil && starting(now)); ok && now != nil && now.Status.Phase == api.PhaseRunning {
		startTimes.WithLabelValues(labels...).Observe(took.Seconds())
	}
	if drain := openDrain(old); drain != nil && (openDrain(now) == nil || now.Spec.Drain.PodUID != drain.PodUID) {
		outcome := outcomeFinished
		if deadline := old.Status.DrainDeadline; deadline != nil && !t.Clock.Now().Before(deadline.Time) {
			outcome = outcomeDeadline
		}
		drainEnds.WithLabelValues(append(labels, string(drain.Reason), outcome)...).Inc()
		if !drain.Since.IsZero() { // The first release did not record it.
			drainTimes.WithLabelValues(labels...).Observe(t.Clock.Since(drain.Since.Time).Seconds())
		}
	}
}

func (t *timings) onAllocation(old, now *api.Allocation) {
	al := cmp.Or(now, old)
	// A caller can name any workload, so one that gets no unit makes no series.
	if took, ok := t.stopwatch(al.UID, now != nil && now.Pending()); ok && now != nil && now.Status.Phase == api.Allocated {
		allocationTimes.WithLabelValues(t.labels(cluster.WorkloadOfAllocation(al))...).Observe(took.Seconds())
	}
}

func starting(u *api.Unit) bool {
	return cmp.Or(u.Status.Phase, api.PhaseStarting) == api.PhaseStarting
}

// openDrain returns the drain of a pod that has not ended yet, unless its node may still refuse it. u may be nil.
func openDrain(u *api.Unit) *api.Drain {
	if u == nil || u.Spec.Drain == nil || u.Spec.Drain.If != nil && u.Status.DrainReason == "" || !starting(u) && !u.Status.Phase.Live() {
		return nil
	}
	return u.Spec.Drain
}

// stopwatch times an object for as long as running is true. When that ends, it returns the time, if it saw the beginning.
func (t *timings) stopwatch(uid types.UID, running bool) (time.Duration, bool) {
	began, known := t.began[uid]
	if !running {
		delete(t.began, uid)
	} else if !known {
		t.began[uid] = t.Clock.Now()
	}
	return t.Clock.Since(began), !running && !began.IsZero()
}

// labels returns a workload's label values. It starts that workload's series at zero, or a rate would miss the first event.
func (t *timings) labels(workload cluster.Key) []string {
	labels := []string{workload.Namespace, workload.Name}
	if _, known := t.lastSeen[workload]; !known {
		for _, times := range []*prometheus.HistogramVec{startTimes, allocationTimes, drainTimes} {
			times.WithLabelValues(labels...)
		}
		for _, reason := range []api.DrainReason{api.DrainScaleDown, api.DrainReplace, api.DrainStop, api.DrainDestroy} {
			drainEnds.WithLabelValues(append(labels, string(reason), outcomeFinished)...)
			drainEnds.WithLabelValues(append(labels, string(reason), outcomeDeadline)...)
		}
	}
	t.lastSeen[workload] = t.Clock.Now()
	return labels
}

// expire removes the series of a workload that has gone. Some studios make a new one for each build.
func (t *timings) expire(_ context.Context, workload cluster.Key) (time.Duration, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Workloads.Get(workload) == nil && t.Units.Count(cluster.ByWorkload, workload) == 0 && t.Clock.Since(t.lastSeen[workload]) >= seriesLinger {
		delete(t.lastSeen, workload)
		for _, series := range workloadSeries {
			series.DeletePartialMatch(prometheus.Labels{"workload_namespace": workload.Namespace, "workload": workload.Name})
		}
	}
	return 0, nil
}
