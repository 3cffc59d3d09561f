package node

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// shutdownAnnotation marks a pod that said shutdown. The kubelet acts at once on a changed annotation,
// but not on a changed phase alone.
const shutdownAnnotation = "zaroz.dev/shutdown"

// podWrites returns the next write that the pod needs, if any.
func (r *reporter) podWrites(rec *record) []write {
	p := rec.Pod
	if r.gate != nil && *r.gate == p.GateOpen {
		r.gate = nil
	}
	open := p.GateOpen
	if r.gate != nil {
		open = *r.gate
	}
	switch {
	case p.Gone:
	case rec.Signals.Shutdown && !p.Ended:
		return []write{func(ctx context.Context) error { return r.succeed(ctx, p) }}
	case rec.Signals.Shutdown && rec.finished() && p.Replicated && p.Leaving == "":
		return []write{func(ctx context.Context) error { return r.deletePod(ctx, p) }}
	case p.Gated && !p.Ended && open != rec.Signals.Ready:
		return []write{func(ctx context.Context) error { return r.setGate(ctx, p, rec.Signals.Ready) }}
	}
	return nil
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
	r.gate = &open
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
		return fmt.Errorf("delete the finished pod: %w", err)
	}
	return nil
}
