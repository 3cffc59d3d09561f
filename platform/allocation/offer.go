package allocation

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/plan"
)

func (a *Allocator) offer(ctx context.Context, p progress) error {
	if p.userData == nil {
		whole, err := a.Allocations.FetchUntrimmed(ctx, p.Allocation)
		if err != nil {
			return err
		}
		p.userData = &api.UserData{Text: string(whole.Spec.JSON())}
	}
	_, err := a.Units.Patch(ctx, p.unit, func(u *api.Unit) {
		u.Spec.Allocation = &api.Offer{
			Token: p.Spec.Candidate.Token, Name: p.Name, ID: p.ID(), PodUID: u.Status.PodUID, Since: a.offerTime(p.Allocation), UserData: *p.userData,
		}
		// If this Unit were deleted, its agent would make a new one that looks free.
		if u.Spec.Origin == api.OriginPod {
			controllerutil.AddFinalizer(u, api.Finalizer)
		}
	})
	return err
}

// withdraw takes an offer back, and holds it against the node if that declined or let it lapse.
func (a *Allocator) withdraw(ctx context.Context, p progress) error {
	answer := p.unit.AnswerToOffer()
	if answer != nil {
		a.picker.skip(p.unit)
	}
	if err := a.clearOffer(ctx, p.unit); err != nil {
		return err
	}
	switch {
	case answer != nil:
		a.picker.addFailures(p.unit.Status.Node, 1)
	case p.open >= plan.OfferTimeout:
		a.picker.addFailures(p.unit.Status.Node, suspectAt)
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
