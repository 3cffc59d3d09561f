package status

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// systemPods returns the pods of one part of Zaroz.
func (f *Facts) systemPods(part string) []*corev1.Pod {
	return filter(f.SystemPods.Items, func(p *corev1.Pod) bool { return p.Labels[api.PartLabel] == part })
}

func isReady(pod *corev1.Pod) bool { return api.Holds(pod, corev1.PodReady) }

func (f *Facts) agentFault(node string, agents []*corev1.Pod) *Finding {
	if node == "" || !f.couldRead(unreadSystem) {
		return nil
	}
	if i := slices.IndexFunc(agents, isReady); i >= 0 {
		if fault := agents[i].Annotations[api.FaultAnnotation]; fault != "" {
			return problem("NodeFault", sentence(fmt.Sprintf("Node %s gets no allocation and no new unit", node), fault), "Make room in /run on that node.")
		}
		return nil
	}
	const effect = "so new units there cannot start, and signals are not heard"
	if len(agents) == 0 {
		return problem("NoAgent", fmt.Sprintf("There is no agent on node %s, %s.", node, effect),
			fmt.Sprintf("Have the DaemonSet cover the node, or keep units off it. See: kubectl -n %s describe daemonset %s", f.SystemNamespace, api.AgentName))
	}
	return problem("AgentDown", fmt.Sprintf("The agent on node %s is not running, %s.", node, effect),
		fmt.Sprintf("Its last words name the cause: kubectl -n %s describe pod %s", f.SystemNamespace, agents[0].Name))
}

func (f *Facts) controllerFault() *Finding {
	if !f.couldRead(unreadSystem) || slices.ContainsFunc(f.systemPods(api.ControllerName), isReady) {
		return nil
	}
	return problem("NoController", "No controller is ready, so pools, allocations and EndpointSlices stand still.",
		fmt.Sprintf("See: kubectl -n %s describe deployment %s. If Zaroz is installed elsewhere, pass --system-namespace.", f.SystemNamespace, api.ControllerName))
}
