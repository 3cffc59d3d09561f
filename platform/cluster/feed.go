package cluster

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
)

// feed is a Store as a reflector sees it. What the watch brings never overwrites a later version that
// a write or a fetch has put there.
type feed[T Object] struct{ *Store[T] }

func (f feed[T]) Add(obj any) error { return f.Update(obj) }

func (f feed[T]) Update(obj any) error {
	now := obj.(T)
	f.prepare(now)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.version = now.GetResourceVersion()
	f.advance(now)
	return nil
}

func (f feed[T]) Delete(obj any) error {
	last := obj.(T)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.version = last.GetResourceVersion()
	f.expire(KeyOf(last), f.version)
	return nil
}

func (f feed[T]) Replace(list []any, version string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.version == "" {
		defer close(f.synced)
	}
	// Versions go backwards when etcd is restored from a backup. Nothing held from before counts then.
	restored := Newer(f.version, version)
	f.version = version
	listed := make(map[Key]bool, len(list))
	for _, obj := range list {
		now := obj.(T)
		f.prepare(now)
		listed[KeyOf(now)] = true
		if restored {
			f.set(KeyOf(now), now)
		} else {
			f.advance(now)
		}
	}
	for key, held := range f.objects {
		switch {
		case listed[key]:
		case restored:
			f.expire(key, held.GetResourceVersion())
		default:
			f.expire(key, version)
		}
	}
	return nil
}

func (f feed[T]) Resync() error { return nil }

// Transformer trims the objects of a streamed list as they arrive.
func (f feed[T]) Transformer() cache.TransformFunc {
	return func(obj any) (any, error) {
		f.prepare(obj.(T))
		return obj, nil
	}
}

func (s *Store[T]) prepare(obj T) {
	obj.SetManagedFields(nil)
	delete(obj.GetAnnotations(), "kubectl.kubernetes.io/last-applied-configuration")
	s.trim(obj)
}

// observe takes in what the API server answered, if the watch has yet to bring it. An older answer
// could revive an object whose deletion has already passed.
func (s *Store[T]) observe(obj T) {
	s.prepare(obj)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.version != "" && Newer(obj.GetResourceVersion(), s.version) && s.selector.Matches(labels.Set(obj.GetLabels())) {
		s.advance(obj)
	}
}

func (s *Store[T]) advance(now T) {
	if old, held := s.objects[KeyOf(now)]; !held || Newer(now.GetResourceVersion(), old.GetResourceVersion()) {
		s.set(KeyOf(now), now)
	}
}

// expire removes an object that did not exist at version, unless what is held is later than that.
func (s *Store[T]) expire(key Key, version string) {
	if old, held := s.objects[key]; held && !Newer(old.GetResourceVersion(), version) {
		var none T
		s.set(key, none)
	}
}

func (s *Store[T]) set(key Key, now T) {
	var none T
	old := s.objects[key]
	if old != none {
		delete(s.objects, key)
		for _, topic := range s.topics(old) {
			leave(s.index, topic, key)
		}
	}
	if now != none {
		s.objects[key] = now
		for _, topic := range s.topics(now) {
			join(s.index, topic, key, now)
			s.wake(topic)
		}
	}
	s.wake(Topic{Key: key})
	for handle := range s.handlers {
		(*handle)(old, now)
	}
}

func join[K comparable, V any](groups map[Topic]map[K]V, topic Topic, key K, value V) {
	if groups[topic] == nil {
		groups[topic] = map[K]V{}
	}
	groups[topic][key] = value
}

func leave[K comparable, V any](groups map[Topic]map[K]V, topic Topic, key K) {
	delete(groups[topic], key)
	if len(groups[topic]) == 0 {
		delete(groups, topic)
	}
}
