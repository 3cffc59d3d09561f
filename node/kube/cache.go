package kube

import (
	"context"
	"maps"
	"math"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"zaroz.dev/zaroz/internal/notify"
)

// Resource is a typed client of client-go, whose lists have the type L.
type Resource[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Cache follows a set of objects, and keeps a V of each. Unlike an informer it never starts from a stale list,
// which could make a live pod look deleted, and it is back within seconds of an outage's end.
type Cache[O metav1.Object, V any] struct {
	client  *Client
	list    cache.ListWithContextFunc
	watch   cache.WatchFuncWithContext
	match   metav1.ListOptions
	keep    func(O) V
	changed notify.Notifier
	// perUnit is set for a watch that each unit may have. Those resume one by one, and share a limit on log lines.
	perUnit bool

	mu    sync.Mutex
	items map[types.UID]V
}

// NewCache returns a Cache of the objects that match the selectors in match. It notifies changed of each list,
// and of each change in what it keeps.
func NewCache[O metav1.Object, V any, L runtime.Object](c *Client, from Resource[L], match metav1.ListOptions, keep func(O) V, changed notify.Notifier) *Cache[O, V] {
	list := func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return from.List(ctx, o) }
	return &Cache[O, V]{client: c, list: list, watch: from.Watch, match: match, keep: keep, changed: changed}
}

// Named matches the one object with that name.
func Named(name string) metav1.ListOptions { return metav1.SingleObject(metav1.ObjectMeta{Name: name}) }

// DropManagedFields is a keep function for NewCache that keeps all the rest of an object.
func DropManagedFields[O metav1.Object](o O) O {
	o.SetManagedFields(nil)
	return o
}

// listThenWatch keeps the reflector from streaming its first list, so that every list goes through the function in Run.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// Run follows the objects until ctx ends. A watch that is cut off resumes where it was. After any other error, the
// objects are listed again.
func (c *Cache[O, V]) Run(ctx context.Context) {
	resuming := false
	source := listThenWatch{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			c.client.waitUntilReachable(ctx, false)
			resuming = false
			return c.list(ctx, c.match)
		},
		WatchFuncWithContext: func(ctx context.Context, asked metav1.ListOptions) (watch.Interface, error) {
			c.client.waitUntilReachable(ctx, resuming && c.perUnit)
			resuming = true
			// The reflector's timeout is left out, since the server's own is six times as long.
			options := c.match
			options.ResourceVersion, options.AllowWatchBookmarks = asked.ResourceVersion, true
			return c.watch(ctx, options)
		},
	}}
	limit := &rate.Sometimes{Interval: time.Minute}
	if c.perUnit {
		limit = &c.client.unitWatchErrors
	}
	log := funcr.New(func(_, detail string) {
		if ctx.Err() == nil {
			limit.Do(func() {
				c.client.log.Warn("a watch has failed; trying again", "selector", c.match.FieldSelector+c.match.LabelSelector, "detail", detail)
			})
		}
	}, funcr.Options{})
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: 2 * time.Second, Steps: math.MaxInt}
	cache.NewReflectorWithOptions(source, *new(O), store[O, V]{c}, cache.ReflectorOptions{Backoff: &backoff}).RunWithContext(logr.NewContext(ctx, log))
}

// follow runs the Cache until ctx ends, and hands apply a Snapshot after each change. Nothing else may wait for the
// Cache's notifier.
func (c *Cache[O, V]) follow(ctx context.Context, apply func(map[types.UID]V)) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { c.Run(ctx) })
	for c.changed.Wait(ctx, 0) {
		apply(c.Snapshot())
	}
}

// announce calls listed if there was no index before, and changed for each key in which two indexes differ.
func announce[K comparable, V any](before, now map[K]V, equal func(a, b V) bool, listed func(), changed func(K)) {
	if before == nil {
		listed()
	}
	for key, value := range now {
		if !equal(before[key], value) {
			changed(key)
		}
	}
	for key := range before {
		if _, stays := now[key]; !stays {
			changed(key)
		}
	}
}

// Snapshot returns nil until a complete list has arrived.
func (c *Cache[O, V]) Snapshot() map[types.UID]V {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.items)
}

// store is a Cache as the reflector sees it.
type store[O metav1.Object, V any] struct{ *Cache[O, V] }

func (s store[O, V]) edit(change func() (changed bool)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if change() {
		s.changed.Notify()
	}
	return nil
}

func (s store[O, V]) put(item any) (changed bool) {
	uid, value := item.(O).GetUID(), s.keep(item.(O))
	if old, known := s.items[uid]; known && reflect.DeepEqual(old, value) {
		return false
	}
	s.items[uid] = value
	return true
}

func (s store[O, V]) Add(item any) error    { return s.edit(func() bool { return s.put(item) }) }
func (s store[O, V]) Update(item any) error { return s.Add(item) }
func (s store[O, V]) Resync() error         { return nil }

func (s store[O, V]) Delete(item any) error {
	return s.edit(func() bool {
		delete(s.items, item.(O).GetUID())
		return true
	})
}

func (s store[O, V]) Replace(items []any, _ string) error {
	return s.edit(func() bool {
		s.items = make(map[types.UID]V, len(items))
		for _, item := range items {
			s.put(item)
		}
		return true
	})
}
