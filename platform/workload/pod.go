package workload

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
	"zaroz.dev/zaroz/platform/view"
)

// podFor builds a unit's pod from the Workload's template. It does not copy the Unit's labels, because whoever
// may ask for a unit must not be able to choose its network policies.
func podFor(w *api.Workload, u *api.Unit, csi bool) *corev1.Pod {
	template := w.Spec.Template.DeepCopy()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: u.Namespace, Name: u.Name, Labels: map[string]string{}, Annotations: map[string]string{},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: api.GroupVersion.String(), Kind: "Unit", Name: u.Name, UID: u.UID, Controller: new(true),
			}},
		},
		Spec: template.Spec,
	}
	maps.Copy(pod.Labels, template.Labels)
	maps.Copy(pod.Annotations, template.Annotations)
	pod.Labels[api.WorkloadLabel] = w.Name
	pod.Labels[api.OriginLabel] = string(u.Spec.Origin)
	pod.Labels[api.RevisionLabel] = plan.Revision(w)
	pod.Annotations[api.UnitAnnotation] = string(u.UID)
	setUserData(pod, w)
	if len(w.Spec.PublicPorts) > 0 {
		pod.Annotations[api.PublicPortsAnnotation] = strings.Join(w.Spec.PublicPorts, ",")
	}
	if w.Spec.PortPolicy == api.PortsPassthrough {
		pod.Annotations[api.PortPolicyAnnotation] = string(w.Spec.PortPolicy)
	}
	pod.Labels[api.ShieldLabel] = "true"
	setAutoscalerAnnotations(pod, w)
	setPlayerRules(pod, w)

	spec := &pod.Spec
	spec.RestartPolicy = corev1.RestartPolicyNever
	spec.Hostname, spec.Subdomain = u.Name, sharedName(w.Name)
	spec.ReadinessGates = slices.DeleteFunc(spec.ReadinessGates, func(g corev1.PodReadinessGate) bool { return g.ConditionType == api.ReadyGate })
	if w.Spec.Readiness != api.ReadinessPod {
		spec.ReadinessGates = append(spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: api.ReadyGate})
	}
	var seconds *int64
	if timeout, limited := plan.DrainTimeout(w); limited {
		seconds = new(int64(math.Ceil(timeout.Seconds())))
	}
	tolerateSilence(spec, seconds)
	layOut(spec, w)
	for _, claim := range w.Spec.VolumeClaimTemplates {
		source := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		if u.Spec.Origin == api.OriginRequest {
			source = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName(claim.Name, u)}}
		}
		setVolume(spec, claim.Name, source)
	}
	mountUnit(pod, csi)
	return pod
}

// tolerateSilence replaces the five minutes after which Kubernetes would end the matches on a node that is only cut
// off. Nil means for ever. A toleration in the template wins.
func tolerateSilence(spec *corev1.PodSpec, seconds *int64) {
	for _, key := range []string{corev1.TaintNodeUnreachable, corev1.TaintNodeNotReady} {
		if !plan.Tolerates(spec, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: seconds,
			})
		}
	}
}

func setVolume(spec *corev1.PodSpec, name string, source corev1.VolumeSource) {
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
}

// syncPod updates the parts of a running pod that can change. w may be nil.
func (r units) syncPod(ctx context.Context, u view.Unit, w *api.Workload, shield bool) error {
	if u.Pod == nil || u.Pod.DeletionTimestamp != nil || u.Ended() {
		return nil
	}
	namespace := r.Namespaces.Get(cluster.Key{Name: u.Namespace})
	_, err := r.Pods.Patch(ctx, u.Pod, func(pod *corev1.Pod) {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, api.WorkloadLabel, u.Spec.Workload)
		if shield {
			pod.Labels[api.ShieldLabel] = "true"
		}
		setAutoscalerAnnotations(pod, w)
		addNamespaceOwner(pod, namespace)
		if w != nil {
			setPlayerRules(pod, w)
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

// setPlayerRules passes the Workload's rules on players and matches on to the pod's agent.
func setPlayerRules(pod *corev1.Pod, w *api.Workload) {
	var value string
	if w.Spec.QuietAfter != nil {
		value = w.Spec.QuietAfter.Duration.String()
	}
	annotate(pod, w, api.QuietAfterAnnotation, value)
	annotate(pod, w, api.ActivityAnnotation, string(w.Spec.Activity))
	annotate(pod, w, api.ReleaseAfterAnnotation, plan.ReleaseAfter(w))
	annotate(pod, w, api.NoShowTimeoutAnnotation, string(w.Spec.NoShowTimeout))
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

// setAutoscalerAnnotations makes the annotations for autoscalers follow the pod's shield, and names them for the agent,
// which changes them in the same write as the shield. One that the template sets keeps its value. w may be nil.
func setAutoscalerAnnotations(pod *corev1.Pod, w *api.Workload) {
	ours := api.AutoscalerAnnotations(pod.Labels[api.ShieldLabel] != "false")
	maps.DeleteFunc(ours, func(key, _ string) bool { return w != nil && w.Spec.Template.Annotations[key] != "" })
	for key, value := range ours {
		if delete(pod.Annotations, key); value != "" {
			pod.Annotations[key] = value
		}
	}
	pod.Annotations[api.FollowShieldAnnotation] = strings.Join(slices.Sorted(maps.Keys(ours)), ",")
}

// addNamespaceOwner makes the namespace, which may be nil, a second owner of a pod. In a foreground deletion, the
// garbage collector deletes a pod that only its Unit owns, whatever the Unit's finalizers, and that would end a match.
// Any other owner than the namespace could be deleted too.
func addNamespaceOwner(pod *corev1.Pod, namespace *corev1.Namespace) {
	if namespace != nil && !slices.ContainsFunc(pod.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == namespace.UID }) {
		pod.OwnerReferences = append(pod.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID})
	}
}
