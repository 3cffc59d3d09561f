package plan

import (
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/platform/view"
)

// maxUnprovenRounds is how many times a pool adds its spares without seeing a new unit become free.
const maxUnprovenRounds = 5

// size returns the pool's size and its growth limit. A unit that is full or busy from its start looks like
// one that players have filled, so without a limit a bad build would call for spares until the cluster is full.
func (g *unitGroups) size(w *api.Workload) (size, limit int) {
	current, outdated := count(g.current, view.Unit.InUse), count(g.outdated(), view.Unit.InUse)
	size = g.sizeFor(w, current+outdated)
	if !w.Spec.Grows() {
		return size, 0
	}
	allowance := func(inUse int) int { return maxUnprovenRounds * max(1, w.Spec.Spares(inUse)) }
	if g.newestIsUsable() {
		return size, size + allowance(current+outdated)
	}
	certain := count(g.current, view.Unit.Allocated) + outdated
	limit = max(int(w.Status.GrowthLimit), g.sizeFor(w, certain)+allowance(certain))
	// The limit stops growth, but drains no unit.
	return min(size, max(limit, current)), limit
}

// sizeFor returns the size that replicas, the demand and maxReplicas come to.
func (g *unitGroups) sizeFor(w *api.Workload, inUse int) int {
	return min(max(int(ptr.Deref(w.Spec.Replicas, 1)), g.demand(w, inUse)), maxReplicas(w))
}

// demand returns how many units the pool's use calls for, or 0 if its size is fixed.
func (g *unitGroups) demand(w *api.Workload, inUse int) int {
	if !w.Spec.Grows() {
		return 0
	}
	return inUse + g.waiting + w.Spec.Spares(inUse)
}

func maxReplicas(w *api.Workload) int { return int(ptr.Deref(w.Spec.MaxReplicas, math.MaxInt32)) }

// demandHold is how long a pool does not shrink after a caller has waited. A caller whose wait is shorter than a unit's
// start asks again, and would otherwise find that the unit which was started for it has been removed.
const demandHold = 30 * time.Second

// keepUntil returns when the pool may shrink again, or nil if it may now.
func (g *unitGroups) keepUntil(w *api.Workload, now time.Time) *metav1.Time {
	until := w.Status.KeepUntil
	switch {
	case !w.Spec.Grows():
		return nil
	// Each Allocation object waits for a moment, even if a unit is free.
	case g.waiting > 0 && g.waiting > count(g.members, view.Unit.Free):
		// The time moves in steps, and in good time, so that it costs few writes and is there when the caller has gone.
		if until == nil || until.Sub(now) <= demandHold {
			until = new(roundUp(now.Add(demandHold + demandHold/3)))
		}
		g.lookAgain(until.Sub(now) - demandHold)
	case until == nil || !until.After(now):
		return nil
	default:
		g.lookAgain(until.Sub(now))
	}
	return until
}

// newestIsUsable reports whether the youngest of the current units that have started is allocated, or is free in
// a pool whose units can stay so.
func (g *unitGroups) newestIsUsable() bool {
	started := filter(g.current, func(u view.Unit) bool { return u.Ready() || u.InUse() })
	if len(started) == 0 {
		return false
	}
	newest := slices.MaxFunc(started, func(a, b view.Unit) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return slices.ContainsFunc(started, func(u view.Unit) bool {
		return u.CreationTimestamp.Equal(&newest.CreationTimestamp) && (u.Free() && g.stayedFree || u.Allocated())
	})
}

// firstContact is how long a scrape or a proxy may take to connect to a new unit. Prometheus scrapes once a minute by
// default, and a connection makes a unit busy after 5 s.
const firstContact = 90 * time.Second

// findStayedFree sets stayedFree, or else the time to look again. A unit whose traffic decides is always free at first.
func (g *unitGroups) findStayedFree(now time.Time) {
	var wait time.Duration
	for _, u := range g.current {
		if !u.Free() {
			continue
		}
		since := startOf(u)
		if idle := u.Report().ActivitySince; idle != nil {
			since = idle.Time
		}
		left := view.TimeLeft(since, firstContact, now)
		if g.stayedFree = left == 0 || u.Report().ActivitySource != api.ActivityByTraffic; g.stayedFree {
			return
		}
		wait = notify.Soonest(wait, left)
	}
	g.lookAgain(wait)
}
