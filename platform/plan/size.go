package plan

import (
	"slices"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// blindRounds is how many times over a pool adds its spares without seeing a new unit free.
const blindRounds = 5

// size returns the pool's size and its growth limit. A unit that is full or busy from its start looks like
// one that players have filled, so without a limit a bad build would call for spares until the cluster is full.
func (c census) size(w *api.Workload) (size, limit int) {
	current, stale := count(c.current, view.Unit.InUse), count(c.stale, view.Unit.InUse)
	size = sizeOf(w, current+stale)
	if w.Spec.Spare == 0 {
		return size, 0
	}
	leeway := blindRounds * int(w.Spec.Spare)
	if c.newestServes() {
		return size, size + leeway
	}
	limit = max(int(w.Status.GrowthLimit), sizeOf(w, count(c.current, view.Unit.Allocated)+stale)+leeway)
	// The limit stops growth, and drains nobody.
	return min(size, max(limit, current)), limit
}

// newestServes says whether the youngest of the current units that have spoken is free or allocated.
func (c census) newestServes() bool {
	spoken := slices.DeleteFunc(slices.Clone(c.current), func(u view.Unit) bool { return !u.Ready() && !u.InUse() })
	if len(spoken) == 0 {
		return false
	}
	newest := slices.MaxFunc(spoken, func(a, b view.Unit) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return slices.ContainsFunc(spoken, func(u view.Unit) bool {
		return u.CreationTimestamp.Equal(&newest.CreationTimestamp) && (u.Free() || u.Allocated())
	})
}

func sizeOf(w *api.Workload, inUse int) int {
	size := 1
	if w.Spec.Replicas != nil {
		size = int(*w.Spec.Replicas)
	}
	if w.Spec.Spare > 0 {
		size = max(size, inUse+int(w.Spec.Spare))
	}
	if w.Spec.MaxReplicas != nil {
		size = min(size, int(*w.Spec.MaxReplicas))
	}
	return size
}
