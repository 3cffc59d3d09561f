package plan

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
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
func Next(u view.Unit, w *api.Workload, now time.Time) Step {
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
		if wait := awaitVerdict(u, now); wait > 0 {
			return Step{After: wait}
		}
		return record(u, run)
	}
	return nextOfRunning(u, w, now)
}

func edit(u view.Unit, change func(*api.UnitSpec)) Step {
	step := Step{Action: Edit, Spec: *u.Spec.DeepCopy()}
	change(&step.Spec)
	return step
}

// nextOfForeign is for somebody else's pod, which is drained only on request or on a doomed node.
func nextOfForeign(u view.Unit, now time.Time) Step {
	gone := u.Pod == nil || api.Finished(u.Pod)
	switch {
	case u.DeletionTimestamp != nil && slices.Contains(u.Finalizers, api.Finalizer) && (gone || u.Spec.Allocation == nil):
		return Step{Action: Finalize}
	case gone:
		return Step{}
	case u.Spec.Drain != nil && u.Drain() == nil:
		// A StatefulSet's next pod has the same name, and is not the one that was to stop.
		return edit(u, func(s *api.UnitSpec) { s.Drain, s.Stopped = nil, false })
	}
	return nextOfRunning(u, nil, now)
}

func nextWithoutPod(u view.Unit, now time.Time) Step {
	if run := vanished(u, now); run != nil {
		return record(u, run)
	}
	switch {
	case u.DeletionTimestamp != nil:
		return Step{Action: Finalize}
	case u.Spec.Stopped || u.Ended():
		return Step{}
	}
	if run := u.Spec.LastRun; run != nil && run.Moved {
		pause := evictionRound
		if run.Early {
			pause = longestBackOff
		}
		if left := run.At.Add(pause).Sub(now); left > 0 {
			return Step{After: left}
		}
	}
	return Step{Action: StartPod}
}

// evictionRound is how long the name of a moved unit stays without a pod. kubectl drain evicts by name every
// five seconds: unless it finds the pod gone, it goes after the next one, on whatever node.
const evictionRound = 8 * time.Second

// kubeletPatience bounds the wait for the containers of a pod that somebody marked as finished while they ran.
const kubeletPatience = 2 * time.Minute

// nextAfterRun clears a pod away once its end is on record. A failed one is left for its logs.
func nextAfterRun(u view.Unit, now time.Time) Step {
	running := runs(u.Pod)
	left := u.Spec.LastRun.At.Add(kubeletPatience).Sub(now)
	switch {
	case u.Pod.DeletionTimestamp != nil:
		return Step{}
	case api.Finished(u.Pod) && running && left > 0:
		// A finished pod is deleted without grace, and the next could start on a volume that is still in use.
		return Step{After: left}
	case running || u.DeletionTimestamp != nil || shouldRun(u) || u.Spec.LastRun.Phase == api.PhaseStopped:
		return Step{Action: DeletePod}
	}
	return Step{}
}

func shouldRun(u view.Unit) bool {
	return u.Spec.Origin == api.OriginRequest && !u.Spec.Stopped && u.DeletionTimestamp == nil
}

// Dormant says whether a unit is stopped and its last pod's end is on record, so that nothing but a change
// to the Unit itself calls for a step.
func Dormant(u *api.Unit) bool {
	return u.Spec.Stopped && u.Spec.Drain == nil && u.DeletionTimestamp == nil &&
		(u.Status.Phase == api.PhaseStopped || u.Status.Phase == api.PhaseFailed)
}

// Ask records that somebody wants a request unit to run now. It reports whether that takes a new start.
func Ask(u *api.Unit, now time.Time) (starts bool) {
	status := &u.Status
	ran := status.Phase.Live()
	// The controller may be about to stop the unit for what has happened already, but not been recorded.
	ending := u.Spec.Drain != nil || ran && (status.Shutdown || status.Reason == api.ReasonNotRunning || status.DrainReason != "")
	moving := u.Spec.Drain != nil && u.Spec.Drain.Reason == api.DrainReplace // it starts again in any case
	starts = u.Spec.Stopped || ending && !moving && u.Spec.RestartAfter != status.PodUID
	u.Spec.Stopped, u.Spec.RequestedAt = false, new(metav1.NewMicroTime(now))
	if ending {
		u.Spec.RestartAfter = status.PodUID
	}
	return starts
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
