package endpoints

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// ownShieldsAnnotation lists the annotations that the controller has put on a Node, so that it removes no others.
const ownShieldsAnnotation = "zaroz.dev/shields"

var nodeShields = []string{"cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt"}

// Relays returns the loop that shields a node from autoscalers while players reach other nodes through it.
func Relays(c *cluster.Cluster) cluster.Loop {
	return cluster.Loop{
		Name: "relays",
		Triggers: []cluster.Trigger{
			cluster.On(c.Nodes, 0, cluster.KeyOf),
			cluster.On(c.Agents, 0, func(p *corev1.Pod) cluster.Key { return cluster.NodeKey(p.Spec.NodeName) }),
		},
		Reconcile: func(ctx context.Context, key cluster.Key) (time.Duration, error) {
			node := c.Nodes.Get(key)
			if node == nil {
				return 0, nil
			}
			relaying := slices.ContainsFunc(c.Agents.By(cluster.ByNode, key), func(p *corev1.Pod) bool {
				return p.Annotations[api.RelayingAnnotation] == "true"
			})
			_, err := c.Nodes.Patch(ctx, node, func(n *corev1.Node) { shieldNode(&n.ObjectMeta, relaying) })
			return 0, err
		},
	}
}

// shieldNode sets or removes the annotations for autoscalers. It leaves alone any that somebody else has set.
func shieldNode(node *metav1.ObjectMeta, on bool) {
	var ours []string
	recorded := strings.Split(node.Annotations[ownShieldsAnnotation], ",")
	for _, key := range nodeShields {
		if _, set := node.Annotations[key]; set && !slices.Contains(recorded, key) {
			continue
		}
		delete(node.Annotations, key)
		if on {
			metav1.SetMetaDataAnnotation(node, key, "true")
			ours = append(ours, key)
		}
	}
	delete(node.Annotations, ownShieldsAnnotation)
	if len(ours) > 0 {
		node.Annotations[ownShieldsAnnotation] = strings.Join(ours, ",")
	}
}
