package allocation

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// The ways in which a request is refused. ErrNoCapacity comes wrapped together with a plan.Shortage.
var (
	ErrNoCapacity   = errors.New("no unit is free")
	ErrOtherRequest = errors.New("the id belongs to another request")
	ErrTerminating  = errors.New("the Workload is Terminating: it gives out no more units, and goes when its matches have ended")
	ErrEndedEarly   = errors.New("the match ended before this call could be answered")
	ErrManyWaiters  = errors.New("no unit is free, and too many callers wait for one")
)

// These limit one namespace's requests that wait for a unit. Each costs two writes, even if it gets none.
const (
	maxWaiters          = 256
	newWaitersPerSecond = 20
)

// Overtime is how long past its wait, or past its turn if that comes later, a request goes on trying units that look free.
const Overtime = 10 * time.Second

type request struct {
	*Allocator
	want             *api.Allocation
	began, waitUntil time.Time
	abandoned        <-chan struct{}
	// unanswered is set once an offer has been taken back without an answer.
	unanswered bool
	// overloaded is set once the turn of a further offer has not come in time.
	overloaded bool
	// stopWaiting is set while the request has a place among the waiters.
	stopWaiting func()
}

// Request returns an Allocated Allocation for want, with its roster, once its unit has its files. want needs a namespace and spec.id,
// and has any user data as text. If the id is known, the result is that Allocation. Otherwise, with spec.join, it may be
// a running match of another id. When the wait is over or abandoned is closed, it returns
// ErrNoCapacity and leaves nothing behind, unless a node has accepted by then. After ErrNoAnswer one has.
//
// ctx should outlast the caller, so that no write is cut off with an unknown result.
func (a *Allocator) Request(ctx context.Context, want *api.Allocation, wait time.Duration, abandoned <-chan struct{}) (*api.Allocation, error) {
	r := &request{Allocator: a, want: want.DeepCopy(), began: a.Clock.Now(), waitUntil: a.Clock.Now().Add(wait), abandoned: abandoned}
	defer func() {
		if r.stopWaiting != nil {
			r.stopWaiting()
		}
	}()
	r.expireAfter(r.waitUntil)
	identify(r.want)
	// Most ids are new, so the lookup is skipped at first. If the id is not new, the create fails.
	lookUp := want.Spec.Join || a.Allocations.Count(cluster.ByID, idOf(want))+a.Units.Count(cluster.ByID, idOf(want)) > 0
	for ; ; lookUp = true {
		al, err := r.createOrShare(ctx, lookUp)
		if err == nil && al.ID() == want.ID() {
			al, err = r.advance(ctx, al)
		}
		if errors.Is(err, ErrEnded) {
			return nil, ErrEndedEarly
		} else if !errors.Is(err, errLookUpID) && !apierrors.IsAlreadyExists(err) {
			return al, err
		}
	}
}

func (r *request) expireAfter(start time.Time) {
	r.want.Spec.Expires = new(metav1.NewMicroTime(start.Add(Overtime).Truncate(time.Microsecond)))
}

// errLookUpID means that the id has to be looked up before the request can go on.
var errLookUpID = errors.New("the id may be known")

// createOrShare creates the Allocation with its first candidate, unless there is one with the id or a match to join.
func (r *request) createOrShare(ctx context.Context, lookUp bool) (*api.Allocation, error) {
	al := r.want.DeepCopy()
	al.Name = namesFor(al.ID())[0]
	if lookUp {
		known, freeName, err := r.Lookup(ctx, al.Namespace, al.ID())
		if err != nil {
			return nil, err
		}
		if known != nil {
			return r.share(ctx, known)
		}
		if match, err := r.joinMatch(ctx, al, r.abandoned); match != nil || err != nil {
			return match, err
		}
		al.Name = freeName
	}
	first, err := r.awaitUnit(ctx, al, r.reserve(al, r.began), patience{r.waitUntil.Sub(r.began) + Overtime, r.began.Add(MaxQueueTime), r.abandoned})
	r.unanswered = r.unanswered || errors.Is(err, ErrNoAnswer)
	switch {
	case first != nil:
		if since, _ := r.picker.silentSince(first.node); since.After(r.waitUntil) {
			r.expireAfter(since)
		}
		al.Spec.Candidate, al.Spec.Expires = first.candidate.DeepCopy(), r.want.Spec.Expires.DeepCopy()
	case err != nil && !errors.Is(err, ErrNoAnswer):
		return nil, err
	case err == nil && r.mayWait():
		if !r.startWaiting() {
			return nil, ErrManyWaiters
		}
	case !lookUp:
		return nil, errLookUpID
	default:
		return nil, r.refusal()
	}
	metav1.SetMetaDataAnnotation(&al.ObjectMeta, requestAnnotation, digestOf(al.Spec.JSON()))
	al, err = r.Allocations.Create(ctx, al)
	r.offered(first, al)
	return al, err
}

// offerAgain takes the step Pick. It does nothing if the Allocation changes, or the request expires, before its turn.
func (r *request) offerAgain(ctx context.Context, al *api.Allocation) error {
	r.picker.noteFailure(al)
	next, err := r.awaitUnit(ctx, al, r.reserve(al, r.began), patience{MaxQueueTime, r.want.Spec.Expires.Time, r.abandoned})
	switch {
	case errors.Is(err, ErrOverloaded):
		r.overloaded = true
	case errors.Is(err, ErrNoAnswer):
		r.unanswered = true
	case err != nil:
		return err
	case r.newest(al) != al:
		r.cancel(next)
	default:
		return r.offer(ctx, al, next)
	}
	return nil
}

// startWaiting takes a place among the namespace's waiters, and reports whether there was one.
func (r *request) startWaiting() bool {
	if r.stopWaiting != nil {
		return true
	}
	var ok bool
	r.stopWaiting, ok = r.waiters.Take(r.want.Namespace, 1)
	return ok && r.newWaiters.Allow(r.want.Namespace)
}

// mayWait reports whether the request goes on when no unit is free.
func (r *request) mayWait() bool { return r.Clock.Now().Before(r.waitUntil) && !r.terminating(r.want) }

// refusal says why the request got no unit.
func (r *request) refusal() error {
	if r.terminating(r.want) {
		return ErrTerminating
	} else if r.overloaded {
		return ErrOverloaded
	}
	why := r.whyNoUnit(r.want)
	if r.unanswered {
		why = plan.NodesSilent
	}
	return fmt.Errorf("%w: %w", ErrNoCapacity, why)
}

// share takes a Pending Allocation over if this request will wait longer than the one that has it. Only the request
// whose expiry an Allocation carries may give it up.
func (r *request) share(ctx context.Context, known *api.Allocation) (*api.Allocation, error) {
	switch {
	case r.Over(known):
		return nil, r.clearAway(ctx, known)
	case !sameRequest(known, r.want):
		return nil, ErrOtherRequest
	}
	if !known.Pending() || known.Spec.Expires == nil || !known.Spec.Expires.Before(r.want.Spec.Expires) {
		return known, nil
	}
	if known.Spec.Candidate == nil && !r.startWaiting() {
		return nil, ErrManyWaiters
	}
	al, err := r.Allocations.Patch(ctx, known, func(al *api.Allocation) { al.Spec.Expires = r.want.Spec.Expires })
	if cluster.IsStale(err) {
		return nil, errLookUpID
	}
	return al, err
}

// clearAway waits until the Allocation of a match that is over has gone, after which its id can be used again.
func (r *request) clearAway(ctx context.Context, al *api.Allocation) error {
	next, err := r.decide(ctx, al, false)
	if err == nil {
		err = r.perform(ctx, next)
	}
	if err == nil || cluster.IsStale(err) {
		_, err = r.await(ctx, al, 100*time.Millisecond, nil, func(*api.Allocation, *api.Unit) bool { return false })
	}
	switch {
	case !errors.Is(err, ErrEnded) && !errors.Is(err, ErrNoAnswer):
		return err
	case r.expired(), al.DeletionTimestamp != nil: // Somebody's finalizer holds it.
		return errContended
	}
	return errLookUpID
}

// advance takes a Pending Allocation's steps until its unit has its files, or it is given up or deleted by somebody else.
func (r *request) advance(ctx context.Context, al *api.Allocation) (*api.Allocation, error) {
	wake, workload := make(chan struct{}, 1), cluster.WorkloadOfAllocation(al)
	defer r.Allocations.Notify(cluster.IndexKey{Key: cluster.KeyOf(al)}, wake)()
	defer r.Units.Notify(cluster.IndexKey{Index: cluster.Free, Key: workload}, wake)()
	if al.Spec.Join {
		defer r.Units.Notify(cluster.IndexKey{Index: cluster.Open, Key: workload}, wake)()
	}
	abandoned, fresh := r.abandoned, al.Pending()

	for giveUp := false; al.Pending(); {
		latest, err := r.latest(ctx, al)
		if err != nil {
			return nil, err
		} else if latest == nil && al.Offered() && al.Spec.Candidate.Restored && !r.expired() {
			return nil, errLookUpID // Its match had been released after all.
		} else if latest == nil {
			return nil, r.refusal()
		} else if al = latest; !al.Pending() {
			break
		}
		giveUp = giveUp || r.expired()
		if giveUp && al.Offered() && al.Spec.Candidate.Restored {
			return nil, ErrNoAnswer
		} else if giveUp && !al.Spec.Expires.Equal(r.want.Spec.Expires) {
			return nil, r.refusal() // A later request has taken the Allocation over.
		}
		next, err := r.decide(ctx, al, giveUp)
		if err == nil && next.step == plan.Pick && al.Spec.Expires.Equal(r.want.Spec.Expires) && len(r.joinable(al)) > 0 {
			// A match has opened meanwhile.
			var match *api.Allocation
			if match, err = r.joinMatch(ctx, al, abandoned); match != nil {
				if err = r.Allocations.Delete(ctx, al); err == nil {
					return match, nil
				}
			}
		}
		if err == nil {
			r.unanswered = r.unanswered || next.step != plan.Wait && al.Offered()
			if next.step == plan.Pick {
				err = r.offerAgain(ctx, al)
			} else {
				err = r.perform(ctx, next)
			}
		}
		switch {
		case err == nil && next.step == plan.Delete && al.Spec.Candidate != nil && al.Spec.Candidate.Restored && !giveUp:
			return nil, errLookUpID
		case err == nil && next.step == plan.Delete:
			return nil, r.refusal()
		case errors.Is(err, ErrNoCapacity) && !r.mayWait():
			giveUp = true
			continue
		case err != nil && !errors.Is(err, ErrNoCapacity) && !cluster.IsStale(err):
			return nil, err
		}
		// Not everything is an event: deadlines pass, and a unit can become free without a change to its Unit.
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
	if al.Status.Phase == api.Joined {
		return r.Follow(ctx, al)
	}
	r.noteMatch(al)
	if err := r.AwaitFiles(ctx, al, max(r.want.Spec.Expires.Sub(r.Clock.Now()), plan.OfferTimeout), r.abandoned); err != nil {
		return al, err
	}
	// An eviction got in ahead of the shield. The match is ended now, so that a repeat of the call gets another unit.
	if pod := r.podOf(al); fresh && pod != nil && pod.DeletionTimestamp != nil && !al.Spec.Candidate.Restored {
		if err := r.perform(ctx, nextStep{Allocation: al, step: plan.End, end: &api.End{Reason: api.EndDrained}}); err != nil && !cluster.IsStale(err) {
			return nil, err
		}
		return nil, ErrEnded
	}
	return r.withRoster(ctx, al)
}

// withRoster puts back the user data that the store has dropped. That takes a read only if it is not the request's.
func (r *request) withRoster(ctx context.Context, al *api.Allocation) (*api.Allocation, error) {
	restored := al.Annotations[restoredAnnotation] != ""
	if al.Status.Revision == 1 && al.Status.ObservedUserData == r.want.Spec.Digest() && !restored {
		al = al.DeepCopy()
		al.Spec.UserData = r.want.Spec.UserData
		return al, nil
	}
	al, err := r.Whole(ctx, al)
	if err == nil && restored && al.Status.Revision == 1 && digestOf(al.Roster()) != digestOf(r.want.Spec.JSON()) {
		return nil, ErrOtherRequest
	}
	return al, err
}

func (r *request) expired() bool {
	select {
	case <-r.abandoned:
		return true
	default:
		return r.Clock.Now().After(r.want.Spec.Expires.Time)
	}
}
