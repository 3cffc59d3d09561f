package plan

import (
	"slices"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// rollout is where a pool stands between its templates. A pool with one template has a rollout that is not active.
//
// A new template is not relied on until it is proven. Until then only the surge runs it, and whatever else the pool
// needs gets the last template that worked. So a build that fails in a way that nobody detects still costs no capacity.
type rollout struct {
	*unitGroups
	Facts
	api.RolloutStatus
	w    *api.Workload
	plan Pool

	size, surge int
	active      bool
	good        []api.GoodTemplate
	// established says that the present template is the last that worked. If another is, fallback is its revision.
	established bool
	fallback    string
	// limit is the percentage of the pool that may be new.
	limit int
	// up holds the current units that have been healthy for upAfter, and so can replace an old one.
	up      []view.Unit
	upAfter time.Duration
}

func newRollout(w *api.Workload, g *unitGroups, f Facts, size int) *rollout {
	r := &rollout{unitGroups: g, Facts: f, w: w, size: size, limit: 100, good: goodTemplates(w, g, f.Now)}
	r.plan.retired = map[string]bool{}
	if !f.Exclusive {
		r.surge = w.Spec.Rollout.Surge(size)
	}
	if r.established = len(r.good) > 0 && r.good[0].Revision == g.revision; len(r.good) > 0 && !r.established {
		r.fallback = r.good[0].Revision
	}
	last := w.Status.Rollout
	if last != nil && w.Status.Revision == g.revision {
		r.RolloutStatus = *last.DeepCopy()
	}
	if len(g.old) == 0 && r.fallback == "" && r.Room == nil {
		r.RolloutStatus = api.RolloutStatus{}
		if !r.steady() {
			r.up = r.healthyUnits(0)
		}
		return r
	}
	// A limit that kept units which do not work would only keep the pool short.
	if r.fallback != "" || !r.established && slices.ContainsFunc(g.old, view.Unit.Ready) {
		r.limit = w.Spec.Rollout.Percent()
	}
	r.checkRoom()
	r.checkStall()
	r.upAfter = r.readyTime()
	r.up = r.healthyUnits(r.upAfter)
	r.Proven = r.Stall == nil && (r.Proven || r.established || len(r.up) > 0)
	// A pool that was empty at the edit starts on the new template, and has no rollout unless that fails.
	r.active = len(g.old) > 0 || r.Stall != nil || r.limit < 100 || last != nil && size > 0
	return r
}

// steady reports whether there is nothing to replace, as is usual.
func (r *rollout) steady() bool { return !r.active && len(r.moving) == 0 }

// usesOld reports whether the pool is refilled and grows with the last template that worked.
func (r *rollout) usesOld() bool { return r.active && r.fallback != "" && (!r.Proven || r.limit < 100) }

// keeps reports whether an old unit is spared because it is allocated.
func (r *rollout) keeps(u view.Unit) bool {
	return r.w.Spec.Rollout.Allocated == api.KeepAllocated && u.Allocated()
}

// target returns how many units should run the present template once it is proven.
func (r *rollout) target() int {
	inUse := count(r.current, view.Unit.InUse)
	// Outdated units that are in use stop counting once they drain, so they need no replacements.
	goal := min(r.size, r.sizeFor(r.w, inUse))
	if !r.active || r.established {
		return goal
	}
	goal = max(goal, min(1, r.size)) // Only a running unit can prove the template.
	if r.limit < 100 {
		// The units that are not in use need the same mix as the whole pool, or the next matches would all be new.
		notInUse := r.size - count(r.members, view.Unit.InUse)
		goal = max(0, min(goal, share(r.size, r.limit), r.size-1, inUse+max(1, share(notInUse, r.limit))))
	}
	return goal
}

// goal returns how many units should run the present template for now.
func (r *rollout) goal() int {
	goal := r.target()
	if !r.active || r.established || r.Proven {
		return goal
	}
	trials := max(1, r.surge)
	switch {
	case r.Stall != nil:
		trials = 1
	case r.Room != nil:
		trials = len(r.Room.Units)
	case r.surge == 0:
		trials = r.unavailable()
	}
	return min(goal, trials+count(r.current, func(u view.Unit) bool { return u.Allocated() || r.isUp(u) }))
}

// share returns a percentage of n, rounded up.
func share(n, percent int) int { return (n*percent + 99) / 100 }

func (r *rollout) isUp(u view.Unit) bool {
	return len(r.up) > 0 && r.healthyFor(u, r.upAfter, r.Now)
}

// starts returns how many units to start of the present template, and of the last that worked.
func (r *rollout) starts() (start, startOld int) {
	goal, room := r.goal(), r.size+r.surge-len(r.members)
	if r.Exclusive {
		room -= len(r.lost) + len(r.ending())
	} else if r.surge == 0 {
		room -= count(r.ending(), r.givenUp)
	}
	// A replacement that lands on a silent node is lost at once, so replacing those needs a bound.
	most := 2*r.size - count(r.lost, func(u view.Unit) bool { return u.Status.Phase != api.PhaseRunning })
	// Units that leave a cordoned node while in use need no replacements either.
	missing := min(r.size, r.sizeFor(r.w, count(r.current, view.Unit.InUse)+count(r.old, view.Unit.InUse))) - len(r.old)

	if r.usesOld() {
		if r.Proven {
			missing -= max(len(r.current), goal)
		} else {
			missing -= count(r.current, func(u view.Unit) bool { return r.isUp(u) || u.Allocated() || r.w.Spec.Grows() && u.InUse() })
		}
		if r.Room != nil {
			// An old unit would take the room that was made for a new one.
			if missing -= len(r.Room.Units); len(r.blocked()) > 0 {
				missing = 0
			}
		}
		startOld = max(0, min(missing, room, most-len(r.old)))
		if r.Stall != nil {
			r.giveWay(max(0, missing-startOld) + count(r.old, findsNoRoom))
			if missing > 0 || slices.ContainsFunc(r.old, func(u view.Unit) bool { return !placed(u) }) {
				return 0, startOld // The next try waits until the pool is whole.
			}
		}
	} else if r.active {
		goal = max(goal, missing) // There is no other template to fill the pool with.
	}
	return max(0, min(goal-len(r.current), room-startOld, most-len(r.current))), startOld
}

// outcome returns what the status has to remember.
func (r *rollout) outcome() (*api.RolloutStatus, []api.GoodTemplate) {
	good, established := r.good, r.established
	worked := r.Proven || !r.active && slices.ContainsFunc(r.current, works)
	finished := worked && r.limit == 100 && r.Room == nil && count(r.old, r.keeps) == len(r.old)
	if established || finished && r.lastFailure(r.w, r.revision, r.Now) == nil {
		present, fits := storeTemplate(r.w, r.Now)
		if established {
			present.Since, good = good[0].Since, good[1:]
		}
		if good, established = append([]api.GoodTemplate{present}, good[:min(1, len(good))]...), true; !fits {
			good = nil
		}
	}
	if !r.active || established && len(r.old) == 0 && r.Room == nil && r.Stall == nil {
		return nil, good
	}
	status := r.RolloutStatus
	if status.Share = 0; status.Proven {
		status.Share = int32(r.limit)
	}
	return &status, good
}
