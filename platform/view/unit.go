package view

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// Unit is a Unit object together with its pod and the state of its node.
type Unit struct {
	*api.Unit
	// Pod is nil if none is known.
	Pod  *corev1.Pod
	Node Node
	// Stuck is set if no other node could take the unit and its volumes. It matters only on a cordoned node.
	Stuck bool
	// ProbeFailure says which probe the kubelet has killed the unit's container for. It matters only once that has exited.
	ProbeFailure string
}

// Owns reports whether pod, which may be nil, belongs to the unit, and does not merely have its name.
func Owns(u *api.Unit, pod *corev1.Pod) bool {
	switch {
	case pod == nil:
		return false
	case u.Spec.Origin == api.OriginPod:
		return pod.UID == u.Status.PodUID && pod.Spec.NodeName == u.Status.Node && pod.Annotations[api.UnitAnnotation] == ""
	}
	return pod.Annotations[api.UnitAnnotation] == string(u.UID)
}

// LooksFree is the part of Free that the Unit object shows by itself, without its pod and its node.
func LooksFree(u *api.Unit) bool {
	return u.Status.InSet && u.Spec.Allocation == nil && (u.Status.Allocation == nil || u.Status.Allocation.State == api.Declined) &&
		u.Status.Activity != api.Busy
}

// Free reports whether the unit may be offered an allocation.
func (u Unit) Free() bool {
	return LooksFree(u.Unit) && u.InSet() && (u.Node.State == Healthy || u.Node.State == Cordoned) && !u.Leaving() &&
		u.DeletionTimestamp == nil && u.Drain() == nil && u.Report().Fault == "" && u.SidecarFailure() == "" && !u.LacksPassthrough()
}

var noReport api.Report

// Report returns what the agent has reported about the present pod. It is empty if there is nothing yet.
func (u Unit) Report() *api.Report {
	if u.Pod == nil || u.Pod.UID != u.Status.PodUID {
		return &noReport
	}
	return &u.Status.Report
}

// LastSeenRunning reports whether the unit's program ran when its node was last heard from.
func (u Unit) LastSeenRunning() bool {
	r := u.Report()
	return r.PodUID != "" && !r.Shutdown && r.Reason != api.ReasonNotRunning && !api.Finished(u.Pod)
}

// Live reports whether the unit's program runs, as far as anyone can tell. It need not be in the set.
func (u Unit) Live() bool { return u.LastSeenRunning() && u.Node.State != Silent }

// Ready reports whether the unit runs and is ready.
func (u Unit) Ready() bool { return u.Live() && u.Report().Ready }

// InSet reports whether the unit wants new flows.
func (u Unit) InSet() bool { return u.Live() && u.Report().InSet && u.Pod.DeletionTimestamp == nil }

// Allocated reports whether the unit's node has accepted an allocation.
func (u Unit) Allocated() bool { return u.Report().AcceptedOffer().Token != "" }

// HasMatch reports whether the unit is allocated or busy. An offer that is under way does not show here, so only the
// unit's node can rule one out.
func (u Unit) HasMatch() bool {
	accepted := u.Report().AcceptedOffer().Token
	return u.Spec.Allocation != nil || accepted != "" && accepted != u.Spec.Released || u.Report().Activity == api.Busy
}

// Joinable reports whether the unit runs a match that takes more players.
func (u Unit) Joinable() bool {
	return u.Allocated() && u.InSet() && (u.Node.State == Healthy || u.Node.State == Cordoned) && !u.Leaving() && u.Report().Fault == ""
}

// NoShowHint is how long a match can wait for its players before `zaroz status` and a metric point it out.
const NoShowHint = 10 * time.Minute

// Awaited returns for how long the unit's match has had no player and no busy, or zero.
func (u Unit) Awaited(now time.Time) time.Duration {
	if since := u.Report().AcceptedOffer().AwaitedSince; since != nil && u.Live() {
		return now.Sub(since.Time)
	}
	return 0
}

// InUse reports whether the unit has a match or is full. Either way it cannot serve as a spare.
func (u Unit) InUse() bool { return u.HasMatch() || u.Ready() && !u.Report().Accepting }

// Drain returns the request to drain. It returns nil if there is none, or if it was meant for an earlier pod.
func (u Unit) Drain() *api.Drain {
	if d := u.Spec.Drain; d != nil && (u.Pod == nil || d.PodUID == u.Pod.UID) {
		return d
	}
	return nil
}

// Leaving reports whether the unit's pod is certain to end. A drain that its node may still refuse does not count.
func (u Unit) Leaving() bool {
	return u.DeletionTimestamp != nil && u.Spec.Origin != api.OriginPod || u.Spec.Stopped || u.Report().DrainReason != "" ||
		u.Drain() != nil && u.Drain().If == nil || u.Pod != nil && u.Pod.DeletionTimestamp != nil
}

// Ended reports whether the end of the present pod is recorded in the spec. A pool unit gets no further pod.
func (u Unit) Ended() bool {
	run := u.Spec.LastRun
	return run != nil && (u.Spec.Origin == api.OriginPool || u.Pod != nil && u.Pod.UID == run.PodUID)
}

// SidecarFailure describes a container beside the program that has ended and will not restart, or returns "". Exit
// code 0 counts only if it keeps the pod from being ready, or if that container may have been the program itself.
func (u Unit) SidecarFailure() string {
	if !u.Live() {
		return ""
	}
	dead := api.DeadSidecar(u.Pod, u.Pod.Annotations[api.ContainerAnnotation])
	if dead == nil {
		return ""
	}
	if dead.State.Terminated.ExitCode == 0 && u.Report().Reason != api.ReasonPodNotReady && dead.Name != u.Pod.Annotations[api.FirstContainerAnnotation] {
		return ""
	}
	return fmt.Sprintf("container %s exited with code %d, and does not restart", dead.Name, dead.State.Terminated.ExitCode)
}

// LacksPassthrough reports whether a Workload's unit listens on its public numbers, while its node leads them to the
// declared ones.
func (u Unit) LacksPassthrough() bool {
	return u.Live() && u.Spec.Origin != api.OriginPod && !u.Report().Passthrough &&
		u.Pod.Annotations[api.PortPolicyAnnotation] == string(api.PortsPassthrough)
}

// SchedulerMessage says why the unit's pod has no node. The scheduler blames node affinity for the nodes that the
// controller keeps a pod off, so those are named too.
func (u Unit) SchedulerMessage() string {
	message := api.Condition(u.Pod, corev1.PodScheduled).Message
	nodes, fault := u.Pod.Annotations[api.AvoidedNodesAnnotation], u.Pod.Annotations[api.PortFaultAnnotation]
	switch {
	case fault != "":
		message += fmt.Sprintf(" It avoids nodes that cannot serve it: %s. %s", nodes, fault)
	case nodes != "":
		message += " It avoids nodes that have no working agent or are about to go: " + nodes
	}
	return message
}
