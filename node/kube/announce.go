package kube

import (
	"context"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
)

// NodeState is what an agent tells the controller about its node, in the annotations of its own pod.
type NodeState struct {
	// Relaying keeps autoscalers from removing a node that has no unit and yet carries players.
	Relaying bool
	// Fault sends allocations and new units elsewhere.
	Fault string
}

// Announce reads the state every five seconds until ctx ends, and writes each change to the agent's pod.
func (c *Client) Announce(ctx context.Context, namespace, pod string, read func() (NodeState, error)) {
	var announced *NodeState // This is unknown at first, since the pod may have had another container.
	for notify.Sleep(ctx, 5*time.Second) {
		state, err := read()
		if err != nil || announced != nil && *announced == state || !c.Health.Reachable() {
			continue
		}
		annotations := fields{api.RelayingAnnotation: nil, api.FaultAnnotation: nil}
		if state.Relaying {
			annotations[api.RelayingAnnotation] = "true"
		}
		if state.Fault != "" {
			annotations[api.FaultAnnotation] = state.Fault
		}
		call, cancel := context.WithTimeout(ctx, writeTimeout)
		err = c.patchPodStatus(call, namespace, pod, fields{"metadata": fields{"annotations": annotations}})
		cancel()
		if err == nil {
			announced = &state
		} else if ctx.Err() == nil {
			c.log.Warn("cannot annotate the agent's pod; trying again", "error", err)
		}
	}
}
