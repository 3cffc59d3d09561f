package node

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/lb"
)

// protocols are those that the datapath can balance.
var protocols = map[corev1.Protocol]lb.Protocol{corev1.ProtocolTCP: lb.TCP, corev1.ProtocolUDP: lb.UDP}

// parseAddrs skips what is no address, such as "" and a Service's "None".
func parseAddrs(texts ...string) []netip.Addr {
	var addrs []netip.Addr
	for _, text := range texts {
		if addr, err := netip.ParseAddr(text); err == nil {
			addrs = append(addrs, addr.Unmap())
		}
	}
	return addrs
}
