package node

import (
	"cmp"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/unitdir"
)

// backend is the unit as the datapath sees it.
func (r *record) backend() lb.Unit {
	u := lb.Unit{
		ID:    string(r.Pod.UID),
		Name:  r.Pod.Namespace + "/" + r.Pod.Name,
		Addrs: r.Container.Addrs,
		Ports: r.Pod.Ports,
		InSet: r.outOfSet() == "",

		Addressed: r.taken() || r.Orders.Origin == api.OriginRequest || r.Pod.HostNetwork,
	}
	if r.Pod.HostNetwork {
		u.Addrs = r.Pod.HostAddrs
	}
	if w := r.workload(); w != "" {
		u.Pool = r.Pod.Namespace + "/" + w
	}
	if r.running() {
		u.Run = r.Container.ID
	}
	for _, p := range r.Public {
		u.Public = append(u.Public, lb.PublicPort{Protocol: p.Protocol, NodePort: p.NodePort, Port: p.Number})
	}
	return u
}

// view is the unit as its program sees it. host is the node's public address.
func (r *record) view(host string) unitdir.View {
	v := unitdir.View{
		Unit: unitdir.Unit{
			Key:         r.Pod.Name,
			Labels:      r.Pod.Labels,
			Origin:      string(api.OriginPod),
			Workload:    r.workload(),
			PrivateName: r.Pod.PrivateName,
		},
		Drain: string(r.Drain),
	}
	if r.Drain != "" {
		v.Deadline = cmp.Or(r.Pod.DeletedAt, r.Orders.Deadline)
	}
	if r.Pod.Unit != "" {
		v.Unit.Labels, v.Unit.Origin = r.Orders.Labels, string(r.Orders.Origin)
	}
	data := cmp.Or(r.Orders.UserData, r.Pod.UserData)
	if r.allocated() {
		data = cmp.Or(r.Orders.Offer.UserData, data)
		v.Allocation = &unitdir.Allocation{ID: r.Answer.ID, Generation: r.Answer.Generation}
		if at := r.Answer.AllocatedAt; at != nil {
			v.Allocation.AllocatedAt = at.UTC()
		}
	}
	if data != "" {
		v.UserData = json.RawMessage(data)
	}
	for _, e := range r.endpoints(host) {
		v.Unit.PublicEndpoints = append(v.Unit.PublicEndpoints,
			unitdir.Endpoint{Name: e.Name, Protocol: string(e.Protocol), Host: e.Host, Port: int(e.Port)})
	}
	return v
}

// report is the unit as the cluster sees it. players is nil where the node cannot tell.
func (r *record) report(node, host string, players *int32) api.Report {
	reason := r.outOfSet()
	return api.Report{
		Node:            node,
		PodUID:          r.Pod.UID,
		Ready:           r.ready(),
		Accepting:       !r.Signals.Full,
		ActivityState:   r.activity(),
		Shutdown:        r.Signals.Shutdown,
		PublicEndpoints: r.endpoints(host),
		PrivateName:     r.Pod.PrivateName,
		InSet:           reason == "",
		Reason:          reason,
		DrainReason:     r.Drain,
		Quiet:           r.quiet(players),
		Players:         players,
		Allocation:      r.Answer,
		Allocations:     r.Generation,
	}
}

func (r *record) workload() string {
	if r.Pod.Unit != "" {
		return r.Orders.Workload
	}
	return r.Pod.Labels[api.WorkloadLabel]
}

func (r *record) activity() api.ActivityState {
	if r.Signals.Activity == "" {
		return api.ActivityState{}
	}
	// The API server keeps microseconds, and the two must compare equal.
	since := metav1.NewMicroTime(r.Signals.ActivitySince.Truncate(time.Microsecond))
	return api.ActivityState{Activity: api.Activity(r.Signals.Activity), ActivitySince: &since}
}

func (r *record) endpoints(host string) []api.PublicEndpoint {
	var list []api.PublicEndpoint
	for _, p := range r.Public {
		list = append(list, api.PublicEndpoint{
			Name: p.Name, Protocol: corev1.Protocol(p.Protocol.String()), Host: host, Port: int32(p.NodePort),
		})
	}
	return list
}
