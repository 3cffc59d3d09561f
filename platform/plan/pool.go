package plan

import (
	"math"
	"sync"
	"time"

	"zaroz.dev/zaroz/api"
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

// census sorts a pool's units.
type census struct {
	revision string
	// legacyRevision returns the same template's revision as the first release computed it. Few pools need it.
	legacyRevision func() string
	current, stale []view.Unit // the members; stale ones have an old template, or are on a cordoned node
	leaving, ended []view.Unit
	// lost units are on a silent node, or out of use on one without an agent. They are replaced, but not
	// drained: they may be in mid-match, and if they come back, scale-down picks whom to spare.
	lost []view.Unit
	// wait is how soon time alone changes the census, or zero.
	wait time.Duration
}

func takeCensus(w *api.Workload, units []view.Unit, now time.Time) census {
	c := census{revision: Revision(w), legacyRevision: sync.OnceValue(func() string { return legacyHash(w) })}
	for _, u := range units {
		if u.Spec.Origin != api.OriginPool {
			continue
		}
		cordoned, wait := LeavesCordon(u, w, now)
		c.wait = Soonest(c.wait, wait)
		switch {
		case u.Ended() || u.Pod == nil && u.Leaving():
			c.ended = append(c.ended, u)
		case u.Leaving():
			c.leaving = append(c.leaving, u)
		case u.Node.State == view.Silent, u.Node.State == view.AgentDown && !u.InUse() && !unstarted(u):
			c.lost = append(c.lost, u)
		case u.Pod != nil && !c.runsTemplate(u) || cordoned:
			c.stale = append(c.stale, u)
		default:
			c.current = append(c.current, u)
		}
	}
	return c
}

func (c census) runsTemplate(u view.Unit) bool {
	revision := u.Pod.Labels[api.RevisionLabel]
	return revision == c.revision || revision == c.legacyRevision()
}

// Keep decides how a pool gets to its size and its template. units may hold any of the workload's.
func Keep(w *api.Workload, units []view.Unit, now time.Time) Pool { return keep(w, units, now, true) }

// KeepWithoutOverlap is Keep for a template that writes to a volume which only one may write to. A unit
// starts only when the one that it replaces has ended.
func KeepWithoutOverlap(w *api.Workload, units []view.Unit, now time.Time) Pool {
	return keep(w, units, now, false)
}

func keep(w *api.Workload, units []view.Unit, now time.Time, overlap bool) Pool {
	c := takeCensus(w, units, now)
	size, limit := c.size(w)
	// Stale units that are in use stop counting as they drain, so they need no successors.
	goal := min(size, sizeOf(w, count(c.current, view.Unit.InUse)))

	var p Pool
	surge := max(1, (size+3)/4)
	// A replacement that lands on a silent node is lost at once. Replacing each of those would have no end.
	stillborn := count(c.lost, func(u view.Unit) bool { return u.Status.Phase != api.PhaseRunning })
	p.Start = max(0, min(goal, size+surge-len(c.stale), 2*size-stillborn)-len(c.current))
	for _, u := range victims(c.current, len(c.current)-size) {
		p.dismiss(u, api.DrainScaleDown, now)
	}
	p.roll(c, size, goal, now)
	if !overlap {
		p.takeTurns(c, size, now)
	}
	slow := p.replaceSlowStarters(w, c, now)

	hold := backOff(w, c, now)
	if hold != nil && hold.Until.After(now) {
		p.Start, p.After = 0, Soonest(p.After, hold.Until.Sub(now))
	} else if hold != nil {
		p.After = Soonest(p.After, hold.Until.Add(forgiveness).Sub(now))
	}
	for _, u := range c.lost {
		p.holdOneStart(u.Node.GraceLeft(now))
	}
	refused := p.holdAfterRefusals(c, now)
	for _, u := range c.ended {
		if refused[u.Name] {
			continue
		}
		// The unit that a back-off is about stays for that long, for its logs.
		if u.DeletionTimestamp == nil && (hold == nil || !hold.Until.After(now) || !c.crashed(u)) {
			p.Remove = append(p.Remove, u.Unit)
		}
	}
	if w.Spec.Check() != nil {
		p.Start = 0
	}
	p.Start, p.After = min(p.Start, c.startsAtOnce()), Soonest(p.After, c.wait)
	p.Status = statusOf(w, c, size, hold, now)
	p.Status.GrowthLimit, p.Status.SlowStarts = int32(min(limit, math.MaxInt32)), slow
	return p
}

// holdOneStart puts one unit's start off by wait, unless that is zero.
func (p *Pool) holdOneStart(wait time.Duration) {
	if wait > 0 && p.Start > 0 {
		p.Start, p.After = p.Start-1, Soonest(p.After, wait)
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
