package kube

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
)

// Units follows the Units that name this node, in one watch. It leaves out the stopped ones, of which a node can have
// thousands, each with its user data.
type Units struct {
	cache *Cache[*api.Unit, *api.Unit]

	mu     sync.Mutex
	byName map[types.NamespacedName]*api.Unit // nil until a complete list has arrived
}

// NewUnits returns Units that know nothing until they run.
func NewUnits(c *Client) *Units {
	match := metav1.ListOptions{FieldSelector: "spec.stopped!=true,spec.node=" + c.Node}
	return &Units{cache: NewCache(c, c.units(""), match, DropManagedFields[*api.Unit], notify.New())}
}

// Run follows the Units until ctx ends. It calls listed after the first list, and changed for each Unit that has come,
// gone or changed.
func (u *Units) Run(ctx context.Context, listed func(), changed func(types.NamespacedName)) {
	u.cache.follow(ctx, func(all map[types.UID]*api.Unit) {
		now := make(map[types.NamespacedName]*api.Unit, len(all))
		for _, unit := range all {
			now[types.NamespacedName{Namespace: unit.Namespace, Name: unit.Name}] = unit
		}
		u.mu.Lock()
		before := u.byName
		u.byName = now
		u.mu.Unlock()
		announce(before, now, func(a, b *api.Unit) bool { return a == b }, listed, changed)
	})
}

func (u *Units) get(name types.NamespacedName) (unit *api.Unit, listed bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.byName[name], u.byName != nil
}

// bindingWait is how long the controller gets to name the node in the Unit of a new pod. The kubelet needs longer
// before it looks for the unit's directory.
const bindingWait = 100 * time.Millisecond

// ownWatch follows one Unit by its name, while the node's watch lacks it. Without it a pod could not start while the
// controller is down, and a Unit of another node could not be told from none.
type ownWatch struct {
	*Cache[*api.Unit, *api.Unit]
	stop func()
}

func (r *Reporter) startOwnWatch(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	cache, delay := NewCache(r.client, r.client.units(r.name.Namespace), Named(r.name.Name), DropManagedFields[*api.Unit], r.changed), r.ownWatchDelay
	cache.perUnit = true
	var running sync.WaitGroup
	running.Go(func() {
		if notify.Sleep(ctx, delay) {
			cache.Run(ctx)
		}
	})
	r.own, r.ownWatchDelay = &ownWatch{cache, func() { cancel(); running.Wait() }}, 0
}

// Close ends the watch that the Reporter may have.
func (r *Reporter) Close() {
	if r.own != nil {
		r.own.stop()
		r.own = nil
	}
}

// Object returns the newest Unit of the pod's name, or nil if there is none. known is false until the API server
// has said which. It may start a watch, which lasts until ctx ends at the latest.
func (r *Reporter) Object(ctx context.Context) (object *api.Unit, known bool) {
	object, listed := r.units.get(r.name)
	if object == nil && listed && r.own == nil {
		r.startOwnWatch(ctx)
	}
	known = object != nil
	if r.own != nil {
		items, shared := r.own.Snapshot(), object
		for _, item := range items {
			if shared == nil {
				object = item
			} else if r.ahead == nil || isNewer(item, r.ahead) {
				r.ahead = item
			}
		}
		if known = known || items != nil; shared != nil {
			r.Close()
		}
	}
	if object != nil && r.ahead != nil && isNewer(r.ahead, object) {
		return r.ahead, true
	}
	r.ahead = nil
	return object, known
}
