package record

import (
	"fmt"
	"strings"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
)

// parseTimeout reads the annotation for a match's timeout. It returns nil for none.
func parseTimeout(text string) (*time.Duration, error) {
	text = strings.Join(api.SplitNames(text), "")
	if text == "" || text == string(api.Never) {
		return nil, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout < 0 {
		return nil, fmt.Errorf("%.64q is neither a duration, such as 90s or 5m, nor never", text)
	}
	return &timeout, nil
}

// noteBusy records that a match has begun.
func (r *Record) noteBusy() {
	if r.Allocated() && r.activity().Activity == api.Busy && (!r.Answer.Busy || r.Answer.AwaitedSince != nil) {
		r.editAnswer(func(a *api.Answer) { a.Busy, a.AwaitedSince = true, nil })
	}
}

// notePlayers records that somebody has come to a match. A query is nobody.
func (r *Record) notePlayers(c Count) {
	if r.Allocated() && c.Playing && r.Answer.AwaitedSince != nil {
		r.editAnswer(func(a *api.Answer) { a.AwaitedSince = nil })
	}
}

// doubtInterval is how often a match that is due to end is looked at, while somebody may be coming.
const doubtInterval = time.Second

// MatchDue returns the reason for which the node should end the match now. Otherwise it returns when to ask again, or
// zero. ObserveTraffic must have had the same count.
func (r *Record) MatchDue(c Count, now time.Time) (reason api.EndReason, wait time.Duration) {
	if !r.Allocated() {
		return "", 0
	}
	due := func(since time.Time, timeout time.Duration, inDoubt bool) bool {
		left := since.Add(timeout).Sub(now)
		if left <= 0 && inDoubt {
			left = doubtInterval
		}
		wait = notify.Soonest(wait, left)
		return left <= 0
	}
	if since, timeout := r.Answer.AwaitedSince, r.Pod.NoShowTimeout; since != nil && timeout != nil && due(since.Time, *timeout, c.Unsure || c.Sporadic || c.Connecting) {
		return api.EndNoShow, 0
	}
	if a, timeout := r.activity(), r.Pod.ReleaseAfter; a.Activity == api.Idle && timeout != nil && due(a.ActivitySince.Time, *timeout, r.Traffic.Connecting) {
		return api.EndReleased, 0
	}
	return "", wait
}

// EndMatch ends the match for a reason from MatchDue. After a no-show, a Workload's unit is not used again unless its
// matches end by release: its program may be waiting for that one match for ever.
func (r *Record) EndMatch(reason api.EndReason) {
	r.editAnswer(func(a *api.Answer) { a.State, a.Reason, a.AwaitedSince = api.Ended, reason, nil })
	if reason != api.EndNoShow || r.Pod.ReleaseAfter != nil || r.Pod.Unit == "" {
		return
	}
	r.NoShow = true
	switch {
	case r.Drain != "":
	case r.Spec.Origin == api.OriginRequest:
		r.Drain = api.DrainStop
	default:
		r.Drain = api.DrainReplace
	}
}
