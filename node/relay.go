package node

import (
	"context"
	"time"

	"zaroz.dev/zaroz/api"
)

const relayInterval = 2 * time.Second

// announceRelaying marks the agent's pod while the node passes live flows on. The controller then keeps
// autoscalers from removing a node that has no unit and yet carries players.
func (a *agent) announceRelaying(ctx context.Context) {
	var announced *bool // unknown at first: the pod may have had another container before this one
	for bell(nil).wait(ctx, relayInterval) {
		stats, err := a.datapath.Stats()
		relaying := stats.Relayed > 0
		if err != nil || announced != nil && *announced == relaying || !a.cluster.reach.ok() {
			continue
		}
		var value any
		if relaying {
			value = "true"
		}
		call, cancel := context.WithTimeout(ctx, writeTimeout)
		err = a.cluster.patchPodStatus(call, a.Namespace, a.Pod, fields{"metadata": fields{"annotations": fields{api.RelayingAnnotation: value}}})
		cancel()
		if err == nil {
			announced = &relaying
		} else if ctx.Err() == nil {
			a.Log.Warn("cannot say whether this node relays flows; trying again", "error", err)
		}
	}
}
