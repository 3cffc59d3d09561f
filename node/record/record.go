package record

import (
	"net/netip"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/unitdir"
)

// Record is the state of one unit.
type Record struct {
	Pod       Pod             `json:"pod"`
	Spec      Spec            `json:"orders"`
	Signals   unitdir.Signals `json:"signals"`
	Traffic   Traffic         `json:"traffic,omitzero"`
	Container Container       `json:"container"`
	Public    []PublicPort    `json:"public,omitempty"`
	// PortFault says why Public lacks a port of the pod, or has one that is displaced.
	PortFault string `json:"port_fault,omitempty"`
	// Drain is the reason in the drain notice that the program was given. It is never taken back.
	Drain api.DrainReason `json:"drain,omitempty"`
	// PendingAccept is set before an acceptance is sent, and Answer once the Allocation holds it.
	PendingAccept PendingAccept `json:"pledge,omitzero"`
	Answer        *api.Answer   `json:"answer,omitempty"`
	// NoShow is set if the unit drains because nobody came to its match.
	NoShow bool `json:"no_show,omitempty"`
	// Generation counts the unit's allocations.
	Generation int64 `json:"generation,omitempty"`
}

// Container is what the runtime says of the unit's newest container.
type Container struct {
	ID      string         `json:"id,omitempty"`
	Created time.Time      `json:"created,omitzero"`
	State   ContainerState `json:"state,omitempty"`
	Addrs   []netip.Addr   `json:"addrs,omitempty"`
	// SignalsReset is set once the signals of an exited container have been forgotten.
	SignalsReset bool `json:"cleared,omitempty"`
	// Unreported is set if an outage began before the API server had heard of this container.
	Unreported bool `json:"unreported,omitempty"`

	// Inspected is set once this agent has asked for Addrs and PID. PID stays 0 if the runtime names no process.
	Inspected bool `json:"-"`
	PID       int  `json:"-"`
	// Sandbox is "gVisor" or "Kata" if the container runs under one of these.
	Sandbox string `json:"-"`
}

// ContainerState is empty until the unit has had a container.
type ContainerState string

// The states of a container.
const (
	Created ContainerState = "created"
	Running ContainerState = "running"
	Exited  ContainerState = "exited"
)

// ApplyRules updates the fields that follow from the others. Call it after every change.
func (r *Record) ApplyRules() {
	r.endAllocation()
	r.expireTraffic()
	r.noteBusy()
	r.startDrain()
}

// Running reports whether the unit's container runs.
func (r *Record) Running() bool { return r.Container.State == Running }

// Finished reports whether the pod will run no more.
func (r *Record) Finished() bool { return (r.Pod.Ended || r.Pod.Gone) && !r.Running() }

func (r *Record) ready() bool {
	return r.Running() && (r.Signals.Ready || !r.Pod.Gated) && r.podReady()
}

// podReady is the kubelet's part of readiness.
func (r *Record) podReady() bool {
	switch {
	case r.Pod.Gated && !r.Pod.Probed:
		return true
	case r.Pod.ContainerID == r.Container.ID:
		return r.Pod.ContainersReady
	default:
		// The pod's status is about an earlier container. Wait for the next one, unless an outage keeps it away.
		return r.Container.Unreported && (r.Pod.Gated || !r.Pod.Probed || r.Pod.ContainersReady)
	}
}

// OutOfSet says why the unit gets no new players. It returns "" for a unit that gets them.
func (r *Record) OutOfSet() api.Reason {
	signalled := r.Signals.OutOfSet(unitdir.View{Drain: string(r.Drain)}, r.Pod.Gated)
	switch {
	case signalled == unitdir.ReasonShutDown, signalled == unitdir.ReasonDraining:
	case !r.Running() || r.Pod.Ended:
		return api.ReasonNotRunning
	case r.PortFault != "":
		return api.ReasonNoPublicPort
	case signalled != unitdir.ReasonWaitingForReady && !r.podReady():
		return api.ReasonPodNotReady
	}
	return api.Reason(signalled)
}
