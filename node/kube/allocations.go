package kube

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
)

// Allocations follows the Allocations whose candidate is on this node.
type Allocations struct {
	cache *Cache[*api.Allocation, *api.Allocation]

	mu    sync.Mutex
	byPod map[types.UID][]*api.Allocation // nil until a complete list has arrived
	// ended holds each pod's last Allocation with an end. That object is deleted at once, perhaps before the unit's loop
	// has looked, and a mere deletion releases nothing.
	ended map[types.UID]endedAllocation
}

type endedAllocation struct {
	*api.Allocation
	seen time.Time
}

// endedTime is how long an end is kept. A unit that misses it is released through its Unit.
const endedTime = time.Minute

func (a *Allocations) keep(al *api.Allocation) *api.Allocation {
	if c := al.Spec.Candidate; c != nil && al.Status.End != nil {
		al.DropUserData()
		a.mu.Lock()
		defer a.mu.Unlock()
		a.ended[c.PodUID] = endedAllocation{al, time.Now()}
	}
	return DropManagedFields(al)
}

// NewAllocations returns Allocations that know nothing until they run.
func NewAllocations(c *Client) *Allocations {
	match := metav1.ListOptions{FieldSelector: "spec.candidate.node=" + c.Node}
	a := &Allocations{ended: map[types.UID]endedAllocation{}}
	a.cache = NewCache(c, c.allocations(""), match, a.keep, notify.New())
	list := a.cache.list
	a.cache.list = func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
		all, err := list(ctx, o)
		if apierrors.IsNotFound(err) {
			return &api.AllocationList{}, nil // Units must be served while the CRD is gone, too.
		}
		return all, err
	}
	return a
}

// Run follows the Allocations until ctx ends. It calls listed after the first list, and changed for each pod whose
// Allocations have changed.
func (a *Allocations) Run(ctx context.Context, listed func(), changed func(pod types.UID)) {
	a.cache.follow(ctx, func(all map[types.UID]*api.Allocation) {
		now := map[types.UID][]*api.Allocation{}
		for _, al := range all {
			if c := al.Spec.Candidate; c != nil {
				now[c.PodUID] = append(now[c.PodUID], al)
			}
		}
		for _, offers := range now {
			slices.SortFunc(offers, func(a, b *api.Allocation) int {
				return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
			})
		}
		a.mu.Lock()
		maps.DeleteFunc(a.ended, func(_ types.UID, e endedAllocation) bool { return time.Since(e.seen) > endedTime })
		for pod, e := range a.ended {
			now[pod] = append(slices.DeleteFunc(now[pod], func(al *api.Allocation) bool { return al.UID == e.UID }), e.Allocation)
		}
		before := a.byPod
		a.byPod = now
		a.mu.Unlock()
		announce(before, now, slices.Equal, listed, changed)
	})
}

// of returns a pod's Allocations, oldest first. One in another namespace, or for another unit, has no right to the pod.
func (a *Allocations) of(unit types.NamespacedName, pod types.UID) (offers []*api.Allocation, known bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	foreign := func(al *api.Allocation) bool {
		return al.Namespace != unit.Namespace || al.Spec.Candidate.Unit != unit.Name
	}
	return slices.DeleteFunc(slices.Clone(a.byPod[pod]), foreign), a.byPod != nil
}
