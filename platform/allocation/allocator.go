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
	"zaroz.dev/zaroz/platform/plan"
)

// Allocator is one replica's. What it remembers saves writes; no guarantee rests on it.
type Allocator struct {
	*cluster.Cluster

	picking sync.Mutex
	claimed map[cluster.Key]claim // the units that this replica is about to make an offer to, or that declined
	lapsed  *cache.Expiring       // the nodes that have let an offer lapse
	opened  *cache.Expiring       // when an offer was first seen, by token
}

// New returns an Allocator for a cluster whose stores have synced by the time that it is used.
func New(c *cluster.Cluster) *Allocator {
	return &Allocator{Cluster: c, claimed: map[cluster.Key]claim{}, lapsed: cache.NewExpiring(), opened: cache.NewExpiring()}
}

// progress is an Allocation with its candidate, and the move that is due.
type progress struct {
	*api.Allocation
	unit *api.Unit
	move plan.Move
}

func (a *Allocator) assess(ctx context.Context, al *api.Allocation, giveUp bool) (progress, error) {
	p := progress{Allocation: al}
	var open time.Duration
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
		if offered, answer := plan.Standing(al, p.unit); offered && answer == nil {
			open = a.openFor(c.Token)
		}
	}
	p.move = plan.Advance(al, p.unit, open, giveUp)
	if p.move == plan.Withdraw && open >= plan.OfferTimeout {
		a.lapsed.Set(p.unit.Status.Node, nil, 30*time.Second)
	}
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
		_, err = a.Units.Patch(ctx, p.unit, func(u *api.Unit) {
			u.Spec.Allocation = &api.Offer{
				Token: p.Spec.Candidate.Token, Name: p.Name, ID: p.ID(), PodUID: u.Status.PodUID, Since: metav1.NowMicro(),
				UserData: api.UserData{Text: string(p.Spec.JSON())},
			}
		})
	case plan.Withdraw:
		if _, answer := plan.Standing(p.Allocation, p.unit); answer != nil {
			a.rest(p.unit)
		}
		err = a.clearOffer(ctx, p.unit)
	case plan.Confirm:
		_, err = a.Allocations.PatchStatus(ctx, p.Allocation, func(al *api.Allocation) { al.Status = allocated(p.unit) })
	case plan.Drop:
		err = a.Allocations.Delete(ctx, p.Allocation)
	}
	return err
}

func (a *Allocator) clearOffer(ctx context.Context, unit *api.Unit) error {
	_, err := a.Units.Patch(ctx, unit, func(u *api.Unit) { u.Spec.Allocation = nil })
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
