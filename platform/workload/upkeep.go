package workload

import (
	"context"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
)

const (
	safeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	doNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// upkeep brings what can change in a running pod up to date. The Workload may be nil.
func (r units) upkeep(ctx context.Context, u plan.Unit, w *api.Workload) error {
	if u.Pod == nil || u.Pod.DeletionTimestamp != nil || u.Ended() {
		return nil
	}
	budget := budgetOf(r.Cluster, cluster.WorkloadOf(u.Unit))
	old, data, change := u.Pod, []byte(nil), false
	if w != nil && w.Spec.Check() == nil {
		data = userData(w)
		held, has := old.Annotations[cluster.UserDataDigest]
		change = has != (data != nil) || has && held != cluster.Digest(data)
	}
	if change {
		// The store has dropped the annotation, and a patch can only remove what it saw.
		old = old.DeepCopy()
		old.Annotations[api.UserDataAnnotation] = cluster.UserDataDigest
	}
	_, err := r.Pods.Patch(ctx, old, func(pod *corev1.Pod) {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, api.WorkloadLabel, u.Spec.Workload)
		shield(pod, w, u.Shielded())
		if budget != nil {
			anchor(pod, budget)
		}
		if change {
			delete(pod.Annotations, api.UserDataAnnotation)
		}
		if change && data != nil {
			pod.Annotations[api.UserDataAnnotation] = string(data)
		}
	})
	return err
}

// shield keeps evictions and autoscalers off a pod, or lets them have it. A template that sets one of the
// autoscalers' annotations keeps its value. The Workload may be nil.
func shield(pod *corev1.Pod, w *api.Workload, on bool) {
	pod.Labels[api.ShieldLabel] = strconv.FormatBool(on)
	// Unless it is told that it may, cluster-autoscaler evicts no pod with a hostPath.
	for key, value := range map[string]bool{safeToEvict: !on, doNotDisrupt: on} {
		if w == nil || w.Spec.Template.Annotations[key] == "" {
			pod.Annotations[key] = strconv.FormatBool(value)
		}
	}
}

// anchor makes the budget a second owner. In a foreground deletion the garbage collector deletes what only
// the Workload and its Units own, whatever their finalizers, and that would end a match.
func anchor(obj metav1.Object, budget *policyv1.PodDisruptionBudget) {
	owners := obj.GetOwnerReferences()
	if !slices.ContainsFunc(owners, func(o metav1.OwnerReference) bool { return o.UID == budget.UID }) {
		obj.SetOwnerReferences(append(owners, metav1.OwnerReference{
			APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "PodDisruptionBudget", Name: budget.Name, UID: budget.UID,
		}))
	}
}
