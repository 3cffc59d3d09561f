package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
	"zaroz.dev/zaroz/platform/view"
)

// stuckInterval is how often a unit that is stuck on a cordoned node looks for another node.
const stuckInterval = 15 * time.Second

// writesExclusively reports whether the template writes to a claim that is not ReadWriteMany, or does not exist yet.
// While the pool may start units of an older template, that one counts too.
func (r *pools) writesExclusively(ctx context.Context, w *api.Workload) (bool, error) {
	names := writtenClaims(w)
	if rollout := w.Status.Rollout; rollout != nil && rollout.Share < 100 && len(w.Status.GoodTemplates) > 0 {
		names = append(names, writtenClaims(plan.AtRevision(w, w.Status.GoodTemplates[0].Revision))...)
	}
	for _, name := range names {
		key := cluster.Key{Namespace: w.Namespace, Name: name}
		shared, known := r.writableByMany.Get(key)
		if !known {
			var claim corev1.PersistentVolumeClaim
			if err := r.Client.Get(ctx, key, &claim); apierrors.IsNotFound(err) {
				return true, nil
			} else if err != nil {
				return false, fmt.Errorf("get the volume claim %s: %w", name, err)
			}
			shared = slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany)
			r.writableByMany.Set(key, shared, time.Minute)
		}
		if !shared.(bool) {
			return true, nil
		}
	}
	return false, nil
}

// writtenClaims names the claims that a pool unit of the template can write to.
func writtenClaims(w *api.Workload) (names []string) {
	pod := &w.Spec.Template.Spec
	for _, v := range pod.Volumes {
		writes := func(c corev1.Container) bool {
			return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == v.Name && !m.ReadOnly }) ||
				slices.ContainsFunc(c.VolumeDevices, func(d corev1.VolumeDevice) bool { return d.Name == v.Name })
		}
		replaced := slices.ContainsFunc(w.Spec.VolumeClaimTemplates, func(c corev1.PersistentVolumeClaim) bool { return c.Name == v.Name })
		if claim := v.PersistentVolumeClaim; claim != nil && !claim.ReadOnly && !replaced &&
			slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), writes) {
			names = append(names, claim.ClaimName)
		}
	}
	return names
}

// stuck reports whether no healthy node could take the unit's next pod and its volumes.
func stuck(ctx context.Context, c *cluster.Cluster, w *api.Workload, u *api.Unit) (bool, error) {
	if w.Spec.Check() != nil {
		return true, nil // There would be no next pod.
	}
	pod := podFor(w, u, false)
	var volumes []*corev1.PersistentVolume
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		claim, volume := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
		err := c.Client.Get(ctx, cluster.Key{Namespace: u.Namespace, Name: v.PersistentVolumeClaim.ClaimName}, claim)
		if err == nil && claim.Spec.VolumeName != "" {
			err = c.Client.Get(ctx, cluster.Key{Name: claim.Spec.VolumeName}, volume)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return false, fmt.Errorf("find where the volume %s can go: %w", v.Name, err)
		}
		volumes = append(volumes, volume)
	}
	return !slices.ContainsFunc(c.Nodes.All(), func(n *corev1.Node) bool {
		return c.View.Node(n.Name).State == view.Healthy && plan.Fits(pod, volumes, n)
	}), nil
}
