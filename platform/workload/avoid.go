package workload

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
	"zaroz.dev/zaroz/platform/view"
)

// maxAvoidedNodes bounds the size of each pod in a cluster where many nodes have no agent.
const maxAvoidedNodes = 100

// nodesToAvoid returns, in order, the nodes that the scheduler might choose for a pod but that cannot serve a unit.
func nodesToAvoid(v *view.Viewer, nodes []*corev1.Node, pod *corev1.Pod) (names []string) {
	for _, node := range nodes {
		if v.Node(node.Name).Avoided(v.Clock.Now()) && plan.Fits(pod, nil, node) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names
}

// avoidNodes adds a node affinity that keeps a new pod off the given nodes.
func avoidNodes(pod *corev1.Pod, nodes []string) {
	if len(nodes) == 0 || pod.Spec.NodeName != "" {
		return
	}
	nodes = nodes[:min(len(nodes), maxAvoidedNodes)]
	pod.Annotations[api.AvoidedNodesAnnotation] = strings.Join(nodes, ",")
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{}
	}
	if pod.Spec.Affinity.NodeAffinity == nil {
		pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	required := &pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if *required == nil {
		*required = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}}
	}
	// A node needs to match only one term, so each term gets all names. A requirement on a field takes only one value.
	for i := range (*required).NodeSelectorTerms {
		term := &(*required).NodeSelectorTerms[i]
		for _, node := range nodes {
			term.MatchFields = append(term.MatchFields,
				corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{node}})
		}
	}
}

// avoidsNodes reports whether the pod has no node yet, and was kept off some.
func avoidsNodes(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && pod.Annotations[api.AvoidedNodesAnnotation] != ""
}

// recheckAvoidedNodes deletes such a pod once a node that it avoids has recovered or is gone, so that its unit gets a
// new pod. Karpenter, for example, starts no node for a pod whose affinity names nodes.
func (r units) recheckAvoidedNodes(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	recovered := func(name string) bool {
		return r.Nodes.Get(cluster.NodeKey(name)) == nil || !r.View.Node(name).Avoided(r.Clock.Now()) && r.portFaults.on(name, pod) == ""
	}
	if slices.ContainsFunc(strings.Split(pod.Annotations[api.AvoidedNodesAnnotation], ","), recovered) && r.portFaults.takeTurn(pod) {
		return 0, r.Pods.Delete(ctx, pod)
	}
	return time.Second, nil
}
