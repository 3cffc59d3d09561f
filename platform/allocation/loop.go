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
	"zaroz.dev/zaroz/platform/view"
)

// headStart is how long the leader leaves an offer to the replica that serves the request. In a burst an offer takes
// seconds, and a leader that stepped in would only send each write a second time.
const headStart = 5 * time.Second

// Loop returns the leader's loop over Allocations.
func (a *Allocator) Loop() cluster.Loop {
	return cluster.Loop{Name: "allocation", Reconcile: a.reconcile, Triggers: []cluster.Trigger{
		cluster.On(a.Allocations, 0, cluster.KeyOf),
		cluster.On(a.Units, 0, offeredTo),
		cluster.Every(recheckTime, a.worthRetrying),
		cluster.OnChange(a.Units, func(_, now *api.Unit) []cluster.Key {
			if now == nil || !view.LooksFree(now) {
				return nil
			}
			waiting := a.Allocations.By(cluster.Pending, cluster.WorkloadOf(now))
			slices.SortFunc(waiting, oldestFirst)
			return cluster.Keys(waiting)
		}),
	}}
}

// offeredTo returns the key of the Allocation whose offer a unit carries, or the empty key.
func offeredTo(u *api.Unit) cluster.Key {
	if u.Spec.Allocation == nil {
		return cluster.Key{}
	}
	return cluster.Key{Namespace: u.Namespace, Name: u.Spec.Allocation.Name}
}

func oldestFirst(a, b *api.Allocation) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

func (a *Allocator) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	al := a.Allocations.Get(key)
	if al == nil {
		return 0, nil
	}
	pending := al.Status.Phase != api.Allocated
	// An Allocation with an expiry belongs to an HTTPS request. The leader picks no unit for it, because the request
	// may be gone.
	requested := pending && al.Spec.Expires != nil
	if c := al.Spec.Candidate; requested && c != nil && al.DeletionTimestamp == nil {
		if left := headStart - a.Clock.Since(c.Since.Time); left > 0 {
			if plan.Offered(al, a.Units.Get(candidateOf(al))) {
				a.openFor(c.Token) // The node's time to answer starts now all the same.
			}
			return min(left, headStart), nil
		}
	}
	next, err := a.decide(ctx, al, al.DeletionTimestamp != nil || requested && a.Clock.Now().After(al.Spec.Expires.Time))
	if err != nil {
		return 0, err
	}
	if requested && (next.step == plan.Pick || next.step == plan.Offer) {
		return max(time.Millisecond, al.Spec.Expires.Sub(a.Clock.Now())), nil
	}
	if next.step == plan.Pick || next.step == plan.Offer && al.Fault != "" {
		if err := a.blocked(al); err != nil {
			return 0, a.setMessage(ctx, al, err.Error())
		}
		// This may give the Allocation its unit back. The next write then fails as stale.
		if err := a.releaseID(ctx, idOf(al)); err != nil {
			return 0, err
		}
	}
	switch err = a.perform(ctx, next); {
	case errors.Is(err, ErrNoCapacity):
		return 0, a.setMessage(ctx, al, a.whyNoUnit(al))
	case pending:
		return time.Second, err // The offer may time out.
	}
	return 0, err
}

// recheckTime is how often Pending Allocations are looked at. A unit can become free without a change to its Unit, for
// example when its node recovers.
const recheckTime = 2 * time.Second

// worthRetrying returns the Pending Allocations that could get a unit now, or whose message is no longer true.
func (a *Allocator) worthRetrying() (keys []cluster.Key) {
	for _, workload := range a.Allocations.IndexKeys(cluster.Pending) {
		waiting := slices.DeleteFunc(a.Allocations.By(cluster.Pending, workload), func(al *api.Allocation) bool { return al.Spec.Expires != nil })
		if len(waiting) == 0 {
			continue
		}
		free := slices.DeleteFunc(a.Units.By(cluster.Free, workload), func(u *api.Unit) bool { return !a.View.Unit(u).Free() })
		slices.SortFunc(waiting, oldestFirst)
		for _, al := range waiting {
			message := a.whyNoUnit(al)
			if err := a.blocked(al); err != nil {
				message = err.Error()
			} else if criteria, _ := criteriaOf(al); slices.ContainsFunc(free, criteria.Matches) {
				message = ""
			}
			if message == "" || message != al.Status.Message {
				keys = append(keys, cluster.KeyOf(al))
			}
		}
	}
	return keys
}

// blocked returns what keeps an Allocation from getting a unit, however many are free.
func (a *Allocator) blocked(al *api.Allocation) error {
	if al.Fault != "" {
		return errors.New(al.Fault)
	}
	if _, err := criteriaOf(al); err != nil {
		return fmt.Errorf("selector: %w", err)
	}
	for _, other := range a.Allocations.By(cluster.ByID, idOf(al)) {
		ahead := other.Status.Phase == api.Allocated || al.Spec.Candidate == nil && (other.Spec.Candidate != nil || oldestFirst(other, al) < 0)
		if other.Name != al.Name && ahead {
			return fmt.Errorf("the Allocation %s has the same id", other.Name)
		}
	}
	if a.terminating(al) {
		return ErrTerminating
	}
	return nil
}

func (a *Allocator) terminating(al *api.Allocation) bool {
	w := a.Workloads.Get(workloadOf(al))
	return w != nil && w.DeletionTimestamp != nil
}

func (a *Allocator) whyNoUnit(al *api.Allocation) string {
	switch {
	case !a.Known(workloadOf(al)):
		return "there is no workload " + al.Spec.Workload
	case al.Spec.Key != "":
		return "the workload has no free unit with that key"
	case al.Spec.Selector != nil:
		return "no free unit matches the selector"
	}
	return "no unit is free"
}

// Known reports whether the stores hold a Workload of that name, or a pod or Service with its label.
func (a *Allocator) Known(workload cluster.Key) bool {
	return a.Workloads.Get(workload) != nil || a.Pods.Count(cluster.ByWorkload, workload) > 0 ||
		a.Services.Count(cluster.ByWorkload, workload) > 0
}

func (a *Allocator) setMessage(ctx context.Context, al *api.Allocation, message string) error {
	_, err := a.Allocations.PatchStatus(ctx, al, func(al *api.Allocation) { al.Status.Message = message })
	return err
}

func workloadOf(al *api.Allocation) cluster.Key {
	return cluster.Key{Namespace: al.Namespace, Name: al.Spec.Workload}
}
