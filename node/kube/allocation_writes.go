package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
)

// Offers returns the newest version of each Allocation whose candidate is the unit's pod. known is false until the API
// server has said which there are.
func (r *Reporter) Offers() (offers []*api.Allocation, known bool) {
	offers, known = r.allocations.of(r.name, r.pod)
	maps.DeleteFunc(r.answered, func(uid types.UID, written *api.Allocation) bool {
		i := slices.IndexFunc(offers, func(al *api.Allocation) bool { return al.UID == uid })
		if i < 0 || !isNewer(written, offers[i]) {
			return true
		}
		offers[i] = written
		return false
	})
	return offers, known
}

// answerWrite returns the write that answers the open offer, if there is one, or how long that has to wait.
func (r *Reporter) answerWrite(s *State, offers []*api.Allocation) ([]write, time.Duration) {
	i := slices.IndexFunc(offers, s.Has)
	if i < 0 || !s.Offered() {
		return nil, 0
	}
	if wait := r.unit.AllocationDelay(); wait > 0 {
		return nil, wait
	}
	al := offers[i]
	return []write{{urgency: unmetered, send: func(ctx context.Context) error {
		return r.patchAllocation(ctx, al, r.unit.AnswerOffer(al, r.client.outlivedOutage(al.Spec.Candidate.Since.Time)))
	}}}, 0
}

// allocationWrites returns the other writes that the unit's Allocations need. object may be nil.
func (r *Reporter) allocationWrites(s *State, offers []*api.Allocation, object *api.Unit) (writes []write) {
	for _, al := range offers {
		switch ours := s.Has(al) && s.Answer != nil; {
		case ours && s.Status.Fault != "":
			continue // A new roster is confirmed only once the unit's file has it.
		case ours && al.Pending() && (object == nil || object.AnswerTo(s.Answer.Token) == nil || !object.Status.Allocation.Since.Equal(&s.Answer.Since)):
			continue // The Unit must know of a restored Allocation first, or its deletion would count as another loss.
		}
		if status := s.AllocationStatus(al, s.Host, r.client.Now()); !equality.Semantic.DeepEqual(status, al.Status) {
			writes = append(writes, write{urgency: unmetered, send: func(ctx context.Context) error { return r.patchAllocation(ctx, al, status) }})
		}
	}
	return writes
}

// patchAllocation fails if the Allocation has changed meanwhile, so an offer that was withdrawn cannot be accepted.
func (r *Reporter) patchAllocation(ctx context.Context, al *api.Allocation, status api.AllocationStatus) error {
	diff, err := fencedPatch(al, fields{"status": al.Status}, fields{"status": status})
	if err != nil {
		return err
	}
	result, err := r.client.allocations(al.Namespace).Patch(ctx, al.Name, types.MergePatchType, diff, metav1.PatchOptions{}, "status")
	if err != nil {
		return fmt.Errorf("answer the Allocation %s: %w", al.Name, err)
	}
	r.answered[al.UID] = DropManagedFields(result)
	r.changed.Notify()
	return nil
}
