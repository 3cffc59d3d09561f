package record

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
)

// Offer is the one allocation that a unit is answering or holds.
type Offer struct {
	Token  string    `json:"token"`
	ID     string    `json:"id"`
	PodUID types.UID `json:"pod_uid"`
	// Name is the Allocation object's. It is empty for a match of the first release, until that object is seen.
	Name string `json:"name,omitempty"`
	// Object is that object's UID. It changes if the Allocation is lost and restored.
	Object types.UID `json:"object,omitempty"`

	Roster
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

// Has reports whether an Allocation is the one that the unit is answering or holds.
func (r *Record) Has(al *api.Allocation) bool {
	o := r.Spec.Offer
	return o != nil && o.Token == al.Spec.Candidate.Token && (o.Name == al.Name || o.Name == "" && o.ID == al.ID())
}

// AcceptedIn reports whether one of the Allocations holds an acceptance that the record does not have yet.
//
// An acceptance counts only once it is read back from the object. So a write that timed out but landed, a crash just
// after the write, and a lost checkpoint all end in the same way as a write that worked.
func (r *Record) AcceptedIn(offers []*api.Allocation) bool {
	return r.Answer == nil && slices.ContainsFunc(offers, r.running)
}

// running reports whether an Allocation has been accepted, and nobody has ended or released it.
func (r *Record) running(al *api.Allocation) bool {
	return al.Status.Phase == api.Allocated && al.Spec.Candidate.Token != r.Spec.Released
}

// ApplyAllocations takes in all the Allocations whose candidate is the unit's pod, oldest first. It returns what is
// wrong with the user data of the one that the unit has, until its status says so.
func (r *Record) ApplyAllocations(offers []*api.Allocation, now time.Time) error {
	if r.Spec.Offer != nil && r.outdatedBy(offers) {
		r.dropOffer()
	}
	i := slices.IndexFunc(offers, r.Has)
	if r.Spec.Offer == nil {
		if i = slices.IndexFunc(offers, r.running); i < 0 {
			i = slices.IndexFunc(offers, func(al *api.Allocation) bool { return al.Offered() && !al.Spec.Candidate.Restored })
		}
	}
	if i < 0 {
		return nil
	}
	al, offer := offers[i], Offer{}
	if r.Spec.Offer != nil {
		offer = *r.Spec.Offer
	}
	otherObject := offer.Object != al.UID
	offer.Token, offer.ID, offer.PodUID, offer.Name, offer.Object = al.Spec.Candidate.Token, al.ID(), r.Pod.UID, al.Name, al.UID
	r.Spec.Offer = &offer

	accepted := r.Answer == nil && r.running(al)
	if accepted {
		r.Answer = &api.Answer{Token: offer.Token, ID: offer.ID, State: api.Accepted, Generation: al.Status.Generation, AllocatedAt: al.Status.AllocatedAt}
		if at := r.PendingAccept.At; !at.IsZero() {
			// The program has yet to see the match, so an idle is not about it, even if it came after the decision.
			r.Answer.AwaitedSince, r.Signals = microTime(at), r.Signals.WithoutIdle()
		}
		r.Generation, otherObject = max(r.Generation, al.Status.Generation), true
	}
	if r.Answer == nil {
		_, err := al.Spec.Compact()
		return err
	}
	if otherObject {
		r.editAnswer(func(a *api.Answer) {
			a.Name, a.Since, a.Container = al.Name, metav1.NewMicroTime(al.CreationTimestamp.UTC()), r.PendingAccept.Container
		})
		offer.takeOver(al)
	}
	if r.endAllocation(); accepted && r.Answer != nil && !r.Allocated() {
		r.Answer.Undelivered = true // The program has exited since the node accepted.
	}
	return r.applyRosters(&offer, al, now)
}

// outdatedBy reports whether the unit can forget its offer. A running match whose Allocation is merely missing is kept:
// that may have gone with its CRD, and otherwise the controller names it in the Unit's spec.released.
func (r *Record) outdatedBy(offers []*api.Allocation) bool {
	if i := slices.IndexFunc(offers, r.Has); i >= 0 {
		return offers[i].Status.End != nil || r.Answer == nil && !offers[i].Offered() && !r.running(offers[i])
	}
	if r.Allocated() {
		// Only a record that was rebuilt from a stale status can be behind an Allocation.
		return slices.ContainsFunc(offers, func(al *api.Allocation) bool { return r.running(al) && al.Status.Generation > r.Answer.Generation })
	}
	return r.Spec.Offer.Name != ""
}

func (r *Record) dropOffer() {
	if r.Answer != nil {
		r.PendingAccept = PendingAccept{} // If the match should come back, it has no container.
	}
	r.Spec.Offer, r.Answer = nil, nil
}

// editAnswer changes a copy, because snapshots of the record share the old one.
func (r *Record) editAnswer(change func(*api.Answer)) {
	r.Answer = new(*r.Answer)
	change(r.Answer)
}

// AnswerOffer returns the status that answers the open offer in al. It accepts if the unit is free, unless mustDecline
// is set. The unit is allocated only once ApplyAllocations has read the acceptance back.
func (r *Record) AnswerOffer(al *api.Allocation, host string, mustDecline bool, now time.Time) api.AllocationStatus {
	status, roster := al.Status, Roster{}
	_, err := al.Spec.Compact()
	free := r.OutOfSet() == "" && r.Signals.NotFree(r.View(""), r.Pod.Gated) == "" && r.activity().Activity != api.Busy
	if mustDecline || !free || !r.Has(al) || err != nil || al.Fault != "" || r.Pod.SidecarFailed {
		status.Declined = al.Spec.Candidate.Token
		return status
	}
	r.PendingAccept = PendingAccept{Container: r.Container.ID, At: now}
	status.Accept(r.Pod.Name, &api.Answer{Generation: r.Generation + 1, AllocatedAt: &metav1.Time{Time: now}}, metav1.NewTime(now))
	roster.takeOver(al)
	return r.describeMatch(status, roster, al, host)
}

// AllocationStatus returns what the status of an Allocation for this unit should be, unless that is for AnswerOffer
// to say.
func (r *Record) AllocationStatus(al *api.Allocation, host string, now time.Time) api.AllocationStatus {
	status := al.Status
	switch {
	case r.Has(al) && r.Allocated() && status.End == nil:
		if al.Pending() { // It has been restored.
			status.Accept(r.Pod.Name, r.Answer, metav1.NewTime(now))
		}
		return r.describeMatch(status, r.Spec.Offer.Roster, al, host)
	case !r.Has(al) && al.Offered() && (r.Answer != nil || al.Spec.Candidate.Restored):
		status.Declined = al.Spec.Candidate.Token
	}
	return status
}

func (r *Record) describeMatch(status api.AllocationStatus, roster Roster, al *api.Allocation, host string) api.AllocationStatus {
	status.PrivateName, status.PublicEndpoints = r.Pod.PrivateName, r.endpoints(host, false)
	roster.describe(&status, al)
	return status
}

// endAllocation forgets an offer that was declined or released, and ends an allocation whose container is gone.
func (r *Record) endAllocation() {
	if a, o := r.Answer, r.Spec.Offer; a != nil && (o == nil || o.Token != a.Token) {
		r.Answer = nil
	} else if o != nil && (r.Spec.Released != "" && o.Token == r.Spec.Released || a != nil && a.State == api.Declined) {
		r.dropOffer()
	}
	if r.Allocated() && (!r.Running() || r.Container.ID != r.PendingAccept.Container) {
		r.editAnswer(func(a *api.Answer) { a.State, a.AwaitedSince = api.Ended, nil })
	}
}

// microTime cuts a time to what the API server keeps of it, so that what it returns equals what was sent.
func microTime(t time.Time) *metav1.MicroTime {
	return new(metav1.NewMicroTime(t.Truncate(time.Microsecond).UTC()))
}
