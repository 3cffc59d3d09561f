package record

import (
	"cmp"
	"encoding/json"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/unitdir"
)

// Backend returns the unit's entry in the datapath.
func (r *Record) Backend() lb.Unit {
	u := lb.Unit{
		ID:     string(r.Pod.UID),
		Name:   r.Pod.Namespace + "/" + r.Pod.Name,
		Addrs:  r.Container.Addrs,
		Ports:  r.servicePorts(),
		Public: r.forwardedPorts(),
		InSet:  r.OutOfSet() == "",

		Addressed: r.reserved() || r.Spec.Origin == api.OriginRequest || r.Pod.HostNetwork,
	}
	if r.Pod.HostNetwork {
		u.Addrs = r.Pod.HostAddrs
	}
	if w := r.Workload(); w != "" {
		u.Pool = r.Pod.Namespace + "/" + w
	}
	if r.Running() {
		u.Run = r.Container.ID
	}
	return u
}

// View returns the content of the unit's files. host is the node's public address.
func (r *Record) View(host string) unitdir.View {
	v := unitdir.View{
		Unit: unitdir.Unit{
			Key:         r.Pod.Name,
			Labels:      r.Pod.Labels,
			Origin:      string(api.OriginPod),
			Workload:    r.Workload(),
			PrivateName: r.Pod.PrivateName,
		},
		Drain: string(r.Drain),
	}
	if r.Drain != "" {
		v.Deadline = cmp.Or(r.Pod.DeletedAt, r.Spec.Deadline)
	}
	if r.Pod.Unit != "" {
		v.Unit.Labels, v.Unit.Origin = r.Spec.Labels, string(r.Spec.Origin)
	}
	data := cmp.Or(r.Spec.UserData, r.Pod.UserData)
	if r.Allocated() {
		data = cmp.Or(r.Spec.Offer.UserData, data)
		v.Allocation = &unitdir.Allocation{ID: r.Answer.ID, Generation: r.Answer.Generation}
		if at := r.Answer.AllocatedAt; at != nil {
			v.Allocation.AllocatedAt = at.UTC()
		}
	}
	if data != "" {
		v.UserData = json.RawMessage(data)
	}
	for _, e := range r.endpoints(host, true) {
		v.Unit.PublicEndpoints = append(v.Unit.PublicEndpoints,
			unitdir.Endpoint{Name: e.Name, Protocol: string(e.Protocol), Host: e.Host, Port: int(e.Port)})
	}
	return v
}

// Report returns the agent's part of the Unit's status. players is nil where the node cannot count them.
func (r *Record) Report(node, host string, players *int32) api.Report {
	reason := r.OutOfSet()
	return api.Report{
		Node:            node,
		PodUID:          r.Pod.UID,
		Ready:           r.ready(),
		Accepting:       !r.Signals.Full,
		ActivityState:   r.activity(),
		ActivitySource:  r.activitySource(),
		Shutdown:        r.Signals.Shutdown,
		PublicEndpoints: r.endpoints(host, false),
		Passthrough:     r.Pod.passthrough(),
		PortFault:       r.PortFault,
		PrivateName:     r.Pod.PrivateName,
		InSet:           reason == "",
		Reason:          reason,
		DrainReason:     r.Drain,
		Quiet:           r.quiet(players),
		Players:         players,
		Allocation:      r.Answer,
		Allocations:     r.Generation,

		WatchesAllocations: true,
	}
}

// Workload returns the name of the unit's workload, or "".
func (r *Record) Workload() string {
	if r.Pod.Unit != "" {
		return r.Spec.Workload
	}
	return r.Pod.Labels[api.WorkloadLabel]
}
