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
	offered, answer := Standing(a, unit)
	accepted := answer != nil && answer.State != api.Declined
	switch {
	case a.Status.Phase == api.Allocated && offered && !over(unit, answer):
		return Stay
	case a.Status.Phase == api.Allocated && (a.Fault != "" || unit != nil && unit.Fault != ""):
		return Stay // what looks like the match's end may be a field that could not be read
	case a.Status.Phase == api.Allocated:
		return Drop
	case offered && accepted:
		return Confirm
	case offered && (answer != nil || giveUp || open >= OfferTimeout):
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

// Standing says whether unit, which may be nil, carries the Allocation's offer, and what its node answered.
func Standing(a *api.Allocation, unit *api.Unit) (offered bool, answer *api.Answer) {
	c := a.Spec.Candidate
	if c == nil || unit == nil {
		return false, nil
	}
	// A copy of an Allocation has its token too.
	if o := unit.Spec.Allocation; o == nil || o.Token != c.Token || o.Name != a.Name {
		return false, nil
	}
	if answer = unit.Status.Allocation; answer == nil || answer.Token != c.Token {
		return true, nil
	}
	return true, answer
}

// Playing says whether a unit's node has accepted its offer, and the match has not ended.
func Playing(unit *api.Unit) bool {
	offer, answer := unit.Spec.Allocation, unit.Status.Allocation
	return offer != nil && answer != nil && answer.Token == offer.Token && !over(unit, answer)
}

// over does not rely on the node alone, which may be dead.
func over(unit *api.Unit, answer *api.Answer) bool {
	pod := unit.Spec.Allocation.PodUID
	return answer != nil && answer.State != api.Accepted || unit.Status.PodUID != pod || unit.Status.Shutdown ||
		unit.Spec.LastRun != nil && unit.Spec.LastRun.PodUID == pod
}
