package unitdir

import (
	"slices"
	"time"
)

// Activity is idle or busy, whichever a unit said last. It is empty if the unit has said neither.
type Activity string

// The activities.
const (
	Idle Activity = "idle"
	Busy Activity = "busy"
)

const (
	ready     = "ready"
	accepting = "accepting"
	idle      = string(Idle)
	busy      = string(Busy)
	shutdown  = "shutdown"
)

// signalNames lists all signals, in the order that is assumed for files of equal age:
// busy follows idle, because a unit wrongly taken for idle may be destroyed.
var signalNames = []string{accepting, ready, idle, busy, shutdown}

// SignalNames lists the signals that the contract knows.
func SignalNames() []string { return slices.Clone(signalNames) }

// Signals is what a unit has said. The zero value is a fresh unit.
type Signals struct {
	Ready bool `json:"ready,omitempty"`
	// Full is accepting=false.
	Full     bool     `json:"full,omitempty"`
	Activity Activity `json:"activity,omitempty"`
	// ActivitySince is when Activity took its value.
	ActivitySince time.Time `json:"activity_since,omitzero"`
	// SaidBusy is whether the current process has ever said busy.
	SaidBusy bool `json:"said_busy,omitempty"`
	Shutdown bool `json:"shutdown,omitempty"`

	// Said lets Reset tell a new process's signals from those of the one before.
	// A repeated signal changes only this field.
	Said Times `json:"said,omitzero"`
}

// Times holds when each signal was last said. A file's time is the kernel's
// stamp on it, which may be up to one clock tick (10 ms at most) early.
type Times struct {
	Ready     time.Time `json:"ready,omitzero"`
	Accepting time.Time `json:"accepting,omitzero"`
	Activity  time.Time `json:"activity,omitzero"`
	Busy      time.Time `json:"busy,omitzero"`
}

// signal is one signal from the program. Only accepting can have the value false.
type signal struct {
	name  string
	value bool
	at    time.Time
}

// overrides reports whether g makes an earlier signal of that name obsolete.
func (g signal) overrides(name string) bool {
	return name == g.name || isActivity(name) && isActivity(g.name)
}

func isActivity(name string) bool { return name == idle || name == busy }

func (s Signals) with(g signal) Signals {
	at := g.at.UTC() // also drops the monotonic reading, so that == survives JSON
	switch g.name {
	case ready:
		s.Ready, s.Said.Ready = true, at
	case accepting:
		s.Full, s.Said.Accepting = !g.value, at
	case idle, busy:
		if s.Activity != Activity(g.name) {
			s.Activity, s.ActivitySince = Activity(g.name), at
		}
		s.Said.Activity = at
		if g.name == busy {
			s.SaidBusy, s.Said.Busy = true, at
		}
	case shutdown:
		s.Shutdown = true
	}
	return s
}

// since keeps what was said at t or later, and shutdown.
func (s Signals) since(t time.Time) Signals {
	if s.Said.Ready.Before(t) {
		s.Ready, s.Said.Ready = false, time.Time{}
	}
	if s.Said.Accepting.Before(t) {
		s.Full, s.Said.Accepting = false, time.Time{}
	}
	if s.Said.Busy.Before(t) {
		s.SaidBusy, s.Said.Busy = false, time.Time{}
	}
	return s.activitySince(t)
}

// WithoutIdle forgets an idle, and keeps a busy.
func (s Signals) WithoutIdle() Signals {
	if s.Activity == Idle {
		s.Activity, s.ActivitySince, s.Said.Activity = "", time.Time{}, time.Time{}
	}
	return s
}

// activitySince keeps the activity only if it was said at t or later.
func (s Signals) activitySince(t time.Time) Signals {
	switch {
	case s.Said.Activity.Before(t):
		s.Activity, s.ActivitySince, s.Said.Activity = "", time.Time{}, time.Time{}
	case s.ActivitySince.Before(t):
		s.ActivitySince = s.Said.Activity
	}
	return s
}
