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
	ErrNoDefinition = errors.New("the CRD allocations.zaroz.dev is gone or being deleted")
	errNameTaken    = errors.New("another Allocation has the name of the one that was lost with its CRD")
)

// lostWithDefinition says whether an offer is older than the Allocations' CRD, so that nobody has released it.
func (a *Allocator) lostWithDefinition(ctx context.Context, offer *api.Offer) (bool, error) {
	definition := &metav1.PartialObjectMetadata{}
	definition.SetGroupVersionKind(cluster.DefinitionKind)
	switch err := a.Client.Get(ctx, cluster.Key{Name: "allocations." + api.GroupVersion.Group}, definition); {
	case client.IgnoreNotFound(err) != nil:
		return false, fmt.Errorf("get the CRD of Allocations: %w", err)
	case err != nil || definition.DeletionTimestamp != nil:
		return false, ErrNoDefinition
	}
	return definition.CreationTimestamp.After(offer.Since.Time), nil
}

// backdateOffer makes sure that an offer counts as older than the next CRD, whose time has whole seconds.
func (a *Allocator) backdateOffer(ctx context.Context, unit *api.Unit) error {
	before := metav1.NewMicroTime(a.Clock.Now().Add(-2 * time.Second))
	if unit.Spec.Allocation.Since.Before(&before) {
		return nil
	}
	_, err := a.Units.Patch(ctx, unit, func(u *api.Unit) { u.Spec.Allocation.Since = before })
	return err
}

// restore puts an Allocation behind a unit's accepted offer again. existing has the offer's name, or is nil.
// The usual moves then confirm it.
func (a *Allocator) restore(ctx context.Context, unit *api.Unit, existing *api.Allocation) error {
	offer := unit.Spec.Allocation
	if existing == nil {
		return a.recreate(ctx, unit)
	}
	if existing.ID() != offer.ID || existing.Spec.Workload != unit.Spec.Workload || existing.Spec.Candidate != nil {
		return errNameTaken
	}
	_, err := a.Allocations.Patch(ctx, existing, func(al *api.Allocation) {
		// The Unit is past every version on which this offer could be written.
		al.Spec.Candidate = &api.Candidate{Unit: unit.Name, Version: "1", Token: offer.Token, Since: metav1.NewMicroTime(unit.CreationTimestamp.Time)}
	})
	return err
}

// recreate makes a lost Allocation anew, and ties it to the unit only if the offer is still lost after that.
// The API server holds a create back for two seconds while its CRD is new, which is time enough for somebody
// else to restore the match and release it.
func (a *Allocator) recreate(ctx context.Context, unit *api.Unit) error {
	// The store has no user data. Any version of the Unit will do, so a busy one cannot put this off.
	whole := &api.Unit{}
	if err := a.Client.Get(ctx, cluster.KeyOf(unit), whole); err != nil {
		return fmt.Errorf("get the Unit: %w", err)
	}
	offer := whole.Spec.Allocation
	if offer == nil || offer.Token != unit.Spec.Allocation.Token || !offer.Since.Equal(&unit.Spec.Allocation.Since) {
		return nil
	}
	created, err := a.Allocations.Create(ctx, &api.Allocation{
		ObjectMeta: metav1.ObjectMeta{Namespace: unit.Namespace, Name: offer.Name, Annotations: map[string]string{restoredAnnotation: "true"}},
		// The leader picks no other unit for an Allocation that has an expiry.
		Spec: api.AllocationSpec{
			Workload: unit.Spec.Workload, ID: offer.ID, UserData: offer.UserData, Expires: new(metav1.NewMicroTime(a.Clock.Now().Add(Overtime))),
		},
	})
	if err != nil {
		return err
	}
	if unit, err = a.Units.Fetch(ctx, cluster.KeyOf(unit)); err != nil {
		return err
	}
	if unit != nil && plan.MatchRunning(unit) && unit.Spec.Allocation.Token == offer.Token && unit.Spec.Allocation.Since.Equal(&offer.Since) {
		return a.restore(ctx, unit, created)
	}
	return a.Allocations.Delete(ctx, created)
}

// offerTime returns the present time, but none before the Allocation was created. So an offer is never older than
// the CRD of its Allocation, whatever this replica's clock says.
func (a *Allocator) offerTime(al *api.Allocation) metav1.MicroTime {
	return metav1.NewMicroTime(slices.MaxFunc([]time.Time{a.Clock.Now(), al.CreationTimestamp.Time}, time.Time.Compare))
}

// renewOffer dates a restored Allocation's offer anew, so that its next deletion is a release.
func (a *Allocator) renewOffer(ctx context.Context, p progress) error {
	if !p.CreationTimestamp.After(p.unit.Spec.Allocation.Since.Time) {
		return nil
	}
	_, err := a.Units.Patch(ctx, p.unit, func(u *api.Unit) { u.Spec.Allocation.Since = a.offerTime(p.Allocation) })
	return err
}
