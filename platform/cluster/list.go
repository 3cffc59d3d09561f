package cluster

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// pageSize bounds how many objects are in memory with their user data.
const pageSize = 100

// list returns the matching objects as they are now. It trims each page before it asks for the next.
func (s *Store[T]) list(ctx context.Context, options ...client.ListOption) (*internalversion.List, error) {
	all := &internalversion.List{}
	for next := ""; ; {
		page := s.emptyList.DeepCopyObject().(client.ObjectList)
		err := s.client.List(ctx, page, append([]client.ListOption{client.Limit(pageSize), client.Continue(next)}, options...)...)
		if err == nil {
			err = meta.EachListItemWithAlloc(page, func(obj runtime.Object) error {
				s.prepare(obj.(T))
				all.Items = append(all.Items, obj)
				return nil
			})
		}
		if err != nil {
			return nil, fmt.Errorf("list each %s: %w", s.kind(), err)
		}
		if all.ResourceVersion, next = page.GetResourceVersion(), page.GetContinue(); next == "" {
			return all, nil
		}
	}
}

// Refresh brings in the matching objects that the watch has yet to deliver.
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
