package paging

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// pageSize bounds how many objects are in memory with their user data.
const pageSize = 100

// List returns the matching objects of an empty list's kind. It trims each page before it asks for the next.
func List(ctx context.Context, c client.Reader, empty client.ObjectList, trim func(client.Object), options ...client.ListOption) (*internalversion.List, error) {
	all := &internalversion.List{}
	for next := ""; ; {
		page := empty.DeepCopyObject().(client.ObjectList)
		if err := c.List(ctx, page, append([]client.ListOption{client.Limit(pageSize), client.Continue(next)}, options...)...); err != nil {
			return nil, err
		}
		err := meta.EachListItemWithAlloc(page, func(obj runtime.Object) error {
			trim(obj.(client.Object))
			all.Items = append(all.Items, obj)
			return nil
		})
		if err != nil {
			return nil, err
		}
		if all.ResourceVersion, next = page.GetResourceVersion(), page.GetContinue(); next == "" {
			return all, nil
		}
	}
}
