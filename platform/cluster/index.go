package cluster

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// The indexes, for Store.By.
const (
	ByWorkload = "workload"  // Units, Pods, Services and Slices, by namespace and workload
	ByNode     = "node"      // Units and Agents, by NodeKey
	ByID       = "id"        // Allocations, and Units with an offer, by namespace and id
	Free       = "free"      // Units that look free and are not asked for by key, by namespace and workload
	InUse      = "in use"    // Units that are allocated or busy, by NodeKey
	Waiting    = "waiting"   // Allocations that are Pending, by namespace and workload
	Reporting  = "reporting" // Nodes whose kubelet is heard from, by the empty key

)

// NodeKey returns the key of a Node.
func NodeKey(name string) Key { return Key{Name: name} }

// WorkloadOf returns the key of a unit's workload.
func WorkloadOf(u *api.Unit) Key { return Key{Namespace: u.Namespace, Name: u.Spec.Workload} }

// Labelled returns the key of the workload that an object's label names.
func Labelled[T Object](obj T) Key {
	return Key{Namespace: obj.GetNamespace(), Name: obj.GetLabels()[api.WorkloadLabel]}
}

// ServiceOf returns the key of a slice's Service.
func ServiceOf(s *discoveryv1.EndpointSlice) Key {
	return Key{Namespace: s.Namespace, Name: s.Labels[discoveryv1.LabelServiceName]}
}

func unitTopics(u *api.Unit) []Topic {
	node := NodeKey(cmp.Or(u.Spec.Node, u.Status.Node)) // a node without an agent reports nothing
	topics := []Topic{{ByWorkload, WorkloadOf(u)}, {ByNode, node}}
	if offer := u.Spec.Allocation; offer != nil {
		topics = append(topics, Topic{ByID, Key{Namespace: u.Namespace, Name: offer.ID}})
	}
	switch {
	case u.Spec.Allocation != nil || u.Status.Activity == api.Busy:
		return append(topics, Topic{InUse, node})
	case view.LooksFree(u):
		return append(topics, Topic{Free, WorkloadOf(u)})
	}
	return topics
}

func allocationTopics(a *api.Allocation) []Topic {
	topics := []Topic{{ByID, Key{Namespace: a.Namespace, Name: a.ID()}}}
	if a.Status.Phase != api.Allocated {
		topics = append(topics, Topic{Waiting, Key{Namespace: a.Namespace, Name: a.Spec.Workload}})
	}
	return topics
}

func labelTopics[T Object](obj T) []Topic { return []Topic{{ByWorkload, Labelled(obj)}} }

func agentTopics(p *corev1.Pod) []Topic { return []Topic{{ByNode, NodeKey(p.Spec.NodeName)}} }

func nodeTopics(n *corev1.Node) []Topic {
	if ready := view.ReadyCondition(n).Status; ready == "" || ready == corev1.ConditionUnknown {
		return nil
	}
	return []Topic{{Index: Reporting}}
}
