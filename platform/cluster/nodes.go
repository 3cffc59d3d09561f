package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/plan"
)

// nodeClock dates the states that no object dates, by when this replica first saw them.
type nodeClock struct {
	mu   sync.Mutex
	seen map[string]plan.Node
}

func (c *nodeClock) date(name string, node plan.Node) plan.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	if node.State == plan.Healthy || node.State == plan.Silent || !node.Since.IsZero() {
		delete(c.seen, name)
		return node
	}
	if seen, ok := c.seen[name]; ok && seen.State == node.State && seen.Warning == node.Warning && seen.Unschedulable == node.Unschedulable && seen.Agentless == node.Agentless {
		return seen
	}
	if c.seen == nil {
		c.seen = map[string]plan.Node{}
	}
	node.Since = time.Now()
	c.seen[name] = node
	return node
}

// JudgeNode gives the state of a node.
func (c *Cluster) JudgeNode(name string) plan.Node {
	key := NodeKey(name)
	node := c.Nodes.Get(key)
	if node != nil && c.noNodeReports() {
		assumed := *node
		assumed.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		node = &assumed
	}
	return c.nodeClock.date(name, plan.JudgeNodeAndAgents(node, c.Agents.By(ByNode, key), time.Now()))
}

// noNodeReports says that Kubernetes has lost sight of every node. As this process still runs and reaches the
// API server, the fault is the control plane's: after an outage its watch on the nodes' Leases can be stale
// for a minute. Nodes then count as Ready. That is safe, since a node that is really gone accepts no offer.
func (c *Cluster) noNodeReports() bool { return c.Nodes.Count(Reporting, Key{}) == 0 }

// AvoidedNodes returns the nodes that a new pod is to be kept off, in order. It leaves out those that the
// scheduler would not choose anyway.
func (c *Cluster) AvoidedNodes(pod *corev1.Pod) (names []string) {
	for _, node := range c.Nodes.All() {
		if c.JudgeNode(node.Name).Avoided(time.Now()) && plan.Fits(pod, nil, node) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names
}

// OnNodeState reconciles, whenever a node's state may have changed, the keys that affected gives for its Units.
func (c *Cluster) OnNodeState(affected func(*api.Unit) []Key) Trigger {
	unitsOn := func(node string) (keys []Key) {
		c.JudgeNode(node) // so that the change is dated now, also on a node without units
		for _, u := range c.Units.By(ByNode, NodeKey(node)) {
			keys = append(keys, affected(u)...)
		}
		return keys
	}
	var noneReported atomic.Bool
	noneReported.Store(c.noNodeReports())
	nodes := Fan(c.Nodes, func(old, now *corev1.Node) (keys []Key) {
		if none := c.noNodeReports(); noneReported.Swap(none) != none {
			for _, node := range c.Nodes.All() {
				keys = append(keys, unitsOn(node.Name)...)
			}
		}
		if now == nil {
			return append(keys, unitsOn(old.Name)...)
		} else if was, is := plan.JudgeNode(old), plan.JudgeNode(now); was.State == is.State && was.Warning == is.Warning {
			return keys
		}
		return append(keys, unitsOn(now.Name)...)
	})
	agents := Fan(c.Agents, func(old, now *corev1.Pod) []Key {
		if now == nil {
			return unitsOn(old.Spec.NodeName)
		} else if old != nil && plan.Serves(old) == plan.Serves(now) && plan.Runs(old) == plan.Runs(now) {
			return nil
		}
		return unitsOn(now.Spec.NodeName)
	})
	return source.TypedFunc[Key](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[Key]) error {
		return errors.Join(nodes.Start(ctx, queue), agents.Start(ctx, queue))
	})
}
