package record

import (
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/unitdir"
)

// Restore prepares a record that comes from the checkpoint.
func (r *Record) Restore() {
	r.Pod.Restored = true
	// Players may have come while no agent ran, and may even have left again.
	if r.Traffic.Activity == api.Idle {
		r.Traffic.set("", time.Time{})
	}
	r.ApplyRules()
}

// Survivor is what the node still knows of a running unit whose checkpoint was lost.
type Survivor struct {
	Container Container
	// InSet is what the datapath says. InDatapath is false if it has no entry for the unit.
	InSet, InDatapath bool
}

// Rebuild fills a new record from the Unit's status. s is nil for a new pod, and after a reboot.
//
// A reboot ends the process, so only what outlives a container comes back. A survivor gets its signals back too.
// The status may lag behind those, so the datapath decides where the two disagree.
func (r *Record) Rebuild(status api.Report, s *Survivor) {
	if status.PodUID != r.Pod.UID {
		status = api.Report{Accepting: true}
	}
	r.Drain, r.Signals.Shutdown = status.DrainReason, status.Shutdown || r.Pod.SaidShutdown
	if a := status.Allocation; a != nil && a.Name != "" {
		r.Spec.Offer, r.Answer = &Offer{Token: a.Token, ID: a.ID, PodUID: r.Pod.UID, Name: a.Name}, a
	}
	if s == nil {
		return
	}
	r.Container, r.PendingAccept.Container = s.Container, s.Container.ID
	r.Signals.Ready = s.InSet || status.Ready || r.Pod.GateOpen
	r.Signals.Full = !s.InSet && (!status.Accepting || s.InDatapath && r.OutOfSet() == "")
	if status.ActivitySource == api.ActivityByTraffic {
		return // Its program has said nothing, and its players are counted again.
	}
	r.Signals.Activity = unitdir.Activity(status.Activity)
	if status.ActivitySince != nil {
		r.Signals.ActivitySince = status.ActivitySince.In(time.UTC)
	}
	// Nothing records whether it ever said busy. Assuming that it did may lengthen a drain, but cuts no match.
	r.Signals.SaidBusy = true
	// A pod that asks for traffic, and does not report it, had been taken over by its program.
	r.Traffic.Overridden = r.Pod.ByTraffic && status.PodUID != ""
}
