package workload

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// portFaultTime is how long a template's pods are kept off a node that had no public ports for one of them.
const portFaultTime = time.Minute

// portFaults remembers those nodes. A new leader begins without any, which costs one more try on each.
type portFaults struct{ recent *cache.Expiring }

type templateOnNode struct{ namespace, workload, revision, node string }

func templateOn(node string, pod *corev1.Pod) templateOnNode {
	return templateOnNode{pod.Namespace, pod.Labels[api.WorkloadLabel], pod.Labels[api.RevisionLabel], node}
}

func (f portFaults) add(u view.Unit) {
	f.recent.Set(templateOn(u.Pod.Spec.NodeName, u.Pod), u.Report().PortFault, portFaultTime)
}

// on returns why a node recently had no public ports for a pod like this one, or "".
func (f portFaults) on(node string, pod *corev1.Pod) string {
	value, _ := f.recent.Get(templateOn(node, pod))
	fault, _ := value.(string)
	return fault
}

// nodesToAvoid returns such nodes in order, and notes the first one's fault on the pod.
func (f portFaults) nodesToAvoid(nodes []*corev1.Node, pod *corev1.Pod) (names []string) {
	for _, node := range nodes {
		if f.on(node.Name, pod) != "" {
			names = append(names, node.Name)
		}
	}
	if slices.Sort(names); len(names) > 0 && pod.Spec.NodeName == "" {
		pod.Annotations[api.PortFaultAnnotation] = fmt.Sprintf("On %s, %s.", names[0], f.on(names[0], pod))
	}
	return names
}
