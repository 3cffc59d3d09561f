package allocation

import (
	"cmp"
	"crypto/rand"
	"maps"
	mathrand "math/rand/v2"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

const (
	// reservationTime bounds a reservation whose offer is never written.
	reservationTime = 5 * time.Second
	// declinePause is how long a unit that declined is skipped, because its status may still show it as free.
	declinePause = 250 * time.Millisecond
	// suspectAt is how many declines in a row put a node's units last. A single one is ordinary: the unit has just
	// filled up. An offer that times out counts as this many.
	suspectAt = 2
	// suspectTime is how long a node's failures count after the last of them.
	suspectTime = 30 * time.Second
)

// picker chooses the units that this replica makes offers to.
type picker struct {
	cluster *cluster.Cluster

	mu       sync.Mutex
	reserved map[cluster.Key]reservation
	failures *cache.Expiring // by node, how many offers have failed since it last accepted one
}

// reservation keeps this replica's other requests off a unit until its time is up or, if version is set, until
// the Unit changes.
type reservation struct {
	version string
	until   time.Time
}

// pick reserves the best free unit for an Allocation. It returns nil if there is none.
func (p *picker) pick(al *api.Allocation) *api.Candidate {
	c, workload := p.cluster, workloadOf(al)
	criteria, err := criteriaOf(al)
	w := c.Workloads.Get(workload)
	if err != nil || w != nil && w.DeletionTimestamp != nil {
		return nil
	} else if w != nil {
		criteria.Revision = w.Status.Revision
	}
	criteria.Load = p.loads()

	p.mu.Lock()
	defer p.mu.Unlock()
	now := c.Clock.Now()
	// This comes before the units are read, so that a unit whose reservation ended with an offer is seen with it.
	maps.DeleteFunc(p.reserved, func(key cluster.Key, r reservation) bool {
		u := c.Units.Get(key)
		return u == nil || now.After(r.until) || r.version != "" && u.ResourceVersion != r.version
	})
	units := slices.DeleteFunc(c.Units.By(cluster.Free, workload), func(u *api.Unit) bool {
		_, reserved := p.reserved[cluster.KeyOf(u)]
		return reserved
	})
	// Ties are broken at random, so that two replicas do not keep choosing the same unit.
	mathrand.Shuffle(len(units), func(i, j int) { units[i], units[j] = units[j], units[i] })
	best := plan.Best(units, c.View.Unit, criteria)
	if best == nil {
		return nil
	}
	p.reserved[cluster.KeyOf(best)] = reservation{best.ResourceVersion, now.Add(reservationTime)}
	return &api.Candidate{Unit: best.Name, Version: best.ResourceVersion, Token: rand.Text(), Since: metav1.NewMicroTime(now)}
}

// unpick gives back a candidate that could not be recorded in its Allocation. It may be nil.
func (p *picker) unpick(namespace string, c *api.Candidate) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c != nil {
		delete(p.reserved, cluster.Key{Namespace: namespace, Name: c.Unit})
	}
}

// skip keeps a unit that has declined from being picked again at once.
func (p *picker) skip(u *api.Unit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reserved[cluster.KeyOf(u)] = reservation{until: p.cluster.Clock.Now().Add(declinePause)}
}

func (p *picker) addFailures(node string, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures.Set(node, p.failuresOf(node)+n, suspectTime)
}

func (p *picker) failuresOf(node string) int {
	value, _ := p.failures.Get(node)
	count, _ := value.(int)
	return count
}

// loads returns a plan.Criteria.Load that looks each node up once. Of the nodes on which offers fail, the one with
// the fewest failures ranks first.
func (p *picker) loads() func(string) int {
	known := map[string]int{}
	return func(node string) int {
		load, ok := known[node]
		if !ok {
			load = p.cluster.Units.Count(cluster.InUse, cluster.NodeKey(node))
			if failures := p.failuresOf(node); failures >= suspectAt {
				load = -failures
			}
			known[node] = load
		}
		return load
	}
}

func criteriaOf(al *api.Allocation) (plan.Criteria, error) {
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(al.Spec.Selector, &metav1.LabelSelector{}))
	return plan.Criteria{Key: al.Spec.Key, Selector: selector}, err
}
