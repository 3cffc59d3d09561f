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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
)

// unitWrites returns the next write that the Unit object needs, if any, and when to look again.
func (r *reporter) unitWrites(rec *record, object *api.Unit) ([]write, time.Duration) {
	p, ours := rec.Pod, rec.Pod.has(object)
	var clash error
	if object != nil && !ours && object.Spec.Origin != api.OriginPod && p.Unit == "" {
		clash = errors.New("a Workload's Unit has this pod's name, so the pod gets none and only its own node sends it players; rename the pod")
	}
	r.warn("NameTaken", "", clash)

	switch {
	case object == nil && p.Unit == "" && p.Leaving == "":
		return []write{func(ctx context.Context) error { return r.create(ctx, p) }}, 0
	case !ours, object.Spec.Node != r.agent.Node:
		// An earlier pod's Unit is about to be collected, or the controller has yet to name this node.
		return nil, 0
	case p.Gone && object.Status.PodUID != p.UID:
		return nil, 0
	case p.Unit == "" && !maps.Equal(object.Labels, p.Labels):
		return []write{func(ctx context.Context) error {
			side := func(labels map[string]string, workload string) fields {
				return fields{"metadata": fields{"labels": labels}, "spec": api.UnitSpec{Workload: workload}}
			}
			return r.patch(ctx, object, side(object.Labels, object.Spec.Workload), side(p.Labels, rec.workload()))
		}}, 0
	}

	var wait time.Duration
	report := rec.report(r.agent.Node, r.agent.routes.publicHost())
	report.Quiet = r.judgeQuiet(rec)
	if rec.offered() {
		if wait = r.directory().Settling(); wait == 0 {
			return []write{func(ctx context.Context) error { return r.answer(ctx, object) }}, 0
		}
	}
	if equality.Semantic.DeepEqual(report, object.Status.Report) {
		return nil, wait
	}
	return []write{func(ctx context.Context) error { return r.patchStatus(ctx, object, report) }}, wait
}

// judgeQuiet has the listener at work only for as long as the answer hangs on it.
func (r *reporter) judgeQuiet(rec *record) bool {
	var listening bool
	quiet := rec.quiet(func() bool {
		// Nothing acts on the silence of somebody else's pod until it is asked to drain.
		listening = rec.Pod.Unit != "" || rec.Orders.Drain != nil
		return listening && r.listener.silent(rec, r.agent.processes.pid(rec.Container.ID), time.Now())
	})
	if !listening {
		r.listener.rest()
	}
	return quiet
}

// answer accepts or declines the open offer, by what the unit has said up to this instant.
func (r *reporter) answer(ctx context.Context, object *api.Unit) error {
	r.directory().Flush()
	var report api.Report
	r.update(func(rec *record) {
		now := time.Now()
		report = rec.report(r.agent.Node, r.agent.routes.publicHost())
		report.Allocation = &api.Answer{Token: rec.Orders.Offer.Token, ID: rec.Orders.Offer.ID, State: api.Declined}
		if r.agent.cluster.reach.outlived(object.Spec.Allocation.Since.Time, now) {
			return
		}
		// The match would not reach a unit whose files cannot be written, nor one whose ready only came
		// with the flush and which may not be watching yet.
		if !rec.accepts() || r.behind || r.dir.Settling() > 0 {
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
