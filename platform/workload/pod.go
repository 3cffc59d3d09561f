package workload

import (
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/plan"
)

// podFor makes a unit's pod from the Workload's present template. The Unit's own labels stay off it:
// whoever may ask for a unit must not be able to pick its network policies.
func podFor(w *api.Workload, u *api.Unit) *corev1.Pod {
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
	pod.Labels[api.ShieldLabel] = "true"
	tellAutoscalers(pod, w)
	setQuietAfter(pod, w)

	spec := &pod.Spec
	spec.RestartPolicy = corev1.RestartPolicyNever
	spec.Hostname, spec.Subdomain = u.Name, groupName(w.Name)
	spec.ReadinessGates = slices.DeleteFunc(spec.ReadinessGates, func(g corev1.PodReadinessGate) bool { return g.ConditionType == api.ReadyGate })
	if w.Spec.Readiness != api.ReadinessPod {
		spec.ReadinessGates = append(spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: api.ReadyGate})
	}
	var seconds *int64
	if timeout, limited := plan.DrainTimeout(w); limited {
		seconds = new(int64(math.Ceil(timeout.Seconds())))
	}
	tolerateSilence(spec, seconds)
	for _, claim := range w.Spec.VolumeClaimTemplates {
		source := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		if u.Spec.Origin == api.OriginRequest {
			source = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName(claim.Name, u)}}
		}
		setVolume(spec, claim.Name, source)
	}
	mountUnit(pod)
	return pod
}

// tolerateSilence replaces the five minutes after which Kubernetes would end the matches of a node that is
// only cut off. Nil is for ever. The template's own word wins.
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
