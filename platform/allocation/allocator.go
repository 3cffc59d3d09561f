package allocation

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/limit"
	"zaroz.dev/zaroz/platform/plan"
)

// Allocator gives units to Allocations. Each replica has one.
type Allocator struct {
	*cluster.Cluster

	picker     *picker
	offersSeen *cache.Expiring // by token, when this replica first saw an offer
	waiters    *limit.Shares
	newWaiters *limit.Rates
}

// New returns an Allocator. Its methods may be called only once the stores have synced.
func New(c *cluster.Cluster) *Allocator {
	return &Allocator{
		Cluster: c, offersSeen: cache.NewExpiringWithClock(c.Clock),
		picker:  &picker{cluster: c, reserved: map[cluster.Key]reservation{}, failures: cache.NewExpiringWithClock(c.Clock)},
		waiters: limit.NewShares(2 * maxWaiters), newWaiters: limit.NewRates(newWaitersPerSecond, maxWaiters),
	}
}

// nextStep is an Allocation with its candidate, and the step that is due.
type nextStep struct {
	*api.Allocation
	unit *api.Unit
	step plan.AllocationStep
	// open is how long the offer has had no answer.
	open time.Duration
	// userData is set by a request, because the store does not keep it.
	userData *api.UserData
}

func (a *Allocator) decide(ctx context.Context, al *api.Allocation, giveUp bool) (nextStep, error) {
	next := nextStep{Allocation: al}
	if c := al.Spec.Candidate; c != nil {
		key := candidateOf(al)
		next.unit = a.Units.Get(key)
		// Another replica may have seen a later version of the Unit than this replica's store has.
		if next.unit == nil || cluster.IsNewer(c.Version, next.unit.ResourceVersion) ||
			al.Status.Phase == api.Allocated && c.Version == next.unit.ResourceVersion {
			var err error
			if next.unit, err = a.Units.Fetch(ctx, key); err != nil {
				return next, err
			}
		}
		if plan.Offered(al, next.unit) && next.unit.AnswerToOffer() == nil {
			next.open = a.openFor(c.Token)
		}
	}
	next.step = plan.ForAllocation(al, next.unit, next.open, giveUp)
	return next, nil
}

// openFor returns how long this replica has seen an offer. It does not use the offer's own time, which comes from
// another clock, and would count slow writes before the offer against the node.
func (a *Allocator) openFor(token string) time.Duration {
	since, ok := a.offersSeen.Get(token)
	if !ok {
		a.offersSeen.Set(token, a.Clock.Now(), time.Minute)
		return 0
	}
	return a.Clock.Since(since.(time.Time))
}

// perform takes a step. It returns ErrNoCapacity if the step is to pick a unit and none is free.
func (a *Allocator) perform(ctx context.Context, next nextStep) (err error) {
	switch next.step {
	case plan.Pick:
		candidate := a.picker.pick(next.Allocation)
		if candidate == nil {
			return ErrNoCapacity
		}
		if _, err = a.Allocations.Patch(ctx, next.Allocation, func(al *api.Allocation) { al.Spec.Candidate = candidate }); err != nil {
			a.picker.unpick(next.Namespace, candidate)
		}
	case plan.Offer:
		err = a.offer(ctx, next)
	case plan.Withdraw:
		err = a.withdraw(ctx, next)
	case plan.Confirm:
		a.picker.failures.Delete(next.unit.Status.Node)
		if err = a.renewOffer(ctx, next); err == nil {
			_, err = a.Allocations.PatchStatus(ctx, next.Allocation, func(al *api.Allocation) { al.Status = allocatedStatus(next.unit, a.Clock.Now()) })
		}
	case plan.Refresh:
		_, err = a.Allocations.PatchStatus(ctx, next.Allocation, func(al *api.Allocation) { al.Status.PublicEndpoints = next.unit.Status.PublicEndpoints })
	case plan.Delete:
		err = a.Allocations.Delete(ctx, next.Allocation)
	}
	return err
}

func allocatedStatus(u *api.Unit, now time.Time) api.AllocationStatus {
	return api.AllocationStatus{
		Phase: api.Allocated, Unit: u.Name,
		Generation: u.Status.Allocation.Generation, AllocatedAt: u.Status.Allocation.AllocatedAt,
		PrivateName: u.Status.PrivateName, PublicEndpoints: u.Status.PublicEndpoints,
		Conditions: []metav1.Condition{{Type: string(api.Allocated), Status: metav1.ConditionTrue, Reason: "Accepted", LastTransitionTime: metav1.NewTime(now)}},
	}
}

func (a *Allocator) offer(ctx context.Context, next nextStep) error {
	if next.userData == nil {
		untrimmed, err := a.Allocations.FetchUntrimmed(ctx, next.Allocation)
		if err != nil {
			return err
		}
		next.userData = &api.UserData{Text: string(untrimmed.Spec.JSON())}
	}
	_, err := a.Units.Patch(ctx, next.unit, func(u *api.Unit) {
		u.Spec.Allocation = &api.Offer{
			Token: next.Spec.Candidate.Token, Name: next.Name, ID: next.ID(), PodUID: u.Status.PodUID, Since: a.offerTime(next.Allocation), UserData: *next.userData,
		}
		// Without the finalizer this Unit could be deleted, and its agent would create a new one that looks free.
		if u.Spec.Origin == api.OriginPod {
			controllerutil.AddFinalizer(u, api.Finalizer)
		}
	})
	return err
}

// withdraw takes an offer back. It counts as a failure of the node if that declined or did not answer in time.
func (a *Allocator) withdraw(ctx context.Context, next nextStep) error {
	answer := next.unit.AnswerToOffer()
	if answer != nil {
		a.picker.skip(next.unit)
	}
	if err := a.clearOffer(ctx, next.unit); err != nil {
		return err
	}
	switch {
	case answer != nil:
		a.picker.addFailures(next.unit.Status.Node, 1)
	case next.open >= plan.OfferTimeout:
		a.picker.addFailures(next.unit.Status.Node, suspectAt)
	}
	return nil
}

func (a *Allocator) clearOffer(ctx context.Context, unit *api.Unit) error {
	_, err := a.Units.Patch(ctx, unit, func(u *api.Unit) {
		if u.Spec.Allocation = nil; u.Spec.Origin == api.OriginPod {
			controllerutil.RemoveFinalizer(u, api.Finalizer)
		}
	})
	return err
}
