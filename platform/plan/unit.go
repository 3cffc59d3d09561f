package plan

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/platform/view"
)

// Action is one thing to do for a unit.
type Action int

// The actions.
const (
	None      Action = iota // nothing, until something changes or Step.After has passed
	Edit                    // write Step.Spec, and ask again
	StartPod                // create its volumes and its pod
	DeletePod               // delete its pod, which sends SIGTERM
	StopPod                 // have the kubelet end its pod's containers, which keeps their logs
	Destroy                 // delete the Unit
	Finalize                // remove the finalizer of a deleted Unit
)

// Step is what to do next for a unit.
type Step struct {
	Action Action
	Spec   api.UnitSpec
	After  time.Duration
	// KeepStatus says that the Unit is about to go, so that its status is not worth a write.
	KeepStatus bool
}

// ForUnit returns a unit's next step. w may be nil. If u.Pod is nil, the caller must have asked the API server, since a
// pod that is merely not in its cache would be taken for gone.
func ForUnit(u view.Unit, w *api.Workload, now time.Time) Step {
	if u.Spec.Origin == api.OriginPod {
		return forForeignPod(u, now)
	}
	if step, ok := forQuickEnd(u, now); ok {
		return step
	}
	if u.Pod == nil {
		return forMissingPod(u, w, now)
	}
	if u.Ended() {
		return forEndedPod(u, now)
	}
	if node, revision := u.Pod.Spec.NodeName, u.Pod.Labels[api.RevisionLabel]; node != "" && (node != u.Spec.Node || revision != u.Spec.Revision) {
		return edit(u, func(s *api.UnitSpec) { s.Node, s.Revision = node, revision })
	}
	// This comes first, because a program may exit so soon after the notice that both are seen together.
	if step, ok := followUpDrain(u, now); ok {
		return step
	}
	if run := finishedRun(u, now); run != nil {
		if wait := evictionWait(u, now); wait > 0 {
			return Step{After: wait}
		}
		return recordRun(u, w, run)
	}
	return forRunningPod(u, w, now)
}

func edit(u view.Unit, change func(*api.UnitSpec)) Step {
	step := Step{Action: Edit, Spec: *u.Spec.DeepCopy()}
	change(&step.Spec)
	return step
}

// forForeignPod is for a pod that Zaroz did not create. It is drained only on request, or on a doomed node.
func forForeignPod(u view.Unit, now time.Time) Step {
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
	return forRunningPod(u, nil, now)
}

func forMissingPod(u view.Unit, w *api.Workload, now time.Time) Step {
	if run := runOfDeletedPod(u, now); run != nil {
		return recordRun(u, w, run)
	}
	switch {
	case u.DeletionTimestamp != nil:
		return Step{Action: Finalize}
	case u.Spec.Stopped || u.Ended():
		return Step{}
	}
	if at := restartTime(u); at.After(now) {
		return Step{After: at.Sub(now)}
	}
	if run := u.Spec.LastRun; run != nil && run.Moved {
		pause := evictionPause
		if run.Early {
			pause = maxBackOff
		}
		if left := run.At.Add(pause).Sub(now); left > 0 {
			return Step{After: left}
		}
	}
	return Step{Action: StartPod}
}

// evictionPause is how long a unit that has to move goes without a pod. kubectl drain evicts by name every five
// seconds. Unless it once finds the pod gone, it evicts the next pod too, on whatever node.
const evictionPause = 8 * time.Second

// containerExitWait bounds the wait for the containers of a pod that was marked as finished while they still ran.
const containerExitWait = 2 * time.Minute

// forEndedPod deletes a pod once its end is recorded. A failed pod is left in place, for its logs.
func forEndedPod(u view.Unit, now time.Time) Step {
	running := runs(u.Pod)
	left := u.Spec.LastRun.At.Add(containerExitWait).Sub(now)
	restart := max(0, restartTime(u).Sub(now))
	switch {
	case u.Pod.DeletionTimestamp != nil:
		return Step{}
	case api.Finished(u.Pod) && running && left > 0:
		// A finished pod is deleted without grace, and the next could start on a volume that is still in use.
		return Step{After: left}
	case u.DeletionTimestamp != nil || shouldRun(u) && restart == 0 || !u.WorthKeeping(), running && left <= 0:
		return Step{Action: DeletePod}
	case running:
		return Step{Action: StopPod, After: notify.Soonest(left, restart)}
	}
	return Step{After: restart}
}

// shouldRun reports whether the unit is a request unit that is meant to have a pod.
func shouldRun(u view.Unit) bool {
	return u.Spec.Origin == api.OriginRequest && !u.Spec.Stopped && u.DeletionTimestamp == nil
}

// FullyStopped reports whether a unit is stopped and the end of its last pod is recorded. Only a change to the Unit
// itself can then call for a step.
func FullyStopped(u *api.Unit) bool {
	return u.Spec.Stopped && u.Spec.Drain == nil && u.DeletionTimestamp == nil &&
		(u.Status.Phase == api.PhaseStopped || u.Status.Phase == api.PhaseFailed)
}

// RequestStart records in a request unit that somebody wants it to run now. It reports whether that takes a new pod.
func RequestStart(u *api.Unit, now time.Time) (starts bool) {
	status := &u.Status
	ran := status.Phase.Live()
	// The pod may be ending already. The controller would then stop the unit, unless RestartAfter says otherwise.
	ending := u.Spec.Drain != nil || ran && (status.Shutdown || status.Reason == api.ReasonNotRunning || status.DrainReason != "")
	moving := u.Spec.Drain != nil && u.Spec.Drain.Reason == api.DrainReplace // It starts again in any case.
	starts = u.Spec.Stopped || ending && !moving && u.Spec.RestartAfter != status.PodUID
	u.Spec.Stopped, u.Spec.RequestedAt = false, new(metav1.NewMicroTime(now))
	if ending {
		u.Spec.RestartAfter = status.PodUID
	}
	return starts
}

// Refused reports whether the last try to create the unit's pod was refused, for example by a quota, and the unit still
// needs one.
func Refused(u *api.Unit) bool {
	return u.Status.Phase == api.PhaseStarting && u.Status.Message != "" && !u.Spec.Stopped && u.DeletionTimestamp == nil
}

// Adopt gives a Workload's unit its finalizer, label and owner. w may be nil. The Unit of a pod that Zaroz did not
// create gets only the finalizer, and only while it holds an allocation.
func Adopt(u *api.Unit, w *api.Workload) {
	foreign := u.Spec.Origin == api.OriginPod
	if u.DeletionTimestamp != nil || foreign && u.Spec.Allocation == nil {
		return
	}
	controllerutil.AddFinalizer(u, api.Finalizer)
	if foreign {
		return
	}
	metav1.SetMetaDataLabel(&u.ObjectMeta, api.WorkloadLabel, u.Spec.Workload)
	if w != nil && w.DeletionTimestamp == nil && metav1.GetControllerOf(u) == nil {
		u.OwnerReferences = append(u.OwnerReferences, metav1.OwnerReference{
			APIVersion: api.GroupVersion.String(), Kind: "Workload", Name: w.Name, UID: w.UID, Controller: new(true),
		})
	}
}

// DeletesVolumes reports whether somebody has asked for a deleted Unit's volume claims to be deleted too. w may be nil.
func DeletesVolumes(u *api.Unit, w *api.Workload) bool {
	return u.Spec.Origin == api.OriginRequest && (u.Annotations[api.DeleteVolumesAnnotation] == string(u.UID) ||
		w != nil && w.Spec.VolumeRetention == api.DeleteVolumes && metav1.IsControlledBy(u, w))
}

// roundUp rounds a time up to a whole second, which is all that the API server keeps of it.
func roundUp(t time.Time) metav1.Time {
	return metav1.NewTime(t.Add(time.Second - 1).Truncate(time.Second))
}
