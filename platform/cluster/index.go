package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// The indexes, for Store.By.
const (
	ByWorkload = "workload"  // Units, Allocations, Pods, Services and Slices, by namespace and workload
	ByNode     = "node"      // Units and Agents, by NodeKey
	ByID       = "id"        // Allocations, and Units that one holds, by namespace and id
	ByUnit     = "unit"      // Allocations that hold a unit or are offered to it, by its key
	Joined     = "joined"    // Allocations that have joined a match, by its namespace and id
	Free       = "free"      // Units that look free, by namespace and workload
	Open       = "open"      // Units that are allocated and in the set, by namespace and workload
	InUse      = "in use"    // Units that are allocated or busy, by NodeKey
	Pending    = "waiting"   // Allocations that are Pending, by namespace and workload
	Reporting  = "reporting" // Nodes whose kubelet reports, under the empty key
)

// NodeKey returns the key of a Node.
func NodeKey(name string) Key { return Key{Name: name} }

// WorkloadOf returns the key of a unit's workload.
func WorkloadOf(u *api.Unit) Key { return Key{Namespace: u.Namespace, Name: u.Spec.Workload} }

// WorkloadOfAllocation returns the key of the workload that an Allocation asks for.
func WorkloadOfAllocation(a *api.Allocation) Key {
	return Key{Namespace: a.Namespace, Name: a.Spec.Workload}
}

// CandidateOf returns the key of an Allocation's candidate, or the empty key.
func CandidateOf(a *api.Allocation) Key {
	if a.Spec.Candidate == nil {
		return Key{}
	}
	return Key{Namespace: a.Namespace, Name: a.Spec.Candidate.Unit}
}

// NodeOf returns the key of a unit's node. The spec comes first, because a node without an agent reports nothing.
func NodeOf(u *api.Unit) Key { return NodeKey(cmp.Or(u.Spec.Node, u.Status.Node)) }

// WorkloadInLabel returns the key of the workload that an object's label names.
func WorkloadInLabel[T Object](obj T) Key {
	return Key{Namespace: obj.GetNamespace(), Name: obj.GetLabels()[api.WorkloadLabel]}
}

func unitIndexKeys(u *api.Unit) []IndexKey {
	node := NodeOf(u)
	indexKeys := []IndexKey{{ByWorkload, WorkloadOf(u)}, {ByNode, node}}
	claim := u.Claim()
	if claim != nil {
		indexKeys = append(indexKeys, IndexKey{ByID, Key{Namespace: u.Namespace, Name: claim.ID}})
	}
	if claim != nil && u.Status.InSet {
		indexKeys = append(indexKeys, IndexKey{Open, WorkloadOf(u)})
	}
	switch {
	case claim != nil || u.Status.Activity == api.Busy:
		return append(indexKeys, IndexKey{InUse, node})
	case view.LooksFree(u):
		return append(indexKeys, IndexKey{Free, WorkloadOf(u)})
	}
	return indexKeys
}

func allocationIndexKeys(a *api.Allocation) []IndexKey {
	indexKeys := []IndexKey{{ByID, Key{Namespace: a.Namespace, Name: a.ID()}}, {ByWorkload, WorkloadOfAllocation(a)}}
	if a.Pending() {
		indexKeys = append(indexKeys, IndexKey{Pending, WorkloadOfAllocation(a)})
	}
	if a.Status.Phase == api.Joined {
		indexKeys = append(indexKeys, IndexKey{Joined, Key{Namespace: a.Namespace, Name: a.Status.Joined}})
	}
	if claimsUnit(a) {
		indexKeys = append(indexKeys, IndexKey{ByUnit, CandidateOf(a)})
	}
	return indexKeys
}

// claimsUnit reports whether an Allocation holds its candidate, or is offered to it.
func claimsUnit(a *api.Allocation) bool { return a.Offered() || a.Status.Phase == api.Allocated }

// Waiting counts the callers who wait for any free unit of a workload. units are its units, as the caller has read them.
// A caller whose offer is under way counts until its unit shows the match, or the pool would shrink in between.
func (c *Cluster) Waiting(workload Key, units []view.Unit) (n int) {
	looksFree := map[string]bool{}
	for _, u := range units {
		if u.Spec.Origin == api.OriginPool && view.LooksFree(u.Unit) {
			looksFree[u.Name] = true
		}
	}
	for _, a := range c.Allocations.By(ByWorkload, workload) {
		switch {
		case claimsUnit(a):
			if looksFree[CandidateOf(a).Name] {
				n++
			}
		case a.Pending() && a.Fault == "" && a.DeletionTimestamp == nil && a.Spec.Key == "":
			anyUnit := slices.ContainsFunc(a.Spec.Choices(), func(s metav1.LabelSelector) bool { return s.Size() == 0 })
			if anyUnit && c.Allocations.Count(ByID, Key{Namespace: a.Namespace, Name: a.ID()}) == 1 {
				n++
			}
		}
	}
	return n
}

// EndUnrecorded reports whether a unit's match is over, and its Allocation has yet to say how. That needs the pod, so the
// pod must not be deleted now. It lasts a few seconds at most.
func (c *Cluster) EndUnrecorded(u view.Unit) bool {
	return slices.ContainsFunc(c.Allocations.By(ByUnit, KeyOf(u.Unit)), func(a *api.Allocation) bool {
		answer := u.AnswerTo(a.Spec.Candidate.Token)
		return a.Status.Phase == api.Allocated && a.Fault == "" && u.Pod != nil && a.Spec.Candidate.PodUID == u.Pod.UID &&
			(u.Ended() || answer != nil && answer.State == api.Ended)
	})
}

func labelIndexKeys[T Object](obj T) []IndexKey {
	return []IndexKey{{ByWorkload, WorkloadInLabel(obj)}}
}

func agentIndexKeys(p *corev1.Pod) []IndexKey { return []IndexKey{{ByNode, NodeKey(p.Spec.NodeName)}} }

func nodeIndexKeys(n *corev1.Node) []IndexKey {
	if ready := view.ReadyCondition(n).Status; ready == "" || ready == corev1.ConditionUnknown {
		return nil
	}
	return []IndexKey{{Index: Reporting}}
}
