package plan

import (
	"time"

	"zaroz.dev/zaroz/api"
)

// AllocationStep is one thing to do for an Allocation.
type AllocationStep int

// The steps.
const (
	Wait     AllocationStep = iota // wait for the node's answer, or for the match's end
	Pick                           // replace the candidate by the best free unit, or by none
	End                            // record how the match ended
	Delete                         // delete the Allocation
	Withdraw                       // make sure that an offer of the first release is not, and never gets, in its Unit
	TakeOver                       // name the node in the candidate of a match that the first release began
)

// OfferTimeout is how long a node has to answer.
const OfferTimeout = 3 * time.Second

// ForAllocation returns an Allocation's next step. open is how long the offer has had no answer. over says that its
// match has ended. If giveUp is set, the Allocation is deleted unless a node has accepted it.
//
// Any number of replicas may take steps for one Allocation at once, and it still never holds two units. That is because
// the node's acceptance and each step are writes to that one object, of which only the first on a version succeeds.
func ForAllocation(a *api.Allocation, open time.Duration, over, giveUp bool) AllocationStep {
	switch {
	case a.Status.End != nil:
		return Delete
	case a.Status.Phase == api.Allocated && over:
		return End
	case !a.Pending():
		return Wait
	case a.Offered() && a.Spec.Candidate.Restored && !over:
		return Wait // Its match runs, however long the node takes to say so.
	case giveUp:
		return Delete
	case a.Offered() && open < OfferTimeout && !over:
		return Wait
	}
	return Pick
}

// OfFirstRelease reports whether an Allocation's offer is one that the first release writes into the Unit.
func OfFirstRelease(a *api.Allocation) bool {
	return a.Spec.Candidate != nil && a.Spec.Candidate.Node == "" && a.Status.End == nil
}

// ForFirstRelease is ForAllocation for such an Allocation. unit is its candidate as the API server has it now, or nil.
// A replica of that release may still be at work on it.
func ForFirstRelease(a *api.Allocation, unit *api.Unit, open time.Duration, giveUp bool) AllocationStep {
	offered := unit != nil && unit.Spec.Allocation != nil && Holds(a, unit.Spec.Allocation)
	switch {
	case a.Fault != "" && !a.Pending(), unit != nil && unit.Fault != "" && !a.Pending():
		return Wait // The match may only seem over because a field could not be read.
	case offered && (!a.Pending() || unit.AnswerToOffer() != nil && unit.AnswerToOffer().State != api.Declined):
		return TakeOver
	case !a.Pending():
		return End
	case !offered && (unit == nil || unit.ResourceVersion != a.Spec.Candidate.Version):
		return ForAllocation(a, OfferTimeout, false, giveUp)
	case open < OfferTimeout && !giveUp:
		return Wait
	}
	return Withdraw
}

// Holds reports whether a unit's claim is that of the Allocation, which may be nil.
func Holds(a *api.Allocation, claim *api.Offer) bool {
	// The name is compared too, because a copy of an Allocation has the same token.
	return a != nil && a.Spec.Candidate != nil && a.Spec.Candidate.Token == claim.Token && a.Name == claim.Name
}

// MatchRunning reports whether the unit's node has accepted its claim, and the match has not ended.
func MatchRunning(unit *api.Unit) bool {
	claim := unit.Claim()
	if claim == nil {
		return false
	}
	answer, run := unit.AnswerTo(claim.Token), unit.Spec.LastRun
	return answer != nil && answer.State == api.Accepted && unit.Status.PodUID == claim.PodUID && !unit.Status.Shutdown &&
		(run == nil || run.PodUID != claim.PodUID)
}
