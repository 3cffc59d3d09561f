package routes

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/kubenet"
)

// translateService converts a Service for the datapath of the node named self. In an outage, other nodes may
// have older endpoints than these, so all of this node's units count as advertised to them.
func translateService(s *corev1.Service, endpoints []*discoveryv1.EndpointSlice, self string, peers peers, outage bool) lb.Service {
	out := lb.Service{
		Name:          s.Namespace + "/" + s.Name,
		Pool:          s.Namespace + "/" + s.Labels[api.WorkloadLabel],
		ClusterIPs:    kubenet.Addrs(s.Spec.ClusterIPs...),
		ExternalIPs:   kubenet.Addrs(s.Spec.ExternalIPs...),
		Spread:        api.SpreadsOverCluster(s),
		ExternalLocal: s.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal,
		InternalLocal: ptr.Deref(s.Spec.InternalTrafficPolicy, "") == corev1.ServiceInternalTrafficPolicyLocal,
	}
	for _, ingress := range s.Status.LoadBalancer.Ingress {
		if ptr.Deref(ingress.IPMode, "") != corev1.LoadBalancerIPModeProxy {
			out.LoadBalancerIPs = append(out.LoadBalancerIPs, kubenet.Addrs(ingress.IP)...)
		}
	}
	for _, text := range s.Spec.LoadBalancerSourceRanges {
		out.SourceRanges = append(out.SourceRanges, parseRange(text))
	}
	if c := s.Spec.SessionAffinityConfig; s.Spec.SessionAffinity == corev1.ServiceAffinityClientIP && c != nil && c.ClientIP != nil {
		out.Affinity = time.Duration(ptr.Deref(c.ClientIP.TimeoutSeconds, corev1.DefaultClientIPServiceAffinitySeconds)) * time.Second
	}
	for _, p := range s.Spec.Ports {
		protocol, ok := kubenet.Protocols[p.Protocol]
		if !ok {
			continue // the controller says so in an Event
		}
		port := lb.ServicePort{Protocol: protocol, Port: uint16(p.Port), NodePort: uint16(p.NodePort)}
		if p.TargetPort.Type == intstr.String {
			port.TargetName = p.TargetPort.StrVal
		} else {
			port.Target = uint16(p.TargetPort.IntVal)
		}
		port.Remote = endpointsOn(func(node string) bool { return node != self }, p, endpoints, peers)
		for _, local := range endpointsOn(func(node string) bool { return node == self }, p, endpoints, nil) {
			if local.InSet || outage {
				port.Advertised = append(port.Advertised, local)
			}
		}
		out.Ports = append(out.Ports, port)
	}
	return out
}

// parseRange reads a source range as the API server does, which allows blanks and leading zeros.
func parseRange(text string) netip.Prefix {
	_, network, err := netutils.ParseCIDRSloppy(strings.TrimSpace(text))
	if err != nil {
		return netip.PrefixFrom(netip.IPv4Unspecified(), 32) // admits nobody
	}
	return netip.MustParsePrefix(network.String())
}

func endpointsOn(nodes func(name string) bool, port corev1.ServicePort, from []*discoveryv1.EndpointSlice, peers peers) []lb.Endpoint {
	var list []lb.Endpoint
	for _, slice := range from {
		i := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool {
			return ptr.Deref(p.Name, "") == port.Name && ptr.Deref(p.Protocol, "") == port.Protocol && p.Port != nil
		})
		if i < 0 {
			continue
		}
		for _, e := range slice.Endpoints {
			// The units of a silent node have no node's name. They are listed only for kube-proxy.
			node, addrs := ptr.Deref(e.NodeName, ""), kubenet.Addrs(e.Addresses...)
			if node == "" || !nodes(node) || e.TargetRef == nil || len(addrs) == 0 {
				continue
			}
			list = append(list, lb.Endpoint{
				ID:    string(e.TargetRef.UID),
				Addr:  netip.AddrPortFrom(addrs[0], uint16(*slice.Ports[i].Port)),
				Node:  peers.addr(node, addrs[0]),
				InSet: ptr.Deref(e.Conditions.Ready, true),
			})
		}
	}
	// A unit that moves between slices is in both for a moment. If they disagree, it counts as full.
	slices.SortFunc(list, func(a, b lb.Endpoint) int {
		return cmp.Or(strings.Compare(a.ID, b.ID), a.Addr.Compare(b.Addr), falseFirst(a.InSet, b.InSet))
	})
	return slices.CompactFunc(list, func(a, b lb.Endpoint) bool { return a.ID == b.ID && a.Addr == b.Addr })
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
