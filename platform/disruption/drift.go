package disruption

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/view"
)

// Drift returns the loop that lets Karpenter replace drifted nodes, such as those of an old image. Unless its NodePool
// has a terminationGracePeriod, Karpenter does not even taint a node while a pod there is shielded, and on a busy node
// one always is. So the loop has one such node of each NodePool emptied, as if it were cordoned.
func Drift(c *cluster.Cluster) cluster.Loop {
	pools := func() (keys []cluster.Key) {
		for _, node := range c.Nodes.All() {
			if pool := (cluster.Key{Name: node.Labels[api.KarpenterPoolLabel]}); pool.Name != "" && !slices.Contains(keys, pool) {
				keys = append(keys, pool)
			}
		}
		return keys
	}
	return cluster.Loop{
		Name:     "drift",
		Triggers: []cluster.Trigger{cluster.Every(time.Minute, pools)},
		Reconcile: func(ctx context.Context, pool cluster.Key) (time.Duration, error) {
			waiting, err := waitingNodes(ctx, c, pool.Name)
			if err != nil {
				return 0, err
			}
			emptying := false
			for _, node := range c.Nodes.All() {
				switch {
				case node.Labels[api.KarpenterPoolLabel] != pool.Name || node.Annotations[api.DriftAnnotation] == "":
				case slices.Contains(waiting, node.Name):
					emptying = true
				default:
					if err := stamp(ctx, c, node, api.DriftAnnotation, time.Time{}); err != nil {
						return 0, err
					}
				}
			}
			for _, name := range waiting {
				if node := c.Nodes.Get(cluster.NodeKey(name)); !emptying && node != nil && heldByMatches(c, node) {
					return 0, stamp(ctx, c, node, api.DriftAnnotation, c.Clock.Now())
				}
			}
			return 0, nil
		},
	}
}

type nodePool struct {
	Spec struct {
		Disruption struct {
			Budgets []budget `json:"budgets"`
		} `json:"disruption"`
	} `json:"spec"`
}

type budget struct {
	Nodes   string   `json:"nodes"`
	Reasons []string `json:"reasons"`
}

const drifted = "Drifted"

// stopsDrift disregards the budget's schedule, since a drain that has begun would not end in time for it.
func (b budget) stopsDrift() bool {
	return (b.Nodes == "0" || b.Nodes == "0%") && (len(b.Reasons) == 0 || slices.Contains(b.Reasons, drifted))
}

type nodeClaim struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		TerminationGracePeriod string `json:"terminationGracePeriod"`
	} `json:"spec"`
	Status struct {
		NodeName   string             `json:"nodeName"`
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// waitingNodes returns, oldest first, the pool's nodes that Karpenter will replace as soon as they have no shielded pod.
func waitingNodes(ctx context.Context, c *cluster.Cluster, name string) (nodes []string, err error) {
	object, list := &unstructured.Unstructured{}, &unstructured.UnstructuredList{}
	object.SetGroupVersionKind(cluster.NodePoolKind)
	list.SetGroupVersionKind(cluster.NodeClaimKind)
	var pool nodePool
	if err = c.Client.Get(ctx, cluster.Key{Name: name}, object); err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &pool)
	}
	if err != nil || slices.ContainsFunc(pool.Spec.Disruption.Budgets, budget.stopsDrift) {
		return nil, client.IgnoreNotFound(err)
	}
	var claims struct {
		Items []nodeClaim `json:"items"`
	}
	if err = c.Client.List(ctx, list, client.MatchingLabels{api.KarpenterPoolLabel: name}); err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(list.UnstructuredContent(), &claims)
	}
	if err != nil {
		return nil, fmt.Errorf("list the NodeClaims of %s: %w", name, err)
	}
	slices.SortStableFunc(claims.Items, func(a, b nodeClaim) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, claim := range claims.Items {
		if claim.DeletionTimestamp == nil && claim.Spec.TerminationGracePeriod == "" && meta.IsStatusConditionTrue(claim.Status.Conditions, drifted) {
			nodes = append(nodes, claim.Status.NodeName)
		}
	}
	return nodes, nil
}

// heldByMatches reports whether Zaroz's shields keep Karpenter off a node, and none that a user has asked for.
func heldByMatches(c *cluster.Cluster, node *corev1.Node) (held bool) {
	if c.View.Node(node.Name).State != view.Healthy ||
		node.Annotations[api.DoNotDisrupt] == "true" && !strings.Contains(node.Annotations[api.NodeShieldsAnnotation], api.DoNotDisrupt) {
		return false
	}
	for _, unit := range c.Units.By(cluster.ByNode, cluster.KeyOf(node)) {
		u, w := c.View.Unit(unit), c.Workloads.Get(cluster.WorkloadOf(unit))
		if !u.Live() || u.Spec.Origin == api.OriginPod {
			continue
		}
		if w != nil && w.Spec.Template.Annotations[api.DoNotDisrupt] == "true" {
			return false
		}
		held = held || !u.Report().Quiet || u.HasMatch()
	}
	return held
}
