package record

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
)

// Offer is the controller's request to take an allocation.
type Offer struct {
	Token    string    `json:"token"`
	ID       string    `json:"id"`
	PodUID   types.UID `json:"pod_uid"`
	UserData string    `json:"user_data,omitempty"`
	// BadUserData is set if the user data cannot be delivered.
	BadUserData bool `json:"unfit,omitempty"`
}

// PendingAccept ties an allocation to the container that was free when the node decided to accept it.
type PendingAccept struct {
	Container string    `json:"container"`
	At        time.Time `json:"at"`
}

// Offered reports whether an offer waits for its answer.
func (r *Record) Offered() bool { return r.Spec.Offer != nil && r.Answer == nil }

// Allocated reports whether the unit has accepted an offer, and that allocation has not ended.
func (r *Record) Allocated() bool { return r.Answer != nil && r.Answer.State == api.Accepted }

// reserved counts an open offer too, since its acceptance may be on the way to the API server.
func (r *Record) reserved() bool { return r.Allocated() || r.Offered() }

// AnswerOffer adds the answer to the open offer to a report. It accepts if the unit is free, unless mustDecline
// is set. The unit is allocated only once ApplySpec has read the acceptance back.
func (r *Record) AnswerOffer(report api.Report, mustDecline bool, now time.Time) api.Report {
	o := r.Spec.Offer
	report.Allocation = &api.Answer{Token: o.Token, ID: o.ID, State: api.Declined}
	free := r.OutOfSet() == "" && r.Signals.NotFree(r.View(""), r.Pod.Gated) == "" && r.activity().Activity != api.Busy
	if mustDecline || !free || o.PodUID != r.Pod.UID || o.BadUserData || r.Pod.SidecarFailed {
		return report
	}
	r.PendingAccept = PendingAccept{Container: r.Container.ID, At: now}
	report.Allocations++
	report.ActivityState = api.ActivityState{}
	report.Allocation.State, report.Allocation.Generation, report.Allocation.AllocatedAt = api.Accepted, report.Allocations, &metav1.Time{Time: now}
	return report
}

// NewAnswer returns this node's answer to the object's offer, if the record does not have it yet.
//
// An answer counts only once it is read back from the object. So a write that timed out but landed, a crash just
// after the write, and a lost checkpoint all end in the same way as a write that worked.
func (r *Record) NewAnswer(object *api.Unit) *api.Answer {
	answer := object.AnswerToOffer()
	if answer == nil || object.Status.PodUID != r.Pod.UID || r.Answer != nil && r.Answer.Token == answer.Token {
		return nil
	}
	return answer
}

// endAllocation forgets the answer to an offer that is gone, and ends an allocation whose container is gone.
func (r *Record) endAllocation() {
	if r.Answer != nil && (r.Spec.Offer == nil || r.Spec.Offer.Token != r.Answer.Token) {
		r.Answer = nil
	}
	if r.Allocated() && (!r.Running() || r.Container.ID != r.PendingAccept.Container) {
		ended := *r.Answer
		ended.State = api.Ended
		r.Answer = &ended
	}
}
