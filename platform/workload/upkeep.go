package workload

import (
	"cmp"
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
	_, err := r.Pods.Patch(ctx, u.Pod, func(pod *corev1.Pod) {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, api.WorkloadLabel, u.Spec.Workload)
		if shield {
			pod.Labels[api.ShieldLabel] = "true"
		}
		tellAutoscalers(pod, w)
		anchor(pod, namespace)
		if w != nil {
			setQuietAfter(pod, w)
		}
		if w != nil && w.Spec.Check() == nil {
			setUserData(pod, w)
		}
	})
	return err
}

// setUserData passes the Workload's user data on to the pod's agent.
func setUserData(pod *corev1.Pod, w *api.Workload) {
	annotate(pod, w, api.UserDataAnnotation, string(w.Spec.JSON()))
}

// setQuietAfter passes the Workload's quietAfter on to the pod's agent.
func setQuietAfter(pod *corev1.Pod, w *api.Workload) {
	var value string
	if w.Spec.QuietAfter != nil {
		value = w.Spec.QuietAfter.Duration.String()
	}
	annotate(pod, w, api.QuietAfterAnnotation, value)
}

// annotate sets an annotation to the value of one of the Workload's fields. If that is empty, the pod gets what
// the template has.
func annotate(pod *corev1.Pod, w *api.Workload, key, value string) {
	if fallback, ok := w.Spec.Template.Annotations[key]; ok || value != "" {
		pod.Annotations[key] = cmp.Or(value, fallback)
	} else {
		delete(pod.Annotations, key)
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
