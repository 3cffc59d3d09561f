package record

import (
	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/unitdir"
)

// startDrain gives the drain notice if the controller asks for it, or if the pod is being deleted.
func (r *Record) startDrain() {
	if r.Drain == "" && r.drainApplies(r.Spec.Drain) {
		r.Drain = r.Spec.Drain.Reason
	}
	if r.Drain == "" {
		r.Drain = r.Pod.Terminating
	}
}

// drainApplies reports whether a request to drain is for this pod, and its condition still holds. The controller's
// view may be stale, so it can make the request depend on the activity and the allocation that it saw.
func (r *Record) drainApplies(d *api.Drain) bool {
	if d == nil || d.PodUID != r.Pod.UID {
		return false
	}
	if d.If == nil {
		return true
	}
	// Only idleAction gives these two reasons with a condition, and its SIGTERM waits for nobody.
	if r.Traffic.Connecting && (d.Reason == api.DrainStop || d.Reason == api.DrainDestroy) {
		return false
	}
	var token string
	if r.reserved() {
		token = r.Spec.Offer.Token
	}
	now := r.activity()
	return token == d.IfAllocation && now.Activity == d.If.Activity && now.ActivitySince.Equal(d.If.ActivitySince)
}

// quiet reports whether SIGTERM would cut no match. players is nil where the node cannot count them.
func (r *Record) quiet(players *int32) bool {
	switch {
	case r.reserved():
		return false
	case !r.Running(), r.Signals.Activity == unitdir.Idle:
		return true
	}
	return (r.NoShow && r.Signals.Activity == "" || !r.Signals.Full && !r.Signals.SaidBusy) && players != nil && *players == 0
}

// Stake is what would be lost if the pod ended now.
type Stake int

// The stakes, from least to most.
const (
	NothingAtStake Stake = iota
	PlayersAtStake       // There are players, or there may be.
	MatchAtStake         // The unit is allocated, busy or full.
)

// Stake counts the players of an idle unit too, because it may be about to say busy.
func (r *Record) Stake(players *int32) Stake {
	switch {
	case r.Running() && (r.Allocated() || r.activity().Activity == api.Busy || r.Signals.Full && r.Signals.Activity != unitdir.Idle):
		return MatchAtStake
	case !r.quiet(players), players != nil && *players > 0:
		return PlayersAtStake
	}
	return NothingAtStake
}
