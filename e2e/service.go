//go:build e2e

package e2e

import (
	"net/netip"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// Service is a Kubernetes Service, with methods that return its addresses.
type Service struct {
	*corev1.Service
	// host is the last byte of its load-balancer addresses. Its external IPs end in host+1.
	host int
}

var exposed atomic.Int32

// Expose creates the Service. One of type LoadBalancer gets, for each node and family, a
// load-balancer address and an external IP that outside hosts reach through that node.
func (ns *Namespace) Expose(spec *corev1.Service) *Service {
	ns.t.Helper()
	s := &Service{Service: spec}
	if spec.Spec.Type != corev1.ServiceTypeLoadBalancer {
		ns.Create(spec)
		return s
	}
	s.host = 2 + 2*int(exposed.Add(1)%120)
	var ingress []corev1.LoadBalancerIngress
	for _, n := range Nodes {
		for _, f := range Families {
			ingress = append(ingress, corev1.LoadBalancerIngress{IP: s.LoadBalancer(n, f).Addr().String()})
			spec.Spec.ExternalIPs = append(spec.Spec.ExternalIPs, s.ExternalIP(n, f).Addr().String())
		}
	}
	ns.Create(spec)
	spec.Status.LoadBalancer.Ingress = ingress
	require.NoError(ns.t, ns.Client.Status().Update(ns.t.Context(), spec))
	return s
}

// NodePort is the node port for the network's protocol, on that node.
func (s *Service) NodePort(n Node, f Family, network Network) netip.AddrPort {
	for _, port := range s.Spec.Ports {
		if strings.EqualFold(string(port.Protocol), network.protocol()) {
			return netip.AddrPortFrom(n.Addr(f), uint16(port.NodePort))
		}
	}
	return netip.AddrPort{}
}

// ClusterIP is the cluster address, with the first port.
func (s *Service) ClusterIP(f Family) netip.AddrPort { return s.at(f.pick(s.Spec.ClusterIPs)) }

// LoadBalancer is the load-balancer address that leads through that node, with the first port.
func (s *Service) LoadBalancer(n Node, f Family) netip.AddrPort {
	return s.at(f.addr(18, int(n), s.host))
}

// ExternalIP is the external IP that leads through that node, with the first port.
func (s *Service) ExternalIP(n Node, f Family) netip.AddrPort {
	return s.at(f.addr(18, int(n), s.host+1))
}

func (s *Service) at(addr netip.Addr) netip.AddrPort {
	return netip.AddrPortFrom(addr, uint16(s.Spec.Ports[0].Port))
}

func withPort(address netip.AddrPort, port int32) netip.AddrPort {
	return netip.AddrPortFrom(address.Addr(), uint16(port))
}
