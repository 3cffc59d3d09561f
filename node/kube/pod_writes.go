package kube

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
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

// set does nothing for nil.
func (w *lastWrite[T]) set(value *T) {
	if value != nil {
		*w = lastWrite[T]{*value, time.Now()}
	}
}

// or returns the written value while it is recent, and else the one that the watch shows.
func (w *lastWrite[T]) or(watched T) T {
	if time.Since(w.at) < retryInterval {
		return w.value
	}
	return watched
}

// endWrites returns the write that ends a pod whose program has said shutdown, if one is needed.
//
// A pod that is marked as finished while its containers run loses its name, its share of the node and with
// some network plugins its address. So only one that nobody replaces is ended that way. The controller
// deletes a Workload's.
func (r *Reporter) endWrites(s *State) []write {
	p := s.Pod
	var send func(context.Context) error
	switch replaced := p.OwnerReplaces || p.InReplicaSet; {
	case !s.Signals.Shutdown || p.Unit != "" || p.Gone || p.Restored:
		return nil
	case replaced && p.Terminating == "":
		send = func(ctx context.Context) error { return r.deletePod(ctx, p) }
	case !replaced && !p.Ended:
		send = func(ctx context.Context) error { return r.succeed(ctx, p) }
	default:
		return nil
	}
	// A container can cause each of these only once.
	return []write{{send: send, urgency: mandatory}}
}

// podChange is all that a pod lacks of its unit's state. It goes in one write, because each wakes the kubelet and
// every controller that watches pods.
type podChange struct {
	// Each is nil if the pod is up to date. protection is the shield of a Workload's pod, and the deletion cost of a
	// ReplicaSet's. localVolumes tells cluster-autoscaler whether the pod's volume is a reason to keep the node.
	protection, localVolumes, matchID *string
	gate                              *bool
	// raises says that the pod gets more protection.
	raises bool
}

func (r *Reporter) podChange(s *State) (c podChange) {
	p, stake := s.Pod, s.Stake(s.Status.Players)
	if p.Gone || p.Ended {
		return c
	}
	// Kubernetes takes no pod for ready that is being deleted, so its gate need not close.
	if ready := s.Signals.Ready; p.Gated && r.gate.or(p.GateOpen) != ready && (ready || p.Terminating == "") {
		c.gate = &ready
	}
	var has, want string
	switch {
	case p.Terminating != "" || s.Container.State == "" || s.Container.State == record.Created:
		return c
	case p.Unit != "":
		has, want = r.protection.or(p.Shield), strconv.FormatBool(stake > record.NothingAtStake)
		c.raises = want == "true" && has != want
	case p.InReplicaSet && !p.Restored && slices.Contains(deletionCosts, p.DeletionCost):
		has, want = r.protection.or(p.DeletionCost), deletionCosts[stake]
		c.raises = want > has
	}
	if has != want {
		c.protection = &want
	}
	if listed := r.localVolumes.or(p.LocalVolumes); p.HostVolumes != "" {
		if volumes := localVolumes(listed, p.HostVolumes, stake); volumes != listed {
			c.localVolumes, c.raises = &volumes, c.raises || len(volumes) < len(listed)
		}
	}
	marked := r.matchID.or(p.MatchID)
	if id := matchID(s, marked); id != marked {
		c.matchID = &id
	}
	return c
}

// patch returns the change as a strategic merge patch of the pod's status.
func (c podChange) patch(p record.Pod) fields {
	labels, annotations := fields{}, fields{}
	patch := fields{"metadata": fields{"uid": p.UID, "labels": labels, "annotations": annotations}}
	switch {
	case c.protection == nil:
	case p.Unit == "":
		annotations[corev1.PodDeletionCost] = orNull(*c.protection)
	default:
		labels[api.ShieldLabel] = *c.protection
		for key, value := range api.AutoscalerAnnotations(*c.protection == "true") {
			if slices.Contains(strings.Split(p.FollowShield, ","), key) {
				annotations[key] = orNull(value)
			}
		}
	}
	if c.localVolumes != nil {
		annotations[record.LocalVolumesAnnotation] = orNull(*c.localVolumes)
	}
	if id := c.matchID; id != nil {
		labels[api.AllocationKey], annotations[api.AllocationKey] = nil, orNull(*id)
		if len(content.IsLabelValue(*id)) == 0 {
			labels[api.AllocationKey] = orNull(*id)
		}
	}
	if c.gate != nil {
		condition := fields{"type": api.ReadyGate, "status": corev1.ConditionFalse, "lastTransitionTime": metav1.Now()}
		if *c.gate {
			condition["status"] = corev1.ConditionTrue
		}
		patch["status"] = fields{"conditions": []fields{condition}}
	}
	return patch
}

// podWrites returns the write that makes a change, unless that is empty.
func (r *Reporter) podWrites(s *State, c podChange) []write {
	if c == (podChange{}) {
		return nil
	}
	// A caller waits for both the shield and the report of its match, so neither waits for the other.
	w := write{bytes: s.PodBytes, concurrent: c.raises, send: func(ctx context.Context) error {
		if err := r.client.patchPodStatus(ctx, s.Pod.Namespace, s.Pod.Name, c.patch(s.Pod)); err != nil {
			return fmt.Errorf("mark whether the pod is ready, or has players or a match: %w", err)
		}
		r.protection.set(c.protection)
		r.localVolumes.set(c.localVolumes)
		r.matchID.set(c.matchID)
		r.gate.set(c.gate)
		return nil
	}}
	// The write that lowered the protection was routine, which bounds the rate. Callers pace the ids, and a container
	// opens its gate only once.
	if c.raises || c.matchID != nil || c.gate != nil {
		w.urgency = mandatory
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
	if c := r.podChange(s); c.raises && r.podWrites(s, c)[0].send(ctx) != nil {
		return probeInterval
	}
	return 0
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
