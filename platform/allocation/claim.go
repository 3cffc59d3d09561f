package allocation

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// claim keeps this replica's other requests off a unit until its time is up, or the Unit is past version.
type claim struct {
	version string
	until   time.Time
}

// restTime is how long a unit that declined is left alone, in case its status still shows it as free.
const restTime = 250 * time.Millisecond

// claim picks the best free unit that no other request of this replica is after. It returns nil if there is none.
func (a *Allocator) claim(al *api.Allocation) *api.Candidate {
	selector, err := selectorOf(al)
	if err != nil || a.terminating(al) {
		return nil
	}
	workload := workloadOf(al)
	wish := plan.Wish{Key: al.Spec.Key, Selector: selector, Load: a.loads()}
	if w := a.Workloads.Get(workload); w != nil {
		wish.Revision = w.Status.Revision
	}
	if a.Leading() {
		wish.Half = 1
	}

	a.picking.Lock()
	defer a.picking.Unlock()
	now := time.Now()
	// Claims are pruned before the units are read: a unit whose claim has passed is then seen with its offer.
	maps.DeleteFunc(a.claimed, func(key cluster.Key, c claim) bool {
		u := a.Units.Get(key)
		return u == nil || now.After(c.until) || c.version != "" && u.ResourceVersion != c.version
	})
	wish.Rush = len(a.claimed) > 0
	var units []*api.Unit
	if al.Spec.Key == "" {
		units = a.Units.By(cluster.Offerable, workload)
	} else if u := a.Units.Get(cluster.Key{Namespace: al.Namespace, Name: al.Spec.Key}); u != nil && cluster.WorkloadOf(u) == workload {
		units = append(units, u)
	}
	units = slices.DeleteFunc(units, func(u *api.Unit) bool {
		return u.Fault != "" || wish.Rush && !a.claimed[cluster.KeyOf(u)].until.IsZero()
	})
	best := plan.Best(units, a.View.Unit, wish)
	if best == nil {
		return nil
	}
	a.claimed[cluster.KeyOf(best)] = claim{best.ResourceVersion, now.Add(5 * time.Second)}
	return &api.Candidate{Unit: best.Name, Version: best.ResourceVersion, Token: rand.Text(), Since: metav1.NewMicroTime(now)}
}

// unclaim gives back a candidate that was not recorded. It may be nil.
func (a *Allocator) unclaim(namespace string, c *api.Candidate) {
	a.picking.Lock()
	defer a.picking.Unlock()
	if c != nil {
		delete(a.claimed, cluster.Key{Namespace: namespace, Name: c.Unit})
	}
}

func (a *Allocator) rest(u *api.Unit) {
	a.picking.Lock()
	defer a.picking.Unlock()
	a.claimed[cluster.KeyOf(u)] = claim{until: time.Now().Add(restTime)}
}

// loads returns a plan.Wish.Load that looks each node up once. Of the nodes that fail offers, the one
// that has failed the fewest ranks first.
func (a *Allocator) loads() func(string) int {
	known := map[string]int{}
	return func(node string) int {
		load, ok := known[node]
		if !ok {
			load = a.Units.Count(cluster.InUse, cluster.NodeKey(node))
			if failures := a.failures.of(node); failures >= suspectAt {
				load = -failures
			}
			known[node] = load
		}
		return load
	}
}

func selectorOf(al *api.Allocation) (labels.Selector, error) {
	if al.Spec.Selector == nil {
		return labels.Everything(), nil
	}
	return metav1.LabelSelectorAsSelector(al.Spec.Selector)
}
