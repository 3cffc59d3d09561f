package node

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/unitdir"
)

// has says whether object is this pod's Unit, and not one that only shares its name.
func (p *pod) has(object *api.Unit) bool {
	if object == nil {
		return false
	}
	if p.Unit != "" {
		return object.UID == p.Unit
	}
	owner := metav1.GetControllerOf(object)
	return owner != nil && owner.UID == p.UID
}

// obey takes the orders in the Unit object into the record. The caller holds the unit's lock.
func (u *unit) obey(r *record, object *api.Unit) {
	dataErr, offerErr := r.obey(object)
	u.warnLocked("BadUserData", "the Unit's user data is ignored", dataErr)
	u.warnLocked("BadUserData", "an allocation is declined", offerErr)
}

// obey returns what is wrong with the Unit's user data, and with the offer's.
func (r *record) obey(object *api.Unit) (dataErr, offerErr error) {
	spec, status := object.Spec, object.Status
	next := orders{Origin: spec.Origin, Workload: spec.Workload, UserData: r.Orders.UserData, Drain: spec.Drain}
	if status.DrainDeadline != nil && spec.Drain != nil && spec.Drain.PodUID == r.Pod.UID {
		next.Deadline = status.DrainDeadline.UTC()
	}
	if r.Pod.Unit != "" {
		next.Labels = object.Labels
	}
	data, dataErr := unitdir.ParseUserData(spec.JSON())
	if dataErr == nil && spec.Value != nil {
		dataErr = spec.Check() // the text may be set too
	}
	if dataErr == nil {
		next.UserData = string(data)
	}
	if o := spec.Allocation; o != nil {
		data, offerErr = unitdir.ParseUserData(o.JSON())
		next.Offer = &offer{Token: o.Token, ID: o.ID, PodUID: o.PodUID, UserData: string(data), Unfit: offerErr != nil}
		if had := r.Orders.Offer; offerErr != nil && had != nil && had.Token == o.Token && !had.Unfit {
			next.Offer, offerErr = had, nil // a running match keeps its roster
		}
	}
	r.Orders, r.Generation = next, max(r.Generation, status.Allocations)
	if answer := r.newAnswer(object); answer != nil {
		r.Answer = answer
	}
	return dataErr, offerErr
}

// newAnswer returns this node's answer to the standing offer, if the record does not have it yet.
//
// An answer counts only once it is read back from the object. So a write that timed out but landed,
// a crash just after the write and a lost checkpoint all end like a write that plainly worked.
func (r *record) newAnswer(object *api.Unit) *api.Answer {
	offer, answer := object.Spec.Allocation, object.Status.Allocation
	if offer == nil || answer == nil || answer.Token != offer.Token || object.Status.PodUID != r.Pod.UID {
		return nil
	}
	if r.Answer != nil && r.Answer.Token == answer.Token {
		return nil
	}
	return answer
}
