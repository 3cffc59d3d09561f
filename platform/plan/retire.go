package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// retireUnits retires the units beyond the pool's size, and the outdated ones whose successors are up.
func (r *rollout) retireUnits() {
	r.retire(r.current, len(r.current)-r.size, api.DrainScaleDown)
	if r.steady() {
		return
	}
	r.retire(filter(r.old, r.leftOver), len(r.old), api.DrainReplace)
	goal := r.goal()
	if r.limit < 100 {
		// A pool that shrinks must not end up with more new units than its limit.
		beyond := min(r.staying(r.current)-goal, r.staying(r.current)+r.staying(r.old)-r.size)
		r.retire(filter(r.current, func(u view.Unit) bool { return !u.InUse() }), beyond, api.DrainScaleDown)
	}
	r.retireMoving()
	r.retireOld(goal)
	// A pool that shrinks has less room for its surge too.
	if beyond := r.staying(r.members) - r.size - r.surge; beyond > 0 {
		r.retire(filter(r.current, func(u view.Unit) bool { return !r.isUp(u) && !u.HasMatch() }), beyond, api.DrainScaleDown)
		r.retire(slices.Concat(filter(r.old, r.keeps), r.current, r.moving), r.staying(r.members)-r.size-r.surge, api.DrainScaleDown)
	}
}

// leftOver reports whether an old unit has not come up with a template that never worked. It would pass for capacity.
func (r *rollout) leftOver(u view.Unit) bool {
	if u.Status.Phase == api.PhaseRunning || u.Ready() || u.HasMatch() || hasRevision(r.good, r.revisionOf(u)) {
		return false
	}
	return len(r.good) > 0 || needsHelpToStart(u) // While no template is known to work, this one still may.
}

// retireMoving drains a unit of a cordoned node for each that is ready elsewhere.
func (r *rollout) retireMoving() {
	ready := r.staying(r.up) + r.staying(filter(r.old, view.Unit.Ready))
	n := len(r.moving) + ready - r.size
	if ready >= min(r.size, r.sizeFor(r.w, count(r.current, view.Unit.InUse)+count(r.old, view.Unit.InUse))) {
		n = len(r.moving)
	}
	r.retire(filter(r.moving, view.Unit.Ready), min(n, len(r.moving)-r.size), api.DrainScaleDown)
	r.retire(r.moving, r.staying(r.moving)-len(r.moving)+n, api.DrainReplace)
}

// retireOld drains an old unit for each new one that is up. Once goal new units are up, it drains all the rest.
func (r *rollout) retireOld(goal int) {
	up, outdated := r.staying(r.up), r.staying(r.old)
	if !r.usesOld() {
		outdated += r.staying(r.moving) // Otherwise old units are their replacements.
	}
	surplus, n := outdated-r.size, outdated+up-r.size
	unlimited := r.limit == 100 && r.Proven
	if unlimited && up >= goal {
		n = len(r.old)
	}
	candidates := filter(r.old, func(u view.Unit) bool { return !r.keeps(u) && !r.plan.retired[u.Name] })
	for i, u := range r.pickForRemoval(candidates, n) {
		if i < surplus && u.Ready() {
			r.retireOne(u, api.DrainScaleDown)
		} else {
			r.retireOne(u, api.DrainReplace)
		}
	}
	r.retire(r.old, r.staying(r.old)-r.size, api.DrainScaleDown)
	// In a busy pool some spare is always too young to be up. That must not hold back the units that need no successor.
	if unlimited && up >= r.sizeFor(r.w, 0) && count(r.current, view.Unit.Ready) >= goal {
		r.retire(filter(candidates, view.Unit.InUse), len(candidates), api.DrainReplace)
	}
}

// staying counts the units that this plan has not retired so far.
func (r *rollout) staying(units []view.Unit) int {
	return count(units, func(u view.Unit) bool { return !r.plan.retired[u.Name] })
}

// goes reports whether a member has been asked to drain, by this plan or before.
func (r *rollout) goes(u view.Unit) bool { return r.plan.retired[u.Name] || u.Drain() != nil }

// retire retires the n cheapest of those units that are not retired yet, and returns them.
func (r *rollout) retire(units []view.Unit, n int, reason api.DrainReason) []view.Unit {
	if n <= 0 {
		return nil
	}
	units = r.pickForRemoval(filter(units, func(u view.Unit) bool { return !r.plan.retired[u.Name] }), n)
	for _, u := range units {
		r.retireOne(u, reason)
	}
	return units
}

// retireOne drains a unit, or deletes one that has no pod yet. If the unit was picked for having no match, or for not
// being allocated, the drain is conditional, so that its node can refuse if that has changed meanwhile.
func (r *rollout) retireOne(u view.Unit, reason api.DrainReason) {
	p := &r.plan
	p.retired[u.Name] = true
	switch {
	case u.Drain() != nil:
	case u.Pod == nil && u.Status.PodUID == "":
		p.Remove = append(p.Remove, u.Unit)
	case u.Pod == nil: // Its pod is gone or not seen yet. The next round will tell which.
	case u.HasMatch() && (u.Allocated() || r.w.Spec.Rollout.Allocated != api.KeepAllocated):
		p.Drains = append(p.Drains, Drain{u.Unit, NewDrain(u.Pod.UID, reason, r.Now)})
	default:
		p.Drains = append(p.Drains, Drain{u.Unit, conditionalDrain(u, reason, r.Now)})
	}
}

// pickForRemoval returns the n units whose removal costs least. Units of a template of which no unit works go first, and
// so do those of an earlier canary, which the limit would otherwise keep for good.
func (r *rollout) pickForRemoval(units []view.Unit, n int) []view.Unit {
	if n <= 0 {
		return nil
	}
	working := map[string]bool{}
	for _, u := range r.members {
		if works(u) {
			working[r.revisionOf(u)] = true
		}
	}
	type ranked struct {
		view.Unit
		cost [3]int
		node int
	}
	all := make([]ranked, len(units))
	for i, u := range units {
		revision := r.revisionOf(u)
		earlierCanary := r.Proven && r.usesOld() && revision != r.fallback && revision != r.revision
		kept := u.Drain() == nil && u.Pod != nil && working[revision] && !earlierCanary
		all[i] = ranked{Unit: u, cost: [3]int{lastIf(kept), removalCost(u), lastIf(revision == r.fallback)}}
	}
	order := func(a, b ranked) int {
		return cmp.Or(slices.Compare(a.cost[:], b.cost[:]), cmp.Compare(a.node, b.node),
			b.CreationTimestamp.Compare(a.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	}
	slices.SortFunc(all, order)
	if r.w.Spec.Scheduling != "" {
		rank := r.nodeRanks(units)
		for i, u := range all {
			if placed(u.Unit) {
				all[i].node = rank(u.Pod.Spec.NodeName)
			}
		}
		slices.SortFunc(all, order)
	}
	picked := make([]view.Unit, min(n, len(all)))
	for i := range picked {
		picked[i] = all[i].Unit
	}
	return picked
}

// nodeRanks returns a function that is called once for each unit, and gives its place among units of equal cost. Packed
// pools empty one node after the other, the emptiest first. Spread pools take from whichever is the fullest by then.
func (r *rollout) nodeRanks(units []view.Unit) func(node string) int {
	loads := map[string]int{}
	for _, u := range filter(units, placed) {
		if _, known := loads[u.Pod.Spec.NodeName]; !known {
			loads[u.Pod.Spec.NodeName] = r.Load(u.Pod.Spec.NodeName)
		}
	}
	if r.w.Spec.Scheduling == api.Spread {
		return func(node string) int {
			loads[node]--
			return -loads[node]
		}
	}
	nodes := slices.SortedFunc(maps.Keys(loads), func(a, b string) int { return cmp.Or(cmp.Compare(loads[a], loads[b]), strings.Compare(a, b)) })
	for i, node := range nodes {
		loads[node] = i
	}
	return func(node string) int { return loads[node] }
}

// removalCost is the index of the first of these descriptions that fits the unit.
func removalCost(u view.Unit) int {
	report := u.Report()
	return slices.Index([]bool{
		u.Drain() != nil, // It was asked to drain before, so it must count among those that go.
		!placed(u),
		!u.HasMatch() && !u.Ready() && u.Status.Phase != api.PhaseRunning,
		!u.HasMatch() && report.Activity == api.Idle,
		!u.HasMatch() && report.Quiet,
		!u.InUse(),
		!u.HasMatch(),
		report.Activity == api.Idle,
		true,
	}, true)
}
