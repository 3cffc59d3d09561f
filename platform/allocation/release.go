package allocation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// Releases returns the loop that tells a node that a match's Allocation is gone. An Allocation therefore needs no
// finalizer, which would cost each one a write, and hold it while no controller runs.
func (a *Allocator) Releases() cluster.Loop {
	return cluster.Loop{Name: "release", Reconcile: a.releaseUnit, Triggers: []cluster.Trigger{
		// The delay lets a new match's Allocation reach the store, and a node act on an end that it has seen by itself.
		cluster.On(a.Units, 500*time.Millisecond, func(u *api.Unit) cluster.Key {
			if u.Claim() == nil {
				return cluster.Key{}
			}
			return cluster.KeyOf(u)
		}),
		cluster.On(a.Allocations, 500*time.Millisecond, cluster.CandidateOf),
		cluster.OnChange(a.Allocations, func(old, now *api.Allocation) []cluster.Key {
			if !deletedInMidMatch(old, now) {
				return nil
			}
			return []cluster.Key{cluster.CandidateOf(old)}
		}),
		cluster.OnChange(a.Allocations, func(old, now *api.Allocation) []cluster.Key {
			if deletedInMidMatch(old, now) {
				a.announceDeletion(old)
			}
			return nil
		}),
	}}
}

func deletedInMidMatch(old, now *api.Allocation) bool {
	return old != nil && old.Status.Phase == api.Allocated && (now == nil || now.UID != old.UID)
}

func (a *Allocator) releaseUnit(ctx context.Context, key cluster.Key) (time.Duration, error) {
	unit := a.Units.Get(key)
	if unit == nil {
		return 0, nil
	}
	err := a.releaseOrRestore(ctx, unit)
	if errors.Is(err, ErrNoCRD) || errors.Is(err, errNameTaken) {
		a.Warn(unit, "AllocationLost", "the unit stays allocated, and its Allocation will be restored: "+err.Error())
		return 5 * time.Second, nil
	}
	return 0, err
}

var errContended = errors.New("others keep writing to the Unit or the Allocation of this id")

// releaseID does that loop's work at once for the units that hold an id. Otherwise an id whose Allocation was
// lost could take a second unit, or seem released.
func (a *Allocator) releaseID(ctx context.Context, id cluster.Key) error {
	for _, unit := range a.Units.By(cluster.ByID, id) {
		err := a.releaseOrRestore(ctx, unit)
		// Whoever wrote first may be in the middle of a restore, which has to be complete before the id is used.
		for tries := 1; cluster.IsStale(err); tries++ {
			if tries == 5 {
				return errContended
			}
			if unit, err = a.Units.Fetch(ctx, cluster.KeyOf(unit)); unit != nil {
				err = a.releaseOrRestore(ctx, unit)
			}
		}
		if err != nil && !errors.Is(err, errNameTaken) {
			return err
		}
	}
	return nil
}

// releaseOrRestore handles a unit's claim that has no Allocation. It releases the unit, unless the Allocation was lost
// with its CRD.
func (a *Allocator) releaseOrRestore(ctx context.Context, unit *api.Unit) error {
	claim := unit.Claim()
	if claim == nil {
		return nil
	}
	key := cluster.Key{Namespace: unit.Namespace, Name: claim.Name}
	if plan.Holds(a.Allocations.Get(key), claim) {
		return nil
	}
	al, err := a.Allocations.Fetch(ctx, key)
	if err != nil || plan.Holds(al, claim) {
		return err
	}
	// The field that could not be read may be the one that ties the Allocation to the unit.
	if al != nil && al.Fault != "" && al.Status.Phase == api.Allocated {
		return nil
	}
	switch lost, err := a.mustRestore(ctx, unit); {
	case err != nil:
		return err
	case lost:
		return a.restore(ctx, unit, al)
	}
	return a.tellReleased(ctx, unit, claim.Token)
}

// tellReleased has a unit's node give up the match with that token. Only an offer of the first release is in the
// spec, and has given a Unit of origin pod a finalizer.
func (a *Allocator) tellReleased(ctx context.Context, unit *api.Unit, token string) error {
	_, err := a.Units.Patch(ctx, unit, func(u *api.Unit) {
		if u.Spec.Released = token; u.Spec.Allocation != nil && u.Spec.Allocation.Token == token {
			if u.Spec.Allocation = nil; u.Spec.Origin == api.OriginPod {
				controllerutil.RemoveFinalizer(u, api.Finalizer)
			}
		}
	})
	return err
}

// Release ends an Allocation's match and deletes it. It returns once the unit's node has let go, so that the caller's
// next request can have that unit, unless the node takes longer than it may for an offer.
func (a *Allocator) Release(ctx context.Context, al *api.Allocation) (err error) {
	t := a.queueFor(al, "", a.Clock.Now())
	defer a.queue.leave(t)
	_ = a.awaitTurn(ctx, t, patience{atMost: t.since.Add(MaxQueueTime)}) // A release goes ahead even without its turn.
	began := a.Clock.Now()
	if al, err = a.endOrDelete(ctx, a.newest(al)); al == nil || err != nil {
		return err
	}
	if err := a.Client.Delete(ctx, al, client.Preconditions{UID: &al.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete the Allocation: %w", err)
	}
	key, token := cluster.CandidateOf(al), al.Spec.Candidate.Token
	if unit := a.Units.Get(key); unit != nil && unit.Spec.Allocation != nil && plan.Holds(al, unit.Spec.Allocation) {
		_ = a.tellReleased(ctx, unit, token) // If this fails, the loop does it.
	}
	wake, timeout := make(chan struct{}, 1), a.Clock.After(plan.OfferTimeout)
	defer a.Units.Notify(cluster.IndexKey{Key: key}, wake)()
	for {
		if unit := a.Units.Get(key); unit == nil || !a.answers(unit) {
			return nil
		} else if unit.AnswerTo(token) == nil {
			a.noteAnswer(t, began)
			return nil
		}
		select {
		case <-wake:
		case <-timeout:
			a.noteTimeout(t)
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// answers reports whether a unit's node can be expected to answer.
func (a *Allocator) answers(unit *api.Unit) bool {
	u := a.View.Unit(unit)
	return !u.Node.Unheard() && u.Pod != nil && !api.Finished(u.Pod)
}

// endOrDelete returns the Allocation with an end in its status. If it has no match, it is deleted instead, and the
// result is nil.
func (a *Allocator) endOrDelete(ctx context.Context, al *api.Allocation) (ended *api.Allocation, err error) {
	for range 20 {
		switch {
		case al.Offered() && al.Spec.Candidate.Restored:
			// Until its node has confirmed it, a deletion would count as another loss.
			if al, err = a.await(ctx, al, plan.OfferTimeout, nil, func(al *api.Allocation, _ *api.Unit) bool { return !al.Offered() }); err == nil {
				continue
			} else if errors.Is(err, ErrEnded) {
				return nil, nil
			}
		case al.Status.End != nil:
			return al, nil
		case al.Status.Phase == api.Allocated:
			ended, err = a.end(ctx, al, api.End{Reason: api.EndReleased})
		default:
			err = a.Allocations.Delete(ctx, al)
		}
		if !cluster.IsStale(err) {
			return ended, err
		}
		uid := al.UID
		if al, err = a.Allocations.Fetch(ctx, cluster.KeyOf(al)); al == nil || al.UID != uid {
			return nil, err
		}
	}
	return nil, errContended
}
