package endpoints

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// group holds endpoints that may share a slice, because they have the same address family and port numbers.
type group struct {
	family    discoveryv1.AddressType
	ports     []discoveryv1.EndpointPort
	endpoints map[string]discoveryv1.Endpoint // by unit
}

func groupName(family discoveryv1.AddressType, ports []discoveryv1.EndpointPort) string {
	var name strings.Builder
	name.WriteString(string(family))
	for _, p := range ports {
		name.WriteString(p.String())
	}
	return name.String()
}

// groupUnits returns a Service's endpoints by group name. old are the workload's present slices, and zone gives a
// node's zone, or "".
func groupUnits(service *corev1.Service, units []view.Unit, old []*discoveryv1.EndpointSlice, zone func(node string) string) map[string]*group {
	groups, served, readyOnly := map[string]*group{}, servingPods(old), api.ReadyOnly(service)
	for _, u := range units {
		if !u.LastSeenRunning() || endsEmpty(u) {
			continue
		}
		ports := portsOf(service, u.Pod)
		serving := u.InSet() || !readyOnly && wasReady(u, served[u.Pod.UID])
		for _, ip := range u.Pod.Status.PodIPs {
			family := familyOf(ip.IP)
			if len(ports) == 0 || !slices.Contains(service.Spec.IPFamilies, corev1.IPFamily(family)) {
				continue
			}
			name := groupName(family, ports)
			if groups[name] == nil {
				groups[name] = &group{family, ports, map[string]discoveryv1.Endpoint{}}
			}
			groups[name].endpoints[u.Name] = endpointOf(u, ip.IP, zone(u.Pod.Spec.NodeName), serving)
		}
	}
	return groups
}

// endsEmpty reports whether a pool unit has had SIGTERM, and no player since its notice. It has no flows to keep, so it
// leaves the slices in one write and not two.
func endsEmpty(u view.Unit) bool {
	return u.Spec.Origin == api.OriginPool && u.Pod.DeletionTimestamp != nil && u.Report().EmptyAfterNotice()
}

func servingPods(in []*discoveryv1.EndpointSlice) map[types.UID]bool {
	pods := map[types.UID]bool{}
	for _, slice := range in {
		for _, e := range slice.Endpoints {
			if e.TargetRef != nil && ptr.Deref(e.Conditions.Serving, true) {
				pods[e.TargetRef.UID] = true
			}
		}
	}
	return pods
}

// wasReady reports whether the unit's program has ever been ready, and so may have players. The report of a unit whose
// probe fails does not tell. Its phase may, and else served does: whether the slices call it serving already.
func wasReady(u view.Unit, served bool) bool {
	report := u.Report()
	return report.Ready || report.Reason != api.ReasonWaitingForReady && (served || u.Status.Phase == api.PhaseRunning)
}

func familyOf(ip string) discoveryv1.AddressType {
	switch addr, _ := netip.ParseAddr(ip); {
	case addr.Is4():
		return discoveryv1.AddressTypeIPv4
	case addr.Is6():
		return discoveryv1.AddressTypeIPv6
	}
	return ""
}

func endpointOf(u view.Unit, ip, zone string, serving bool) discoveryv1.Endpoint {
	e := discoveryv1.Endpoint{
		Addresses: []string{ip},
		TargetRef: &corev1.ObjectReference{Kind: "Pod", Namespace: u.Namespace, Name: u.Name, UID: u.Pod.UID},
		// Serving makes kube-proxy keep a full unit's UDP flows. Terminating would make it send new flows there when no
		// unit is ready.
		Conditions: discoveryv1.EndpointConditions{Ready: new(u.InSet()), Serving: &serving, Terminating: new(false)},
	}
	// A silent node may still have players, whose conntrack entries kube-proxy would delete on the nodes that relay
	// them. So its units stay listed. Without a node's name, they count as gone for the agents.
	if u.Node.State != view.Silent {
		e.NodeName = new(u.Pod.Spec.NodeName)
	}
	if zone != "" {
		e.Zone = &zone
	}
	return e
}

func portsOf(service *corev1.Service, pod *corev1.Pod) (ports []discoveryv1.EndpointPort) {
	for _, p := range service.Spec.Ports {
		if number := api.ServedPort(p, pod); number != 0 {
			ports = append(ports, discoveryv1.EndpointPort{
				Name: &p.Name, Protocol: &p.Protocol, AppProtocol: p.AppProtocol, Port: &number,
			})
		}
	}
	return ports
}

const maxEndpoints = 100

// pack distributes the groups' endpoints over slices, and empties the groups in doing so. The first results are the new
// contents of old, in the same order, and the rest are slices to create. A result without endpoints is to be deleted.
//
// An endpoint stays in its slice for as long as it is in its group. Moving it would take two writes, and between them
// kube-proxy might miss it and drop its flows.
func pack(old []*discoveryv1.EndpointSlice, groups map[string]*group) []*discoveryv1.EndpointSlice {
	packed := make([]*discoveryv1.EndpointSlice, len(old))
	members := map[*group][]*discoveryv1.EndpointSlice{}
	for i, was := range old {
		packed[i] = &discoveryv1.EndpointSlice{AddressType: was.AddressType, Ports: was.Ports}
		g := groups[groupName(was.AddressType, was.Ports)]
		if g == nil {
			continue
		}
		members[g] = append(members[g], packed[i])
		for _, e := range was.Endpoints {
			if e.TargetRef != nil {
				g.move(e.TargetRef.Name, packed[i])
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		g := groups[name]
		for _, unit := range slices.Sorted(maps.Keys(g.endpoints)) {
			i := slices.IndexFunc(members[g], func(s *discoveryv1.EndpointSlice) bool { return len(s.Endpoints) < maxEndpoints })
			if i < 0 {
				fresh := &discoveryv1.EndpointSlice{AddressType: g.family, Ports: g.ports}
				i, members[g], packed = len(members[g]), append(members[g], fresh), append(packed, fresh)
			}
			g.move(unit, members[g][i])
		}
	}
	return packed
}

func (g *group) move(unit string, to *discoveryv1.EndpointSlice) {
	if e, ok := g.endpoints[unit]; ok {
		to.Endpoints = append(to.Endpoints, e)
		delete(g.endpoints, unit)
	}
}
