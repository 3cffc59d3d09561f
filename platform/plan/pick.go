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

// Wish says which unit an allocation would like.
type Wish struct {
	Key      string
	Selector labels.Selector
	// Revision is the newest template. Without one, that of the youngest pod is taken for it.
	Revision string
	// Load gives the units in use on a node, or a negative number for a node that has let an offer lapse.
	Load func(node string) int
	// Half, 0 or 1, is the half of the units that this replica tries first among equals, so that two
	// replicas seldom reach for the same one. In a Rush that comes before filling the busiest node.
	Half byte
	Rush bool
}

// Best returns the free unit that fits best, or nil: one on a cordoned node last, the newest template
// first, then the busiest node, which lets the others empty.
//
// Finding a unit's pod and node is most of the work in a large pool, so view is asked only about a unit
// that would win if it were free, not cordoned and of the newest template.
func Best(units []*api.Unit, viewOf func(*api.Unit) view.Unit, wish Wish) (best *api.Unit) {
	if wish.Revision == "" {
		wish.Revision = wish.youngestRevision(units, viewOf)
	}
	var bestRank rank
	beats := func(u *api.Unit, r rank) bool {
		order := slices.Compare(r[:], bestRank[:])
		return best == nil || order < 0 || order == 0 && u.Name < best.Name
	}
	for _, u := range units {
		if !beats(u, wish.rank(u, false, true)) {
			continue
		}
		if v := viewOf(u); wish.fits(v) {
			if r := wish.rank(u, v.Node.State == view.Cordoned, revisionOf(v) == wish.Revision); beats(u, r) {
				best, bestRank = u, r
			}
		}
	}
	return best
}

func (w Wish) fits(u view.Unit) bool {
	byKey := w.Key != "" || u.Spec.Origin == api.OriginRequest
	return u.Free() && (!byKey || u.Name == w.Key) && w.Selector.Matches(labels.Set(u.Labels))
}

func (w Wish) youngestRevision(units []*api.Unit, viewOf func(*api.Unit) view.Unit) (revision string) {
	var born time.Time
	for _, u := range units {
		if v := viewOf(u); w.fits(v) && v.Pod.CreationTimestamp.After(born) {
			revision, born = revisionOf(v), v.Pod.CreationTimestamp.Time
		}
	}
	return revision
}

// rank sorts the better unit first.
type rank [6]int

func (w Wish) rank(u *api.Unit, cordoned, newest bool) rank {
	load := w.Load(u.Status.Node)
	theirs := u.Name[len(u.Name)-1]%2 != w.Half
	return rank{last(load < 0), last(cordoned), last(!newest), last(w.Rush && theirs), -load, last(theirs)}
}

func last(is bool) int {
	if is {
		return 1
	}
	return 0
}

func revisionOf(u view.Unit) string {
	l := u.Pod.Labels
	return cmp.Or(l[api.RevisionLabel], l[appsv1.DefaultDeploymentUniqueLabelKey], l[appsv1.ControllerRevisionHashLabelKey])
}
