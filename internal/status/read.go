package status

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/paging"
)

// readUnit reads the one Unit and pod that a question is about. It returns nil if the question may be about
// more, or after an error, which reading the whole namespace then meets again.
func (f *Facts) readUnit(ctx context.Context, c client.Reader, namespace, question string) *member {
	kind, name, err := parseQuestion(question)
	if err != nil || name == "" || kind == KindWorkload {
		return nil
	}
	var one Facts
	for _, into := range []client.ObjectList{&one.Units, &one.Pods} {
		// A workload of that name comes first.
		if others := into.DeepCopyObject().(client.ObjectList); kind == "" {
			err := c.List(ctx, others, client.InNamespace(namespace), client.MatchingLabels{api.WorkloadLabel: name}, client.Limit(1))
			if err != nil || meta.LenList(others) > 0 {
				return nil
			}
		}
		if listInPages(ctx, c, into, client.InNamespace(namespace), client.MatchingFields{"metadata.name": name}) != nil {
			return nil
		}
	}
	members := one.members()
	if len(members) == 0 {
		return nil
	}
	f.Units, f.Pods = one.Units, one.Pods
	return &members[0]
}

// listInPages fills a list, and drops from each page what no diagnosis reads.
func listInPages(ctx context.Context, c client.Reader, into client.ObjectList, options ...client.ListOption) error {
	all, err := paging.List(ctx, c, into, trim, options...)
	if err != nil {
		return err
	}
	return meta.SetList(into, all.Items)
}

func trim(obj client.Object) {
	obj.SetManagedFields(nil)
	delete(obj.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	delete(obj.GetAnnotations(), api.UserDataAnnotation)
	switch obj := obj.(type) {
	case *api.Allocation:
		obj.Spec.UserData = api.UserData{}
	case *api.Unit:
		obj.DropUserData()
	}
}
