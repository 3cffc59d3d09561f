package workload

import (
	"context"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/view"
)

const (
	safeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	doNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// upkeep brings what can change in a running pod up to date. The Workload may be nil.
func (r units) upkeep(ctx context.Context, u view.Unit, w *api.Workload, shield bool) error {
	if u.Pod == nil || u.Pod.DeletionTimestamp != nil || u.Ended() {
		return nil
	}
	namespace := r.Namespaces.Get(cluster.Key{Name: u.Namespace})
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
		if shield {
			pod.Labels[api.ShieldLabel] = "true"
		}
		tellAutoscalers(pod, w)
		anchor(pod, namespace)
		if w != nil {
			setQuietAfter(pod, w)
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

// setQuietAfter passes the Workload's quietAfter on to the pod's agent. It beats the template's annotation.
func setQuietAfter(pod *corev1.Pod, w *api.Workload) {
	if after := w.Spec.QuietAfter; after != nil {
		pod.Annotations[api.QuietAfterAnnotation] = after.Duration.String()
	} else if text, ok := w.Spec.Template.Annotations[api.QuietAfterAnnotation]; ok {
		pod.Annotations[api.QuietAfterAnnotation] = text
	} else {
		delete(pod.Annotations, api.QuietAfterAnnotation)
	}
}

// tellAutoscalers has their annotations follow the pod's shield. A template that sets one of them keeps its
// value. The Workload may be nil.
func tellAutoscalers(pod *corev1.Pod, w *api.Workload) {
	on := pod.Labels[api.ShieldLabel] != "false"
	// Unless it is told that it may, cluster-autoscaler evicts no pod with a hostPath.
	for key, value := range map[string]bool{safeToEvict: !on, doNotDisrupt: on} {
		if w == nil || w.Spec.Template.Annotations[key] == "" {
			pod.Annotations[key] = strconv.FormatBool(value)
		}
	}
}

// anchor makes the namespace, which may be nil, a second owner of a pod. In a foreground deletion the garbage
// collector deletes what only the Workload and its Units own, whatever their finalizers, and that would end
// a match. Any other owner could be deleted too.
func anchor(pod *corev1.Pod, namespace *corev1.Namespace) {
	if namespace != nil && !slices.ContainsFunc(pod.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == namespace.UID }) {
		pod.OwnerReferences = append(pod.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID})
	}
}
