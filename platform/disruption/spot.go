package disruption

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/view"
)

// falseAlarm is how long after its warning a node that is still there is taken to stay.
const falseAlarm = 10 * time.Minute

// SpotWarnings returns the loop that notes when a spot instance got its warning. Karpenter then taints the node and AKS
// cordons it, as for a drain without a deadline. Only an Event tells the two apart.
func SpotWarnings(c *cluster.Cluster) cluster.Loop {
	return cluster.Loop{
		Name: "spot",
		Triggers: []cluster.Trigger{
			cluster.On(c.Nodes, 0, cluster.KeyOf),
			cluster.On(c.NodeWarnings, 0, func(e *corev1.Event) cluster.Key { return cluster.NodeKey(e.InvolvedObject.Name) }),
		},
		Reconcile: func(ctx context.Context, key cluster.Key) (again time.Duration, err error) {
			node := c.Nodes.Get(key)
			if node == nil {
				return 0, nil
			}
			var first time.Time
			for _, event := range c.NodeWarnings.By(cluster.ByNode, key) {
				at := event.FirstTimestamp.Time
				left := view.TimeLeft(at, falseAlarm, c.Clock.Now())
				// The first reason is Karpenter's, and the second AKS's. An Event from before the node is about another of its name.
				if event.Reason != "SpotInterrupted" && event.Reason != "PreemptScheduled" || left == 0 || at.Before(node.CreationTimestamp.Time) {
					continue
				}
				if again = notify.Soonest(again, left); first.IsZero() || at.Before(first) {
					first = at
				}
			}
			return again, stamp(ctx, c, node, api.SpotWarningAnnotation, first)
		},
	}
}

// stamp sets an annotation of a node to a time, or removes it for the zero time.
func stamp(ctx context.Context, c *cluster.Cluster, node *corev1.Node, annotation string, at time.Time) error {
	_, err := c.Nodes.Patch(ctx, node, func(n *corev1.Node) {
		if delete(n.Annotations, annotation); !at.IsZero() {
			metav1.SetMetaDataAnnotation(&n.ObjectMeta, annotation, at.UTC().Format(time.RFC3339))
		}
	})
	return err
}
