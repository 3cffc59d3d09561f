package plan

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/platform/view"
)

// unitGroups holds a pool's units, grouped by what has to happen to them.
type unitGroups struct {
	revision string
	// legacyRevision returns the same template's revision as the first release computed it. Few pools need it.
	legacyRevision func() string
	stored         []api.GoodTemplate
	// current units run the present template and old ones another. moving ones must leave a cordoned node, whatever
	// they run. Together they are the members.
	current, old, moving, members []view.Unit
	leaving, ended                []view.Unit
	// lost units are on a silent node, or are not in use on a node whose agent is down. They are replaced but not
	// drained, because they may have a match. If they come back, a scale-down picks which units to keep.
	lost []view.Unit
	// waiting counts the callers who wait for a unit.
	waiting int
	// stayedFree says that a current unit is free, and not merely because nothing has connected to it yet.
	stayedFree bool
	// wait is how soon the passing of time changes the plan, or zero.
	wait time.Duration
}

func groupUnits(w *api.Workload, f Facts) *unitGroups {
	g := &unitGroups{
		revision: Revision(w), legacyRevision: sync.OnceValue(func() string { return legacyHash(w) }),
		stored: w.Status.GoodTemplates, waiting: f.Waiting,
	}
	for _, u := range f.Units {
		if u.Spec.Origin != api.OriginPool {
			continue
		}
		cordoned, wait := LeavesCordon(u, w, f.Now)
		g.lookAgain(wait)
		switch {
		case u.Ended() || u.Pod == nil && u.Leaving():
			g.ended = append(g.ended, u)
		case u.Leaving() && !getsAnotherPod(u):
			g.leaving = append(g.leaving, u)
		case u.Node.State == view.Silent, u.Node.State == view.AgentDown && !u.InUse() && !notStarted(u):
			g.lost = append(g.lost, u)
		case cordoned:
			g.moving = append(g.moving, u)
		case g.revisionOf(u) != g.revision:
			g.old = append(g.old, u)
		default:
			g.current = append(g.current, u)
		}
	}
	g.members = slices.Concat(g.current, g.old, g.moving)
	if w.Spec.Grows() {
		g.findStayedFree(f.Now)
	}
	return g
}

// getsAnotherPod reports whether a unit that has a pod is leaving only because that was deleted before it had a node.
func getsAnotherPod(u view.Unit) bool {
	return !placed(u) && u.DeletionTimestamp == nil && !u.Spec.Stopped && u.Drain() == nil
}

// revisionOf returns the revision of the template that a unit runs, has run, or will get.
func (g *unitGroups) revisionOf(u view.Unit) string {
	revision := u.Spec.Revision
	if u.Pod != nil {
		revision = u.Pod.Labels[api.RevisionLabel]
	} else if revision == "" || !u.Ended() && !hasRevision(g.stored, revision) {
		return g.revision
	}
	if revision != g.revision && revision == g.legacyRevision() {
		return g.revision
	}
	return revision
}

func hasRevision(templates []api.GoodTemplate, revision string) bool {
	return slices.ContainsFunc(templates, func(t api.GoodTemplate) bool { return t.Revision == revision })
}

func (g *unitGroups) outdated() []view.Unit { return slices.Concat(g.old, g.moving) }

// ending returns the units that are no members any more, and whose pods still take up room.
func (g *unitGroups) ending() []view.Unit {
	return append(filter(g.ended, func(u view.Unit) bool { return u.Pod != nil && (runs(u.Pod) || !api.Finished(u.Pod)) }), g.leaving...)
}

// lastEnded returns the units whose recorded run fits, the latest first.
func (g *unitGroups) lastEnded(fits func(view.Unit, *api.Run) bool) []view.Unit {
	units := filter(g.ended, func(u view.Unit) bool { return u.Spec.LastRun != nil && fits(u, u.Spec.LastRun) })
	slices.SortFunc(units, func(a, b view.Unit) int {
		return cmp.Or(b.Spec.LastRun.At.Compare(a.Spec.LastRun.At.Time), strings.Compare(a.Name, b.Name))
	})
	return units
}

func (g *unitGroups) lookAgain(wait time.Duration) { g.wait = notify.Soonest(g.wait, wait) }

// hasLasted reports whether so long has passed since a time. If not, the plan is made again when it has.
func (g *unitGroups) hasLasted(since time.Time, d time.Duration, now time.Time) bool {
	left := view.TimeLeft(since, d, now)
	g.lookAgain(left)
	return left == 0
}

func count(units []view.Unit, is func(view.Unit) bool) (n int) {
	for _, u := range units {
		if is(u) {
			n++
		}
	}
	return n
}

func filter(units []view.Unit, is func(view.Unit) bool) (some []view.Unit) {
	for _, u := range units {
		if is(u) {
			some = append(some, u)
		}
	}
	return some
}
