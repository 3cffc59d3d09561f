package plan

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// Action is one thing to do for a unit.
type Action int

// The actions.
const (
	Rest      Action = iota // nothing, until something changes or Step.After has passed
	Edit                    // write Step.Spec, and ask again
	StartPod                // create its volumes and its pod
	DeletePod               // which sends SIGTERM
	Destroy                 // delete the Unit, for idleAction
	Finalize                // let a deleted Unit go
)

// Step is a unit's next step in life.
type Step struct {
	Action Action
	Spec   api.UnitSpec
	After  time.Duration
}

// Next decides a unit's next step. Its Workload may be nil. A nil Pod must be certain, not just unseen.
func Next(u Unit, w *api.Workload, now time.Time) Step {
	if u.Spec.Origin == api.OriginPod {
		return nextOfForeign(u, now)
	}
	if u.Pod == nil {
		return nextWithoutPod(u, now)
	}
	if u.Ended() {
		return nextAfterRun(u, now)
	}
	if node := u.Pod.Spec.NodeName; node != "" && node != u.Spec.Node {
		return edit(u, func(s *api.UnitSpec) { s.Node = node })
	}
	// A program may exit on the notice so fast that the node's answer and the end are seen together.
	if step, ok := settleDrain(u, now); ok {
		return step
	}
	if run := outcome(u, now); run != nil {
		return record(u, run)
	}
	return nextOfRunning(u, w, now)
}

func edit(u Unit, change func(*api.UnitSpec)) Step {
	step := Step{Action: Edit, Spec: *u.Spec.DeepCopy()}
	change(&step.Spec)
	return step
}

// nextOfForeign is for somebody else's pod, which is only ever drained on request.
func nextOfForeign(u Unit, now time.Time) Step {
	switch {
	case u.Pod == nil || api.Finished(u.Pod):
		return Step{}
	case u.Spec.Drain != nil && u.drain() == nil:
		// A StatefulSet's next pod has the same name, and is not the one that was to stop.
		return edit(u, func(s *api.UnitSpec) { s.Drain, s.Stopped = nil, false })
	}
	return nextOfRunning(u, nil, now)
}

func nextWithoutPod(u Unit, now time.Time) Step {
	if run := vanished(u, now); run != nil {
		return record(u, run)
	}
	switch {
	case u.DeletionTimestamp != nil:
		return Step{Action: Finalize}
	case u.Spec.Stopped || u.Ended():
		return Step{}
	}
	if run := u.Spec.LastRun; run != nil && run.Moved && now.Before(run.At.Add(evictionRound)) {
		return Step{After: run.At.Add(evictionRound).Sub(now)}
	}
	return Step{Action: StartPod}
}

// evictionRound is how long the name of a moved unit stays without a pod. kubectl drain evicts by name every
// five seconds: unless it finds the pod gone, it goes after the next one, on whatever node.
const evictionRound = 8 * time.Second

// kubeletPatience bounds the wait for the containers of a pod that was ended by the shutdown signal.
const kubeletPatience = 2 * time.Minute

// nextAfterRun clears a pod away once its end is on record. A failed one is left for its logs.
func nextAfterRun(u Unit, now time.Time) Step {
	running := slices.ContainsFunc(u.Pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.State.Running != nil })
	left := u.Spec.LastRun.At.Add(kubeletPatience).Sub(now)
	switch {
	case u.Pod.DeletionTimestamp != nil:
		return Step{}
	case api.Finished(u.Pod) && running && left > 0:
		// A finished pod is deleted without grace, and the next could start on a volume that is still in use.
		return Step{After: left}
	case running || u.DeletionTimestamp != nil || u.restarts() || u.Spec.LastRun.Phase == api.PhaseStopped:
		return Step{Action: DeletePod}
	}
	return Step{}
}

// Ended says whether the present pod's end is on record. For a pool unit, that is the end of the unit.
func (u Unit) Ended() bool {
	run := u.Spec.LastRun
	return run != nil && (u.Spec.Origin == api.OriginPool || u.Pod != nil && u.Pod.UID == run.PodUID)
}

func (u Unit) restarts() bool {
	return u.Spec.Origin == api.OriginRequest && !u.Spec.Stopped && u.DeletionTimestamp == nil
}

// Shielded says whether a Workload's pod must be kept from eviction.
func (u Unit) Shielded() bool {
	return !u.Report().Quiet && !u.Ended()
}
