package plan

import (
	"math"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/platform/view"
)

// Pool is what to do about a Workload's pool.
type Pool struct {
	// Start is how many units to create.
	Start  int
	Drains []Drain
	// Remove holds Units to delete: those that have ended, and surplus ones that have no pod yet.
	Remove []*api.Unit
	Status api.WorkloadStatus
	// After is how soon to look again if nothing changes. Zero means never.
	After time.Duration
}

// Drain is a request to write into a Unit's spec.
type Drain struct {
	Unit *api.Unit
	*api.Drain
}

// unitGroups holds a pool's units, grouped by what has to happen to them.
type unitGroups struct {
	revision string
	// legacyRevision returns the same template's revision as the first release computed it. Few pools need it.
	legacyRevision func() string
	// current and outdated are the pool's members. An outdated unit has an old template or a cordoned node.
	current, outdated []view.Unit
	leaving, ended    []view.Unit
	// lost units are on a silent node, or are not in use on a node whose agent is down. They are replaced but not
	// drained, because they may have a match. If they come back, a scale-down picks which units to keep.
	lost []view.Unit
	// stayedFree says that a current unit is free, and not merely because nothing has connected to it yet.
	stayedFree bool
	// wait is how soon the passing of time changes the groups, or zero.
	wait time.Duration
}

func groupUnits(w *api.Workload, units []view.Unit, now time.Time) unitGroups {
	g := unitGroups{revision: Revision(w), legacyRevision: sync.OnceValue(func() string { return legacyHash(w) })}
	for _, u := range units {
		if u.Spec.Origin != api.OriginPool {
			continue
		}
		cordoned, wait := LeavesCordon(u, w, now)
		g.wait = notify.Soonest(g.wait, wait)
		switch {
		case u.Ended() || u.Pod == nil && u.Leaving():
			g.ended = append(g.ended, u)
		case u.Leaving() && !getsAnotherPod(u):
			g.leaving = append(g.leaving, u)
		case u.Node.State == view.Silent, u.Node.State == view.AgentDown && !u.InUse() && !notStarted(u):
			g.lost = append(g.lost, u)
		case u.Pod != nil && !g.runsTemplate(u) || cordoned:
			g.outdated = append(g.outdated, u)
		default:
			g.current = append(g.current, u)
		}
	}
	if w.Spec.Spare > 0 {
		g.findStayedFree(now)
	}
	return g
}

// getsAnotherPod reports whether a unit that has a pod is leaving only because that was deleted before it had a node.
func getsAnotherPod(u view.Unit) bool {
	return u.Pod.Spec.NodeName == "" && u.DeletionTimestamp == nil && !u.Spec.Stopped && u.Drain() == nil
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
	g.wait = notify.Soonest(g.wait, wait)
}

func (g unitGroups) runsTemplate(u view.Unit) bool {
	revision := u.Pod.Labels[api.RevisionLabel]
	return revision == g.revision || revision == g.legacyRevision()
}

// ForPool decides how a pool gets to its size and its template. It ignores the units that are not pool units.
//
// Without overlap, a unit starts only when the one that it replaces has ended. That is for a template which writes to a
// volume that only one pod may write to.
func ForPool(w *api.Workload, units []view.Unit, now time.Time, overlap bool) Pool {
	g := groupUnits(w, units, now)
	size, limit := g.size(w)
	// Outdated units that are in use stop counting once they drain, so they need no replacements.
	goal := min(size, sizeOf(w, count(g.current, view.Unit.InUse)))

	var p Pool
	surge := max(1, (size+3)/4)
	// A replacement that lands on a silent node is lost at once, so replacing those needs a bound.
	lostBeforeRunning := count(g.lost, func(u view.Unit) bool { return u.Status.Phase != api.PhaseRunning })
	p.Start = max(0, min(goal, size+surge-len(g.outdated), 2*size-lostBeforeRunning)-len(g.current))
	for _, u := range pickForRemoval(g.current, len(g.current)-size) {
		p.retire(u, api.DrainScaleDown, now)
	}
	p.rollOut(g, size, goal, now)
	if !overlap {
		p.avoidOverlap(g, size, now)
	}
	slow := p.replaceSlowStarters(w, g, now)

	backOff := backOffOf(w, g, now)
	if backOff != nil && backOff.Until.After(now) {
		p.Start, p.After = 0, notify.Soonest(p.After, backOff.Until.Sub(now))
	} else if backOff != nil {
		p.After = notify.Soonest(p.After, backOff.Until.Add(backOffReset).Sub(now))
	}
	for _, u := range g.lost {
		p.delayOneStart(u.Node.GraceLeft(now))
	}
	refused := p.slowAfterRefusals(g, now)
	for _, u := range g.ended {
		// A unit that crashed stays until the back-off is over, for its logs.
		if !refused[u.Name] && u.DeletionTimestamp == nil && (backOff == nil || !backOff.Until.After(now) || !g.crashed(u)) {
			p.Remove = append(p.Remove, u.Unit)
		}
	}
	if w.Spec.Check() != nil {
		p.Start = 0
	}
	p.Start, p.After = min(p.Start, g.maxStarts()), notify.Soonest(p.After, g.wait)
	p.Status = statusOf(w, g, size, backOff, now)
	p.Status.GrowthLimit, p.Status.SlowStarts = int32(min(limit, math.MaxInt32)), slow
	return p
}

// delayOneStart puts one unit's start off by wait, unless that is zero.
func (p *Pool) delayOneStart(wait time.Duration) {
	if wait > 0 && p.Start > 0 {
		p.Start, p.After = p.Start-1, notify.Soonest(p.After, wait)
	}
}

func count(units []view.Unit, is func(view.Unit) bool) (n int) {
	for _, u := range units {
		if is(u) {
			n++
		}
	}
	return n
}

// maxUnprovenRounds is how many times a pool adds its spares without seeing a new unit become free.
const maxUnprovenRounds = 5

// size returns the pool's size and its growth limit. A unit that is full or busy from its start looks like
// one that players have filled, so without a limit a bad build would call for spares until the cluster is full.
func (g unitGroups) size(w *api.Workload) (size, limit int) {
	current, outdated := count(g.current, view.Unit.InUse), count(g.outdated, view.Unit.InUse)
	size = sizeOf(w, current+outdated)
	if w.Spec.Spare == 0 {
		return size, 0
	}
	allowance := maxUnprovenRounds * int(w.Spec.Spare)
	if g.newestIsUsable() {
		return size, size + allowance
	}
	limit = max(int(w.Status.GrowthLimit), sizeOf(w, count(g.current, view.Unit.Allocated)+outdated)+allowance)
	// The limit stops growth, but drains no unit.
	return min(size, max(limit, current)), limit
}

// newestIsUsable reports whether the youngest of the current units that have started is allocated, or is free in
// a pool whose units can stay so.
func (g unitGroups) newestIsUsable() bool {
	started := slices.DeleteFunc(slices.Clone(g.current), func(u view.Unit) bool { return !u.Ready() && !u.InUse() })
	if len(started) == 0 {
		return false
	}
	newest := slices.MaxFunc(started, func(a, b view.Unit) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return slices.ContainsFunc(started, func(u view.Unit) bool {
		return u.CreationTimestamp.Equal(&newest.CreationTimestamp) && (u.Free() && g.stayedFree || u.Allocated())
	})
}

// sizeOf returns the size that replicas, spare and maxReplicas come to.
func sizeOf(w *api.Workload, inUse int) int {
	size := int(ptr.Deref(w.Spec.Replicas, 1))
	if w.Spec.Spare > 0 {
		size = max(size, inUse+int(w.Spec.Spare))
	}
	return min(size, int(ptr.Deref(w.Spec.MaxReplicas, math.MaxInt32)))
}
