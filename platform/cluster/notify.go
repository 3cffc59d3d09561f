package cluster

// Notify sends on wake, without blocking, whenever an object enters the topic or changes in it. A topic
// without an index is the one object with that key, and its deletion counts too.
func (s *Store[T]) Notify(topic Topic, wake chan<- struct{}) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	join(s.waiters, topic, wake, struct{}{})
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		leave(s.waiters, topic, wake)
	}
}

func (s *Store[T]) wake(topic Topic) {
	for waiter := range s.waiters[topic] {
		select {
		case waiter <- struct{}{}:
		default:
		}
	}
}

// onChange calls handle for each object that is there, and then for each change. One of old and now may
// be nil. It runs under the store's lock, so it must not use any store.
func (s *Store[T]) onChange(handle func(old, now T)) (stop func()) {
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
