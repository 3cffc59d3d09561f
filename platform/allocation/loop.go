package allocation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
	"zaroz.dev/zaroz/platform/view"
)

// headStart is how long the leader leaves an offer to the replica that holds the request. In a burst that
// takes seconds, and a leader that stepped in would only send each write a second time.
const headStart = 5 * time.Second

// Loop returns the leader's loop over Allocations.
func (a *Allocator) Loop() cluster.Loop {
	return cluster.Loop{Name: "allocation", Reconcile: a.reconcile, Triggers: []cluster.Trigger{
		cluster.On(a.Allocations, 0, cluster.KeyOf),
		cluster.On(a.Units, 0, offeredTo),
		cluster.Every(recheckTime, a.due),
		cluster.OnChange(a.Units, func(_, now *api.Unit) []cluster.Key {
			if now == nil || !view.LooksFree(now) {
				return nil
			}
			waiting := a.Allocations.By(cluster.Pending, cluster.WorkloadOf(now))
			slices.SortFunc(waiting, seniority)
			return cluster.Keys(waiting)
		}),
	}}
}

func offeredTo(u *api.Unit) cluster.Key {
	if u.Spec.Allocation == nil {
		return cluster.Key{}
	}
	return cluster.Key{Namespace: u.Namespace, Name: u.Spec.Allocation.Name}
}

func seniority(a, b *api.Allocation) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

func (a *Allocator) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	al := a.Allocations.Get(key)
	if al == nil {
		return 0, nil
	}
	pending := al.Status.Phase != api.Allocated
	// An Allocation with an expiry is a request's. If that has died, nobody wants a unit picked for it.
	requested := pending && al.Spec.Expires != nil
	if c := al.Spec.Candidate; requested && c != nil && al.DeletionTimestamp == nil {
		if left := headStart - a.Clock.Since(c.Since.Time); left > 0 {
			if plan.Offered(al, a.Units.Get(candidateOf(al))) {
				a.openFor(c.Token) // the node's time to answer runs meanwhile
			}
			return min(left, headStart), nil
		}
	}
	p, err := a.assess(ctx, al, al.DeletionTimestamp != nil || requested && a.Clock.Now().After(al.Spec.Expires.Time))
	if err != nil {
		return 0, err
	}
	if requested && (p.move == plan.Pick || p.move == plan.Offer) {
		return max(time.Millisecond, al.Spec.Expires.Sub(a.Clock.Now())), nil
	}
	if p.move == plan.Pick || p.move == plan.Offer && al.Fault != "" {
		if err := a.check(al); err != nil {
			return 0, a.explain(ctx, al, err.Error())
		}
		// That may give this Allocation its unit back, in which case the next write is refused as stale.
		if err := a.releaseID(ctx, idOf(al)); err != nil {
			return 0, err
		}
	}
	switch err = a.perform(ctx, p); {
	case errors.Is(err, ErrNoCapacity):
		return 0, a.explain(ctx, al, a.shortage(al))
	case pending:
		return time.Second, err // the offer may lapse
	}
	return 0, err
}
