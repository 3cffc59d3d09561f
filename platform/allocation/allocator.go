// Package allocation gives units to Allocations. The replica that holds an HTTPS request drives its
// Allocation itself, in four writes with the node's; the leader drives the others, and cleans up after both.
package allocation

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"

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

// New returns an Allocator for a cluster whose stores have synced by the time that it is used.
func New(c *cluster.Cluster) *Allocator {
	return &Allocator{
		Cluster: c, offersSeen: cache.NewExpiringWithClock(c.Clock),
		picker:  &picker{cluster: c, reserved: map[cluster.Key]reservation{}, failures: cache.NewExpiringWithClock(c.Clock)},
		waiters: limit.NewShares(2 * maxWaiters), newWaiters: limit.NewRates(newWaitersPerSecond, maxWaiters),
	}
}

// progress is an Allocation with its candidate, and the move that is due.
type progress struct {
	*api.Allocation
	unit *api.Unit
	move plan.AllocationStep
	// open is how long the offer has had no answer.
	open time.Duration
	// userData is set by a request, which holds what the store does not.
	userData *api.UserData
}

func (a *Allocator) assess(ctx context.Context, al *api.Allocation, giveUp bool) (progress, error) {
	p := progress{Allocation: al}
	if c := al.Spec.Candidate; c != nil {
		key := cluster.Key{Namespace: al.Namespace, Name: c.Unit}
		p.unit = a.Units.Get(key)
		// Another replica may have seen more of the unit than this one.
		if p.unit == nil || cluster.IsNewer(c.Version, p.unit.ResourceVersion) ||
			al.Status.Phase == api.Allocated && c.Version == p.unit.ResourceVersion {
			var err error
			if p.unit, err = a.Units.Fetch(ctx, key); err != nil {
				return p, err
			}
		}
		if plan.Offered(al, p.unit) && p.unit.AnswerToOffer() == nil {
			p.open = a.openFor(c.Token)
		}
	}
	p.move = plan.ForAllocation(al, p.unit, p.open, giveUp)
	return p, nil
}

// openFor goes by this replica's own clock, and does not hold slow writes before the offer against the node.
func (a *Allocator) openFor(token string) time.Duration {
	since, ok := a.offersSeen.Get(token)
	if !ok {
		a.offersSeen.Set(token, a.Clock.Now(), time.Minute)
		return 0
	}
	return a.Clock.Since(since.(time.Time))
}

// perform carries a move out. It returns ErrNoCapacity if it was to pick a unit and none is free.
func (a *Allocator) perform(ctx context.Context, p progress) (err error) {
	switch p.move {
	case plan.Pick:
		candidate := a.picker.pick(p.Allocation)
		if candidate == nil {
			return ErrNoCapacity
		}
		if _, err = a.Allocations.Patch(ctx, p.Allocation, func(al *api.Allocation) { al.Spec.Candidate = candidate }); err != nil {
			a.picker.unpick(p.Namespace, candidate)
		}
	case plan.Offer:
		err = a.offer(ctx, p)
	case plan.Withdraw:
		err = a.withdraw(ctx, p)
	case plan.Confirm:
		a.picker.failures.Delete(p.unit.Status.Node)
		if err = a.renewOffer(ctx, p); err == nil {
			_, err = a.Allocations.PatchStatus(ctx, p.Allocation, func(al *api.Allocation) { al.Status = allocated(p.unit) })
		}
	case plan.Delete:
		err = a.Allocations.Delete(ctx, p.Allocation)
	}
	return err
}

func allocated(u *api.Unit) api.AllocationStatus {
	status := api.AllocationStatus{
		Phase: api.Allocated, Unit: u.Name,
		Generation: u.Status.Allocation.Generation, AllocatedAt: u.Status.Allocation.AllocatedAt,
		PrivateName: u.Status.PrivateName, PublicEndpoints: u.Status.PublicEndpoints,
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{Type: string(api.Allocated), Status: metav1.ConditionTrue, Reason: "Accepted"})
	return status
}
