package node

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// shutdownAnnotation marks a pod that said shutdown. The kubelet acts at once on a changed annotation,
// but not on a changed phase alone.
const shutdownAnnotation = "zaroz.dev/shutdown"

// deletionCosts has a ReplicaSet take the pods with least at stake first. Any other value is the user's.
var deletionCosts = []string{nothingAtStake: "", playersAtStake: "1000001", matchAtStake: "1000002"}

// lastWrite is what a write made of a part of the pod, until the watch has had time to show it.
type lastWrite[T comparable] struct {
	value T
	at    time.Time
}

func (w *lastWrite[T]) set(value T) { *w = lastWrite[T]{value, time.Now()} }

// or returns the value that the pod has, given what the watch shows.
func (w *lastWrite[T]) or(watched T) T {
	if time.Since(w.at) < retryInterval {
		return w.value
	}
	return watched
}

// podWrites returns the next write that the pod's readiness or end needs, if any.
//
// A pod that is marked as finished while its containers run loses its name, its share of the node and with
// some network plugins its address. So only one that nobody replaces is ended that way. The controller
// deletes a Workload's.
func (r *reporter) podWrites(rec *record) []write {
	p := rec.Pod
	replaced := p.Replaced || p.Replicated
	var send func(context.Context) error
	switch shutdown := rec.Signals.Shutdown && p.Unit == ""; {
	case p.Gone, shutdown && p.Restored:
		return nil
	case shutdown && replaced && p.Leaving == "":
		send = func(ctx context.Context) error { return r.deletePod(ctx, p) }
	case shutdown && !replaced && !p.Ended:
		send = func(ctx context.Context) error { return r.succeed(ctx, p) }
	case p.Gated && !p.Ended && r.gate.or(p.GateOpen) != rec.Signals.Ready:
		send = func(ctx context.Context) error { return r.setGate(ctx, p, rec.Signals.Ready) }
	default:
		return nil
	}
	// A container gives cause for each of these once.
	return []write{{send: send, urgency: owed}}
}

// guardWrites returns the write, if one is needed, that makes the pod as hard to remove as its stake calls
// for: by the shield for a Workload's pod, and by the deletion cost for a ReplicaSet's.
func (r *reporter) guardWrites(rec *record, players *int32) []write {
	p, stake := rec.Pod, rec.stake(players)
	var has, want string
	var raises bool
	var metadata fields
	switch {
	case p.Gone || p.Ended || p.Leaving != "" || rec.Container.State == "" || rec.Container.State == created:
		return nil
	case p.Unit != "":
		raises = stake > nothingAtStake
		has, want = r.guard.or(p.Shield), strconv.FormatBool(raises)
		metadata = fields{"labels": fields{api.ShieldLabel: want}}
	case p.Replicated && !p.Restored && slices.Contains(deletionCosts, p.DeletionCost):
		has, want = r.guard.or(p.DeletionCost), deletionCosts[stake]
		raises = want > has
		metadata = fields{"annotations": fields{corev1.PodDeletionCost: want}}
		if want == "" {
			metadata = fields{"annotations": fields{corev1.PodDeletionCost: nil}}
		}
	}
	if has == want {
		return nil
	}
	metadata["uid"] = p.UID
	w := write{bytes: int(r.podBytes.Load()), send: func(ctx context.Context) error {
		if err := r.agent.cluster.patchPodStatus(ctx, p.Namespace, p.Name, fields{"metadata": metadata}); err != nil {
			return fmt.Errorf("mark whether the pod has players: %w", err)
		}
		r.guard.set(want)
		return nil
	}}
	if raises {
		w.urgency = owed // the write that lowered it has had to wait its turn
	}
	return []write{w}
}

// guardInOutage still tries to raise the guard, since an API server that fails its probe may yet evict.
func (r *reporter) guardInOutage(ctx context.Context, rec *record) (wait time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, w := range r.guardWrites(rec, r.countPlayers(rec)) {
		if w.urgency == owed && w.send(ctx) != nil {
			return probeInterval
		}
	}
	return 0
}

func (r *reporter) setGate(ctx context.Context, p pod, open bool) error {
	condition := fields{"type": api.ReadyGate, "status": corev1.ConditionFalse, "lastTransitionTime": metav1.Now()}
	if open {
		condition["status"] = corev1.ConditionTrue
	}
	err := r.agent.cluster.patchPodStatus(ctx, p.Namespace, p.Name, fields{
		"metadata": fields{"uid": p.UID},
		"status":   fields{"conditions": []fields{condition}},
	})
	if err != nil {
		return fmt.Errorf("set the pod's readiness gate: %w", err)
	}
	r.gate.set(open)
	return nil
}

// succeed has the kubelet stop the pod for good, whatever its restart policy.
func (r *reporter) succeed(ctx context.Context, p pod) error {
	err := r.agent.cluster.patchPodStatus(ctx, p.Namespace, p.Name, fields{
		"metadata": fields{"uid": p.UID, "annotations": fields{shutdownAnnotation: metav1.NowMicro()}},
		"status":   fields{"phase": corev1.PodSucceeded},
	})
	if err != nil {
		return fmt.Errorf("end the pod: %w", err)
	}
	return nil
}

func (r *reporter) deletePod(ctx context.Context, p pod) error {
	options := metav1.NewPreconditionDeleteOptions(string(p.UID))
	if err := r.agent.cluster.core.Pods(p.Namespace).Delete(ctx, p.Name, *options); err != nil {
		return fmt.Errorf("delete the pod: %w", err)
	}
	return nil
}
