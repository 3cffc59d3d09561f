package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// Unit saves the tables of cases a prefix.
type Unit = view.Unit

type trait func(*Unit)

func workload(replicas int32, changes ...func(*api.WorkloadSpec)) *api.Workload {
	w := &api.Workload{ObjectMeta: metav1.ObjectMeta{Name: "arena"}, Spec: api.WorkloadSpec{
		Replicas: &replicas, IdleTimeout: &metav1.Duration{Duration: 5 * time.Minute},
	}}
	for _, change := range changes {
		change(&w.Spec)
	}
	w.Status.Revision = Revision(w)
	return w
}

// revision is that of the template that workload has.
var revision = Revision(workload(0))

// unit is a free pool unit of workload's template, started an hour before the epoch, but for its traits.
func unit(name string, traits ...trait) Unit {
	uid := types.UID("pod-" + name)
	u := Unit{
		Unit: &api.Unit{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       api.UnitSpec{Origin: api.OriginPool, Node: "n1", Revision: revision},
			Status: api.UnitStatus{Phase: api.PhaseRunning, ReadySince: new(metav1.NewMicroTime(epoch.Add(-time.Hour))), Report: api.Report{
				Node: "n1", PodUID: uid, Ready: true, Accepting: true, InSet: true, WatchesAllocations: true,
			}},
		},
		Pod: &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				UID: uid, CreationTimestamp: metav1.NewTime(epoch.Add(-time.Hour)),
				Labels:      map[string]string{api.RevisionLabel: revision},
				Annotations: map[string]string{api.ContainerAnnotation: "server"},
			},
			Spec:   corev1.PodSpec{NodeName: "n1"},
			Status: corev1.PodStatus{Phase: corev1.PodRunning},
		},
	}
	for _, t := range traits {
		t(&u)
	}
	return u
}

func starting(u *Unit) {
	u.Status.Phase, u.Status.Ready, u.Status.InSet, u.Status.ReadySince = api.PhaseStarting, false, false, nil
}
func full(u *Unit)          { u.Status.Accepting, u.Status.InSet = false, false }
func busy(u *Unit)          { u.Status.Activity = api.Busy }
func quiet(u *Unit)         { u.Status.Quiet = true }
func old(u *Unit)           { u.Pod.Labels[api.RevisionLabel] = "old" }
func cordoned(u *Unit)      { u.Node.State = view.Cordoned }
func silent(u *Unit)        { u.Node.State = view.Silent }
func request(u *Unit)       { u.Spec.Origin = api.OriginRequest }
func foreign(u *Unit)       { u.Spec.Origin = api.OriginPod }
func stopped(u *Unit)       { u.Spec.Stopped = true }
func shutdown(u *Unit)      { u.Status.Shutdown = true }
func deleted(u *Unit)       { u.DeletionTimestamp = &metav1.Time{Time: epoch} }
func sigterm(u *Unit)       { u.Pod.DeletionTimestamp = &metav1.Time{Time: epoch} }
func podless(u *Unit)       { u.Pod = nil }
func withoutPodYet(u *Unit) { u.Pod, u.Status = nil, api.UnitStatus{} }
func pending(u *Unit)       { u.Pod.Status.Phase, u.Status = corev1.PodPending, api.UnitStatus{} }
func young(u *Unit)         { u.Pod.CreationTimestamp = metav1.NewTime(epoch.Add(-time.Second)) }
func offered(u *Unit)       { u.Spec.Allocation = &api.Offer{Token: "t", PodUID: u.Pod.UID} }

func unschedulable(u *Unit) {
	u.Pod.Spec.NodeName = ""
	u.Pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
}

func readyFor(d time.Duration) trait {
	return func(u *Unit) { u.Status.ReadySince = new(metav1.NewMicroTime(epoch.Add(-d))) }
}

func created(afterEpoch time.Duration) trait {
	return func(u *Unit) {
		u.CreationTimestamp = metav1.NewTime(epoch.Add(afterEpoch))
		u.Pod.CreationTimestamp = u.CreationTimestamp
	}
}

// answered is the answer to an offer of the first release, which is what offered makes.
func answered(state api.AnswerState) trait {
	return func(u *Unit) {
		offered(u)
		u.Status.Allocation = &api.Answer{Token: "t", State: state}
	}
}

func allocated(u *Unit) {
	u.Status.Allocation = &api.Answer{Token: "t", Name: "match", State: api.Accepted}
}

func idleFor(d time.Duration) trait {
	return func(u *Unit) {
		u.Status.ActivityState = api.ActivityState{Activity: api.Idle, ActivitySince: new(metav1.NewMicroTime(epoch.Add(-d)))}
	}
}

var idle = idleFor(time.Hour)

// drainRequested puts an unconditional drain into the spec.
func drainRequested(reason api.DrainReason, ago time.Duration) trait {
	return func(u *Unit) { u.Spec.Drain = NewDrain(u.Pod.UID, reason, epoch.Add(-ago)) }
}

// drainRequestedIf puts a drain into the spec that depends on the unit's present activity.
func drainRequestedIf(reason api.DrainReason) trait {
	return func(u *Unit) { u.Spec.Drain = conditionalDrain(*u, reason, epoch.Add(-2*time.Hour)) }
}

// noticeGiven has the node confirm a drain.
func noticeGiven(reason api.DrainReason) trait {
	return func(u *Unit) { u.Status.DrainReason, u.Status.InSet = reason, false }
}

func exited(code int32) trait {
	return func(u *Unit) {
		u.Pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: "server", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}},
		}}
	}
}

func ended(phase api.Phase) trait {
	return func(u *Unit) {
		u.Spec.LastRun = &api.Run{PodUID: u.Pod.UID, Phase: phase, At: metav1.NewTime(epoch), Early: phase == api.PhaseFailed}
	}
}

// describeDrain marks a conditional drain with a question mark.
func describeDrain(d *api.Drain) string {
	if d.If != nil {
		return string(d.Reason) + "?"
	}
	return string(d.Reason)
}

func nodeIs(state view.NodeState, since time.Duration) trait {
	return func(u *Unit) { u.Node = view.Node{State: state, Since: epoch.Add(-since)} }
}

var doomed, agentDown = nodeIs(view.Doomed, 0), nodeIs(view.AgentDown, time.Minute)

func deadSidecar(code int32) trait {
	return func(u *Unit) {
		u.Pod.Spec.RestartPolicy = corev1.RestartPolicyNever
		u.Pod.Status.ContainerStatuses = append(u.Pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: "logs", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}},
		})
	}
}

func runningFor(d time.Duration) trait {
	return func(u *Unit) {
		u.Pod.Status.ContainerStatuses = append(u.Pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: "server", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(epoch.Add(-d))}},
		})
	}
}

// withOverlap plans for the usual pool, whose new units may run beside the old ones.
func withOverlap(w *api.Workload, units []Unit, now time.Time) Pool {
	return ForPool(w, facts(units, now))
}

// facts are those of a cluster in which each node could take any pod.
func facts(units []Unit, now time.Time) Facts {
	return Facts{Units: units, Now: now, Fits: func(string) bool { return true }}
}
