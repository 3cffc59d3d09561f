package record

import (
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
)

// Traffic is the activity that a unit's players show, for a pod that asks for that.
//
// Busy keeps a unit from being allocated, and idle may end it, so each needs proof. Without that the activity is empty.
type Traffic struct {
	// Overridden is set once the container's program has said idle or busy. An allocation forgets the signal, but
	// not that the program sends them.
	Overridden bool         `json:"overridden,omitempty"`
	Activity   api.Activity `json:"activity,omitempty"`
	Since      time.Time    `json:"since,omitzero"`

	// Connecting is set for 5 s after a TCP connection has opened, which may be a query or a player who logs in.
	Connecting bool `json:"-"`
	// Queried is set while the unit has queries and no other players. They go on counting until QueriedUntil.
	Queried      bool      `json:"-"`
	QueriedUntil time.Time `json:"-"`
}

func (t *Traffic) set(activity api.Activity, now time.Time) {
	if activity == "" {
		t.Activity, t.Since = "", time.Time{}
	} else if activity != t.Activity {
		t.Activity, t.Since = activity, now.UTC()
	}
}

func (r *Record) byTraffic() bool { return r.Pod.ByTraffic && !r.Traffic.Overridden }

func (r *Record) activitySource() api.ActivitySource {
	if r.byTraffic() {
		return api.ActivityByTraffic
	}
	return ""
}

func (r *Record) activity() api.ActivityState {
	activity, since := api.Activity(r.Signals.Activity), r.Signals.ActivitySince
	if r.byTraffic() {
		activity, since = r.Traffic.Activity, r.Traffic.Since
	}
	if activity == "" {
		return api.ActivityState{}
	}
	return api.ActivityState{Activity: activity, ActivitySince: microTime(since)}
}

// ObserveTraffic takes in the unit's players. Queries change neither its activity nor since when it is idle.
func (r *Record) ObserveTraffic(c Count, now time.Time) {
	t := &r.Traffic
	switch {
	case c.Playing, c.Unsure && t.Activity == api.Busy:
		t.set(api.Busy, now)
	case c.Sporadic, c.Unsure:
		t.set("", now)
	default:
		t.set(api.Idle, now)
	}
	if t.Queried && c.Players == 0 {
		t.QueriedUntil = now.Add(r.Pod.Linger())
	} else if !now.Before(t.QueriedUntil) {
		t.QueriedUntil = time.Time{}
	}
	t.Connecting, t.Queried = c.Connecting, c.Players > 0 && !c.Playing && !c.Sporadic
	r.expireTraffic()
	r.notePlayers(c)
	r.noteBusy()
}

// expireTraffic forgets what the rest of the record has outdated.
func (r *Record) expireTraffic() {
	t := &r.Traffic
	t.Overridden = r.Signals.Activity != "" || t.Overridden && r.Running()
	switch {
	case !r.byTraffic() || !r.Running():
		*t = Traffic{Overridden: t.Overridden}
	case t.Activity == api.Idle && (!r.ready() || t.Since.Before(r.joinBy())):
		t.set("", time.Time{}) // Nobody could have come yet.
	}
}

// joinBy returns until when an allocated unit waits for its players before it can be idle, or the zero time.
func (r *Record) joinBy() time.Time {
	if !r.Allocated() || r.Answer.AllocatedAt == nil {
		return time.Time{}
	}
	if renewed := r.Spec.Offer.RenewedAt; !renewed.IsZero() {
		return renewed.Add(r.Pod.Linger())
	}
	return r.Answer.AllocatedAt.Add(r.Pod.Linger())
}

// TrafficWait returns how soon ObserveTraffic is due though the players stay the same, or zero.
func (r *Record) TrafficWait(now time.Time) time.Duration {
	if !r.byTraffic() {
		return 0
	}
	return notify.Soonest(max(0, r.joinBy().Sub(now)), max(0, r.Traffic.QueriedUntil.Sub(now)))
}

// Players returns the number to report after ObserveTraffic, or nil if there may be players that the node does not see.
//
// A server that a master lists is queried all day, and each query would raise its shield and lower it again. So
// under traffic the last query goes on counting, unless that would hold up a drain.
func (r *Record) Players(c Count) *int32 {
	switch {
	case c.Players > 0:
		return new(int32(c.Players))
	case c.Unsure:
		return nil
	case !r.Traffic.QueriedUntil.IsZero() && r.Drain == "":
		return new(int32(1))
	}
	return new(int32(0))
}
