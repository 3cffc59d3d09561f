package allocation

import (
	"context"
	"errors"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// drive makes a Pending Allocation's moves until it is Allocated, given up, or deleted by somebody else.
func (r *request) drive(ctx context.Context, al *api.Allocation) (*api.Allocation, error) {
	wake := make(chan struct{}, 1)
	defer r.Allocations.Notify(cluster.IndexKey{Key: cluster.KeyOf(al)}, wake)()
	defer r.Units.Notify(cluster.IndexKey{Index: cluster.Free, Key: workloadOf(al)}, wake)()
	unwatch := func() {}
	defer func() { unwatch() }()
	abandoned := r.abandoned

	for giveUp := false; ; {
		latest, err := r.latest(ctx, al)
		switch {
		case err != nil:
			return nil, err
		case latest == nil:
			return nil, r.refusal()
		case latest.Status.Phase == api.Allocated:
			return latest, nil
		}
		al = latest
		unwatch()
		unwatch = r.Units.Notify(cluster.IndexKey{Key: candidateOf(al)}, wake)

		giveUp = giveUp || r.over()
		if giveUp && !al.Spec.Expires.Equal(r.want.Spec.Expires) {
			return nil, r.refusal()
		}
		p, err := r.assess(ctx, al, giveUp)
		if err == nil {
			p.userData = &r.want.Spec.UserData
			err = r.perform(ctx, p)
		}
		switch {
		case err == nil && p.move == plan.Delete:
			return nil, r.refusal()
		case errors.Is(err, ErrNoCapacity) && !r.mayWait():
			giveUp = true
			continue
		case err != nil && !errors.Is(err, ErrNoCapacity) && !cluster.IsStale(err):
			return nil, err
		}
		// The pause is for the deadlines, and for what frees a unit without a change to it.
		pause := 100 * time.Millisecond
		if left := r.waitUntil.Sub(r.Clock.Now()); al.Spec.Candidate == nil && left > 0 && errors.Is(err, ErrNoCapacity) {
			pause = min(left, time.Second)
		}
		select {
		case <-wake:
		case <-r.Clock.After(pause):
		case <-abandoned:
			abandoned = nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// latest returns the newest version of al that this replica knows, or nil once it has been deleted.
func (r *request) latest(ctx context.Context, al *api.Allocation) (*api.Allocation, error) {
	now := r.Allocations.Get(cluster.KeyOf(al))
	var err error
	if now == nil || cluster.IsNewer(al.ResourceVersion, now.ResourceVersion) {
		now, err = r.Allocations.Fetch(ctx, cluster.KeyOf(al))
	}
	if now == nil || now.UID != al.UID {
		return nil, err
	}
	return now, nil
}

func (r *request) over() bool {
	select {
	case <-r.abandoned:
		return true
	default:
		return r.Clock.Now().After(r.want.Spec.Expires.Time)
	}
}
