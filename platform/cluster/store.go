package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Key names an object, or a group of objects in an index.
type Key = types.NamespacedName

// KeyOf returns an object's key.
func KeyOf[T client.Object](obj T) Key { return client.ObjectKeyFromObject(obj) }

// Object is a pointer to a Kubernetes object.
type Object interface {
	client.Object
	comparable
}

// Topic is one entry of an index.
type Topic struct {
	Index string
	Key
}

// Store mirrors one kind of object. Unlike an informer's cache, it shows this process's own writes at
// once, and it is back within two seconds of an outage's end.
//
// The objects that it returns are trimmed and shared: never change one.
type Store[T Object] struct {
	client    client.WithWatch
	empty     T
	emptyList client.ObjectList
	namespace string
	selector  labels.Selector
	trim      func(T)         // drops what nobody reads; it may run twice on one object
	topics    func(T) []Topic // the index entries that hold an object
	synced    chan struct{}

	mu       sync.RWMutex
	version  string // how far the watch has come
	objects  map[Key]T
	index    map[Topic]map[Key]T
	handlers map[*func(old, now T)]struct{}
	waiters  map[Topic]map[chan<- struct{}]struct{}
}

func newStore[T Object](c client.WithWatch, empty T, emptyList client.ObjectList) *Store[T] {
	return &Store[T]{
		client: c, empty: empty, emptyList: emptyList, selector: labels.Everything(),
		trim: func(T) {}, topics: func(T) []Topic { return nil }, synced: make(chan struct{}),
		objects: map[Key]T{}, index: map[Topic]map[Key]T{},
		handlers: map[*func(old, now T)]struct{}{}, waiters: map[Topic]map[chan<- struct{}]struct{}{},
	}
}

// Get returns nil for an object that the store has not heard of. See Fetch for certainty.
func (s *Store[T]) Get(key Key) T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.objects[key]
}

// All returns every object, in no order.
func (s *Store[T]) All() []T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.objects))
}

// By returns the objects of one index entry, in no order.
func (s *Store[T]) By(index string, key Key) []T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	entry := s.index[Topic{index, key}]
	return slices.AppendSeq(make([]T, 0, len(entry)), maps.Values(entry))
}

// Count is len(By(index, key)), in constant time.
func (s *Store[T]) Count(index string, key Key) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.index[Topic{index, key}])
}

// Groups returns the keys under which an index holds anything, in no order.
func (s *Store[T]) Groups(index string) (keys []Key) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for topic := range s.index {
		if topic.Index == index {
			keys = append(keys, topic.Key)
		}
	}
	return keys
}

func (s *Store[T]) listed() <-chan struct{} { return s.synced }

func (s *Store[T]) run(ctx context.Context) {
	scope := &client.ListOptions{Namespace: s.namespace, LabelSelector: s.selector}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return s.list(ctx, scope)
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			return s.client.Watch(ctx, s.emptyList, scope, &client.ListOptions{Raw: &raw})
		},
	}
	cache.NewReflectorWithOptions(source, s.empty, feed[T]{s}, cache.ReflectorOptions{
		Backoff: &wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Steps: 3, Cap: time.Second, Jitter: 1},
	}).RunWithContext(ctx)
}

// Newer says whether resource version a is later than b. Any version is later than none.
func Newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return order > 0 || err != nil && a != ""
}
