package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (s *Store[T]) run(ctx context.Context) {
	scope := &client.ListOptions{Namespace: s.namespace, LabelSelector: s.selector, FieldSelector: s.fields}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return s.list(ctx, scope)
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			return s.client.Watch(ctx, s.emptyList, scope, &client.ListOptions{Raw: &raw})
		},
	}
	cache.NewReflectorWithOptions(source, s.empty, reflectorStore[T]{s}, cache.ReflectorOptions{
		Backoff: &wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Steps: 3, Cap: time.Second, Jitter: 1},
	}).RunWithContext(ctx)
}

// reflectorStore is the side of a Store that client-go's Reflector writes to. What the watch brings never overwrites a
// later version that a write or a fetch has put into the Store.
type reflectorStore[T Object] struct{ *Store[T] }

func (s reflectorStore[T]) Add(obj any) error { return s.Update(obj) }

func (s reflectorStore[T]) Update(obj any) error {
	now := obj.(T)
	s.prepare(now)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version = now.GetResourceVersion()
	s.setIfNewer(now)
	return nil
}

func (s reflectorStore[T]) Delete(obj any) error {
	last := obj.(T)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version = last.GetResourceVersion()
	s.removeIfOlder(KeyOf(last), s.version)
	return nil
}

func (s reflectorStore[T]) Replace(list []any, version string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.version == "" {
		defer close(s.synced)
	}
	// Versions go backwards when etcd is restored from a backup. The list then replaces everything that is stored.
	restored := IsNewer(s.version, version)
	s.version = version
	listed := make(map[Key]bool, len(list))
	for _, obj := range list {
		now := obj.(T)
		s.prepare(now)
		listed[KeyOf(now)] = true
		if restored {
			s.set(KeyOf(now), now)
		} else {
			s.setIfNewer(now)
		}
	}
	for key, held := range s.objects {
		switch {
		case listed[key]:
		case restored:
			s.removeIfOlder(key, held.GetResourceVersion())
		default:
			s.removeIfOlder(key, version)
		}
	}
	return nil
}

func (s reflectorStore[T]) Resync() error { return nil }

// Transformer trims the objects of a streamed list as they arrive.
func (s reflectorStore[T]) Transformer() cache.TransformFunc {
	return func(obj any) (any, error) {
		s.prepare(obj.(T))
		return obj, nil
	}
}

func (s *Store[T]) prepare(obj T) {
	obj.SetManagedFields(nil)
	delete(obj.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	s.trim(obj)
}

// observe stores an object from an answer of the API server, but only if the watch has not got that far. An older
// answer could bring back an object whose deletion the watch has already delivered.
func (s *Store[T]) observe(obj T) {
	s.prepare(obj)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.version != "" && IsNewer(obj.GetResourceVersion(), s.version) && s.selector.Matches(labels.Set(obj.GetLabels())) {
		s.setIfNewer(obj)
	}
}

func (s *Store[T]) setIfNewer(now T) {
	if old, held := s.objects[KeyOf(now)]; !held || IsNewer(now.GetResourceVersion(), old.GetResourceVersion()) {
		s.set(KeyOf(now), now)
	}
}

// removeIfOlder removes an object that did not exist at a version, unless the stored one is later than that.
func (s *Store[T]) removeIfOlder(key Key, version string) {
	if old, held := s.objects[key]; held && !IsNewer(old.GetResourceVersion(), version) {
		var none T
		s.set(key, none)
	}
}

// set replaces or, with nil, removes an object, and tells the subscribers. The caller holds the lock.
func (s *Store[T]) set(key Key, now T) {
	var none T
	old := s.objects[key]
	if old != none {
		delete(s.objects, key)
		for _, entry := range s.indexKeys(old) {
			removeFrom(s.index, entry, key)
		}
	}
	if now != none {
		s.objects[key] = now
		for _, entry := range s.indexKeys(now) {
			addTo(s.index, entry, key, now)
			s.wake(entry)
		}
	}
	s.wake(IndexKey{Key: key})
	for handle := range s.handlers {
		(*handle)(old, now)
	}
}

func addTo[K comparable, V any](groups map[IndexKey]map[K]V, entry IndexKey, key K, value V) {
	if groups[entry] == nil {
		groups[entry] = map[K]V{}
	}
	groups[entry][key] = value
}

func removeFrom[K comparable, V any](groups map[IndexKey]map[K]V, entry IndexKey, key K) {
	delete(groups[entry], key)
	if len(groups[entry]) == 0 {
		delete(groups, entry)
	}
}
