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

// finalizeWorkload deletes the units of a Workload that is being deleted, and removes its finalizer once they have
// drained. w is nil if the Workload is gone already.
func (r *pools) finalizeWorkload(ctx context.Context, key cluster.Key, w *api.Workload) error {
	r.refused.Delete(key)
	if w == nil && budgetOf(r.Cluster, key) == nil {
		r.listed.Delete(key)
		return nil
	}
	if err := r.listUnits(ctx, key); err != nil {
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
		// With --cascade=orphan, the garbage collector is about to remove the units' owner references.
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
		return errors.Join(err, ensureBudgetAndService(ctx, r.Cluster, key))
	}
	_, err := r.Workloads.Patch(ctx, w, func(w *api.Workload) { controllerutil.RemoveFinalizer(w, api.Finalizer) })
	return err
}

// deleteOrphan deletes a pod whose Unit is gone because somebody removed its finalizer. The garbage collector would
// not, since the pod has a second owner.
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

// destroy deletes a unit. A request unit that has volumes from an earlier template is only stopped.
func (r units) destroy(ctx context.Context, u view.Unit) error {
	if u.Spec.Origin == api.OriginPool {
		return r.Units.Delete(ctx, u.Unit)
	}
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

func (r units) finalizeUnit(ctx context.Context, u *api.Unit, w *api.Workload) error {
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
