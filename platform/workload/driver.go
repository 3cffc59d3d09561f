package workload

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/view"
)

// MissingDrivers returns the loop that tells a pod with the CSI volume when its node has no agent. An agent that runs
// gives its own reasons. Without one there is only the kubelet's Event, which does not say what to do.
func MissingDrivers(c *cluster.Cluster) cluster.Loop {
	return cluster.Loop{
		Name: "driver",
		Triggers: []cluster.Trigger{cluster.On(c.Pods, view.AgentGrace, func(pod *corev1.Pod) cluster.Key {
			if !needsDriver(pod) {
				return cluster.Key{}
			}
			return cluster.KeyOf(pod)
		})},
		Reconcile: func(_ context.Context, key cluster.Key) (time.Duration, error) {
			pod := c.Pods.Get(key)
			if pod == nil || !needsDriver(pod) {
				return 0, nil
			}
			if node := c.View.Node(pod.Spec.NodeName); node.NoAgent {
				if left := node.GraceLeft(c.Clock.Now()); left > 0 {
					return left, nil
				}
				c.Warn(pod, api.VolumeRefusedEvent, "no agent runs on node "+pod.Spec.NodeName+", so the pod can neither start nor finish: "+
					"have the DaemonSet "+api.AgentName+" run there, or keep the pod off that node")
			}
			return time.Minute, nil
		},
	}
}

// needsDriver reports whether the kubelet may be waiting for the driver, to start the pod or to finish it.
func needsDriver(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && (pod.Status.Phase == corev1.PodPending || pod.DeletionTimestamp != nil) &&
		slices.ContainsFunc(pod.Spec.Volumes, api.IsCSIVolume)
}
