package unitdir

// Reason says why a unit gets no new players or no allocation.
type Reason string

// The reasons that follow from a unit's directory alone.
const (
	ReasonShutDown        Reason = "ShutDown"
	ReasonDraining        Reason = "Draining"
	ReasonWaitingForReady Reason = "WaitingForReady"
	ReasonNotAccepting    Reason = "NotAccepting"
	ReasonAllocated       Reason = "Allocated"
	ReasonBusy            Reason = "Busy"
)

// OutOfSet returns why the unit is not in the load-balanced set, or "" if it is.
// needsReady stands for `readiness: signal`. The caller must also check that the
// program is alive and passes its probes.
func (s Signals) OutOfSet(v View, needsReady bool) Reason {
	switch {
	case s.Shutdown:
		return ReasonShutDown
	case v.Drain != "":
		return ReasonDraining
	case needsReady && !s.Ready:
		return ReasonWaitingForReady
	case s.Full:
		return ReasonNotAccepting
	}
	return ""
}

// NotFree returns why the unit cannot take an allocation, or "" if it can once
// [Dir.AllocationDelay] has passed.
func (s Signals) NotFree(v View, needsReady bool) Reason {
	switch out := s.OutOfSet(v, needsReady); {
	case out != "":
		return out
	case v.Allocation != nil:
		return ReasonAllocated
	case s.Activity == Busy:
		return ReasonBusy
	}
	return ""
}
