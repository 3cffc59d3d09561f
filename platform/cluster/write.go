package cluster

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Fetch asks the API server. It returns nil and no error for an object that does not exist.
func (s *Store[T]) Fetch(ctx context.Context, key Key) (T, error) {
	obj := s.empty.DeepCopyObject().(T)
	obj, err := s.answer("get", key, obj, s.client.Get(ctx, key, obj))
	return obj, client.IgnoreNotFound(err)
}

// Find is Get, and Fetch if that has nothing: nil means that the object does not exist.
func (s *Store[T]) Find(ctx context.Context, key Key) (T, error) {
	var none T
	if obj := s.Get(key); obj != none {
		return obj, nil
	}
	return s.Fetch(ctx, key)
}

// Whole asks the API server for obj with all that the store trims away. It fails with a conflict unless
// obj is the latest version.
func (s *Store[T]) Whole(ctx context.Context, obj T) (T, error) {
	whole := s.empty.DeepCopyObject().(T)
	err := s.client.Get(ctx, KeyOf(obj), whole)
	if err == nil && whole.GetResourceVersion() != obj.GetResourceVersion() {
		err = apierrors.NewConflict(schema.GroupResource{Resource: s.kind()}, obj.GetName(), errors.New("it has changed"))
	}
	if err != nil {
		return whole, fmt.Errorf("get %s %s: %w", s.kind(), KeyOf(obj), err)
	}
	return whole, nil
}

// Create takes obj over, and returns it as stored.
func (s *Store[T]) Create(ctx context.Context, obj T) (T, error) {
	return s.answer("create", KeyOf(obj), obj, s.client.Create(ctx, obj))
}

// Patch writes what change does to a copy of old, if it does anything, and returns the result. It fails
// with a conflict unless old is the latest version: no write rests on a stale view of its own object.
func (s *Store[T]) Patch(ctx context.Context, old T, change func(T)) (T, error) {
	return s.patch(old, change, func(obj T, p client.Patch) error { return s.client.Patch(ctx, obj, p) })
}

// PatchStatus is Patch for the status subresource. Fields that change leaves alone are not sent.
func (s *Store[T]) PatchStatus(ctx context.Context, old T, change func(T)) (T, error) {
	return s.patch(old, change, func(obj T, p client.Patch) error { return s.client.Status().Patch(ctx, obj, p) })
}

func (s *Store[T]) patch(old T, change func(T), send func(T, client.Patch) error) (T, error) {
	obj := old.DeepCopyObject().(T)
	change(obj)
	if equality.Semantic.DeepEqual(old, obj) {
		return old, nil
	}
	patch := client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{})
	return s.answer("patch", KeyOf(old), obj, send(obj, patch))
}

// Delete fails with a conflict unless obj is the latest version. That it is gone already is no error.
func (s *Store[T]) Delete(ctx context.Context, obj T) error {
	uid, version := obj.GetUID(), obj.GetResourceVersion()
	err := s.client.Delete(ctx, obj, client.Preconditions{UID: &uid, ResourceVersion: &version})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete %s %s: %w", s.kind(), KeyOf(obj), err)
	}
	return nil
}

func (s *Store[T]) answer(verb string, key Key, obj T, err error) (T, error) {
	if err != nil {
		var none T
		return none, fmt.Errorf("%s %s %s: %w", verb, s.kind(), key, err)
	}
	s.observe(obj)
	return obj, nil
}

func (s *Store[T]) kind() string { return reflect.TypeFor[T]().Elem().Name() }

// Stale says whether a write failed only because somebody else wrote first. Looking again cures that.
func Stale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
}
