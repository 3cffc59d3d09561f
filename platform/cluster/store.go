package cluster

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/resourceversion"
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

// IndexKey names one entry of an index.
type IndexKey struct {
	Index string
	Key
}

// Store is a cache of one kind of object. Unlike an informer's cache, it shows this process's own writes at once, and
// it is current again within two seconds of the end of an outage.
//
// The objects that it returns are trimmed and shared, so never change one.
type Store[T Object] struct {
	client    client.WithWatch
	empty     T
	emptyList client.ObjectList
	namespace string
	selector  labels.Selector
	fields    fields.Selector    // may be nil
	trim      func(T)            // removes the fields that nobody reads; it may run twice on one object
	indexKeys func(T) []IndexKey // the index entries that hold an object
	synced    chan struct{}
	deleted   *cache.Expiring // by UID, the version of each object that was deleted lately

	mu       sync.RWMutex
	version  string // the resource version that the watch has reached
	objects  map[Key]T
	index    map[IndexKey]map[Key]T
	handlers map[*func(old, now T)]struct{}
	waiters  map[IndexKey]map[chan<- struct{}]struct{}
}

func newStore[T Object](c client.WithWatch, empty T, emptyList client.ObjectList) *Store[T] {
	return &Store[T]{
		client: c, empty: empty, emptyList: emptyList, selector: labels.Everything(),
		trim: func(T) {}, indexKeys: func(T) []IndexKey { return nil }, synced: make(chan struct{}), deleted: cache.NewExpiring(),
		objects: map[Key]T{}, index: map[IndexKey]map[Key]T{},
		handlers: map[*func(old, now T)]struct{}{}, waiters: map[IndexKey]map[chan<- struct{}]struct{}{},
	}
}

// Get returns nil for an object that is not in the store. Use Fetch to be certain that it does not exist.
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
	entry := s.index[IndexKey{index, key}]
	return slices.AppendSeq(make([]T, 0, len(entry)), maps.Values(entry))
}

// Count returns len(By(index, key)) in constant time.
func (s *Store[T]) Count(index string, key Key) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.index[IndexKey{index, key}])
}

// IndexKeys returns the keys under which an index holds anything, in no order.
func (s *Store[T]) IndexKeys(index string) (keys []Key) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for entry := range s.index {
		if entry.Index == index {
			keys = append(keys, entry.Key)
		}
	}
	return keys
}

func (s *Store[T]) listed() <-chan struct{} { return s.synced }

// IsNewer reports whether resource version a is later than b. Any version is later than none.
func IsNewer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return order > 0 || err != nil && a != ""
}

// Notify sends on wake, without blocking, whenever an object enters an index entry or changes in it. An entry without
// an Index stands for the one object with that key, and its deletion counts too.
func (s *Store[T]) Notify(entry IndexKey, wake chan<- struct{}) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	addTo(s.waiters, entry, wake, struct{}{})
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		removeFrom(s.waiters, entry, wake)
	}
}

func (s *Store[T]) wake(entry IndexKey) {
	for waiter := range s.waiters[entry] {
		select {
		case waiter <- struct{}{}:
		default:
		}
	}
}

// subscribe calls handle for each stored object, and then for each change. One of old and now may be nil. handle runs
// under the store's lock, so it must not use any store.
func (s *Store[T]) subscribe(handle func(old, now T)) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var none T
	for _, obj := range s.objects {
		handle(none, obj)
	}
	s.handlers[&handle] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.handlers, &handle)
	}
}
