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
)

// Overtime is how long past its wait a request goes on trying units that look free.
const Overtime = 10 * time.Second

type request struct {
	*Allocator
	want      *api.Allocation
	waitUntil time.Time
	abandoned <-chan struct{}
}

// Request returns the Allocated form of want, which needs a namespace and spec.id. If the id is known it
// joins that Allocation. When the wait is over or abandoned is closed, it returns ErrNoCapacity and leaves
// nothing behind, unless a node has accepted by then.
//
// ctx should outlast the caller, so that no write is cut off with an unknown result.
func (a *Allocator) Request(ctx context.Context, want *api.Allocation, wait time.Duration, abandoned <-chan struct{}) (*api.Allocation, error) {
	r := request{a, want.DeepCopy(), time.Now().Add(wait), abandoned}
	r.want.Spec.Expires = new(metav1.NewMicroTime(r.waitUntil.Add(Overtime).Truncate(time.Microsecond)))
	// A new id is the rule, and the create itself tells if it is not.
	ask := a.Allocations.Count(cluster.ByID, cluster.Key{Namespace: want.Namespace, Name: want.ID()}) > 0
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
func (r request) open(ctx context.Context, ask bool) (*api.Allocation, error) {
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
	al.Spec.Candidate = r.claim(al)
	if al.Spec.Candidate == nil && !time.Now().Before(r.waitUntil) {
		if !ask {
			return nil, errUnsure
		}
		return nil, ErrNoCapacity
	}
	candidate := al.Spec.Candidate
	al, err := r.Allocations.Create(ctx, al)
	if err != nil {
		r.unclaim(r.want.Namespace, candidate)
	}
	return al, err
}

// join takes a Pending Allocation over if this request will wait for longer. Only the request whose expiry
// it carries may give it up.
func (r request) join(ctx context.Context, known *api.Allocation) (*api.Allocation, error) {
	if !sameRequest(known, r.want) {
		return nil, ErrOtherRequest
	}
	if known.Status.Phase == api.Allocated || known.Spec.Expires == nil || !known.Spec.Expires.Before(r.want.Spec.Expires) {
		return known, nil
	}
	al, err := r.Allocations.Patch(ctx, known, func(al *api.Allocation) { al.Spec.Expires = r.want.Spec.Expires })
	if cluster.Stale(err) {
		return nil, errUnsure
	}
	return al, err
}
