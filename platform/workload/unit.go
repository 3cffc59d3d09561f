package workload

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
	"zaroz.dev/zaroz/platform/view"
)

// pollInterval is how often a pod that no watch covers is checked for its end.
const pollInterval = 5 * time.Second

type units struct {
	*cluster.Cluster
	retries    *retries
	portFaults *portFaults
	probeKills *probeKills
}

// Units returns the loop that takes each unit from its first pod to its deletion.
func Units(c *cluster.Cluster) cluster.Loop {
	r := units{
		c, &retries{turns: cache.NewExpiringWithClock(c.Clock)}, &portFaults{recent: cache.NewExpiringWithClock(c.Clock)},
		&probeKills{Cluster: c, recent: cache.NewExpiringWithClock(c.Clock)},
	}
	return cluster.Loop{Name: "unit", Reconcile: r.reconcile, Triggers: []cluster.Trigger{
		cluster.On(c.Units, 0, cluster.KeyOf),
		cluster.On(c.Pods, 0, cluster.KeyOf),
		c.OnNodeState(cluster.KeyOf),
		r.probeKills.watch(),
		cluster.OnChange(c.Workloads, func(old, now *api.Workload) []cluster.Key {
			if now == nil || old != nil && old.Generation == now.Generation && old.UID == now.UID {
				return nil
			}
			return cluster.Keys(slices.DeleteFunc(c.Units.By(cluster.ByWorkload, cluster.KeyOf(now)), func(u *api.Unit) bool {
				return plan.FullyStopped(u) && metav1.IsControlledBy(u, now)
			}))
		}),
	}}
}

func (r units) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	if err := r.deleteOrphan(ctx, key); err != nil {
		return 0, err
	}
	unit := r.Units.Get(key)
	if unit == nil {
		return 0, nil
	}
	workload := cluster.WorkloadOf(unit)
	if plan.Refused(unit) && r.Pods.Get(key) == nil {
		if wait := r.retries.takeTurn(workload, r.Workloads.Get(workload), r.Clock.Now()); wait > 0 {
			return wait, nil
		}
	}
	pod, err := r.podOf(ctx, unit)
	if err != nil {
		return 0, err
	}
	var w *api.Workload
	managed := unit.Spec.Origin != api.OriginPod
	if managed {
		if w, err = r.Workloads.GetOrFetch(ctx, workload); err != nil {
			return 0, err
		}
	}
	if unit, err = r.Units.Patch(ctx, unit, func(u *api.Unit) { plan.Adopt(u, w) }); err != nil {
		return 0, err
	}

	// The clock is read once, or a cordon could fall due after the check that the unit has somewhere to go.
	u, now := r.View.UnitWith(unit, pod), r.Clock.Now()
	if due, _ := plan.LeavesCordon(u, w, now); due && unit.Spec.Origin == api.OriginRequest && u.Pod != nil && !u.Leaving() {
		if u.Stuck, err = stuck(ctx, r.Cluster, w, unit); err != nil {
			return 0, err
		}
	}
	if managed && u.Pod != nil && !u.Ended() {
		u.ProbeFailure = r.probeKills.of(ctx, u.Pod)
	}
	step := plan.ForUnit(u, w, now)
	if run := step.Spec.LastRun; run != nil && plan.FindsNoPorts(u) && run.PodUID == u.Pod.UID {
		r.portFaults.add(u)
	}
	if u.Stuck {
		step.After = notify.Soonest(step.After, stuckInterval)
	}
	if step.Action == plan.Edit {
		// This write triggers the loop again, which then takes the next step.
		_, err := r.Units.Patch(ctx, unit, func(u *api.Unit) {
			if u.Spec = step.Spec; u.Spec.Origin == api.OriginPool {
				// This stops the API server from tracking who wrote each field, which is much of the cost of every
				// later write. Nobody uses kubectl apply on a pool's Unit.
				u.ManagedFields = []metav1.ManagedFieldsEntry{{}}
			}
		})
		return 0, err
	}
	if step.Action == plan.StartPod {
		return r.start(ctx, unit, w)
	}
	phase, message := plan.Phase(u)
	status := api.UnitStatus{Phase: phase, Message: message, DrainDeadline: plan.Deadline(u, w), ReadySince: plan.ReadySince(u, now)}
	if !step.KeepStatus {
		if u.Unit, err = r.setStatus(ctx, unit, status); err != nil {
			return 0, err
		}
	}
	switch {
	case step.Action == plan.DeletePod && r.EndUnrecorded(u):
		return 20 * time.Millisecond, nil
	case step.Action == plan.DeletePod:
		return 0, r.Pods.Delete(ctx, u.Pod)
	case step.Action == plan.StopPod:
		_, err := r.Pods.Patch(ctx, u.Pod, func(pod *corev1.Pod) { pod.Spec.ActiveDeadlineSeconds = new(int64(1)) })
		return step.After, err
	case step.Action == plan.Destroy:
		return 0, r.destroy(ctx, u)
	case step.Action == plan.Finalize:
		return 0, r.finalizeUnit(ctx, u.Unit, w)
	case avoidsNodes(u.Pod):
		return r.recheckAvoidedNodes(ctx, u.Pod)
	case managed:
		shield, wait := plan.MustShield(u, now)
		return notify.Soonest(step.After, wait), r.syncPod(ctx, u, w, shield)
	case step.After == 0 && phase == api.PhaseStarting && pod != nil && r.Pods.Get(key) == nil:
		return pollInterval, nil
	}
	return step.After, nil
}

// podOf returns the pod with the unit's name. If the store does not have it and a decision depends on it, it asks the
// API server.
func (r units) podOf(ctx context.Context, u *api.Unit) (*corev1.Pod, error) {
	key := cluster.KeyOf(u)
	leftAlone := u.Spec.Origin == api.OriginPod && !u.Spec.Stopped && u.Spec.Drain == nil && u.DeletionTimestamp == nil &&
		u.Status.Reason != api.ReasonNotRunning && r.View.Node(u.Spec.Node).State != view.Doomed
	if leftAlone || plan.FullyStopped(u) && u.Spec.Origin != api.OriginPod {
		return r.Pods.Get(key), nil
	}
	if pod := r.Pods.Get(key); view.Owns(u, pod) {
		return pod, nil
	}
	return r.Pods.Fetch(ctx, key)
}

// setStatus writes the controller's fields of a Unit's status.
func (r units) setStatus(ctx context.Context, u *api.Unit, status api.UnitStatus) (*api.Unit, error) {
	written, err := r.Units.PatchStatus(ctx, u, func(u *api.Unit) {
		status.Report = u.Status.Report
		u.Status = status
	})
	if err == nil && status.Phase == api.PhaseFailed && u.Status.Phase != status.Phase && status.Message != "" {
		r.Warn(u, "Failed", status.Message)
	}
	return written, err
}
