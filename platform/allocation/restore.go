package allocation

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
	"zaroz.dev/zaroz/platform/view"
)

// restoredAnnotation marks an Allocation that was made from its unit's report, which has no key, selector or
// user data. The node puts the roster back.
const restoredAnnotation = "zaroz.dev/restored"

// The reasons for which a match has no Allocation for now.
var (
	ErrNoCRD     = errors.New("the CRD allocations.zaroz.dev is gone or being deleted")
	errNameTaken = errors.New("another Allocation has the name of the one that was lost with its CRD")
)

// lostWithCRD reports whether an Allocation that existed at a time was deleted together with an earlier CRD, so that
// nobody has released it. The times have whole seconds, but the API server delays each create by two seconds while its
// CRD is new. So no Allocation is as old as its own CRD.
func (a *Allocator) lostWithCRD(ctx context.Context, existed time.Time) (bool, error) {
	definition := &metav1.PartialObjectMetadata{}
	definition.SetGroupVersionKind(cluster.CRDKind)
	switch err := a.Client.Get(ctx, cluster.Key{Name: "allocations." + api.GroupVersion.Group}, definition); {
	case client.IgnoreNotFound(err) != nil:
		return false, fmt.Errorf("get the CRD of Allocations: %w", err)
	case err != nil || definition.DeletionTimestamp != nil:
		return false, ErrNoCRD
	}
	return !definition.CreationTimestamp.Time.Before(existed.Truncate(time.Second)), nil
}

// mustRestore reports whether a unit whose claim has no Allocation still runs a match that nobody has released. The claim
// is only an agent's word, so it counts only with a pod on that agent's node.
func (a *Allocator) mustRestore(ctx context.Context, unit *api.Unit) (bool, error) {
	if !plan.MatchRunning(unit) {
		return false, nil
	}
	if lost, err := a.lostWithCRD(ctx, unit.Claim().Since.Time); !lost {
		return false, err
	}
	pod, err := a.Pods.Fetch(ctx, cluster.KeyOf(unit))
	return view.Owns(unit, pod) && pod.UID == unit.Claim().PodUID && pod.Spec.NodeName == cluster.NodeOf(unit).Name && !api.Finished(pod), err
}

// restore ties an Allocation to a unit's running match again, after which the node confirms it. al is the Allocation
// that has the claim's name. If that is nil, restore creates one.
func (a *Allocator) restore(ctx context.Context, unit *api.Unit, al *api.Allocation) (err error) {
	claim, create := unit.Claim(), al == nil
	if create {
		al = &api.Allocation{
			ObjectMeta: metav1.ObjectMeta{Namespace: unit.Namespace, Name: claim.Name, Annotations: map[string]string{restoredAnnotation: "true"}},
			// The leader picks no other unit for an Allocation that has an expiry.
			Spec: api.AllocationSpec{Workload: unit.Spec.Workload, ID: claim.ID, Expires: new(metav1.NewMicroTime(a.Clock.Now().Add(Overtime)))},
		}
		if al, err = a.Allocations.Create(ctx, al); err != nil {
			return err
		}
	} else if al.ID() != claim.ID || al.Spec.Workload != unit.Spec.Workload || al.Spec.Candidate != nil || !al.Pending() {
		return errNameTaken
	}
	// Somebody else may have restored the match and released it since the Unit was read. There is time enough for
	// that, because the API server delays a create by two seconds while its CRD is new.
	switch unit, err = a.Units.Fetch(ctx, cluster.KeyOf(unit)); {
	case err != nil:
	case unit != nil && plan.MatchRunning(unit) && unit.Claim().Token == claim.Token && unit.Claim().Since.Equal(&claim.Since):
		_, err = a.Allocations.Patch(ctx, al, func(al *api.Allocation) {
			al.Spec.Candidate = &api.Candidate{
				Unit: unit.Name, Node: cluster.NodeOf(unit).Name, PodUID: claim.PodUID, Token: claim.Token, Restored: true,
				Since: metav1.NewMicroTime(unit.CreationTimestamp.Time), // No request needs a head start.
			}
			identify(al)
		})
	case create:
		err = a.Allocations.Delete(ctx, al)
	}
	return err
}
