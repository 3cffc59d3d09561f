package plan

import (
	"time"

	"zaroz.dev/zaroz/api"
)

// Move is one thing to do for an Allocation.
type Move int

// The moves.
const (
	Stay     Move = iota // wait for the node's answer, or for the unit's end
	Pick                 // record a new candidate
	Offer                // write the offer into the candidate's spec
	Withdraw             // take it out again
	Confirm              // record that the node accepted
	Drop                 // delete the Allocation
)

// OfferTimeout is how long a node has to answer.
const OfferTimeout = 3 * time.Second

// Advance decides an Allocation's next move. unit is its candidate, no older than Candidate.Version, or nil
// if that is certain not to exist. open is how long the offer has been seen without an answer. With giveUp
// the Allocation is dropped, unless a node has accepted it.
//
// Any number of replicas may advance one Allocation at once, and it never holds two units: the candidate
// changes only once the offer to the last one is gone and cannot be made again.
func Advance(a *api.Allocation, unit *api.Unit, open time.Duration, giveUp bool) Move {
	offered := Offered(a, unit)
	answered := offered && unit.AnswerToOffer() != nil
	switch {
	case a.Status.Phase == api.Allocated && offered && !matchOver(unit):
		return Stay
	case a.Status.Phase == api.Allocated && (a.Fault != "" || unit != nil && unit.Fault != ""):
		return Stay // what looks like the match's end may be a field that could not be read
	case a.Status.Phase == api.Allocated:
		return Drop
	case answered && unit.AnswerToOffer().State != api.Declined:
		return Confirm
	case answered, offered && (giveUp || open >= OfferTimeout):
		return Withdraw
	case offered:
		return Stay
	case giveUp:
		return Drop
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
