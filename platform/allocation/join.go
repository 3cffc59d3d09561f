package allocation

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// joinable returns the running matches that an Allocation with join could join: by the order of its selectors, and
// then the oldest first, so that matches fill up one after the other.
func (a *Allocator) joinable(want *api.Allocation) (matches []*api.Allocation) {
	if !want.Spec.Join {
		return nil
	}
	choices, _ := criteriaOf(want)
	units := a.Units.By(cluster.Open, cluster.WorkloadOfAllocation(want))
	for _, criteria := range choices {
		var fitting []*api.Allocation
		units = slices.DeleteFunc(units, func(u *api.Unit) bool {
			if !criteria.Matches(u) {
				return false
			}
			al := a.Allocations.Get(cluster.Key{Namespace: u.Namespace, Name: u.Claim().Name})
			if plan.Holds(al, u.Claim()) && al.Status.Phase == api.Allocated && al.DeletionTimestamp == nil && a.View.Unit(u).Joinable() {
				fitting = append(fitting, al)
			}
			return true
		})
		slices.SortFunc(fitting, oldestFirst)
		matches = append(matches, fitting...)
	}
	return matches
}

// maxJoinTries bounds the matches that one call asks. Their nodes refuse only if the stores are behind.
const maxJoinTries = 8

// joinMatch returns a running match whose node has confirmed that it still accepts players, or nil.
func (a *Allocator) joinMatch(ctx context.Context, want *api.Allocation, abandoned <-chan struct{}) (*api.Allocation, error) {
	if a.terminating(want) {
		return nil, nil
	}
	began, tried := a.Clock.Now(), map[types.UID]bool{}
	var asking time.Duration // leaves out the waits for a turn
	for tries := 0; tries < maxJoinTries && asking < plan.OfferTimeout; {
		matches := a.worthAsking(want)
		i := slices.IndexFunc(matches, func(match *api.Allocation) bool { return !tried[match.UID] })
		if i < 0 {
			break
		}
		match, t := matches[i], a.queueFor(matches[i], matches[i].UID, began)
		tried[match.UID] = true
		answer, waits := &api.BackfillAnswer{}, !t.isGranted()
		err := a.awaitTurn(ctx, t, patience{plan.OfferTimeout, began.Add(MaxQueueTime), abandoned})
		// The callers ahead may have filled the match.
		if err == nil && (!waits || slices.ContainsFunc(a.worthAsking(want), func(al *api.Allocation) bool { return al.UID == match.UID })) {
			asked := a.Clock.Now()
			answer, err = a.backfillInTurn(ctx, t, match, api.Backfill{IfAccepting: true}, plan.OfferTimeout, abandoned)
			tries, asking = tries+1, asking+a.Clock.Since(asked)
		}
		switch a.queue.leave(t); {
		case errors.Is(err, ErrEnded), errors.Is(err, ErrNoAnswer):
		case err != nil:
			return nil, err
		case answer.Result == api.BackfillAccepted:
			if match, err = a.Whole(ctx, match); !errors.Is(err, ErrEnded) {
				return match, err
			}
		}
	}
	return nil, nil
}

// worthAsking is joinable without the matches whose node has left a backfill unanswered.
func (a *Allocator) worthAsking(want *api.Allocation) []*api.Allocation {
	return slices.DeleteFunc(a.joinable(want), func(match *api.Allocation) bool {
		return awaitsAnswer(match) && a.seenFor(backfillKey(match)) >= plan.OfferTimeout
	})
}

// recordJoin makes an Allocation point to the match that it has joined.
func (a *Allocator) recordJoin(ctx context.Context, al, match *api.Allocation) error {
	al, err := a.Allocations.PatchStatus(ctx, al, func(al *api.Allocation) {
		s := &match.Status
		al.Status = api.AllocationStatus{
			Phase: api.Joined, Joined: match.ID(), Unit: s.Unit, Generation: s.Generation, AllocatedAt: s.AllocatedAt,
			PrivateName: s.PrivateName, PublicEndpoints: s.PublicEndpoints,
			Conditions: []metav1.Condition{{Type: string(api.Allocated), Status: metav1.ConditionTrue, Reason: "Joined", LastTransitionTime: metav1.NewTime(a.Clock.Now())}},
		}
	})
	if err == nil {
		_, err = a.Allocations.Patch(ctx, al, identify)
	}
	return err
}

// joinedBy returns the Allocations that have joined a match.
func (a *Allocator) joinedBy(match *api.Allocation) []cluster.Key {
	return cluster.Keys(a.Allocations.By(cluster.Joined, idOf(match)))
}

// endJoin deletes an Allocation once the match that it has joined is gone.
func (a *Allocator) endJoin(ctx context.Context, al *api.Allocation) error {
	for _, match := range a.Allocations.By(cluster.ByID, cluster.Key{Namespace: al.Namespace, Name: al.Status.Joined}) {
		if match.Status.Phase == api.Allocated && match.Status.Unit == al.Status.Unit && match.Status.Generation == al.Status.Generation {
			return nil
		}
	}
	return a.Allocations.Delete(ctx, al)
}

// Follow returns the match that an Allocation has joined, with its user data.
func (a *Allocator) Follow(ctx context.Context, al *api.Allocation) (*api.Allocation, error) {
	match, _, err := a.Lookup(ctx, al.Namespace, al.Status.Joined)
	if err == nil && (match == nil || match.Status.Phase != api.Allocated) {
		return nil, ErrEnded
	}
	return match, err
}
