package kubenet

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/lb"
)

// Protocols are those that the datapath can balance.
var Protocols = map[corev1.Protocol]lb.Protocol{corev1.ProtocolTCP: lb.TCP, corev1.ProtocolUDP: lb.UDP}

// Addrs parses addresses. It skips texts that are none, such as "" and a Service's "None".
func Addrs(texts ...string) (addrs []netip.Addr) {
	for _, text := range texts {
		if addr, err := netip.ParseAddr(text); err == nil {
			addrs = append(addrs, addr.Unmap())
		}
	}
	return addrs
}
