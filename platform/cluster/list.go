package cluster

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/internal/paging"
)

// list returns the matching objects as they are now, trimmed.
func (s *Store[T]) list(ctx context.Context, options ...client.ListOption) (*internalversion.List, error) {
	all, err := paging.List(ctx, s.client, s.emptyList, func(obj client.Object) { s.prepare(obj.(T)) }, options...)
	if err != nil {
		return nil, fmt.Errorf("list each %s: %w", s.kind(), err)
	}
	return all, nil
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
