package plan

import (
	"slices"
	"time"

	"zaroz.dev/zaroz/api"
)

// AllocationStep is one thing to do for an Allocation.
type AllocationStep int

// The steps.
const (
	Wait     AllocationStep = iota // wait for the node's answer, or for the unit's end
	Pick                           // record a new candidate
	Offer                          // write the offer into the candidate's spec
	Withdraw                       // take the offer out of that spec again
	Confirm                        // record that the node accepted
	Refresh                        // copy the unit's public endpoints again
	Delete                         // delete the Allocation
)

// OfferTimeout is how long a node has to answer.
const OfferTimeout = 3 * time.Second

// ForAllocation returns an Allocation's next step. unit is its candidate, at Candidate.Version or later, or nil if it
// is certain not to exist. open is how long the offer has had no answer. If giveUp is set, the Allocation is deleted
// unless a node has accepted it.
//
// Any number of replicas may take steps for one Allocation at once, and it still never holds two units. That is because
// its candidate changes only once the offer to the last one is gone and cannot be made again.
func ForAllocation(a *api.Allocation, unit *api.Unit, open time.Duration, giveUp bool) AllocationStep {
	offered := Offered(a, unit)
	answered := offered && unit.AnswerToOffer() != nil
	switch {
	case a.Status.Phase == api.Allocated && offered && !matchOver(unit):
		if answered && unit.Fault == "" && !slices.Equal(a.Status.PublicEndpoints, unit.Status.PublicEndpoints) {
			return Refresh
		}
		return Wait
	case a.Status.Phase == api.Allocated && (a.Fault != "" || unit != nil && unit.Fault != ""):
		return Wait // The match may only seem over because a field could not be read.
	case a.Status.Phase == api.Allocated:
		return Delete
	case answered && unit.AnswerToOffer().State != api.Declined:
		return Confirm
	case answered, offered && (giveUp || open >= OfferTimeout):
		return Withdraw
	case offered:
		return Wait
	case giveUp:
		return Delete
	case unit != nil && unit.ResourceVersion == a.Spec.Candidate.Version:
		return Offer
	}
	return Pick
}

// Offered reports whether the unit carries the Allocation's offer. Either of them may be nil.
func Offered(a *api.Allocation, unit *api.Unit) bool {
	if a == nil || a.Spec.Candidate == nil || unit == nil || unit.Spec.Allocation == nil {
		return false
	}
	// The name is compared too, because a copy of an Allocation has the same token.
	return unit.Spec.Allocation.Token == a.Spec.Candidate.Token && unit.Spec.Allocation.Name == a.Name
}

// MatchRunning reports whether the unit's node has accepted its offer, and the match has not ended.
func MatchRunning(unit *api.Unit) bool { return unit.AnswerToOffer() != nil && !matchOver(unit) }

// matchOver reports whether the match on a unit with an offer has ended. It does not rely on the node's answer
// alone, because the node may be dead.
func matchOver(unit *api.Unit) bool {
	pod, answer := unit.Spec.Allocation.PodUID, unit.AnswerToOffer()
	return answer != nil && answer.State != api.Accepted || unit.Status.PodUID != pod || unit.Status.Shutdown ||
		unit.Spec.LastRun != nil && unit.Spec.LastRun.PodUID == pod
}
