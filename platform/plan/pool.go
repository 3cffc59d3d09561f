package plan

import (
	"math"
	"slices"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/platform/view"
)

// Facts are what the plan for a pool rests on, besides its Workload.
type Facts struct {
	// Units may include others than pool units, which are ignored.
	Units []view.Unit
	Now   time.Time
	// Waiting counts the callers who wait for any free unit.
	Waiting int
	// Exclusive says that the template writes to a volume that only one pod may write to. A unit then starts only when
	// the one that it replaces has ended.
	Exclusive bool
	// Fits reports whether a node could take a pod of the present template, if it had no other pods.
	Fits func(node string) bool
	// Load returns how many units run on a node, of all workloads.
	Load func(node string) int
}

// Pool is what to do about a Workload's pool.
type Pool struct {
	// Start is how many units to create. StartOld of them get the template of OldRevision, and the rest the present one.
	Start, StartOld int
	OldRevision     string
	Drains          []Drain
	// Remove holds Units to delete: those that have ended, and surplus ones that have no pod yet.
	Remove []*api.Unit
	Status api.WorkloadStatus
	// After is how soon to look again if nothing changes. Zero means never.
	After time.Duration

	// retired holds the names of the members that this plan has chosen to go.
	retired map[string]bool
}

// Drain is a request to write into a Unit's spec.
type Drain struct {
	Unit *api.Unit
	*api.Drain
}

// ForPool decides how a pool gets to its size and its template.
func ForPool(w *api.Workload, f Facts) Pool {
	g, now := groupUnits(w, f), f.Now
	size, limit := g.size(w)
	keepUntil := g.keepUntil(w, now)
	if keepUntil != nil {
		size = max(size, min(int(w.Status.DesiredReplicas), len(g.members), maxReplicas(w)))
	}
	if rollout := w.Status.Rollout; rollout != nil && rollout.Room != nil && w.Spec.Grows() {
		// The end of a match must not take away the place that was made for a new unit.
		size = max(size, min(int(w.Status.DesiredReplicas), maxReplicas(w)))
	}
	r := newRollout(w, g, f, size)
	p := &r.plan
	r.retireUnits()
	start, startOld := r.starts()
	r.makeRoom(start + startOld)

	var backOff *api.BackOff
	if w.Status.Revision == g.revision {
		backOff = w.Status.BackOff
	}
	backOff = g.backOff(backOff, g.revision, now)
	if holds(backOff, now) || slices.ContainsFunc(g.current, podRefused) || w.Spec.Check() != nil {
		start = 0
	}
	starting := g.current
	if r.usesOld() {
		p.OldRevision, starting = r.fallback, slices.Concat(g.current, g.old)
		r.BackOff = g.backOff(r.BackOff, r.fallback, now)
	}
	if holds(r.BackOff, now) || slices.ContainsFunc(g.old, podRefused) || w.Spec.UserData.Check() != nil {
		startOld = 0
	}
	slow := r.replaceSlowStarters(starting)

	p.Start = start + startOld
	for _, u := range g.lost {
		p.delayOneStart(u.Node.GraceLeft(now))
	}
	stay := p.slowAfterRefusals(g, now)
	p.Start = min(p.Start, g.maxStarts())
	p.StartOld = min(startOld, p.Start)

	r.keepFailed(stay)
	for _, u := range g.ended {
		// Any unit that crashed stays until the back-off is over, for its logs.
		if !stay[u.Name] && u.DeletionTimestamp == nil && (!holds(backOff, now) || !g.crashed(u, g.revision)) {
			p.Remove = append(p.Remove, u.Unit)
		}
	}
	p.Status = r.status(backOff)
	p.Status.GrowthLimit, p.Status.SlowStarts, p.Status.KeepUntil = int32(min(limit, math.MaxInt32)), slow, keepUntil
	p.After = notify.Soonest(p.After, g.wait)
	return *p
}

// delayOneStart puts one unit's start off by wait, unless that is zero.
func (p *Pool) delayOneStart(wait time.Duration) {
	if wait > 0 && p.Start > 0 {
		p.Start, p.After = p.Start-1, notify.Soonest(p.After, wait)
	}
}
