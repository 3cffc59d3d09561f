package allocation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// headStart is how long the leader leaves an offer to the replica that holds the request. In a burst that
// takes seconds, and a leader that stepped in would only send each write a second time.
const headStart = 5 * time.Second

// Loop returns the leader's loop over Allocations.
func (a *Allocator) Loop() cluster.Loop {
	return cluster.Loop{Name: "allocation", Reconcile: a.reconcile, Triggers: []cluster.Trigger{
		cluster.On(a.Allocations, 0, cluster.Self),
		cluster.On(a.Units, 0, offeredTo),
		cluster.Fan(a.Units, func(_, now *api.Unit) []cluster.Key {
			if now == nil || !now.Status.InSet || now.Spec.Allocation != nil {
				return nil
			}
			waiting := a.Allocations.By(cluster.Waiting, cluster.WorkloadOf(now))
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
		if left := headStart - time.Since(c.Since.Time); left > 0 {
			if offered, _ := plan.Standing(al, a.Units.Get(candidateOf(al))); offered {
				a.openFor(c.Token) // the node's time to answer runs meanwhile
			}
			return min(left, headStart), nil
		}
	}
	p, err := a.assess(ctx, al, al.DeletionTimestamp != nil || requested && time.Now().After(al.Spec.Expires.Time))
	if err != nil {
		return 0, err
	}
	if requested && (p.move == plan.Pick || p.move == plan.Offer) {
		return max(time.Millisecond, time.Until(al.Spec.Expires.Time)), nil
	}
	if p.move == plan.Pick {
		if err := a.check(al); err != nil {
			return time.Second, a.explain(ctx, al, err.Error())
		}
	}
	err = a.perform(ctx, p)
	if errors.Is(err, ErrNoCapacity) {
		err = a.explain(ctx, al, a.shortage(al))
	}
	if pending {
		// Not everything that frees a unit is a trigger: an uncordoned node is not, nor is the time.
		return time.Second, err
	}
	return 0, err
}

// check finds the faults that the CRD cannot.
func (a *Allocator) check(al *api.Allocation) error {
	if _, err := selectorOf(al); err != nil {
		return fmt.Errorf("selector: %w", err)
	}
	for _, other := range a.Allocations.By(cluster.ByID, cluster.Key{Namespace: al.Namespace, Name: al.ID()}) {
		ahead := other.Status.Phase == api.Allocated || al.Spec.Candidate == nil && (other.Spec.Candidate != nil || seniority(other, al) < 0)
		if other.Name != al.Name && ahead {
			return fmt.Errorf("the Allocation %s has the same id", other.Name)
		}
	}
	return al.Spec.Check()
}

func (a *Allocator) shortage(al *api.Allocation) string {
	switch {
	case !a.Known(cluster.Key{Namespace: al.Namespace, Name: al.Spec.Workload}):
		return "there is no workload " + al.Spec.Workload
	case al.Spec.Key != "":
		return "the workload has no free unit with that key"
	case al.Spec.Selector != nil:
		return "no free unit matches the selector"
	}
	return "no unit is free"
}

// Known says whether the stores hold a Workload of that name, or anything with its label.
func (a *Allocator) Known(workload cluster.Key) bool {
	return a.Workloads.Get(workload) != nil || a.Pods.Count(cluster.ByWorkload, workload) > 0 ||
		a.Services.Count(cluster.ByWorkload, workload) > 0
}

func (a *Allocator) explain(ctx context.Context, al *api.Allocation, message string) error {
	_, err := a.Allocations.PatchStatus(ctx, al, func(al *api.Allocation) { al.Status.Message = message })
	return err
}
