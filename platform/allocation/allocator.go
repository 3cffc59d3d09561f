// Package allocation gives units to Allocations. The replica that holds an HTTPS request drives its
// Allocation itself, in four writes with the node's; the leader drives the others, and cleans up after both.
package allocation

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/limit"
	"zaroz.dev/zaroz/platform/plan"
)

// Allocator is one replica's. What it remembers saves writes; no guarantee rests on it.
type Allocator struct {
	*cluster.Cluster

	picking sync.Mutex
	claimed map[cluster.Key]claim // the units that this replica is about to make an offer to, or that declined
	opened  *cache.Expiring       // when an offer was first seen, by token

	failures   nodeFailures
	waiters    *limit.Shares
	newWaiters *limit.Rates
}

// New returns an Allocator for a cluster whose stores have synced by the time that it is used.
func New(c *cluster.Cluster) *Allocator {
	return &Allocator{
		Cluster: c, claimed: map[cluster.Key]claim{}, opened: cache.NewExpiring(), failures: nodeFailures{counts: cache.NewExpiring()},
		waiters: limit.NewShares(2 * maxWaiters), newWaiters: limit.NewRates(newWaitersPerSecond, maxWaiters),
	}
}

// progress is an Allocation with its candidate, and the move that is due.
type progress struct {
	*api.Allocation
	unit *api.Unit
	move plan.Move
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
		if p.unit == nil || cluster.Newer(c.Version, p.unit.ResourceVersion) ||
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
	p.move = plan.Advance(al, p.unit, p.open, giveUp)
	return p, nil
}

// openFor goes by this replica's own clock, and does not hold slow writes before the offer against the node.
func (a *Allocator) openFor(token string) time.Duration {
	since, ok := a.opened.Get(token)
	if !ok {
		a.opened.Set(token, time.Now(), time.Minute)
		return 0
	}
	return time.Since(since.(time.Time))
}

// perform carries a move out. It returns ErrNoCapacity if it was to pick a unit and none is free.
func (a *Allocator) perform(ctx context.Context, p progress) (err error) {
	switch p.move {
	case plan.Pick:
		candidate := a.claim(p.Allocation)
		if candidate == nil {
			return ErrNoCapacity
		}
		if _, err = a.Allocations.Patch(ctx, p.Allocation, func(al *api.Allocation) { al.Spec.Candidate = candidate }); err != nil {
			a.unclaim(p.Namespace, candidate)
		}
	case plan.Offer:
		err = a.offer(ctx, p)
	case plan.Withdraw:
		err = a.withdraw(ctx, p)
	case plan.Confirm:
		a.failures.reset(p.unit.Status.Node)
		if err = a.renewOffer(ctx, p); err == nil {
			_, err = a.Allocations.PatchStatus(ctx, p.Allocation, func(al *api.Allocation) { al.Status = allocated(p.unit) })
		}
	case plan.Drop:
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
