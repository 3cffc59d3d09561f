package allocation

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// ErrPending refuses a backfill of an Allocation that has no unit yet.
var ErrPending = errors.New("the allocation has no unit yet")

// Backfill asks the node of a running match for a new roster, or only to be joined, and returns its answer. After
// ErrNoAnswer the node may still act on the request.
func (a *Allocator) Backfill(ctx context.Context, al *api.Allocation, request api.Backfill, wait time.Duration, abandoned <-chan struct{}) (*api.BackfillAnswer, error) {
	began := a.Clock.Now()
	t := a.queueFor(al, al.UID, began)
	defer a.queue.leave(t)
	if err := a.awaitTurn(ctx, t, patience{wait, began.Add(MaxQueueTime), abandoned}); err != nil {
		return nil, err
	}
	since, _ := a.picker.silentSince(t.node)
	left := max(wait-a.Clock.Since(began), min(wait, Overtime)-a.Clock.Since(since))
	return a.backfillInTurn(ctx, t, al, request, left, abandoned)
}

// backfillInTurn is Backfill for a caller that has its place. An Allocation holds one request at a time, so this first
// waits until the last one has its answer.
func (a *Allocator) backfillInTurn(ctx context.Context, t *turn, al *api.Allocation, request api.Backfill, wait time.Duration, abandoned <-chan struct{}) (*api.BackfillAnswer, error) {
	al, request.ID = a.newest(al), rand.Text()
	began := a.Clock.Now()
	deadline := began.Add(wait)
	for refused := ""; ; refused = al.ResourceVersion {
		var err error
		al, err = a.awaitNode(ctx, t, al, deadline.Sub(a.Clock.Now()), abandoned, func(al *api.Allocation, _ *api.Unit) bool {
			return al.Status.End == nil && al.ResourceVersion != refused && !awaitsAnswer(al)
		})
		switch {
		case err != nil:
			return nil, err
		case al.Status.Phase != api.Allocated:
			return nil, ErrPending
		}
		// Revisions only grow, so this is certain however old al is. One step further may be the caller's own first try.
		if request.Revision != 0 && al.Status.Revision > request.Revision {
			if repeat, err := a.isRepeat(ctx, al, request); err != nil || !repeat {
				return &api.BackfillAnswer{Result: api.BackfillConflict, Revision: al.Status.Revision}, err
			}
		}
		written, err := a.Allocations.Put(ctx, al, "/spec/backfill", request)
		if cluster.IsStale(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		a.seenFor(backfillKey(written))
		al, err = a.awaitNode(ctx, t, written, max(deadline.Sub(a.Clock.Now()), plan.OfferTimeout), abandoned, func(al *api.Allocation, _ *api.Unit) bool {
			return al.Spec.Backfill == nil || al.Spec.Backfill.ID != request.ID || !awaitsAnswer(al)
		})
		answer := api.FindBackfill(al.Status.Backfills, request.ID)
		if answer != nil {
			a.noteAnswer(t, began)
		}
		if answer != nil || err != nil {
			return answer, err
		}
		return nil, ErrNoAnswer // Somebody has overwritten the request, or its answer has dropped off the list.
	}
}

// awaitNode is await for a caller that has a place, which it gives up once the node has had its time to answer.
func (a *Allocator) awaitNode(ctx context.Context, t *turn, al *api.Allocation, timeout time.Duration, abandoned <-chan struct{}, done func(*api.Allocation, *api.Unit) bool) (*api.Allocation, error) {
	began := a.Clock.Now()
	al, err := a.await(ctx, al, min(timeout, plan.OfferTimeout), abandoned, done)
	if !errors.Is(err, ErrNoAnswer) || a.Clock.Since(began) < plan.OfferTimeout {
		return al, err
	}
	a.noteTimeout(t)
	a.queue.leave(t)
	return a.await(ctx, al, timeout-a.Clock.Since(began), abandoned, done)
}

// backfillKey names an Allocation's backfill for seenFor.
func backfillKey(al *api.Allocation) string {
	return "backfill " + string(al.UID) + al.Spec.Backfill.ID
}

// awaitsAnswer reports whether the node has yet to answer an Allocation's backfill, or to confirm that it was restored.
func awaitsAnswer(al *api.Allocation) bool {
	if al.Pending() {
		return al.Offered() && al.Spec.Candidate.Restored
	}
	return al.Spec.Backfill != nil && api.FindBackfill(al.Status.Backfills, al.Spec.Backfill.ID) == nil
}

// isRepeat reports whether the roster that followed a request's revision is the request's own.
func (a *Allocator) isRepeat(ctx context.Context, al *api.Allocation, request api.Backfill) (bool, error) {
	if al.Status.Revision != request.Revision+1 {
		return false, nil
	}
	whole, err := a.Whole(ctx, al)
	if err != nil {
		return false, err
	}
	return string(whole.Roster()) == string(request.JSON()), nil
}

// Whole reads an Allocation again, with its user data.
func (a *Allocator) Whole(ctx context.Context, al *api.Allocation) (*api.Allocation, error) {
	whole := &api.Allocation{}
	switch err := a.Client.Get(ctx, cluster.KeyOf(al), whole); {
	case cluster.IsStale(err), err == nil && (whole.UID != al.UID || whole.Status.End != nil):
		return nil, ErrEnded
	case err != nil:
		return nil, fmt.Errorf("get the Allocation: %w", err)
	}
	return whole, nil
}
