package unit

import (
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/record"
)

// OnAllocations takes the Allocations whose candidate is the unit's pod. A backfill is judged by the signals up to
// this instant.
func (u *unit) OnAllocations(offers []*api.Allocation) error {
	rec := u.Record()
	if len(offers) == 0 && rec.Spec.Offer == nil {
		return nil
	}
	// This comes before the files change, so that an idle sent before the allocation cannot end the match.
	if rec.AcceptedIn(offers) {
		if err := u.directory().ClearActivity(rec.PendingAccept.At); err != nil {
			return err
		}
	}
	return u.directory().Decide(func() { u.update(func(*record.Record) { u.applyAllocations(offers) }) })
}

// applyAllocations needs the caller to hold the lock.
func (u *unit) applyAllocations(offers []*api.Allocation) {
	u.warnLocked("BadUserData", "an Allocation's user data is not taken", u.rec.ApplyAllocations(offers, u.Kube.Now()))
}

// AllocationDelay is how long the program still needs before it would notice an allocation.
func (u *unit) AllocationDelay() time.Duration { return u.directory().AllocationDelay() }

// AnswerOffer accepts or declines the open offer, by the signals up to this instant. It runs again if the
// write of its answer fails.
func (u *unit) AnswerOffer(al *api.Allocation, expired bool) (status api.AllocationStatus) {
	u.countPlayers(new(u.Record()))
	u.directory().Flush()
	u.update(func(r *record.Record) {
		// A match would not reach a unit whose files cannot be written. Nor would it reach one whose ready came
		// only with the flush, and which may not be watching its files yet.
		status = r.AnswerOffer(al, u.Routes.PublicHost(), expired || u.behind || u.dir.AllocationDelay() > 0, time.Now())
	})
	return status
}

// checkMatch ends a match whose unit has been idle long enough, or to which nobody has come. It returns when to look
// again.
func (u *unit) checkMatch() (wait time.Duration) {
	rec := u.Record()
	if !rec.Allocated() || rec.Pod.ReleaseAfter == nil && rec.Pod.NoShowTimeout == nil {
		return 0
	}
	count, now := u.observePlayers(&rec), u.Kube.Now()
	if reason, wait := rec.MatchDue(count, now); reason == "" {
		return wait
	}
	// The program may have said busy a moment ago.
	_ = u.directory().Decide(func() { // After an error, the wait below has this tried again.
		u.update(func(r *record.Record) {
			if reason, _ := r.MatchDue(count, now); reason != "" {
				r.EndMatch(reason)
			}
		})
	})
	return retryInterval
}

// noteShown records which match the files show, and logs its id. The caller holds the lock.
func (u *unit) noteShown() {
	var now api.Answer
	if u.rec.Allocated() {
		now = *u.rec.Answer
	}
	if was := u.shownID; was != "" && u.shown != now.Token {
		u.log.Info("match ended", "allocation", was)
	}
	if now.Token != "" && u.shown != now.Token {
		u.log.Info("match running", "allocation", now.ID, "generation", now.Generation)
	}
	u.shown, u.shownID = now.Token, now.ID
}
