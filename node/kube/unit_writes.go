package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/record"
)

// unitWrites returns the next write that the Unit object needs, if any, and when to look again.
func (r *Reporter) unitWrites(s *State, object *api.Unit) ([]write, time.Duration) {
	p, ours := s.Pod, s.Pod.HasUnit(object)
	var clash error
	if object != nil && !ours && object.Spec.Origin != api.OriginPod && p.Unit == "" {
		clash = errors.New("a Workload's Unit has this pod's name, so the pod gets none and only its own node sends it players; rename the pod")
	}
	r.unit.Warn("NameTaken", "", clash)

	switch {
	case object == nil && p.Unit == "" && p.Terminating == "":
		return []write{{send: func(ctx context.Context) error { return r.create(ctx, p) }, urgency: mandatory}}, 0
	case !ours, object != r.applied, object.Spec.Node != r.client.Node:
		// An earlier pod's Unit is about to be collected, or the controller has yet to name this node.
		return nil, 0
	case p.Gone && object.Status.PodUID != p.UID:
		return nil, 0
	}

	if p.Unit == "" && r.labelsDiffer(p.Labels, object.Labels) {
		return []write{{send: func(ctx context.Context) error { return r.copyLabels(ctx, object, s) }, urgency: mandatory}}, 0
	}
	return r.statusWrites(s, object)
}

// labelsDiffer reports whether the pod's labels are to be sent to its Unit. A policy may add labels to the Unit,
// or change or refuse ours, so nothing is sent twice.
func (r *Reporter) labelsDiffer(pod, unit map[string]string) bool {
	if maps.Equal(pod, unit) {
		r.copiedLabels = labels.Merge(pod, nil)
	}
	return !maps.Equal(pod, unit) && (r.copiedLabels == nil || !maps.Equal(pod, r.copiedLabels))
}

// playersInterval is how often a changed number of players is worth a write by itself.
const playersInterval = 10 * time.Second

func (r *Reporter) statusWrites(s *State, object *api.Unit) ([]write, time.Duration) {
	before, report, players := object.Status.Report, s.Status, s.Status.Players
	same := equality.Semantic.DeepEqual(report, before)
	if wait := r.heldReport.left(!same && passingReport(s, object), r.client.Now()); wait > 0 || same {
		return nil, wait
	}
	if left := playersInterval - r.client.Now().Sub(r.lastStatus); left > 0 && ptr.Deref(before.Players, 0) > 0 && ptr.Deref(players, 0) > 0 {
		if before.Players = players; equality.Semantic.DeepEqual(report, before) {
			return nil, left
		}
	}
	send := func(ctx context.Context) error { return r.patchStatus(ctx, object, report) }
	return []write{{send: send, bytes: unitBytes(object), urgency: urgencyOf(before, report)}}, 0
}

// unitBytes is about the size of a Unit in etcd.
func unitBytes(object *api.Unit) int {
	size := 2<<10 + len(object.Spec.JSON())
	if offer := object.Spec.Allocation; offer != nil {
		size += len(offer.JSON())
	}
	for _, texts := range []map[string]string{object.Labels, object.Annotations} {
		for key, value := range texts {
			size += len(key) + len(value)
		}
	}
	return size
}

// urgencyOf ranks a change of status. First come those that a program cannot repeat, and then those that keep new
// players or SIGTERM away from the unit.
func urgencyOf(before, now api.Report) urgency {
	switch {
	case before.PodUID != now.PodUID, before.DrainReason != now.DrainReason, before.Shutdown != now.Shutdown,
		!equality.Semantic.DeepEqual(before.Allocation, now.Allocation),
		before.Reason != api.ReasonNotRunning && now.Reason == api.ReasonNotRunning:
		return mandatory
	case before.InSet && !now.InSet, before.Quiet && !now.Quiet, before.Activity != api.Busy && now.Activity == api.Busy,
		now.DrainReason != "" && before.Empty() && !now.Empty():
		return urgent
	}
	return routine
}

func (r *Reporter) copyLabels(ctx context.Context, object *api.Unit, s *State) error {
	side := func(set map[string]string, workload string) fields {
		return fields{"metadata": fields{"labels": set}, "spec": api.UnitSpec{Workload: workload}}
	}
	err := r.patch(ctx, object, side(object.Labels, object.Spec.Workload), side(s.Pod.Labels, s.Workload()))
	if err == nil || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		r.copiedLabels = labels.Merge(s.Pod.Labels, nil)
	}
	return err
}

func (r *Reporter) create(ctx context.Context, p record.Pod) error {
	object := &api.Unit{
		ObjectMeta: metav1.ObjectMeta{
			Name: p.Name, Namespace: p.Namespace, Labels: p.Labels,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: p.Name, UID: p.UID, Controller: new(true)}},
		},
		Spec: api.UnitSpec{Origin: api.OriginPod, Workload: p.Labels[api.WorkloadLabel], Node: r.client.Node},
	}
	if _, err := r.client.units(p.Namespace).Create(ctx, object, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create the Unit: %w", err)
	}
	return nil
}

func (r *Reporter) patchStatus(ctx context.Context, object *api.Unit, report api.Report) error {
	var before any = object.Status.Report
	if object.Status.PodUID == "" {
		before = fields{} // The first patch then includes the false values, which kubectl's columns show.
	}
	r.lastStatus = r.client.Now()
	return r.patch(ctx, object, fields{"status": before}, fields{"status": report}, "status")
}

// fencedPatch returns the difference between two parts of an object, as a merge patch that fails if the object has
// changed meanwhile.
func fencedPatch(object metav1.Object, before, after fields) ([]byte, error) {
	metadata, _ := after["metadata"].(fields)
	after["metadata"] = fields{"resourceVersion": object.GetResourceVersion()}
	maps.Copy(after["metadata"].(fields), metadata)
	from, err1 := json.Marshal(before)
	to, err2 := json.Marshal(after)
	diff, err3 := jsonpatch.CreateMergePatch(from, to)
	return diff, errors.Join(err1, err2, err3)
}

func (r *Reporter) patch(ctx context.Context, object *api.Unit, before, after fields, subresource ...string) error {
	diff, err := fencedPatch(object, before, after)
	if err != nil {
		return err
	}
	result, err := r.client.units(object.Namespace).Patch(ctx, object.Name, types.MergePatchType, diff, metav1.PatchOptions{}, subresource...)
	if err != nil {
		return fmt.Errorf("update the Unit: %w", err)
	}
	r.ahead, r.heldReport = DropManagedFields(result), hold{}
	r.changed.Notify()
	return nil
}
