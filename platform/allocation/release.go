package allocation

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// Releases returns the loop that takes an offer off its unit once no Allocation stands behind it. So an
// Allocation needs no finalizer, which would cost each one a write.
func (a *Allocator) Releases() cluster.Loop {
	return cluster.Loop{Name: "release", Reconcile: a.releaseUnit, Triggers: []cluster.Trigger{
		// The wait lets the Allocation of a new offer arrive, which saves asking for it.
		cluster.On(a.Units, 500*time.Millisecond, func(u *api.Unit) cluster.Key {
			if u.Spec.Allocation == nil {
				return cluster.Key{}
			}
			return cluster.KeyOf(u)
		}),
		cluster.On(a.Allocations, 0, candidateOf),
	}}
}

func candidateOf(al *api.Allocation) cluster.Key {
	if al.Spec.Candidate == nil {
		return cluster.Key{}
	}
	return cluster.Key{Namespace: al.Namespace, Name: al.Spec.Candidate.Unit}
}

func (a *Allocator) releaseUnit(ctx context.Context, key cluster.Key) (time.Duration, error) {
	unit := a.Units.Get(key)
	if unit == nil || unit.Spec.Allocation == nil || backs(a.Allocations.Get(offeredTo(unit)), unit) {
		return 0, nil
	}
	if al, err := a.Allocations.Fetch(ctx, offeredTo(unit)); err != nil || backs(al, unit) {
		return 0, err
	}
	return 0, a.clearOffer(ctx, unit)
}

func backs(al *api.Allocation, unit *api.Unit) bool {
	if al == nil {
		return false
	}
	offered, _ := plan.Standing(al, unit)
	return offered
}

// Release deletes an Allocation, and frees its unit at once for the caller's next request.
func (a *Allocator) Release(ctx context.Context, al *api.Allocation) error {
	if err := a.Client.Delete(ctx, al, client.Preconditions{UID: &al.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete the Allocation: %w", err)
	}
	if unit := a.Units.Get(candidateOf(al)); unit != nil && backs(al, unit) {
		_ = a.clearOffer(ctx, unit) // if this fails, Releases does it
	}
	return nil
}
