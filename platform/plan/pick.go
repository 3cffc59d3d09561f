package plan

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// Criteria say which units an allocation can take, and which of them it prefers.
type Criteria struct {
	Key      string
	Selector labels.Selector
	// Revision is that of the newest template. If it is empty, the revision of the youngest pod is used.
	Revision string
	// PreferOld puts the units of that template last, and not first.
	PreferOld bool
	// Spread prefers the node with the fewest units in use, and not the one with the most.
	Spread bool
	// Load returns how many units are in use on a node, or a negative number for a node on which offers fail.
	Load func(node string) int
}

// Matches reports whether the unit is one that the allocation asks for, and its agent would see the offer.
func (c Criteria) Matches(u *api.Unit) bool { return u.Status.WatchesAllocations && c.selects(u) }

// selects reports whether the unit is one that the allocation asks for. A request unit is only given out by its key.
func (c Criteria) selects(u *api.Unit) bool {
	byKey := c.Key != "" || u.Spec.Origin == api.OriginRequest
	return u.Fault == "" && (!byKey || u.Name == c.Key) && c.Selector.Matches(labels.Set(u.Labels))
}

// Best returns the free unit that fits best, or nil. It prefers, in this order, a node on which offers do not fail,
// a node that is not cordoned, the newest template, and the busiest node, which lets the others empty. Of equal
// units it takes the first.
//
// Finding a unit's pod and node is most of the work in a large pool. So viewOf is called only for a unit that
// would win if it were free, not cordoned and of the newest template.
func Best(units []*api.Unit, viewOf func(*api.Unit) view.Unit, c Criteria) (best *api.Unit) {
	if c.Revision == "" {
		c.Revision = c.youngestRevision(units, viewOf)
	}
	var bestRank [4]int
	beats := func(rank [4]int) bool { return best == nil || slices.Compare(rank[:], bestRank[:]) < 0 }
	for _, u := range units {
		load := c.Load(u.Status.Node)
		rank := [4]int{lastIf(load < 0), 0, 0, -load}
		if c.Spread && load > 0 {
			rank[3] = load
		}
		if !beats(rank) || !c.Matches(u) {
			continue
		}
		if v := viewOf(u); v.Free() {
			rank[1], rank[2] = lastIf(v.Node.State == view.Cordoned), lastIf((revisionOf(v) == c.Revision) == c.PreferOld)
			if beats(rank) {
				best, bestRank = u, rank
			}
		}
	}
	return best
}

func (c Criteria) youngestRevision(units []*api.Unit, viewOf func(*api.Unit) view.Unit) (revision string) {
	var created time.Time
	for _, u := range units {
		if v := viewOf(u); c.Matches(u) && v.Free() && v.Pod.CreationTimestamp.After(created) {
			revision, created = revisionOf(v), v.Pod.CreationTimestamp.Time
		}
	}
	return revision
}

// Credit keeps the allocations of a rollout at its share. It is what the new template is owed, in percent of one.
type Credit int

// maxCredit bounds how much is made up for, after a time in which only one template had free units.
const maxCredit = 500

// PrefersOld reports whether the next allocation should go to an old template.
func (c Credit) PrefersOld(share int32) bool { return int32(c)+share < 50 }

// After returns the credit after one more allocation.
func (c Credit) After(share int32, gotNew bool) Credit {
	return min(max(c+Credit(share)-Credit(100*lastIf(gotNew)), -maxCredit), maxCredit)
}

// lastIf returns a sort key that puts the items for which a condition holds last.
func lastIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// revisionOf returns the revision of a Workload's, a Deployment's or a StatefulSet's pod.
func revisionOf(u view.Unit) string {
	l := u.Pod.Labels
	return cmp.Or(l[api.RevisionLabel], l[appsv1.DefaultDeploymentUniqueLabelKey], l[appsv1.ControllerRevisionHashLabelKey])
}
