// Package plan makes the controller's decisions: how many units to start, whom to drain, whom to allocate,
// and what a unit or an allocation does next. Each is a pure function of a view that may be stale.
//
// Two things make that safe. A write fails unless its object is still as it was seen, and the unit's node
// checks each offer, and each drain that rests on the unit's activity, against its own truth.
package plan

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// Unit is a Unit with its surroundings.
type Unit struct {
	*api.Unit
	// Pod is nil if none is known.
	Pod  *corev1.Pod
	Node Node
	// Stuck says that no other node could take the unit and its volumes. It matters only on a cordoned node.
	Stuck bool
}

// Owns says whether pod is the unit's, rather than another of that name.
func Owns(u *api.Unit, pod *corev1.Pod) bool {
	switch {
	case pod == nil:
		return false
	case u.Spec.Origin == api.OriginPod:
		return pod.UID == u.Status.PodUID && pod.Spec.NodeName == u.Status.Node && pod.Annotations[api.UnitAnnotation] == ""
	}
	return pod.Annotations[api.UnitAnnotation] == string(u.UID)
}

var noReport api.Report

// Report is the agent's word on the present pod. It is empty if there is none.
func (u Unit) Report() *api.Report {
	if u.Pod == nil || u.Pod.UID != u.Status.PodUID {
		return &noReport
	}
	return &u.Status.Report
}

// Live says whether the unit's program runs, as far as anyone can tell, in the set or not.
func (u Unit) Live() bool {
	r := u.Report()
	return r.PodUID != "" && u.Node.State != Silent && !r.Shutdown && r.Reason != api.ReasonNotRunning && !api.Finished(u.Pod)
}

// InSet says whether the unit wants new flows.
func (u Unit) InSet() bool { return u.Live() && u.Report().InSet && u.Pod.DeletionTimestamp == nil }

// Free says whether the unit may be offered an allocation.
func (u Unit) Free() bool {
	return u.InSet() && (u.Node.State == Healthy || u.Node.State == Cordoned) && !u.taken() && !u.Leaving() &&
		u.DeletionTimestamp == nil && u.drain() == nil && u.Report().Fault == "" && u.Broken() == ""
}

// Broken names a container that has ended for good beside the program, or returns "". One that has merely
// finished counts only if that keeps the pod from being ready, or if it may have been the program.
func (u Unit) Broken() string {
	if u.Pod == nil {
		return ""
	}
	dead := api.DeadSidecar(u.Pod, u.Pod.Annotations[api.ContainerAnnotation])
	if dead == nil || !u.Live() {
		return ""
	}
	if dead.State.Terminated.ExitCode == 0 && u.Report().Reason != api.ReasonPodNotReady && dead.Name != u.Pod.Annotations[api.FirstContainerAnnotation] {
		return ""
	}
	return fmt.Sprintf("container %s exited with code %d, and does not restart", dead.Name, dead.State.Terminated.ExitCode)
}

// Leaving says whether the unit's pod is bound to end. A drain that its node may yet refuse does not count.
func (u Unit) Leaving() bool {
	return u.DeletionTimestamp != nil && u.Spec.Origin != api.OriginPod || u.Spec.Stopped || u.Report().DrainReason != "" ||
		u.drain() != nil && u.drain().If == nil || u.Pod != nil && u.Pod.DeletionTimestamp != nil
}

func (u Unit) allocated() bool { return u.Report().AcceptedOffer().Token != "" }

func (u Unit) taken() bool { return u.Spec.Allocation != nil || u.Report().Activity == api.Busy }

// drain is the request to drain, unless it was for a pod before the present one.
func (u Unit) drain() *api.Drain {
	if d := u.Spec.Drain; d != nil && (u.Pod == nil || d.PodUID == u.Pod.UID) {
		return d
	}
	return nil
}
