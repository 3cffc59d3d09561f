package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// MissingDrivers returns the loop that tells a pod with the CSI volume when its node has no agent. An agent that runs
// gives its own reasons. Without one there is only the kubelet's Event, which does not say what to do.
//
// Such a pod need not have the label by which pods are watched. So while a node lacks an agent, the loop lists the
// pending pods of each namespace that allows the volume.
func MissingDrivers(c *cluster.Cluster) cluster.Loop {
	lacksAgent := func(name string) bool {
		node := c.View.Node(name)
		return node.NoAgent && node.GraceLeft(c.Clock.Now()) == 0
	}
	namespaces := func() []cluster.Key {
		return cluster.Keys(slices.DeleteFunc(c.Namespaces.All(), func(ns *corev1.Namespace) bool { return !api.AllowsUnits(ns) }))
	}
	return cluster.Loop{
		Name:     "driver",
		Triggers: []cluster.Trigger{cluster.Every(20*time.Second, namespaces)},
		Reconcile: func(ctx context.Context, namespace cluster.Key) (time.Duration, error) {
			if !slices.ContainsFunc(c.Nodes.All(), func(n *corev1.Node) bool { return lacksAgent(n.Name) }) {
				return 0, nil
			}
			var pods corev1.PodList
			if err := c.Client.List(ctx, &pods, client.InNamespace(namespace.Name), client.MatchingFields{"status.phase": string(corev1.PodPending)}); err != nil {
				return 0, fmt.Errorf("list the pending pods of %s: %w", namespace.Name, err)
			}
			for _, pod := range pods.Items {
				if slices.ContainsFunc(pod.Spec.Volumes, api.IsCSIVolume) && lacksAgent(pod.Spec.NodeName) {
					c.Warn(&pod, api.VolumeRefusedEvent, "no agent runs on node "+pod.Spec.NodeName+", so the pod cannot start: "+
						"have the DaemonSet "+api.AgentName+" run there, or keep the pod off that node")
				}
			}
			return 0, nil
		},
	}
}
