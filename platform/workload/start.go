package workload

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// start puts a refusal, such as Pod Security's or a quota's, where the Workload's status finds it.
func (r units) start(ctx context.Context, u *api.Unit, w *api.Workload) (time.Duration, error) {
	refusal := r.createPod(ctx, u, w)
	if refusal == nil {
		r.retries.reset(cluster.WorkloadOf(u))
	}
	if refusal == nil || apierrors.IsConflict(refusal) {
		return 0, refusal
	}
	if refusal.Error() != u.Status.Message {
		r.Warn(u, "FailedCreate", refusal.Error())
	}
	_, err := r.setPhase(ctx, u, api.PhaseStarting, refusal.Error(), nil)
	return time.Second, err
}

func (r units) createPod(ctx context.Context, u *api.Unit, w *api.Workload) error {
	if w == nil || w.DeletionTimestamp != nil {
		return fmt.Errorf("there is no Workload %s to take the template from", u.Spec.Workload)
	}
	if err := w.Spec.Check(); err != nil {
		return fmt.Errorf("read the Workload: %w", err)
	}
	if _, err := ensureBudget(ctx, r.Cluster, cluster.KeyOf(w)); err != nil {
		return err
	}
	namespace, err := r.Namespaces.GetOrFetch(ctx, cluster.Key{Name: u.Namespace})
	if err != nil {
		return err
	}
	if u.Spec.Origin == api.OriginRequest {
		err = r.ensureClaims(ctx, w, u)
	} else {
		// The template may have changed since the Unit was made, and selectors go by the Unit's labels.
		_, err = r.Units.Patch(ctx, u, func(u *api.Unit) { u.Labels = poolLabels(w) })
	}
	if err != nil {
		return err
	}
	pod := podFor(w, u)
	anchor(pod, namespace)
	avoidNodes(pod, nodesToAvoid(r.View, r.Nodes.All(), pod))
	_, err = r.Pods.Create(ctx, pod)
	return taken(err, "pod", u.Name)
}
