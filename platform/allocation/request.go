package allocation

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// The ways in which a request is refused.
var (
	ErrNoCapacity   = errors.New("no unit is free")
	ErrOtherRequest = errors.New("the id belongs to another request")
	ErrTerminating  = errors.New("the Workload is Terminating: it gives out no more units, and goes when its matches have ended")
	ErrManyWaiters  = errors.New("no unit is free, and too many callers wait for one")
)

// The limits on one namespace's requests that find no unit and wait. Each costs two writes even if it gets none.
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

// Request returns the Allocated form of want, which needs a namespace and spec.id, and any user data as text.
// If the id is known it joins that Allocation. When the wait is over or abandoned is closed, it returns
// ErrNoCapacity and leaves nothing behind, unless a node has accepted by then.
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
	// A new id is the rule, and the create itself tells if it is not.
	ask := a.Allocations.Count(cluster.ByID, idOf(want))+a.Units.Count(cluster.ByID, idOf(want)) > 0
	for ; ; ask = true {
		al, err := r.open(ctx, ask)
		switch {
		case errors.Is(err, errUnsure), apierrors.IsAlreadyExists(err):
		case err != nil:
			return nil, err
		case al.Status.Phase == api.Allocated:
			return al, nil
		default:
			return r.drive(ctx, al)
		}
	}
}

var errUnsure = errors.New("the id may be known")

// open creates the Allocation, with its first candidate, or joins the one that has the id.
func (r *request) open(ctx context.Context, ask bool) (*api.Allocation, error) {
	al := r.want.DeepCopy()
	al.Name = namesFor(al.ID())[0]
	if ask {
		known, vacant, err := r.Lookup(ctx, al.Namespace, al.ID())
		if err != nil {
			return nil, err
		}
		if known != nil {
			return r.join(ctx, known)
		}
		al.Name = vacant
	}
	al.Spec.Candidate = r.picker.pick(al)
	switch {
	case al.Spec.Candidate != nil:
	case r.mayWait():
		if !r.startWaiting() {
			return nil, ErrManyWaiters
		}
	case !ask:
		return nil, errUnsure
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

// join takes a Pending Allocation over if this request will wait for longer. Only the request whose expiry
// it carries may give it up.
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
		return nil, errUnsure
	}
	return al, err
}
