package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/internal/paging"
)

// Fetch reads an object from the API server. It returns nil and no error if the object does not exist.
func (s *Store[T]) Fetch(ctx context.Context, key Key) (T, error) {
	obj := s.empty.DeepCopyObject().(T)
	obj, err := s.result("get", key, obj, s.client.Get(ctx, key, obj))
	return obj, client.IgnoreNotFound(err)
}

// GetOrFetch tries the store first and the API server second, so nil means that the object does not exist.
func (s *Store[T]) GetOrFetch(ctx context.Context, key Key) (T, error) {
	var none T
	if obj := s.Get(key); obj != none {
		return obj, nil
	}
	return s.Fetch(ctx, key)
}

// FetchUntrimmed reads obj from the API server with all its fields. It fails with a conflict unless obj is the latest
// version.
func (s *Store[T]) FetchUntrimmed(ctx context.Context, obj T) (T, error) {
	whole := s.empty.DeepCopyObject().(T)
	err := s.client.Get(ctx, KeyOf(obj), whole)
	if err == nil && whole.GetResourceVersion() != obj.GetResourceVersion() {
		err = apierrors.NewConflict(schema.GroupResource{Resource: s.Kind()}, obj.GetName(), errors.New("it has changed"))
	}
	if err != nil {
		return whole, fmt.Errorf("get %s %s: %w", s.Kind(), KeyOf(obj), err)
	}
	return whole, nil
}

// Create returns the object as it was stored. The caller must not change obj afterwards.
func (s *Store[T]) Create(ctx context.Context, obj T) (T, error) {
	return s.result("create", KeyOf(obj), obj, s.client.Create(ctx, obj))
}

// Patch applies change to a copy of old, writes the difference if there is one, and returns the result. It fails with a
// conflict unless old is the latest version.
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
	return s.result("patch", KeyOf(old), obj, send(obj, patch))
}

// Put sets the value at a JSON pointer, such as /spec/backfill. Unlike Patch, it also replaces the parts that the store
// has trimmed. It fails with a conflict unless old is the latest version.
func (s *Store[T]) Put(ctx context.Context, old T, path string, value any) (T, error) {
	patch, err := json.Marshal([]map[string]any{
		{"op": "replace", "path": "/metadata/resourceVersion", "value": old.GetResourceVersion()},
		{"op": "add", "path": path, "value": value},
	})
	obj := old.DeepCopyObject().(T)
	if err == nil {
		err = s.client.Patch(ctx, obj, client.RawPatch(types.JSONPatchType, patch))
	}
	return s.result("patch", KeyOf(old), obj, err)
}

// deletedTime is how long a deletion is remembered. A restore of etcd could bring the same version back.
const deletedTime = time.Minute

// Delete fails with a conflict unless obj is the latest version. It is no error if obj is gone already, or if this
// process has deleted that version and the watch has yet to show it.
func (s *Store[T]) Delete(ctx context.Context, obj T) error {
	uid, version := obj.GetUID(), obj.GetResourceVersion()
	if deleted, _ := s.deleted.Get(uid); deleted == version {
		return nil
	}
	err := s.client.Delete(ctx, obj, client.Preconditions{UID: &uid, ResourceVersion: &version})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete %s %s: %w", s.Kind(), KeyOf(obj), err)
	}
	s.deleted.Set(uid, version, deletedTime)
	return nil
}

func (s *Store[T]) result(verb string, key Key, obj T, err error) (T, error) {
	if err != nil {
		var none T
		return none, fmt.Errorf("%s %s %s: %w", verb, s.Kind(), key, err)
	}
	s.observe(obj)
	return obj, nil
}

// Kind returns the name of the store's kind, such as Unit.
func (s *Store[T]) Kind() string { return reflect.TypeFor[T]().Elem().Name() }

// IsStale reports whether a write failed only because somebody else wrote first, so that reading again will help.
func IsStale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
}

// list returns the matching objects as they are now, trimmed.
func (s *Store[T]) list(ctx context.Context, options ...client.ListOption) (*internalversion.List, error) {
	all, err := paging.List(ctx, s.client, s.emptyList, func(obj client.Object) { s.prepare(obj.(T)) }, options...)
	if err != nil {
		return nil, fmt.Errorf("list each %s: %w", s.Kind(), err)
	}
	return all, nil
}

// Refresh lists the matching objects, and stores those that the watch has not delivered yet.
func (s *Store[T]) Refresh(ctx context.Context, options ...client.ListOption) error {
	list, err := s.list(ctx, options...)
	if err != nil {
		return err
	}
	for _, obj := range list.Items {
		s.observe(obj.(T))
	}
	return nil
}
