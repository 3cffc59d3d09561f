package workload

import (
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

const (
	// portFaultTime is how long a template's pods are kept off a node that had no public ports for one of them.
	portFaultTime = time.Minute
	// portTrialTime is how much longer its waiting pods try such nodes only one by one.
	portTrialTime = 30 * time.Second
)

// portFaults remembers those nodes. A new leader begins without any, which costs one more try on each.
type portFaults struct {
	recent *cache.Expiring
	turns  sync.Mutex
}

type templateOnNode struct{ namespace, workload, revision, node string }

func templateOn(node string, pod *corev1.Pod) templateOnNode {
	return templateOnNode{pod.Namespace, pod.Labels[api.WorkloadLabel], pod.Labels[api.RevisionLabel], node}
}

func (f *portFaults) add(u view.Unit) {
	f.recent.Set(templateOn(u.Pod.Spec.NodeName, u.Pod), u.Report().PortFault, portFaultTime)
	f.recent.Set(templateOn("", u.Pod), nil, portFaultTime+portTrialTime)
}

// takeTurn reports whether a waiting pod may be replaced now, by one that avoids fewer nodes. If the ports fit
// nowhere, each such pod fails in its turn, and so the others go on waiting.
func (f *portFaults) takeTurn(pod *corev1.Pod) bool {
	type lastTurn templateOnNode
	template := templateOn("", pod)
	if _, failing := f.recent.Get(template); !failing {
		return true
	}
	f.turns.Lock()
	defer f.turns.Unlock()
	_, taken := f.recent.Get(lastTurn(template))
	if !taken {
		f.recent.Set(lastTurn(template), nil, maxRetryPause)
	}
	return !taken
}

// on returns why a node recently had no public ports for a pod like this one, or "".
func (f *portFaults) on(node string, pod *corev1.Pod) string {
	value, _ := f.recent.Get(templateOn(node, pod))
	fault, _ := value.(string)
	return fault
}

// nodesToAvoid returns such nodes in order, and notes the first one's fault on the pod.
func (f *portFaults) nodesToAvoid(nodes []*corev1.Node, pod *corev1.Pod) (names []string) {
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
