package plan

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// NodeState is what matters about a unit's node.
type NodeState int

// The states. A unit that has no node yet counts as on a healthy one.
const (
	Healthy  NodeState = iota
	Cordoned           // it takes no new pods, perhaps only for a moment
	Doomed             // it is about to go
	Unserved           // it has no agent that works
	Silent             // dead, or only cut off: nobody can tell
)

// Node is a node's state and its times.
type Node struct {
	State NodeState
	// Since is when the state began. It is zero if the Node object does not say.
	Since time.Time
	// Warning is how long after Since a doomed node is gone, or zero if that is unknown.
	Warning time.Duration
	// These tell more of an unserved node: that it is cordoned too, and that no agent runs there at all.
	Unschedulable, Agentless bool
}

// doomTaints are those of autoscalers and termination handlers, each with the warning that its cloud gives.
var doomTaints = map[string]time.Duration{
	"ToBeDeletedByClusterAutoscaler":                         0,
	"karpenter.sh/disrupted":                                 0,
	"karpenter.sh/disruption":                                0,
	"aws-node-termination-handler/asg-lifecycle-termination": 0,
	"aws-node-termination-handler/scheduled-maintenance":     0,
	"aws-node-termination-handler/rebalance-recommendation":  0,
	"aws-node-termination-handler/spot-itn":                  2 * time.Minute,
	// GKE sets this both an hour before maintenance and 30 s before a preemption. In the second case the
	// kubelet's own shutdown sends SIGTERM.
	"cloud.google.com/impending-node-termination": 0,
	"node.cloudprovider.kubernetes.io/shutdown":   0,
	corev1.TaintNodeOutOfService:                  0,
}

const (
	// flapTime is how long a node must stay silent before its units are replaced. After an outage,
	// Kubernetes may mark a healthy node not Ready every second, and each time would start a set of units.
	flapTime = 5 * time.Second
	// agentPatience is the same for a node without an agent. It outlasts a restart of the agent.
	agentPatience = 10 * time.Second
	// bootTime is how long a new node has to pull the agent's image and start it.
	bootTime = 3 * time.Minute
	// cordonPatience is how long a cordon must stand before units leave. Some upgrades cordon every node
	// for a few seconds.
	cordonPatience = 15 * time.Second
)

// JudgeNode gives a node's state by its Node object alone. Nil stands for one that was deleted.
func JudgeNode(node *corev1.Node) Node {
	if node == nil {
		return Node{State: Silent}
	}
	var ready corev1.NodeCondition
	if i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }); i >= 0 {
		ready = node.Status.Conditions[i]
	}
	switch {
	case ready.Status == corev1.ConditionFalse && strings.Contains(ready.Message, "node is shutting down"):
		return Node{State: Doomed, Since: ready.LastTransitionTime.Time}
	case ready.Status != corev1.ConditionTrue:
		return Node{State: Silent, Since: ready.LastTransitionTime.Time}
	}
	var judged Node
	if node.DeletionTimestamp != nil {
		judged.State = Doomed
	} else if node.Spec.Unschedulable {
		judged.State = Cordoned
	}
	for _, taint := range node.Spec.Taints {
		var since time.Time
		if taint.TimeAdded != nil {
			since = taint.TimeAdded.Time
		}
		if warning, dooms := doomTaints[taint.Key]; dooms && warning >= judged.Warning {
			judged = Node{State: Doomed, Since: since, Warning: warning}
		} else if taint.Key == corev1.TaintNodeUnschedulable && judged.State == Cordoned {
			judged.Since = since
		}
	}
	return judged
}

// JudgeNodeAndAgents is JudgeNode that also goes by the agents' pods on the node.
func JudgeNodeAndAgents(node *corev1.Node, agents []*corev1.Pod, now time.Time) Node {
	judged := JudgeNode(node)
	if judged.State != Healthy && judged.State != Cordoned || slices.ContainsFunc(agents, Serves) {
		return judged
	}
	judged = Node{State: Unserved, Unschedulable: judged.State == Cordoned, Agentless: !slices.ContainsFunc(agents, Runs)}
	booting := slices.ContainsFunc(agents, func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodPending })
	if booted := node.CreationTimestamp.Add(bootTime); booting && now.Before(booted) {
		judged.Since = booted
	}
	return judged
}

// Serves says whether an agent works.
func Serves(agent *corev1.Pod) bool {
	return agent.Annotations[api.FaultAnnotation] == "" && Runs(agent)
}

// Runs says whether an agent is there. It goes by the container, since the pod's Ready condition is also
// turned off for a node that was silent, and comes back late.
func Runs(agent *corev1.Pod) bool {
	return slices.ContainsFunc(agent.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Ready })
}

// Avoided says whether new pods are to be kept off the node. Kubernetes sees to that in the other states.
func (n Node) Avoided(now time.Time) bool {
	return n.State == Doomed || n.State == Unserved && !n.Since.After(now)
}

// mayReturn says for how much longer a silent or unserved node is waited for.
func (n Node) mayReturn(now time.Time) time.Duration {
	if n.State == Unserved {
		return max(0, n.Since.Add(agentPatience).Sub(now))
	}
	return timeLeft(n.Since, flapTime, now)
}

// timeLeft returns what remains of a wait that began by another machine's clock. A clock that is far ahead
// holds nothing up.
func timeLeft(since time.Time, wait time.Duration, now time.Time) time.Duration {
	if age := now.Sub(since); age.Abs() < wait {
		return wait - age
	}
	return 0
}

// Soonest returns the shortest of the waits that are not zero.
func Soonest(waits ...time.Duration) (least time.Duration) {
	for _, wait := range waits {
		if wait > 0 && (least == 0 || wait < least) {
			least = wait
		}
	}
	return least
}
