package view

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// NodeState is what a node means for the units on it.
type NodeState int

// The states. A unit that has no node yet counts as on a healthy one.
const (
	Healthy   NodeState = iota
	Cordoned            // it takes no new pods, perhaps only for a moment
	Doomed              // it is about to go
	AgentDown           // it has no agent that works
	Silent              // dead, or only cut off: nobody can tell
)

// Node is a node's state, with the times that belong to it.
type Node struct {
	State NodeState
	// Since is when the state began. It is zero if the Node object does not say.
	Since time.Time
	// Warning is how long after Since a doomed node is gone, or zero if that is unknown.
	Warning time.Duration
	// These two are set only in the state AgentDown: the node is cordoned as well, and no agent runs on it at all.
	Unschedulable, NoAgent bool
	// Drifted is set if the node counts as Cordoned only because Karpenter waits to replace it.
	Drifted bool
}

// doomTaints are the taints of autoscalers and termination handlers, each with the warning time that its cloud gives.
var doomTaints = map[string]time.Duration{
	"ToBeDeletedByClusterAutoscaler":                         0,
	"karpenter.sh/disrupted":                                 0,
	"karpenter.sh/disruption":                                0,
	"aws-node-termination-handler/asg-lifecycle-termination": 0,
	"aws-node-termination-handler/scheduled-maintenance":     0,
	"aws-node-termination-handler/rebalance-recommendation":  0,
	"aws-node-termination-handler/spot-itn":                  awsWarning,
	// GKE sets this both an hour before maintenance and 30 s before a preemption. In the second case the
	// kubelet's own shutdown sends SIGTERM.
	"cloud.google.com/impending-node-termination": 0,
	"node.cloudprovider.kubernetes.io/shutdown":   0,
	corev1.TaintNodeOutOfService:                  0,
}

const (
	// These are how long each cloud leaves a spot instance after its warning.
	awsWarning, azureWarning = 2 * time.Minute, 30 * time.Second
	// silenceGrace is how long a node must stay silent before its units are replaced. After an outage, Kubernetes may
	// mark a healthy node not Ready every second, and each time would start replacements.
	silenceGrace = 5 * time.Second
	// AgentGrace is the same for a node whose agent is down. It is longer than a restart of the agent takes.
	AgentGrace = 10 * time.Second
	// bootTime is how long a new node has to pull the agent's image and start it.
	bootTime = 3 * time.Minute
)

// ReadyCondition returns the node's condition Ready, or the zero condition if it has none.
func ReadyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c
		}
	}
	return corev1.NodeCondition{}
}

// NodeOf returns a node's state as far as its Node object shows it. Nil stands for a node that was deleted.
func NodeOf(node *corev1.Node) Node {
	if node == nil {
		return Node{State: Silent}
	}
	switch ready := ReadyCondition(node); {
	case ready.Status == corev1.ConditionFalse && strings.Contains(ready.Message, "node is shutting down"):
		return Node{State: Doomed, Since: ready.LastTransitionTime.Time}
	case ready.Status != corev1.ConditionTrue:
		return Node{State: Silent, Since: ready.LastTransitionTime.Time}
	}
	var state Node
	if node.DeletionTimestamp != nil {
		state.State = Doomed
	} else if node.Spec.Unschedulable {
		state.State = Cordoned
	} else if since, err := time.Parse(time.RFC3339, node.Annotations[api.DriftAnnotation]); err == nil {
		state = Node{State: Cordoned, Since: since, Drifted: true}
	}
	for _, taint := range node.Spec.Taints {
		var since time.Time
		if taint.TimeAdded != nil {
			since = taint.TimeAdded.Time
		}
		if warning, dooms := doomTaints[taint.Key]; dooms && warning >= state.Warning {
			state = Node{State: Doomed, Since: since, Warning: warning}
		} else if taint.Key == corev1.TaintNodeUnschedulable && state.State == Cordoned {
			state.Since = since
		}
	}
	// This comes from an Event, which many may write, so it dooms no node by itself.
	if since, err := time.Parse(time.RFC3339, node.Annotations[api.SpotWarningAnnotation]); err == nil && (state.State == Doomed || node.Spec.Unschedulable) {
		state = Node{State: Doomed, Since: since, Warning: awsWarning}
		if strings.HasPrefix(node.Spec.ProviderID, "azure:") {
			state.Warning = azureWarning
		}
	}
	return state
}

// nodeWithAgents is like NodeOf, but also looks at the agents' pods on the node.
func nodeWithAgents(node *corev1.Node, agents []*corev1.Pod, now time.Time) Node {
	state := NodeOf(node)
	if state.State != Healthy && state.State != Cordoned || slices.ContainsFunc(agents, AgentWorks) {
		return state
	}
	state = Node{State: AgentDown, Unschedulable: state.State == Cordoned, NoAgent: !slices.ContainsFunc(agents, AgentRuns)}
	booting := slices.ContainsFunc(agents, func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodPending })
	if booted := node.CreationTimestamp.Add(bootTime); booting && now.Before(booted) {
		state.Since = booted
	}
	return state
}

// AgentWorks reports whether an agent's pod runs and has reported no fault.
func AgentWorks(agent *corev1.Pod) bool {
	return agent.Annotations[api.FaultAnnotation] == "" && AgentRuns(agent)
}

// AgentRuns reports whether an agent's container is ready. The pod's condition Ready will not do: Kubernetes turns it
// off while a node is silent, and turns it on again late.
func AgentRuns(agent *corev1.Pod) bool {
	return slices.ContainsFunc(agent.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Ready })
}

// Avoided reports whether the controller must keep new pods off the node. In the other bad states the scheduler does.
func (n Node) Avoided(now time.Time) bool {
	return n.State == Doomed || n.Drifted || n.State == AgentDown && !n.Since.After(now)
}

// GraceLeft returns how much longer to wait for a silent node, or for an agent that is down, to come back.
func (n Node) GraceLeft(now time.Time) time.Duration {
	if n.State == AgentDown {
		return max(0, n.Since.Add(AgentGrace).Sub(now))
	}
	return TimeLeft(n.Since, silenceGrace, now)
}

// TimeLeft returns what remains of a wait whose start was stamped by another machine's clock. It returns zero for a
// start far in the future, so that a wrong clock holds nothing up.
func TimeLeft(since time.Time, wait time.Duration, now time.Time) time.Duration {
	if age := now.Sub(since); age.Abs() < wait {
		return wait - age
	}
	return 0
}

// Unheard reports whether no answer can be expected from the node's agent.
func (n Node) Unheard() bool { return n.State == AgentDown || n.State == Silent }
