package allocation

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/validation"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/limit"
	"zaroz.dev/zaroz/platform/plan"
)

// Allocator gives units to Allocations. Each replica has one.
type Allocator struct {
	*cluster.Cluster
	Ends *EndCounters

	picker     *picker
	queue      queue
	lookups    queue           // Reads have places of their own, so that none waits behind a burst of writes.
	queued     sync.Map        // the UIDs of the Allocations whose offer the leader's loop has left in the queue
	firstSeen  *cache.Expiring // when this replica first saw an offer, a backfill, an exit or an end
	waiters    *limit.Shares
	newWaiters *limit.Rates
}

// New returns an Allocator. Its methods may be called only once the stores have synced.
func New(c *cluster.Cluster) *Allocator {
	expiring := func() *cache.Expiring { return cache.NewExpiringWithClock(c.Clock) }
	a := &Allocator{
		Cluster: c, firstSeen: expiring(),
		picker: &picker{
			cluster: c, reserved: map[cluster.Key]time.Time{},
			failures: expiring(), silent: expiring(), heard: expiring(), credits: expiring(),
		},
		waiters: limit.NewShares(2 * maxWaiters), newWaiters: limit.NewRates(newWaitersPerSecond, maxWaiters),
	}
	a.Ends = newEndCounters(c.Clock, a.Known)
	return a
}

// nextStep is an Allocation with the step that is due.
type nextStep struct {
	*api.Allocation
	step plan.AllocationStep
	// end is set if its match is over. The step End may still have to wait for the exit code.
	end *api.End
	// unit is the candidate of an offer of the first release.
	unit *api.Unit
}

func (a *Allocator) decide(ctx context.Context, al *api.Allocation, giveUp bool) (next nextStep, err error) {
	next.Allocation = al
	c := al.Spec.Candidate
	var open time.Duration
	if al.Offered() {
		open = a.seenFor(c.Token)
	}
	var over bool
	switch {
	case plan.OfFirstRelease(al):
		next.unit, err = a.Units.Fetch(ctx, cluster.CandidateOf(al))
		next.step, next.end = plan.ForFirstRelease(al, next.unit, open, giveUp), &api.End{Reason: api.EndLost}
		if next.step != plan.End {
			next.end = nil
		}
		return next, err
	case c == nil || al.Fault != "": // A match may only seem over because a field could not be read.
	case al.Status.Phase == api.Allocated || al.Offered() && c.Restored:
		if next.end, over, err = a.endOf(ctx, al); next.end != nil && !over {
			over = a.seenFor("exit "+c.Token) >= plan.ExitCodeWait
		}
	}
	// What the controller made only for a running match must not start a new one.
	inVain := c != nil && c.Restored && al.Annotations[restoredAnnotation] != ""
	next.step = plan.ForAllocation(al, open, over, giveUp || inVain)
	return next, err
}

// endOf is plan.EndOf for an Allocation that has a candidate.
func (a *Allocator) endOf(ctx context.Context, al *api.Allocation) (end *api.End, final bool, err error) {
	key := cluster.CandidateOf(al)
	pod := a.Pods.Get(key)
	if pod == nil || pod.UID != al.Spec.Candidate.PodUID {
		if pod, err = a.Pods.Fetch(ctx, key); err != nil {
			return nil, false, err
		}
	}
	end, final = plan.EndOf(al.Spec.Candidate, a.Units.Get(key), pod)
	return end, final, nil
}

// seenFor returns how long ago this replica first saw something. It does not use the times in objects, which come from
// other clocks, and would count slow writes against the node.
func (a *Allocator) seenFor(what string) time.Duration {
	since, ok := a.firstSeen.Get(what)
	if !ok {
		a.firstSeen.Set(what, a.Clock.Now(), time.Minute)
		return 0
	}
	return a.Clock.Since(since.(time.Time))
}

// perform takes any step but Pick.
func (a *Allocator) perform(ctx context.Context, next nextStep) (err error) {
	switch next.step {
	case plan.End:
		if next.Allocation, err = a.end(ctx, next.Allocation, *next.end); err == nil {
			err = a.Allocations.Delete(ctx, next.Allocation)
		}
	case plan.Delete:
		err = a.Allocations.Delete(ctx, next.Allocation)
	case plan.Withdraw:
		err = a.tellReleased(ctx, next.unit, next.Spec.Candidate.Token)
	case plan.TakeOver:
		err = a.takeOver(ctx, next.Allocation, next.unit)
	}
	return err
}

// offer withdraws an Allocation's offer, if it has one, and with the same write makes the next. It returns
// ErrNoCapacity if next is nil.
func (a *Allocator) offer(ctx context.Context, al *api.Allocation, next *reservation) error {
	var candidate *api.Candidate
	if next != nil {
		candidate = next.candidate.DeepCopy()
	}
	written, err := a.Allocations.Patch(ctx, al, func(al *api.Allocation) {
		// The API server may refuse any edit of an object that cannot be read, and its message would then never be set.
		if al.Spec.Candidate = candidate; al.Fault == "" {
			identify(al)
		}
	})
	if a.offered(next, written); err == nil && candidate == nil {
		return ErrNoCapacity
	}
	return err
}

// identify lets label and field selectors find an Allocation by its workload and its id.
func identify(al *api.Allocation) {
	al.Spec.ID = al.ID()
	if len(validation.IsValidLabelValue(al.Spec.Workload)) == 0 {
		metav1.SetMetaDataLabel(&al.ObjectMeta, api.WorkloadLabel, al.Spec.Workload)
	}
}

// takeOver turns an Allocation whose offer is in its Unit into one that the unit's node watches. The offer stays in the
// Unit until the release, because that node's agent may still be of the first release.
func (a *Allocator) takeOver(ctx context.Context, al *api.Allocation, u *api.Unit) (err error) {
	if al.Pending() {
		al, err = a.Allocations.PatchStatus(ctx, al, func(al *api.Allocation) {
			al.Status.Accept(u.Name, u.AnswerToOffer(), metav1.NewTime(a.Clock.Now()))
			al.Status.PrivateName, al.Status.PublicEndpoints = u.Status.PrivateName, u.Status.PublicEndpoints
		})
	}
	if err == nil {
		_, err = a.Allocations.Patch(ctx, al, func(al *api.Allocation) {
			al.Spec.Candidate.Node, al.Spec.Candidate.PodUID = cluster.NodeOf(u).Name, u.Spec.Allocation.PodUID
			identify(al)
		})
	}
	return err
}
