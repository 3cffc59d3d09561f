package allocation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
	"zaroz.dev/zaroz/platform/view"
)

// headStart is how long the leader leaves an offer, or the deletion after an end, to the replica that serves the request.
// In a burst those take seconds, and a leader that stepped in would only send each write a second time.
const headStart = 5 * time.Second

// Loop returns the leader's loop over Allocations.
func (a *Allocator) Loop() cluster.Loop {
	claimants := func(unit cluster.Key) []cluster.Key { return cluster.Keys(a.Allocations.By(cluster.ByUnit, unit)) }
	return cluster.Loop{Name: "allocation", Reconcile: a.reconcile, Triggers: []cluster.Trigger{
		cluster.On(a.Allocations, 0, cluster.KeyOf),
		cluster.OnChange(a.Allocations, func(old, now *api.Allocation) []cluster.Key { return a.joinedBy(cmp.Or(now, old)) }),
		cluster.OnChange(a.Pods, func(old, now *corev1.Pod) []cluster.Key { return claimants(cluster.KeyOf(cmp.Or(now, old))) }),
		cluster.Every(recheckTime, a.worthRetrying),
		cluster.OnChange(a.Units, func(old, now *api.Unit) []cluster.Key {
			keys := claimants(cluster.KeyOf(cmp.Or(now, old)))
			if now == nil || !view.LooksFree(now) {
				return keys
			}
			waiting := a.Allocations.By(cluster.Pending, cluster.WorkloadOf(now))
			slices.SortFunc(waiting, oldestFirst)
			return append(keys, cluster.Keys(waiting)...)
		}),
	}}
}

func oldestFirst(a, b *api.Allocation) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

func (a *Allocator) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	al := a.Allocations.Get(key)
	if al == nil {
		return 0, nil
	}
	switch al.Status.Phase {
	case api.Joined:
		return 0, a.endJoin(ctx, al)
	case api.Allocated:
		a.noteMatch(al)
	case api.MatchEnded:
		if left := headStart - a.seenFor("end "+string(al.UID)); left > 0 {
			return left, nil
		}
	}
	// An Allocation with an expiry belongs to an HTTPS request. The leader picks no unit for it, because the request
	// may be gone.
	requested := al.Pending() && al.Spec.Expires != nil
	if c := al.Spec.Candidate; requested && c != nil && al.DeletionTimestamp == nil {
		if left := headStart - a.Clock.Since(c.Since.Time); left > 0 {
			a.seenFor(c.Token) // The node's time to answer starts now all the same.
			return min(left, headStart), nil
		}
	}
	next, err := a.decide(ctx, al, al.DeletionTimestamp != nil || requested && a.Clock.Now().After(al.Spec.Expires.Time))
	switch {
	case err != nil:
		return 0, err
	case next.step == plan.Pick && requested:
		// An offer that stayed open could be accepted long after its request has gone.
		a.picker.noteFailure(al)
		if err := a.offer(ctx, al, nil); !errors.Is(err, ErrNoCapacity) {
			return 0, err
		}
		return max(time.Millisecond, al.Spec.Expires.Sub(a.Clock.Now())), nil
	case next.step == plan.Pick:
		return a.findUnit(ctx, al)
	case al.Pending() || next.end != nil:
		return time.Second, a.perform(ctx, next) // The offer, or the wait for an exit code, may time out.
	}
	return 0, a.perform(ctx, next)
}

// findUnit joins a match or makes an offer for an Allocation that a user has created, or says why it cannot.
func (a *Allocator) findUnit(ctx context.Context, al *api.Allocation) (time.Duration, error) {
	if _, queued := a.queued.Load(al.UID); queued || a.newest(al) != al {
		return time.Second, nil
	}
	obstacle := a.blocked(al)
	if obstacle == nil {
		// This may give the Allocation its unit back. The next write then fails as stale.
		if err := a.releaseID(ctx, idOf(al)); err != nil {
			return 0, err
		}
		if al.Spec.Join && al.Spec.Candidate == nil {
			if match, err := a.joinMatch(ctx, al, nil); err != nil {
				return 0, err
			} else if match != nil {
				return 0, a.recordJoin(ctx, al, match)
			}
		}
	}
	a.picker.noteFailure(al)
	var next *reservation
	if obstacle == nil {
		next = a.reserve(al, al.CreationTimestamp.Time)
	}
	if next != nil && !next.isGranted() {
		a.queued.Store(al.UID, nil)
		go a.offerInTurn(context.WithoutCancel(ctx), al, next)
		return time.Second, nil
	}
	if err := a.offer(ctx, al, next); !errors.Is(err, ErrNoCapacity) {
		return time.Second, err
	}
	if al = a.Allocations.Get(cluster.KeyOf(al)); al == nil || !al.Pending() || al.Offered() {
		return 0, nil
	}
	message := cmp.Or(obstacle, a.whyNoUnit(al)).Error()
	_, err := a.Allocations.PatchStatus(ctx, al, func(al *api.Allocation) { al.Status.Message = message })
	return 0, err
}

// offerInTurn makes an offer that has to wait, so that the loop's workers stay free for other nodes and namespaces. If
// that comes to nothing, the loop tries again.
func (a *Allocator) offerInTurn(ctx context.Context, al *api.Allocation, next *reservation) {
	defer a.queued.Delete(al.UID)
	ctx, cancel := context.WithTimeout(ctx, MaxQueueTime+Overtime)
	defer cancel()
	next, _ = a.awaitUnit(ctx, al, next, patience{silence: Overtime, atMost: a.Clock.Now().Add(MaxQueueTime)})
	if next == nil || a.Allocations.Get(cluster.KeyOf(al)) != al || a.blocked(al) != nil {
		a.cancel(next)
	} else if err := a.offer(ctx, al, next); err != nil && !cluster.IsStale(err) {
		slog.Warn("an offer could not be made", "error", err)
	}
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
		reasons := map[string]error{} // by what is asked for, since finding one takes a look at every unit
		for _, al := range waiting {
			why := a.blocked(al)
			if choices, _ := criteriaOf(al); why == nil && !anyMatches(choices, free) && len(a.joinable(al)) == 0 {
				asked := fmt.Sprint(choices)
				if reasons[asked] == nil {
					reasons[asked] = a.whyNoUnit(al)
				}
				why = reasons[asked]
			}
			if why == nil || why.Error() != al.Status.Message {
				keys = append(keys, cluster.KeyOf(al))
			}
		}
	}
	return keys
}

func anyMatches(choices []plan.Criteria, units []*api.Unit) bool {
	return slices.ContainsFunc(choices, func(c plan.Criteria) bool { return slices.ContainsFunc(units, c.Matches) })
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
		ahead := !other.Pending() || al.Spec.Candidate == nil && (other.Spec.Candidate != nil || oldestFirst(other, al) < 0)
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
	w := a.Workloads.Get(cluster.WorkloadOfAllocation(al))
	return w != nil && w.DeletionTimestamp != nil
}

// whyNoUnit returns a plan.Shortage, unless the Allocation is blocked.
func (a *Allocator) whyNoUnit(al *api.Allocation) error {
	workload := cluster.WorkloadOfAllocation(al)
	choices, err := criteriaOf(al)
	switch {
	case err != nil:
		return err
	case !a.Known(workload):
		return plan.Shortage{Reason: "no-match", Message: "there is no workload " + al.Spec.Workload}
	}
	return plan.WhyNoUnit(a.Workloads.Get(workload), a.Units.By(cluster.ByWorkload, workload), a.View.Unit, choices)
}

// Known reports whether the stores hold a Workload of that name, or a pod or Service with its label.
func (a *Allocator) Known(workload cluster.Key) bool {
	return a.Workloads.Get(workload) != nil || a.Pods.Count(cluster.ByWorkload, workload) > 0 ||
		a.Services.Count(cluster.ByWorkload, workload) > 0
}
