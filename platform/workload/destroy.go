package workload

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
	"zaroz.dev/zaroz/platform/view"
)

// deleteOrphan deletes a pod whose Unit was torn from its finalizer. The garbage collector would not: the
// pod has a second owner.
func (r units) deleteOrphan(ctx context.Context, key cluster.Key) error {
	pod := r.Pods.Get(key)
	if pod == nil || pod.Annotations[api.UnitAnnotation] == "" || pod.DeletionTimestamp != nil {
		return nil
	}
	if u := r.Units.Get(key); u != nil && view.Owns(u, pod) {
		return nil
	}
	if u, err := r.Units.Fetch(ctx, key); err != nil || u != nil && view.Owns(u, pod) {
		return err
	}
	return r.Pods.Delete(ctx, pod)
}

// destroyIdle only stops a unit that has volumes from an earlier template.
func (r units) destroyIdle(ctx context.Context, u view.Unit) error {
	claims, err := r.claimsOf(ctx, u.Unit)
	if err != nil {
		return err
	}
	if len(claims) == 0 {
		return r.Units.Delete(ctx, u.Unit)
	}
	_, err = r.Units.Patch(ctx, u.Unit, func(u *api.Unit) { u.Spec.Stopped = true })
	return err
}

func (r units) finalize(ctx context.Context, u *api.Unit, w *api.Workload) error {
	if !controllerutil.ContainsFinalizer(u, api.Finalizer) {
		return nil
	}
	if plan.DeletesVolumes(u, w) {
		if err := r.deleteClaims(ctx, u); err != nil {
			return err
		}
	}
	_, err := r.Units.Patch(ctx, u, func(u *api.Unit) { controllerutil.RemoveFinalizer(u, api.Finalizer) })
	return err
}
