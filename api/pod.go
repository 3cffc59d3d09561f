package api

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// MaxPublicPorts is the most public ports that a Workload, or a pod with the CSI volume, can have.
const MaxPublicPorts = 16

// Gated reports whether the pod waits for the ready signal.
func Gated(pod *corev1.PodSpec) bool {
	return slices.Contains(pod.ReadinessGates, corev1.PodReadinessGate{ConditionType: ReadyGate})
}

// Finished reports whether the pod has Succeeded or Failed.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// DeadSidecar returns a container other than the unit's own that has ended and will not restart, or nil.
// One that failed comes before one that exited with code 0.
func DeadSidecar(pod *corev1.Pod, unit string) (dead *corev1.ContainerStatus) {
	for i, s := range pod.Status.ContainerStatuses {
		restarts := pod.Spec.RestartPolicy != corev1.RestartPolicyNever || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
			return c.Name == s.Name && MayRestart(c)
		})
		if exit := s.State.Terminated; exit != nil && s.Name != unit && !restarts && (dead == nil || exit.ExitCode != 0) {
			dead = &pod.Status.ContainerStatuses[i]
		}
	}
	return dead
}

// MayRestart reports whether a container overrides its pod's restart policy Never.
func MayRestart(c corev1.Container) bool {
	return len(c.RestartPolicyRules) > 0 || c.RestartPolicy != nil && *c.RestartPolicy != corev1.ContainerRestartPolicyNever
}

// Condition returns the pod's condition of a type, or the zero condition if it has none.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// Holds reports whether a condition of the pod is true.
func Holds(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return Condition(pod, kind).Status == corev1.ConditionTrue
}

// TargetPort returns the pod's port behind a Service's, or 0 if it has none of that name and protocol.
func TargetPort(port corev1.ServicePort, pod *corev1.PodSpec) int32 {
	if port.TargetPort.Type == intstr.Int {
		return port.TargetPort.IntVal
	}
	for _, c := range slices.Concat(pod.Containers, pod.InitContainers) {
		for _, p := range c.Ports {
			if p.Name == port.TargetPort.StrVal && p.Protocol == port.Protocol {
				return p.ContainerPort
			}
		}
	}
	return 0
}

// SandboxOf returns "gVisor" or "Kata" if the name of a runtime or its handler is of one of these, and else "". Their
// programs run on a kernel of their own, so what they do in /zaroz may never reach the node's.
func SandboxOf(runtime string) string {
	switch runtime = strings.ToLower(runtime); {
	case strings.Contains(runtime, "runsc"), strings.Contains(runtime, "gvisor"):
		return "gVisor"
	case strings.Contains(runtime, "kata"):
		return "Kata"
	}
	return ""
}

// AutoscalerAnnotations returns what tells autoscalers whether a pod is shielded. An empty value stands for no annotation.
// Unless it is told that it may, cluster-autoscaler evicts no pod that has a hostPath or an owner of an unknown kind.
func AutoscalerAnnotations(shielded bool) map[string]string {
	annotations := map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": strconv.FormatBool(!shielded), DoNotDisrupt: ""}
	if shielded {
		annotations[DoNotDisrupt] = "true"
	}
	return annotations
}
