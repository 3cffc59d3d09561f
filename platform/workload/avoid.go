package workload

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

// avoidNodes adds a node affinity that keeps a new pod off the nodes that cannot serve it.
func (r units) avoidNodes(ctx context.Context, pod *corev1.Pod) {
	all := r.Nodes.All()
	nodes := slices.Concat(r.portFaults.nodesToAvoid(all, pod), nodesToAvoid(r.View, all, pod))
	if len(nodes) == 0 || pod.Spec.NodeName != "" {
		return
	}
	nodes = nodes[:min(len(nodes), maxAvoidedNodes)]
	pod.Annotations[api.AvoidedNodesAnnotation] = strings.Join(nodes, ",")

	// Karpenter starts no node for a pod whose affinity has a node's name or host name, so its clusters need a label of
	// ours. That would stop cluster-autoscaler, which expects a new node to have the labels of the others in its group.
	byLabel := slices.ContainsFunc(all, func(n *corev1.Node) bool { return n.Labels[api.KarpenterPoolLabel] != "" })
	var avoid corev1.NodeSelectorTerm
	var uids []string
	for _, name := range nodes {
		if node := r.Nodes.Get(cluster.NodeKey(name)); byLabel && node != nil && r.labelWithUID(ctx, node) {
			uids = append(uids, string(node.UID))
		} else {
			// A requirement on a field takes only one value.
			avoid.MatchFields = append(avoid.MatchFields,
				corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{name}})
		}
	}
	if len(uids) > 0 {
		avoid.MatchExpressions = []corev1.NodeSelectorRequirement{{Key: api.NodeUIDLabel, Operator: corev1.NodeSelectorOpNotIn, Values: uids}}
	}
	requireOfNode(pod, avoid)
}

// labelWithUID reports whether the node has api.NodeUIDLabel, after trying to set it.
func (r units) labelWithUID(ctx context.Context, node *corev1.Node) bool {
	if node.Labels[api.NodeUIDLabel] == string(node.UID) {
		return true
	}
	// The patch has no resource version, because the pods of a pool get here at once. It fails on another node of that name.
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %[1]q, "labels": {%[2]q: %[1]q}}}`, node.UID, api.NodeUIDLabel)
	err := r.Client.Patch(ctx, node.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
	if err != nil {
		slog.Warn("cannot label a node, so Karpenter will start none for a pod that avoids it", "node", node.Name, "error", err)
	}
	return err == nil
}

// requireOfNode adds to what a pod requires of its node.
func requireOfNode(pod *corev1.Pod, more corev1.NodeSelectorTerm) {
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
	// A node needs to match only one term, so each term gets it all.
	for i := range (*required).NodeSelectorTerms {
		term := &(*required).NodeSelectorTerms[i]
		term.MatchFields = append(term.MatchFields, more.MatchFields...)
		term.MatchExpressions = append(term.MatchExpressions, more.MatchExpressions...)
	}
}

// avoidsNodes reports whether the pod has no node yet, and was kept off some.
func avoidsNodes(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && pod.Annotations[api.AvoidedNodesAnnotation] != ""
}

// recheckAvoidedNodes deletes such a pod once a node that it avoids has recovered or is gone, so that its unit gets a
// new pod.
func (r units) recheckAvoidedNodes(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	recovered := func(name string) bool {
		return r.Nodes.Get(cluster.NodeKey(name)) == nil || !r.View.Node(name).Avoided(r.Clock.Now()) && r.portFaults.on(name, pod) == ""
	}
	if slices.ContainsFunc(strings.Split(pod.Annotations[api.AvoidedNodesAnnotation], ","), recovered) && r.portFaults.takeTurn(pod) {
		return 0, r.Pods.Delete(ctx, pod)
	}
	return time.Second, nil
}
