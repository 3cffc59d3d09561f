package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"zaroz.dev/zaroz/api"
)

// Revision names everything in a Workload that cannot change in a running pod.
func Revision(w *api.Workload) string {
	ports := slices.Sorted(slices.Values(w.Spec.PublicPorts))
	encoded, _ := json.Marshal([]any{w.Spec.Template, w.Spec.Readiness, ports}) // it was decoded from JSON
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:5])
}

// DrainTimeout is the Workload's, or the default for a unit that has none.
func DrainTimeout(w *api.Workload) time.Duration {
	if w == nil || w.Spec.DrainTimeout == nil {
		return time.Hour
	}
	return w.Spec.DrainTimeout.Duration
}

// Adopt gives a Workload's unit its finalizer, label and owner. The Workload may be nil.
func Adopt(u *api.Unit, w *api.Workload) {
	if u.DeletionTimestamp != nil {
		return
	}
	controllerutil.AddFinalizer(u, api.Finalizer)
	metav1.SetMetaDataLabel(&u.ObjectMeta, api.WorkloadLabel, u.Spec.Workload)
	if w != nil && w.DeletionTimestamp == nil && metav1.GetControllerOf(u) == nil {
		u.OwnerReferences = append(u.OwnerReferences, metav1.OwnerReference{
			APIVersion: api.GroupVersion.String(), Kind: "Workload", Name: w.Name, UID: w.UID, Controller: new(true),
		})
	}
}

// mustMove says whether a unit has to leave a cordoned node. It need not if its successor could land there
// again, for that would go on for ever.
func mustMove(u Unit, w *api.Workload) bool {
	if u.Node != Cordoned || w == nil {
		return false
	}
	pod := &w.Spec.Template.Spec
	return pod.NodeName == "" && !slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == corev1.TaintNodeUnschedulable) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
}
