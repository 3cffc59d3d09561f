package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// roll drains one stale unit for each current one that is up, and those that the size has no room for.
// Once the goal is up, it drains the rest.
func (p *Pool) roll(c census, size, goal int, now time.Time) {
	up := 0
	// A unit that has filled up since still counts, but only while some unit shows that the template works.
	if slices.ContainsFunc(c.current, works) {
		up = count(c.current, func(u view.Unit) bool { return u.Ready() && u.Drain() == nil })
	}
	surplus := len(c.stale) - size
	n := surplus + up
	if up >= goal {
		n = len(c.stale)
	}
	for i, u := range victims(c.stale, n) {
		if i < surplus && u.Ready() {
			p.dismiss(u, api.DrainScaleDown, now)
		} else {
			p.dismiss(u, api.DrainReplace, now)
		}
	}
}

// takeTurns starts a unit only in the place of one that has ended, and so drains a stale unit first: one
// at a time, while all the current ones are up.
func (p *Pool) takeTurns(c census, size int, now time.Time) {
	ending := len(c.leaving) + count(c.ended, func(u view.Unit) bool { return u.Pod != nil && (runs(u.Pod) || !api.Finished(u.Pod)) })
	p.Start = max(0, min(p.Start, size-len(c.current)-len(c.stale)-len(c.lost)-ending))
	if p.Start+len(p.Drains)+ending == 0 && count(c.current, view.Unit.Ready) == len(c.current) {
		for _, u := range victims(c.stale, 1) {
			p.dismiss(u, api.DrainReplace, now)
		}
	}
}

// works says whether the unit shows that its template is sound.
func works(u view.Unit) bool { return u.InSet() || u.Allocated() }

// victims returns the n units whose going costs least. A template of which no unit works goes first.
func victims(units []view.Unit, n int) []view.Unit {
	if n <= 0 {
		return nil
	}
	sound := map[string]bool{}
	for _, u := range units {
		if works(u) {
			sound[revisionOf(u)] = true
		}
	}
	kept := func(u view.Unit) int { return lastIf(u.Drain() == nil && u.Pod != nil && sound[revisionOf(u)]) }
	units = slices.Clone(units)
	slices.SortFunc(units, func(a, b view.Unit) int {
		return cmp.Or(
			cmp.Compare(kept(a), kept(b)),
			cmp.Compare(cost(a), cost(b)),
			b.CreationTimestamp.Compare(a.CreationTimestamp.Time),
			strings.Compare(a.Name, b.Name),
		)
	})
	return units[:min(n, len(units))]
}

func cost(u view.Unit) int {
	report := u.Report()
	return slices.Index([]bool{
		u.Drain() != nil, // already asked, so it must count among those that go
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

// dismiss leaves the last word with the node if the unit was picked for having no match.
func (p *Pool) dismiss(u view.Unit, reason api.DrainReason, now time.Time) {
	switch {
	case u.Drain() != nil:
	case u.Pod == nil && u.Status.PodUID == "":
		p.Remove = append(p.Remove, u.Unit)
	case u.Pod == nil: // its pod is gone or not seen yet, and the next view will tell
	case u.HasMatch():
		p.Drains = append(p.Drains, Drain{u.Unit, Order(u.Pod.UID, reason, now)})
	default:
		p.Drains = append(p.Drains, Drain{u.Unit, proposal(u, reason, now)})
	}
}
