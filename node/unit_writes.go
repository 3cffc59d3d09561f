package node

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
)

// unitWrites returns the next write that the Unit object needs, if any, and when to look again.
func (r *reporter) unitWrites(rec *record, object *api.Unit, players *int32) ([]write, time.Duration) {
	p, ours := rec.Pod, rec.Pod.has(object)
	var clash error
	if object != nil && !ours && object.Spec.Origin != api.OriginPod && p.Unit == "" {
		clash = errors.New("a Workload's Unit has this pod's name, so the pod gets none and only its own node sends it players; rename the pod")
	}
	r.warn("NameTaken", "", clash)

	switch {
	case object == nil && p.Unit == "" && p.Leaving == "":
		return []write{{send: func(ctx context.Context) error { return r.create(ctx, p) }, urgency: owed}}, 0
	case !ours, object.Spec.Node != r.agent.Node:
		// An earlier pod's Unit is about to be collected, or the controller has yet to name this node.
		return nil, 0
	case p.Gone && object.Status.PodUID != p.UID:
		return nil, 0
	}

	if p.Unit == "" && r.labelsDiffer(p.Labels, object.Labels) {
		return []write{{send: func(ctx context.Context) error { return r.copyLabels(ctx, object, rec) }, urgency: owed}}, 0
	}
	return r.statusWrites(rec, object, players)
}

// labelsDiffer says whether the pod's labels are to be sent to its Unit. A policy may add labels to the Unit,
// or change or refuse ours, so nothing is sent twice.
func (r *reporter) labelsDiffer(pod, unit map[string]string) bool {
	if maps.Equal(pod, unit) {
		r.copied = labels.Merge(pod, nil)
	}
	return !maps.Equal(pod, unit) && (r.copied == nil || !maps.Equal(pod, r.copied))
}

// playersInterval is how often a changed number of players is worth a write by itself.
const playersInterval = 10 * time.Second

func (r *reporter) statusWrites(rec *record, object *api.Unit, players *int32) (writes []write, wait time.Duration) {
	if rec.offered() {
		if wait = r.directory().AllocationDelay(); wait == 0 {
			return []write{{send: func(ctx context.Context) error { return r.answer(ctx, object, players) }, urgency: owed}}, 0
		}
	}
	r.mu.Lock()
	before, report := object.Status.Report, r.reportOf(rec, players)
	r.mu.Unlock()
	if equality.Semantic.DeepEqual(report, before) {
		return nil, wait
	}
	if left := playersInterval - time.Since(r.reported); left > 0 && ptr.Deref(before.Players, 0) > 0 && ptr.Deref(players, 0) > 0 {
		if before.Players = players; equality.Semantic.DeepEqual(report, before) {
			return nil, sooner(wait, left)
		}
	}
	send := func(ctx context.Context) error { return r.patchStatus(ctx, object, report) }
	return []write{{send, unitBytes(object), urgencyOf(before, report)}}, wait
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

// urgencyOf puts first what a program cannot repeat, and then what keeps players away or SIGTERM off.
func urgencyOf(before, now api.Report) urgency {
	switch {
	case before.PodUID != now.PodUID, before.DrainReason != now.DrainReason, before.Shutdown != now.Shutdown,
		!equality.Semantic.DeepEqual(before.Allocation, now.Allocation),
		before.Reason != api.ReasonNotRunning && now.Reason == api.ReasonNotRunning:
		return owed
	case before.InSet && !now.InSet, before.Quiet && !now.Quiet, before.Activity != api.Busy && now.Activity == api.Busy:
		return urgent
	}
	return routine
}

func (r *reporter) copyLabels(ctx context.Context, object *api.Unit, rec *record) error {
	side := func(set map[string]string, workload string) fields {
		return fields{"metadata": fields{"labels": set}, "spec": api.UnitSpec{Workload: workload}}
	}
	err := r.patch(ctx, object, side(object.Labels, object.Spec.Workload), side(rec.Pod.Labels, rec.workload()))
	if err == nil || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		r.copied = labels.Merge(rec.Pod.Labels, nil)
	}
	return err
}

// answer accepts or declines the open offer, by what the unit has said up to this instant.
func (r *reporter) answer(ctx context.Context, object *api.Unit, players *int32) error {
	r.directory().Flush()
	var report api.Report
	r.update(func(rec *record) {
		now := time.Now()
		report = r.reportOf(rec, players)
		report.Allocation = &api.Answer{Token: rec.Orders.Offer.Token, ID: rec.Orders.Offer.ID, State: api.Declined}
		if r.agent.cluster.reach.outlived(object.Spec.Allocation.Since.Time, now) {
			return
		}
		// The match would not reach a unit whose files cannot be written, nor one whose ready only came
		// with the flush and which may not be watching yet.
		if !rec.accepts() || r.behind || r.dir.AllocationDelay() > 0 {
			return
		}
		rec.Pledge = pledge{Container: rec.Container.ID, At: now}
		report.Allocations++
		report.ActivityState = api.ActivityState{}
		report.Allocation.State, report.Allocation.Generation = api.Accepted, report.Allocations
		report.Allocation.AllocatedAt = &metav1.Time{Time: now}
	})
	return r.patchStatus(ctx, object, report)
}

func (r *reporter) create(ctx context.Context, p pod) error {
	object := &api.Unit{
		ObjectMeta: metav1.ObjectMeta{
			Name: p.Name, Namespace: p.Namespace, Labels: p.Labels,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: p.Name, UID: p.UID, Controller: new(true)}},
		},
		Spec: api.UnitSpec{Origin: api.OriginPod, Workload: p.Labels[api.WorkloadLabel], Node: r.agent.Node},
	}
	if err := r.agent.cluster.zaroz.Post().Namespace(p.Namespace).Resource("units").Body(object).Do(ctx).Error(); err != nil {
		return fmt.Errorf("create the Unit: %w", err)
	}
	return nil
}

func (r *reporter) patchStatus(ctx context.Context, object *api.Unit, report api.Report) error {
	var before any = object.Status.Report
	if object.Status.PodUID == "" {
		before = fields{} // so that false is written, and shows in kubectl's columns
	}
	r.reported = time.Now()
	return r.patch(ctx, object, fields{"status": before}, fields{"status": report}, "status")
}

// patch sends the difference between two parts of the object. It fails if the object has changed
// meanwhile, so an offer that was withdrawn cannot be accepted.
func (r *reporter) patch(ctx context.Context, object *api.Unit, before, after fields, subresource ...string) error {
	metadata, _ := after["metadata"].(fields)
	after["metadata"] = fields{"resourceVersion": object.ResourceVersion}
	maps.Copy(after["metadata"].(fields), metadata)
	from, err1 := json.Marshal(before)
	to, err2 := json.Marshal(after)
	diff, err3 := jsonpatch.CreateMergePatch(from, to)
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	result := &api.Unit{}
	err := r.agent.cluster.zaroz.Patch(types.MergePatchType).Namespace(object.Namespace).Resource("units").
		Name(object.Name).SubResource(subresource...).Body(diff).Do(ctx).Into(result)
	if err != nil {
		return fmt.Errorf("update the Unit: %w", err)
	}
	r.written = whole(result)
	r.changed.ring()
	return nil
}
