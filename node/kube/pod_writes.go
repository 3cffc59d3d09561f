package kube

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/record"
)

// deletionCosts make a ReplicaSet remove the pods with least at stake first. Any other value is the user's.
var deletionCosts = []string{record.NothingAtStake: "", record.PlayersAtStake: "1000001", record.MatchAtStake: "1000002"}

// lastWrite remembers a value that was written to the pod, until the watch has had time to show it.
type lastWrite[T comparable] struct {
	value T
	at    time.Time
}

func (w *lastWrite[T]) set(value T) { *w = lastWrite[T]{value, time.Now()} }

// or returns the written value while it is recent, and else the one that the watch shows.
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
func (r *Reporter) podWrites(s *State) []write {
	p := s.Pod
	replaced := p.OwnerReplaces || p.InReplicaSet
	var send func(context.Context) error
	switch shutdown := s.Signals.Shutdown && p.Unit == ""; {
	case p.Gone, shutdown && p.Restored:
		return nil
	case shutdown && replaced && p.Terminating == "":
		send = func(ctx context.Context) error { return r.deletePod(ctx, p) }
	case shutdown && !replaced && !p.Ended:
		send = func(ctx context.Context) error { return r.succeed(ctx, p) }
	case p.Gated && !p.Ended && r.gate.or(p.GateOpen) != s.Signals.Ready:
		send = func(ctx context.Context) error { return r.setGate(ctx, p, s.Signals.Ready) }
	default:
		return nil
	}
	// A container can cause each of these only once.
	return []write{{send: send, urgency: mandatory}}
}

// protectionWrites returns the write, if one is needed, that protects a pod according to what is at stake. A
// Workload's pod gets the shield label, and a ReplicaSet's pod gets a deletion cost. The same write names the pod's match,
// and tells cluster-autoscaler whether the pod's volume is a reason to keep the node.
func (r *Reporter) protectionWrites(s *State) []write {
	p, stake := s.Pod, s.Stake(s.Status.Players)
	var has, want string
	var raises bool
	labels, annotations := fields{}, fields{}
	switch {
	case p.Gone || p.Ended || p.Terminating != "" || s.Container.State == "" || s.Container.State == record.Created:
		return nil
	case p.Unit != "":
		raises = stake > record.NothingAtStake
		has, want = r.protection.or(p.Shield), strconv.FormatBool(raises)
		labels[api.ShieldLabel] = want
	case p.InReplicaSet && !p.Restored && slices.Contains(deletionCosts, p.DeletionCost):
		has, want = r.protection.or(p.DeletionCost), deletionCosts[stake]
		raises = want > has
		annotations[corev1.PodDeletionCost] = orNull(want)
	}
	marked := r.matchID.or(p.MatchID)
	id := matchID(s, marked)
	listed := r.localVolumes.or(p.LocalVolumes)
	volumes := listed
	if p.HostVolumes != "" {
		volumes = localVolumes(listed, p.HostVolumes, stake)
		annotations[record.LocalVolumesAnnotation] = orNull(volumes)
	}
	if has == want && id == marked && volumes == listed {
		return nil
	}
	labels[api.AllocationKey], annotations[api.AllocationKey] = nil, orNull(id)
	if len(content.IsLabelValue(id)) == 0 {
		labels[api.AllocationKey] = orNull(id)
	}
	w := write{bytes: s.PodBytes, send: func(ctx context.Context) error {
		patch := fields{"metadata": fields{"uid": p.UID, "labels": labels, "annotations": annotations}}
		if err := r.client.patchPodStatus(ctx, p.Namespace, p.Name, patch); err != nil {
			return fmt.Errorf("mark whether the pod has players or a match: %w", err)
		}
		r.protection.set(want)
		r.matchID.set(id)
		r.localVolumes.set(volumes)
		return nil
	}}
	if raises && has != want || id != marked || len(volumes) < len(listed) {
		w.urgency = mandatory // The write that lowered it was routine, which bounds the rate. Callers pace the ids.
	}
	return []write{w}
}

// matchID returns the id that the pod should carry. A pod whose program has ended keeps its last, so that its logs can
// be found.
func matchID(s *State, marked string) string {
	switch {
	case s.Answer != nil:
		return s.Answer.ID
	case s.Running() && !s.Signals.Shutdown:
		return ""
	}
	return marked
}

// orNull returns a value for a patch, in which null removes the key.
func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// protectInOutage still tries to raise the protection, since an API server that fails its probe may yet evict.
func (r *Reporter) protectInOutage(ctx context.Context, s *State) (wait time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, w := range r.protectionWrites(s) {
		if w.urgency == mandatory && w.send(ctx) != nil {
			return probeInterval
		}
	}
	return 0
}

func (r *Reporter) setGate(ctx context.Context, p record.Pod, open bool) error {
	condition := fields{"type": api.ReadyGate, "status": corev1.ConditionFalse, "lastTransitionTime": metav1.Now()}
	if open {
		condition["status"] = corev1.ConditionTrue
	}
	err := r.client.patchPodStatus(ctx, p.Namespace, p.Name, fields{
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
func (r *Reporter) succeed(ctx context.Context, p record.Pod) error {
	err := r.client.patchPodStatus(ctx, p.Namespace, p.Name, fields{
		"metadata": fields{"uid": p.UID, "annotations": fields{record.ShutdownAnnotation: fmt.Sprint(p.UID, " ", time.Now().UTC().Format(time.RFC3339Nano))}},
		"status":   fields{"phase": corev1.PodSucceeded},
	})
	if err != nil {
		return fmt.Errorf("end the pod: %w", err)
	}
	return nil
}

func (r *Reporter) deletePod(ctx context.Context, p record.Pod) error {
	options := metav1.NewPreconditionDeleteOptions(string(p.UID))
	if err := r.client.Core.Pods(p.Namespace).Delete(ctx, p.Name, *options); err != nil {
		return fmt.Errorf("delete the pod: %w", err)
	}
	return nil
}
