package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// rollOut drains one outdated unit for each current unit that is up, and any that exceed the size. Once goal current
// units are up, it drains all the rest.
func (p *Pool) rollOut(g unitGroups, size, goal int, now time.Time) {
	up := 0
	// A unit that has filled up since still counts, but only while some unit shows that the template works.
	if slices.ContainsFunc(g.current, works) {
		up = count(g.current, func(u view.Unit) bool { return u.Ready() && u.Drain() == nil && !u.LacksPassthrough() })
	}
	surplus := len(g.outdated) - size
	n := surplus + up
	if up >= goal {
		n = len(g.outdated)
	}
	for i, u := range pickForRemoval(g.outdated, n) {
		if i < surplus && u.Ready() {
			p.retire(u, api.DrainScaleDown, now)
		} else {
			p.retire(u, api.DrainReplace, now)
		}
	}
}

// avoidOverlap lets a unit start only in the place of one that has ended. An outdated unit therefore drains first: one
// at a time, and only while all current units are ready.
func (p *Pool) avoidOverlap(g unitGroups, size int, now time.Time) {
	ending := len(g.leaving) + count(g.ended, func(u view.Unit) bool { return u.Pod != nil && (runs(u.Pod) || !api.Finished(u.Pod)) })
	p.Start = max(0, min(p.Start, size-len(g.current)-len(g.outdated)-len(g.lost)-ending))
	if p.Start+len(p.Drains)+ending == 0 && count(g.current, view.Unit.Ready) == len(g.current) {
		for _, u := range pickForRemoval(g.outdated, 1) {
			p.retire(u, api.DrainReplace, now)
		}
	}
}

// works reports whether the unit shows that its template works.
func works(u view.Unit) bool { return u.InSet() || u.Allocated() }

// pickForRemoval returns the n units whose removal costs least. Units of a template of which no unit works go first.
func pickForRemoval(units []view.Unit, n int) []view.Unit {
	if n <= 0 {
		return nil
	}
	working := map[string]bool{}
	for _, u := range units {
		if works(u) {
			working[revisionOf(u)] = true
		}
	}
	kept := func(u view.Unit) int { return lastIf(u.Drain() == nil && u.Pod != nil && working[revisionOf(u)]) }
	units = slices.Clone(units)
	slices.SortFunc(units, func(a, b view.Unit) int {
		return cmp.Or(
			cmp.Compare(kept(a), kept(b)),
			cmp.Compare(removalCost(a), removalCost(b)),
			b.CreationTimestamp.Compare(a.CreationTimestamp.Time),
			strings.Compare(a.Name, b.Name),
		)
	})
	return units[:min(n, len(units))]
}

// removalCost is the index of the first of these descriptions that fits the unit.
func removalCost(u view.Unit) int {
	report := u.Report()
	return slices.Index([]bool{
		u.Drain() != nil, // It was asked to drain before, so it must count among those that go.
		u.Pod == nil || u.Pod.Spec.NodeName == "",
		!u.HasMatch() && !u.Ready() && u.Status.Phase != api.PhaseRunning,
		!u.HasMatch() && report.Activity == api.Idle,
		!u.HasMatch() && report.Quiet,
		!u.InUse(),
		!u.HasMatch(),
		report.Activity == api.Idle,
		true,
	}, true)
}

// retire drains a unit, or deletes one that has no pod yet. If the unit was picked for having no match, the drain is
// conditional, so that its node can refuse if a match has begun meanwhile.
func (p *Pool) retire(u view.Unit, reason api.DrainReason, now time.Time) {
	switch {
	case u.Drain() != nil:
	case u.Pod == nil && u.Status.PodUID == "":
		p.Remove = append(p.Remove, u.Unit)
	case u.Pod == nil: // Its pod is gone or not seen yet. The next round will tell which.
	case u.HasMatch():
		p.Drains = append(p.Drains, Drain{u.Unit, NewDrain(u.Pod.UID, reason, now)})
	default:
		p.Drains = append(p.Drains, Drain{u.Unit, conditionalDrain(u, reason, now)})
	}
}
