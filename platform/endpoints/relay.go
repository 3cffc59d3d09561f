package endpoints

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/view"
)

// The controller's annotations on a Node. The admission policy zaroz-controller-nodes lists them all.
const (
	// relayOnlyAnnotation holds when the node was first seen to relay with no match of its own.
	relayOnlyAnnotation = "zaroz.dev/relay-only-since"
	// delayAnnotation makes cluster-autoscaler wait between tainting the node and deleting it. The taint takes the node
	// out of load balancers, so this is when its relayed players can finish and no new ones come.
	delayAnnotation = "delay-deletion.cluster-autoscaler.kubernetes.io/zaroz"
)

var nodeShields = []string{"cluster-autoscaler.kubernetes.io/scale-down-disabled", api.DoNotDisrupt}

// Relays returns the loop that shields a node from autoscalers while players reach other nodes through it. A load
// balancer never stops sending players to a node, so one with no match of its own is shielded for timeout at most.
func Relays(c *cluster.Cluster, timeout time.Duration) cluster.Loop {
	return cluster.Loop{
		Name: "relays",
		Triggers: []cluster.Trigger{
			cluster.On(c.Nodes, 0, cluster.KeyOf),
			cluster.On(c.Agents, 0, func(p *corev1.Pod) cluster.Key { return cluster.NodeKey(p.Spec.NodeName) }),
			cluster.On(c.Units, time.Second, cluster.NodeOf),
		},
		Reconcile: func(ctx context.Context, key cluster.Key) (time.Duration, error) {
			node := c.Nodes.Get(key)
			if node == nil {
				return 0, nil
			}
			relaying := slices.ContainsFunc(c.Agents.By(cluster.ByNode, key), func(p *corev1.Pod) bool {
				return p.Annotations[api.RelayingAnnotation] == "true"
			})
			hosting := slices.ContainsFunc(c.Units.By(cluster.ByNode, key), func(unit *api.Unit) bool {
				u := c.View.Unit(unit)
				return u.Live() && !u.Report().Quiet
			})
			var left time.Duration
			patched, err := c.Nodes.Patch(ctx, node, func(n *corev1.Node) {
				left = timeRelay(&n.ObjectMeta, relaying, hosting, timeout, c.Clock.Now())
				shieldNode(&n.ObjectMeta, relaying && (hosting || left > 0))
				delete(n.Annotations, delayAnnotation)
				if relaying {
					metav1.SetMetaDataAnnotation(&n.ObjectMeta, delayAnnotation, "true")
				}
			})
			if err == nil && relaying && node.Annotations[api.NodeShieldsAnnotation] != "" && patched.Annotations[api.NodeShieldsAnnotation] == "" {
				c.Warn(node, "RelayShieldEnded", fmt.Sprintf("the node has only relayed for %v, so autoscalers may now remove it, although players "+
					"still pass through it: to empty it first, label it %s=true", timeout, corev1.LabelNodeExcludeBalancers))
			}
			return left, err
		},
	}
}

// timeRelay keeps relayOnlyAnnotation, and returns what is left of the timeout. Only a match on the node resets it. If
// a pause in relaying did, a trickle of players would renew the shield before any autoscaler had acted.
func timeRelay(node *metav1.ObjectMeta, relaying, hosting bool, timeout time.Duration, now time.Time) time.Duration {
	since, err := time.Parse(time.RFC3339, node.Annotations[relayOnlyAnnotation])
	switch {
	case hosting, err != nil && !relaying:
		delete(node.Annotations, relayOnlyAnnotation)
		return 0
	case err != nil:
		since = now.Truncate(time.Second)
		metav1.SetMetaDataAnnotation(node, relayOnlyAnnotation, since.UTC().Format(time.RFC3339))
	}
	return view.TimeLeft(since, timeout, now)
}

// shieldNode sets or removes the annotations for autoscalers. It leaves alone any that somebody else has set.
func shieldNode(node *metav1.ObjectMeta, on bool) {
	var ours []string
	recorded := strings.Split(node.Annotations[api.NodeShieldsAnnotation], ",")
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
	delete(node.Annotations, api.NodeShieldsAnnotation)
	if len(ours) > 0 {
		node.Annotations[api.NodeShieldsAnnotation] = strings.Join(ours, ",")
	}
}
