package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"zaroz.dev/zaroz/api"
)

// DrainTimeout is the Workload's, or the default for a unit that has none. It reports false for never.
func DrainTimeout(w *api.Workload) (time.Duration, bool) {
	if w == nil {
		return time.Hour, true
	}
	return w.Spec.DrainTimeout.Or(time.Hour)
}

// Adopt gives a Workload's unit its finalizer, label and owner. The Workload may be nil. The Unit of
// somebody else's pod gets only the finalizer, and only while it is the record of an allocation.
func Adopt(u *api.Unit, w *api.Workload) {
	foreign := u.Spec.Origin == api.OriginPod
	if u.DeletionTimestamp != nil || foreign && u.Spec.Allocation == nil {
		return
	}
	controllerutil.AddFinalizer(u, api.Finalizer)
	if foreign {
		return
	}
	metav1.SetMetaDataLabel(&u.ObjectMeta, api.WorkloadLabel, u.Spec.Workload)
	if w != nil && w.DeletionTimestamp == nil && metav1.GetControllerOf(u) == nil {
		u.OwnerReferences = append(u.OwnerReferences, metav1.OwnerReference{
			APIVersion: api.GroupVersion.String(), Kind: "Workload", Name: w.Name, UID: w.UID, Controller: new(true),
		})
	}
}

// DeletesVolumes says whether somebody has asked for a deleted Unit's volume claims to go with it. The
// Workload may be nil.
func DeletesVolumes(u *api.Unit, w *api.Workload) bool {
	return u.Spec.Origin == api.OriginRequest && (u.Annotations[api.DeleteVolumesAnnotation] == string(u.UID) ||
		w != nil && w.Spec.VolumeRetention == api.DeleteVolumes && metav1.IsControlledBy(u, w))
}
