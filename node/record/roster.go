package record

import (
	"cmp"
	"slices"
	"time"

	"zaroz.dev/zaroz/api"
)

// Roster is a match's user data, and how the node came to it.
type Roster struct {
	UserData string `json:"user_data,omitempty"`
	// Revision is zero until the match's Allocation has been seen.
	Revision int64 `json:"revision,omitempty"`
	// Observed is the digest of the user data in the Allocation's spec. A change of that is a new roster.
	Observed  string               `json:"observed,omitempty"`
	Backfills []api.BackfillAnswer `json:"backfills,omitempty"`
	// RenewedAt is when the match last got a new roster, or was joined.
	RenewedAt time.Time `json:"renewed_at,omitzero"`
}

// takeOver starts from an Allocation object that the roster has not seen before. A restored one knows less than the node.
func (r *Roster) takeOver(al *api.Allocation) {
	if data, err := (api.UserData{Text: string(al.Roster())}).Compact(); err == nil && r.Revision == 0 && (data != "" || !al.Spec.Candidate.Restored) {
		r.UserData, r.Backfills = data, al.Status.Backfills
		if seen := al.Status.ObservedUserData; seen != "" && seen != al.Spec.Digest() && al.Status.UserData == "" {
			r.Revision = al.Status.Revision + 1 // This is already the data of an edit.
		}
	}
	r.Revision = cmp.Or(r.Revision, al.Status.Revision, 1)
	r.Observed = cmp.Or(al.Status.ObservedUserData, al.Spec.Digest())
}

// describedIn reports whether an Allocation's status was written for this roster and for its present spec. There is then
// no need to parse the spec's user data, which is expensive.
func (r *Roster) describedIn(al *api.Allocation) bool {
	return al.Status.Revision == r.Revision && al.Status.ObservedUserData == r.Observed && al.Spec.Digest() == r.Observed
}

// describe puts the roster into an Allocation's status. The data is repeated there only if the spec has other data.
func (r *Roster) describe(status *api.AllocationStatus, al *api.Allocation) {
	if status.Backfills = r.Backfills; r.describedIn(al) {
		return
	}
	status.Revision, status.ObservedUserData, status.UserData = r.Revision, r.Observed, ""
	inSpec, err := al.Spec.Compact()
	if err != nil || inSpec != r.UserData {
		status.UserData = cmp.Or(r.UserData, "null")
	}
	if status.Message = ""; err != nil {
		status.Message = "the match keeps its roster: " + err.Error()
	}
}

// applyRosters takes an edit of the Allocation's user data, and then answers its backfill. offer is the record's own,
// which no snapshot shares yet.
func (r *Record) applyRosters(offer *Offer, al *api.Allocation, now time.Time) (err error) {
	if !r.Allocated() {
		return nil
	}
	if !offer.describedIn(al) {
		var data string
		data, err = al.Spec.Compact()
		if digest := al.Spec.Digest(); digest != offer.Observed {
			if offer.Observed = digest; err == nil && data != offer.UserData {
				offer.UserData, offer.Revision = data, offer.Revision+1
				r.renew(offer, now)
			}
		}
	}
	if b := al.Spec.Backfill; b != nil && api.FindBackfill(offer.Backfills, b.ID) == nil {
		result := r.backfill(offer, b, now)
		kept := offer.Backfills[max(0, len(offer.Backfills)-api.MaxBackfills+1):]
		offer.Backfills = append(slices.Clone(kept), api.BackfillAnswer{ID: b.ID, Result: result, Revision: offer.Revision})
	}
	return err
}

func (r *Record) backfill(offer *Offer, b *api.Backfill, now time.Time) api.BackfillResult {
	data, err := b.Compact()
	if err != nil {
		return api.BackfillInvalid
	}
	result, repeat := b.Judge(data, offer.UserData, offer.Revision, r.OutOfSet() == "")
	if result == api.BackfillAccepted && !repeat {
		if data != "" {
			offer.UserData, offer.Revision = data, offer.Revision+1
		}
		r.renew(offer, now)
	}
	return result
}

// renew forgets an idle, because players are on their way. The match then waits for them as a new one does.
func (r *Record) renew(offer *Offer, now time.Time) {
	if r.activity().Activity == api.Idle {
		r.editAnswer(func(a *api.Answer) { a.AwaitedSince = microTime(now) })
	}
	r.Signals, offer.RenewedAt = r.Signals.WithoutIdle(), now.UTC()
}
