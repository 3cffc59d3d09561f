package node

import (
	"context"
	"maps"
	"math"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

var watchBackoff = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: 2 * time.Second, Steps: math.MaxInt}

// object is a Kubernetes object.
type object interface {
	runtime.Object
	metav1.Object
}

// source is a set of objects on the API server.
type source struct {
	client              rest.Interface
	resource, namespace string
	labels, fields      string
}

// feed mirrors a source, keeping of each object O only a V. Unlike an informer it never starts from a
// stale list, which could make a live pod look deleted, and it is back within seconds of an outage.
type feed[O object, V any] struct {
	keep    func(O) V
	changed bell

	mu    sync.Mutex
	items map[types.UID]V // nil until a complete list has arrived
}

// run follows the source until ctx ends.
func (f *feed[O, V]) run(ctx context.Context, c *cluster, s source) {
	inner := cache.NewFilteredListWatchFromClient(s.client, s.resource, s.namespace, func(o *metav1.ListOptions) {
		o.LabelSelector, o.FieldSelector = s.labels, s.fields
	})
	lw := plainListWatch{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			c.reach.await(ctx)
			return inner.ListWithContext(ctx, metav1.ListOptions{})
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			c.reach.await(ctx)
			return inner.WatchWithContext(ctx, o)
		},
	}}
	var zero O
	cache.NewReflectorWithOptions(lw, zero, f, cache.ReflectorOptions{Name: s.resource, Backoff: new(watchBackoff)}).RunWithContext(ctx)
}

// plainListWatch has the reflector list and then watch, so that the list above is the only way in.
type plainListWatch struct{ *cache.ListWatch }

func (plainListWatch) IsWatchListSemanticsUnSupported() bool { return true }

// snapshot returns nil until a complete list has arrived.
func (f *feed[O, V]) snapshot() map[types.UID]V {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.items)
}

func (f *feed[O, V]) edit(change func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.changed.ring()
	return nil
}

func (f *feed[O, V]) put(item any) { f.items[item.(O).GetUID()] = f.keep(item.(O)) }

func (f *feed[O, V]) Add(item any) error    { return f.edit(func() { f.put(item) }) }
func (f *feed[O, V]) Update(item any) error { return f.Add(item) }
func (f *feed[O, V]) Resync() error         { return nil }

func (f *feed[O, V]) Delete(item any) error {
	return f.edit(func() { delete(f.items, item.(O).GetUID()) })
}

func (f *feed[O, V]) Replace(items []any, _ string) error {
	return f.edit(func() {
		f.items = make(map[types.UID]V, len(items))
		for _, item := range items {
			f.put(item)
		}
	})
}

// whole keeps an object but for the record of who wrote which field.
func whole[O object](o O) O {
	o.SetManagedFields(nil)
	return o
}
