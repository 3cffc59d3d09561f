package allocation

import (
	"crypto/rand"
	"maps"
	mathrand "math/rand/v2"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
	"zaroz.dev/zaroz/platform/view"
)

const (
	// reservationTime bounds a reservation whose offer takes long to write.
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

	mu sync.Mutex
	// reserved keeps this replica's requests off a unit until a time. From its write on, the offer in the store does that.
	reserved map[cluster.Key]time.Time
	failures *cache.Expiring // by node, how many offers have failed since it last accepted one
	silent   *cache.Expiring // by node, the start of a silence that has outlasted its time to answer
	heard    *cache.Expiring // the nodes that have answered within plan.OfferTimeout
	credits  *cache.Expiring // the plan.Credit of each share
}

// pick reserves the best free unit for an Allocation, until unpick. It returns nil if there is none. lastResort says
// that offers to the unit's node fail.
func (p *picker) pick(al *api.Allocation) (_ *api.Candidate, lastResort bool) {
	c, workload := p.cluster, cluster.WorkloadOfAllocation(al)
	choices, err := criteriaOf(al)
	w := c.Workloads.Get(workload)
	if err != nil || w != nil && w.DeletionTimestamp != nil {
		return nil, false
	}
	load := p.loads()

	p.mu.Lock()
	defer p.mu.Unlock()
	now := c.Clock.Now()
	maps.DeleteFunc(p.reserved, func(_ cluster.Key, until time.Time) bool { return now.After(until) })
	units := shuffle(c.Units.By(cluster.Free, workload), len(p.reserved) > 0, c.Leading())
	// A unit without its pod is not free. This is asked of only a few units, however large the pool is.
	viewOf := func(u *api.Unit) view.Unit {
		if _, reserved := p.reserved[cluster.KeyOf(u)]; reserved || p.hasRival(al, cluster.KeyOf(u)) {
			return view.Unit{Unit: u}
		}
		return c.View.Unit(u)
	}
	for _, criteria := range choices {
		criteria.Load = load
		if best := p.best(units, viewOf, criteria, w); best != nil {
			p.reserved[cluster.KeyOf(best)] = now.Add(MaxQueueTime + reservationTime)
			return &api.Candidate{Unit: best.Name, Node: best.Status.Node, PodUID: best.Status.PodUID, Token: rand.Text(), Since: metav1.NewMicroTime(now)}, load(best.Status.Node) < 0
		}
	}
	return nil, false
}

// confirm reports whether a candidate that has waited for its turn will still do, and dates its offer.
func (p *picker) confirm(al *api.Allocation, candidate *api.Candidate, lastResort bool) bool {
	c, key := p.cluster, cluster.Key{Namespace: al.Namespace, Name: candidate.Unit}
	candidate.Since = metav1.NewMicroTime(c.Clock.Now())
	choices, _ := criteriaOf(al) // The pick has read them.
	u, w := c.Units.Get(key), c.Workloads.Get(cluster.WorkloadOfAllocation(al))
	return u != nil && u.Status.PodUID == candidate.PodUID && cluster.WorkloadOf(u) == cluster.WorkloadOfAllocation(al) &&
		anyMatches(choices, []*api.Unit{u}) && c.View.Unit(u).Free() && !p.hasRival(al, key) &&
		(w == nil || w.DeletionTimestamp == nil) && (lastResort || p.loads()(candidate.Node) >= 0)
}

// shuffle puts units into the order that breaks ties.
//
// In a burst, two replicas pick many units before they see each other's offers, and each unit that both have picked
// costs two more writes. So the leader then starts with one half of the units, and the others with the other half.
func shuffle(units []*api.Unit, burst, leading bool) []*api.Unit {
	mathrand.Shuffle(len(units), func(i, j int) { units[i], units[j] = units[j], units[i] })
	if !burst {
		return units
	}
	front := 0
	for i, u := range units {
		if even := u.UID[len(u.UID)-1]%2 == 0; even == leading {
			units[front], units[i] = u, units[front]
			front++
		}
	}
	return units
}

// share names the share of allocations that a Workload's new template gets. Each replica keeps to it by itself.
type share struct {
	workload types.UID
	revision string
	percent  int32
}

// best is plan.Best under the Workload's scheduling and rollout. w may be nil.
func (p *picker) best(units []*api.Unit, viewOf func(*api.Unit) view.Unit, criteria plan.Criteria, w *api.Workload) *api.Unit {
	if w != nil {
		criteria.Revision, criteria.Spread = w.Status.Revision, w.Spec.Scheduling == api.Spread
	}
	if w == nil || w.Status.Rollout == nil || w.Status.Rollout.Share == 100 || criteria.Key != "" {
		return plan.Best(units, viewOf, criteria)
	}
	key := share{w.UID, w.Status.Revision, w.Status.Rollout.Share}
	value, _ := p.credits.Get(key)
	credit, _ := value.(plan.Credit)
	criteria.PreferOld = credit.PrefersOld(key.percent)
	best := plan.Best(units, viewOf, criteria)
	if best != nil {
		p.credits.Set(key, credit.After(key.percent, best.Spec.Revision == key.revision), 24*time.Hour)
	}
	return best
}

// hasRival reports whether another Allocation holds a unit, or is offered to it.
func (p *picker) hasRival(al *api.Allocation, unit cluster.Key) bool {
	claims := p.cluster.Allocations.Count(cluster.ByUnit, unit)
	return claims > 1 || claims == 1 && (!al.Offered() || cluster.CandidateOf(al) != unit)
}

// unpick ends the reservation of a candidate.
func (p *picker) unpick(namespace string, c *api.Candidate) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.reserved, cluster.Key{Namespace: namespace, Name: c.Unit})
}

// noteFailure counts an offer that was declined or has timed out against its node, unless a rival was merely first. A
// unit that has declined is not picked again at once.
func (p *picker) noteFailure(al *api.Allocation) {
	c, unit := al.Spec.Candidate, cluster.CandidateOf(al)
	switch {
	case c == nil || c.Node == "":
	case al.Offered():
		p.addFailures(c.Node, suspectAt)
	case !p.hasRival(al, unit):
		p.addFailures(c.Node, 1)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.reserved[unit] = p.cluster.Clock.Now().Add(declinePause)
	}
}

// noteSuccess forgets the failures of a node that has just accepted an offer.
func (p *picker) noteSuccess(al *api.Allocation) {
	if c := al.Spec.Candidate; c != nil && p.cluster.Clock.Since(c.Since.Time) < plan.OfferTimeout {
		p.failures.Delete(c.Node)
	}
}

func (p *picker) addFailures(node string, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures.Set(node, p.failuresOf(node)+n, suspectTime)
}

// silentSince returns when a node's silence began. For a node that is not silent, it returns the present.
func (p *picker) silentSince(node string) (_ time.Time, silent bool) {
	if since, silent := p.silent.Get(node); silent {
		return since.(time.Time), true
	}
	return p.cluster.Clock.Now(), false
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
			_, silent := p.silentSince(node)
			if failures := p.failuresOf(node); failures >= suspectAt || silent {
				load = -max(failures, suspectAt)
			}
			known[node] = load
		}
		return load
	}
}

// criteriaOf returns the Criteria for each of an Allocation's selectors, in their order.
func criteriaOf(al *api.Allocation) (choices []plan.Criteria, err error) {
	for _, choice := range al.Spec.Choices() {
		selector, err := metav1.LabelSelectorAsSelector(&choice)
		if err != nil {
			return nil, err
		}
		choices = append(choices, plan.Criteria{Key: al.Spec.Key, Selector: selector})
	}
	return choices, nil
}
