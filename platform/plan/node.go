package plan

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeState is what matters about a unit's node.
type NodeState int

// The states. A unit that has no node yet counts as on a healthy one.
const (
	Healthy  NodeState = iota
	Cordoned           // somebody wants it empty
	Silent             // dead, or only cut off: nobody can tell
)

// Autoscalers taint a node that they are about to remove, and do not always cordon it.
var leavingTaints = []string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"}

// StateOf judges a node. Nil stands for one that was deleted.
func StateOf(node *corev1.Node) NodeState {
	leaving := func(t corev1.Taint) bool { return slices.Contains(leavingTaints, t.Key) }
	switch {
	case readyCondition(node).Status != corev1.ConditionTrue:
		return Silent
	case node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, leaving):
		return Cordoned
	}
	return Healthy
}

// ChangeOf returns when the node's Ready condition last turned, or zero if that is unknown.
func ChangeOf(node *corev1.Node) metav1.Time { return readyCondition(node).LastTransitionTime }

func readyCondition(node *corev1.Node) corev1.NodeCondition {
	if node != nil {
		for _, c := range node.Status.Conditions {
			if c.Type == corev1.NodeReady {
				return c
			}
		}
	}
	return corev1.NodeCondition{}
}

// flapTime is how long a node must stay silent before its units are replaced. After an outage, Kubernetes
// may mark a healthy node not Ready every second, and each time would start a set of units.
const flapTime = 5 * time.Second

// mayReturn says for how much longer a silent node's unit is waited for. A clock that is far ahead holds
// nothing up.
func (u Unit) mayReturn(now time.Time) time.Duration {
	if age := now.Sub(u.NodeChanged.Time); age.Abs() < flapTime {
		return flapTime - age
	}
	return 0
}
