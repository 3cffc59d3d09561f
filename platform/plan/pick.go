package plan

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"

	"zaroz.dev/zaroz/api"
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

// Best returns the free unit that fits best, or nil: the newest template first, then the busiest node,
// which lets the others empty.
func Best(units []Unit, wish Wish) *api.Unit {
	units = slices.DeleteFunc(units, func(u Unit) bool {
		byKey := wish.Key != "" || u.Spec.Origin == api.OriginRequest
		return !u.Free() || byKey && u.Name != wish.Key || !wish.Selector.Matches(labels.Set(u.Labels))
	})
	if len(units) == 0 {
		return nil
	}
	if wish.Revision == "" {
		wish.Revision = revisionOf(slices.MaxFunc(units, func(a, b Unit) int {
			return a.Pod.CreationTimestamp.Compare(b.Pod.CreationTimestamp.Time)
		}))
	}
	best, bestRank := units[0], wish.rank(units[0])
	for _, u := range units[1:] {
		if rank := wish.rank(u); cmp.Or(slices.Compare(rank[:], bestRank[:]), cmp.Compare(u.Name, best.Name)) < 0 {
			best, bestRank = u, rank
		}
	}
	return best.Unit
}

func (w Wish) rank(u Unit) [5]int {
	load := w.Load(u.Status.Node)
	theirs := u.Name[len(u.Name)-1]%2 != w.Half
	return [...]int{last(load < 0), last(revisionOf(u) != w.Revision), last(w.Rush && theirs), -load, last(theirs)}
}

func last(is bool) int {
	if is {
		return 1
	}
	return 0
}

func revisionOf(u Unit) string {
	l := u.Pod.Labels
	return cmp.Or(l[api.RevisionLabel], l[appsv1.DefaultDeploymentUniqueLabelKey], l[appsv1.ControllerRevisionHashLabelKey])
}
