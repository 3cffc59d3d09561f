package record

import "zaroz.dev/zaroz/api"

// The first release wrote its offers into the Unit's spec. A node accepts no such offer any more, but keeps a match
// that began so. Once the controller has named the node in its Allocation, it is a match like any other.

// AcceptedInUnit reports whether the Unit holds this pod's acceptance of such an offer, and the record does not.
func (r *Record) AcceptedInUnit(object *api.Unit) bool {
	answer := object.AnswerToOffer()
	return r.Answer == nil && answer != nil && answer.State != api.Declined && object.Status.PodUID == r.Pod.UID &&
		(r.Spec.Offer == nil || r.Spec.Offer.Name == "")
}

func (r *Record) applyUnitsOffer(object *api.Unit) {
	held, old := r.Spec.Offer, object.Spec.Allocation
	if r.AcceptedInUnit(object) {
		offer := &Offer{Token: old.Token, ID: old.ID, PodUID: old.PodUID}
		var err error
		// A match keeps its user data, even if this agent's limits would refuse it.
		if offer.UserData, err = old.Compact(); err != nil && held != nil && held.Token == old.Token {
			offer = held
		}
		r.Spec.Offer, r.Answer = offer, object.AnswerToOffer()
	} else if held != nil && held.Name == "" && (r.Answer == nil || old == nil || old.Token != held.Token) {
		r.dropOffer()
	}
}
