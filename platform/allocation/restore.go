package allocation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// restoredAnnotation marks an Allocation that was made from its unit's offer, which has no key or selector.
const restoredAnnotation = "zaroz.dev/restored"

// The reasons for which a match has no Allocation for now.
var (
	ErrNoCRD     = errors.New("the CRD allocations.zaroz.dev is gone or being deleted")
	errNameTaken = errors.New("another Allocation has the name of the one that was lost with its CRD")
)

// lostWithCRD reports whether an offer is older than the CRD of Allocations. Its Allocation was then deleted together
// with an earlier CRD, and nobody has released it.
func (a *Allocator) lostWithCRD(ctx context.Context, offer *api.Offer) (bool, error) {
	definition := &metav1.PartialObjectMetadata{}
	definition.SetGroupVersionKind(cluster.CRDKind)
	switch err := a.Client.Get(ctx, cluster.Key{Name: "allocations." + api.GroupVersion.Group}, definition); {
	case client.IgnoreNotFound(err) != nil:
		return false, fmt.Errorf("get the CRD of Allocations: %w", err)
	case err != nil || definition.DeletionTimestamp != nil:
		return false, ErrNoCRD
	}
	return definition.CreationTimestamp.After(offer.Since.Time), nil
}

// backdateOffer makes sure that an offer counts as older than the next CRD, whose creation time has whole seconds.
func (a *Allocator) backdateOffer(ctx context.Context, unit *api.Unit) error {
	before := metav1.NewMicroTime(a.Clock.Now().Add(-2 * time.Second))
	if unit.Spec.Allocation.Since.Before(&before) {
		return nil
	}
	_, err := a.Units.Patch(ctx, unit, func(u *api.Unit) { u.Spec.Allocation.Since = before })
	return err
}

// restore ties an Allocation to a unit's accepted offer again, after which the usual steps confirm it. al is the
// Allocation that has the offer's name. If that is nil, restore creates one.
func (a *Allocator) restore(ctx context.Context, unit *api.Unit, al *api.Allocation) (err error) {
	offer, create := unit.Spec.Allocation, al == nil
	if create {
		if al, err = a.recreate(ctx, unit); al == nil {
			return err
		}
	} else if al.ID() != offer.ID || al.Spec.Workload != unit.Spec.Workload || al.Spec.Candidate != nil {
		return errNameTaken
	}
	// Somebody else may have restored the match and released it since the Unit was read. There is time enough for
	// that, because the API server delays a create by two seconds while its CRD is new.
	switch unit, err = a.Units.Fetch(ctx, cluster.KeyOf(unit)); {
	case err != nil:
	case unit != nil && hasOffer(unit, offer) && plan.MatchRunning(unit):
		_, err = a.Allocations.Patch(ctx, al, func(al *api.Allocation) {
			// Version 1 is older than any Unit, so this offer can never be written a second time.
			al.Spec.Candidate = &api.Candidate{Unit: unit.Name, Version: "1", Token: offer.Token, Since: metav1.NewMicroTime(unit.CreationTimestamp.Time)}
		})
	case create:
		err = a.Allocations.Delete(ctx, al)
	}
	return err
}

// recreate creates the lost Allocation of a unit's offer, without a candidate. It returns nil if the offer has changed.
func (a *Allocator) recreate(ctx context.Context, unit *api.Unit) (*api.Allocation, error) {
	// The store has no user data. Any version of the Unit will do here, so that one which changes often cannot delay this.
	untrimmed := &api.Unit{}
	if err := a.Client.Get(ctx, cluster.KeyOf(unit), untrimmed); err != nil {
		return nil, fmt.Errorf("get the Unit: %w", err)
	}
	if !hasOffer(untrimmed, unit.Spec.Allocation) {
		return nil, nil
	}
	offer := untrimmed.Spec.Allocation
	return a.Allocations.Create(ctx, &api.Allocation{
		ObjectMeta: metav1.ObjectMeta{Namespace: unit.Namespace, Name: offer.Name, Annotations: map[string]string{restoredAnnotation: "true"}},
		// The leader picks no other unit for an Allocation that has an expiry.
		Spec: api.AllocationSpec{
			Workload: unit.Spec.Workload, ID: offer.ID, UserData: offer.UserData, Expires: new(metav1.NewMicroTime(a.Clock.Now().Add(Overtime))),
		},
	})
}

// hasOffer reports whether a unit still has an offer, and nobody has given that a new time.
func hasOffer(unit *api.Unit, offer *api.Offer) bool {
	now := unit.Spec.Allocation
	return now != nil && now.Token == offer.Token && now.Since.Equal(&offer.Since)
}

// offerTime returns the present time, but none before the Allocation was created. So an offer is never older than
// the CRD of its Allocation, whatever this replica's clock says.
func (a *Allocator) offerTime(al *api.Allocation) metav1.MicroTime {
	return metav1.NewMicroTime(slices.MaxFunc([]time.Time{a.Clock.Now(), al.CreationTimestamp.Time}, time.Time.Compare))
}

// renewOffer gives the offer of a restored Allocation a new time, so that the next deletion counts as a release.
func (a *Allocator) renewOffer(ctx context.Context, next nextStep) error {
	if !next.CreationTimestamp.After(next.unit.Spec.Allocation.Since.Time) {
		return nil
	}
	_, err := a.Units.Patch(ctx, next.unit, func(u *api.Unit) { u.Spec.Allocation.Since = a.offerTime(next.Allocation) })
	return err
}
