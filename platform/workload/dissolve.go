package workload

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
	"zaroz.dev/zaroz/platform/view"
)

// dissolve destroys the units of a Workload that is being deleted, and lets it go once they have drained.
// For one that is gone, w is nil.
func (r *pools) dissolve(ctx context.Context, key cluster.Key, w *api.Workload) error {
	r.refused.Delete(key)
	if w == nil && budgetOf(r.Cluster, key) == nil {
		r.counted.Delete(key)
		return nil
	}
	if err := r.count(ctx, key); err != nil {
		return err
	}
	var owned []view.Unit
	var left int
	var errs []error
	for _, u := range r.UnitsOf(key) {
		if u.Spec.Origin != api.OriginPod {
			left++
		}
		if w == nil || !metav1.IsControlledBy(u.Unit, w) {
			continue
		}
		owned = append(owned, u)
		// Under --cascade=orphan the garbage collector is about to set the units free.
		if u.DeletionTimestamp == nil && !controllerutil.ContainsFinalizer(w, metav1.FinalizerOrphanDependents) {
			errs = append(errs, r.Units.Delete(ctx, u.Unit))
		}
	}
	if budget := budgetOf(r.Cluster, key); budget != nil && left == 0 {
		errs = append(errs, r.Budgets.Delete(ctx, budget))
	}
	if err := errors.Join(errs...); err != nil || w == nil {
		return err
	}
	if len(owned) > 0 {
		_, err := r.Workloads.PatchStatus(ctx, w, func(w *api.Workload) { w.Status = plan.Terminating(w, owned, r.Clock.Now()) })
		return errors.Join(err, ensureGroup(ctx, r.Cluster, key))
	}
	_, err := r.Workloads.Patch(ctx, w, func(w *api.Workload) { controllerutil.RemoveFinalizer(w, api.Finalizer) })
	return err
}
