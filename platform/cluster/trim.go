package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// podUserData holds the user data that was last seen on each Workload's pods, so that they share one copy in memory.
var podUserData = lru.New(1024)

// trimAllocation keeps only the result of checking the user data, so that a waiting Allocation is small.
func trimAllocation(a *api.Allocation) {
	if a.Pending() && a.Fault == "" {
		if err := a.Spec.Check(); err != nil {
			a.Fault = err.Error()
		}
	}
	a.DropUserData()
}

func trimNode(n *corev1.Node) {
	n.Status = corev1.NodeStatus{Allocatable: n.Status.Allocatable, Conditions: []corev1.NodeCondition{view.ReadyCondition(n)}}
}

// trimPod keeps only the fields that the controller reads. A new rule that needs another field must add it here.
func trimPod(p *corev1.Pod) {
	workload := Key{Namespace: p.Namespace, Name: p.Labels[api.WorkloadLabel]}
	if data, ok := p.Annotations[api.UserDataAnnotation]; p.Annotations[api.UnitAnnotation] == "" {
		delete(p.Annotations, api.UserDataAnnotation) // The controller updates it only on a Workload's pods.
	} else if shared, _ := podUserData.Get(workload); ok && shared == data {
		p.Annotations[api.UserDataAnnotation] = shared.(string)
	} else if ok {
		podUserData.Add(workload, data)
	}
	p.Spec = corev1.PodSpec{
		NodeName: p.Spec.NodeName, RestartPolicy: p.Spec.RestartPolicy, TerminationGracePeriodSeconds: p.Spec.TerminationGracePeriodSeconds,
		HostNetwork: p.Spec.HostNetwork, ActiveDeadlineSeconds: p.Spec.ActiveDeadlineSeconds,
		Containers:     trimContainers(p.Spec.Containers),
		InitContainers: trimContainers(p.Spec.InitContainers),
	}
	p.Status = corev1.PodStatus{
		Phase: p.Status.Phase, Reason: p.Status.Reason, Message: p.Status.Message, PodIPs: p.Status.PodIPs,
		Conditions: slices.Clone(slices.DeleteFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type != corev1.DisruptionTarget && (c.Type != corev1.PodScheduled || c.Status == corev1.ConditionTrue)
		})),
		ContainerStatuses:     statesOnly(p.Status.ContainerStatuses),
		InitContainerStatuses: statesOnly(p.Status.InitContainerStatuses),
	}
	if len(p.Status.Conditions) == 0 {
		p.Status.Conditions = nil // An empty slice would keep the old array alive.
	}
}

func trimContainers(containers []corev1.Container) (trimmed []corev1.Container) {
	for _, c := range containers {
		if len(c.Ports) > 0 || api.MayRestart(c) {
			trimmed = append(trimmed, corev1.Container{Name: c.Name, Ports: c.Ports, RestartPolicy: c.RestartPolicy, RestartPolicyRules: c.RestartPolicyRules})
		}
	}
	return trimmed
}

func statesOnly(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	for i, s := range statuses {
		statuses[i] = corev1.ContainerStatus{Name: s.Name, State: s.State, LastTerminationState: s.LastTerminationState, Ready: s.Ready}
	}
	return statuses
}
