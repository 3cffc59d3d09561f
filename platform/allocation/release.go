package allocation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// Releases returns the loop that takes an offer off its unit once its Allocation is gone. An Allocation therefore needs
// no finalizer, which would cost each one a write.
func (a *Allocator) Releases() cluster.Loop {
	return cluster.Loop{Name: "release", Reconcile: a.releaseUnit, Triggers: []cluster.Trigger{
		// The delay lets a new offer's Allocation reach the store, which saves a request for it.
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
	if unit == nil || unit.Spec.Allocation == nil {
		return 0, nil
	}
	err := a.releaseOrRestore(ctx, unit)
	if errors.Is(err, ErrNoCRD) {
		if err := a.backdateOffer(ctx, unit); err != nil {
			return 0, err
		}
	}
	if errors.Is(err, ErrNoCRD) || errors.Is(err, errNameTaken) {
		a.Warn(unit, "AllocationLost", "the unit stays allocated, and its Allocation will be restored: "+err.Error())
		return 5 * time.Second, nil
	}
	return 0, err
}

var errContended = errors.New("others keep writing to the Unit or the Allocation of this id")

// releaseID does that loop's work at once for the units that are offered an id. Otherwise an id whose Allocation was
// lost could take a second unit, or seem released.
func (a *Allocator) releaseID(ctx context.Context, id cluster.Key) error {
	for _, unit := range a.Units.By(cluster.ByID, id) {
		err := a.releaseOrRestore(ctx, unit)
		// Whoever wrote first may be in the middle of a restore, which has to be complete before the id is used.
		for tries := 1; cluster.IsStale(err); tries++ {
			if tries == 5 {
				return errContended
			}
			if unit, err = a.Units.Fetch(ctx, cluster.KeyOf(unit)); unit != nil && unit.Spec.Allocation != nil {
				err = a.releaseOrRestore(ctx, unit)
			}
		}
		if err != nil && !errors.Is(err, errNameTaken) {
			return err
		}
	}
	return nil
}

// releaseOrRestore handles an offer that has no Allocation. It releases the unit, unless the Allocation was lost with
// its CRD.
func (a *Allocator) releaseOrRestore(ctx context.Context, unit *api.Unit) error {
	if plan.Offered(a.Allocations.Get(offeredTo(unit)), unit) {
		return nil
	}
	al, err := a.Allocations.Fetch(ctx, offeredTo(unit))
	if err != nil || plan.Offered(al, unit) {
		return err
	}
	// The field that could not be read may be the one that ties the Allocation to the unit.
	if al != nil && al.Fault != "" && al.Status.Phase == api.Allocated {
		return nil
	}
	if plan.MatchRunning(unit) {
		switch lost, err := a.lostWithCRD(ctx, unit.Spec.Allocation); {
		case err != nil:
			return err
		case lost:
			return a.restore(ctx, unit, al)
		}
	}
	return a.clearOffer(ctx, unit)
}

// Release deletes an Allocation, and frees its unit at once for the caller's next request.
func (a *Allocator) Release(ctx context.Context, al *api.Allocation) error {
	if err := a.Client.Delete(ctx, al, client.Preconditions{UID: &al.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete the Allocation: %w", err)
	}
	if unit := a.Units.Get(candidateOf(al)); plan.Offered(al, unit) {
		_ = a.clearOffer(ctx, unit) // If this fails, the loop does it.
	}
	return nil
}
