package allocation

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

// The ways in which a request is refused.
var (
	ErrNoCapacity   = errors.New("no unit is free")
	ErrOtherRequest = errors.New("the id belongs to another request")
	ErrTerminating  = errors.New("the Workload is Terminating: it gives out no more units, and goes when its matches have ended")
	ErrManyWaiters  = errors.New("no unit is free, and too many callers wait for one")
)

// These limit one namespace's requests that wait for a unit. Each costs two writes, even if it gets none.
const (
	maxWaiters          = 256
	newWaitersPerSecond = 20
)

// Overtime is how long past its wait a request goes on trying units that look free.
const Overtime = 10 * time.Second

type request struct {
	*Allocator
	want      *api.Allocation
	waitUntil time.Time
	abandoned <-chan struct{}
	// stopWaiting is set while the request has a place among the waiters.
	stopWaiting func()
}

// Request returns an Allocated Allocation for want, which needs a namespace and spec.id, and has any user data as text.
// If the id is known, it joins that Allocation. When the wait is over or abandoned is closed, it returns ErrNoCapacity
// and leaves nothing behind, unless a node has accepted by then.
//
// ctx should outlast the caller, so that no write is cut off with an unknown result.
func (a *Allocator) Request(ctx context.Context, want *api.Allocation, wait time.Duration, abandoned <-chan struct{}) (*api.Allocation, error) {
	r := &request{Allocator: a, want: want.DeepCopy(), waitUntil: a.Clock.Now().Add(wait), abandoned: abandoned}
	defer func() {
		if r.stopWaiting != nil {
			r.stopWaiting()
		}
	}()
	r.want.Spec.Expires = new(metav1.NewMicroTime(r.waitUntil.Add(Overtime).Truncate(time.Microsecond)))
	// Most ids are new, so the lookup is skipped at first. If the id is not new, the create fails.
	lookUp := a.Allocations.Count(cluster.ByID, idOf(want))+a.Units.Count(cluster.ByID, idOf(want)) > 0
	for ; ; lookUp = true {
		al, err := r.createOrJoin(ctx, lookUp)
		switch {
		case errors.Is(err, errLookUpID), apierrors.IsAlreadyExists(err):
		case err != nil:
			return nil, err
		case al.Status.Phase == api.Allocated:
			return al, nil
		default:
			return r.advance(ctx, al)
		}
	}
}

// errLookUpID means that the id has to be looked up before the request can go on.
var errLookUpID = errors.New("the id may be known")

// createOrJoin creates the Allocation, with its first candidate, or joins the one that has the id.
func (r *request) createOrJoin(ctx context.Context, lookUp bool) (*api.Allocation, error) {
	al := r.want.DeepCopy()
	al.Name = namesFor(al.ID())[0]
	if lookUp {
		known, freeName, err := r.Lookup(ctx, al.Namespace, al.ID())
		if err != nil {
			return nil, err
		}
		if known != nil {
			return r.join(ctx, known)
		}
		al.Name = freeName
	}
	al.Spec.Candidate = r.picker.pick(al)
	switch {
	case al.Spec.Candidate != nil:
	case r.mayWait():
		if !r.startWaiting() {
			return nil, ErrManyWaiters
		}
	case !lookUp:
		return nil, errLookUpID
	default:
		return nil, r.refusal()
	}
	candidate := al.Spec.Candidate
	al, err := r.Allocations.Create(ctx, al)
	if err != nil {
		r.picker.unpick(r.want.Namespace, candidate)
	}
	return al, err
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
	}
	return ErrNoCapacity
}

// join takes a Pending Allocation over if this request will wait longer than the one that has it. Only the request
// whose expiry an Allocation carries may give it up.
func (r *request) join(ctx context.Context, known *api.Allocation) (*api.Allocation, error) {
	if !sameRequest(known, r.want) {
		return nil, ErrOtherRequest
	}
	if known.Status.Phase == api.Allocated || known.Spec.Expires == nil || !known.Spec.Expires.Before(r.want.Spec.Expires) {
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

// advance takes a Pending Allocation's steps until it is Allocated, given up, or deleted by somebody else.
func (r *request) advance(ctx context.Context, al *api.Allocation) (*api.Allocation, error) {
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

		giveUp = giveUp || r.expired()
		if giveUp && !al.Spec.Expires.Equal(r.want.Spec.Expires) {
			return nil, r.refusal() // A later request has taken the Allocation over.
		}
		next, err := r.decide(ctx, al, giveUp)
		if err == nil {
			next.userData = &r.want.Spec.UserData
			err = r.perform(ctx, next)
		}
		switch {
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

func (r *request) expired() bool {
	select {
	case <-r.abandoned:
		return true
	default:
		return r.Clock.Now().After(r.want.Spec.Expires.Time)
	}
}
