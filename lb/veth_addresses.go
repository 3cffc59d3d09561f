package lb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// addressesBehindVeths returns the index of the veth that leads to each pod's address. It asks for the addresses of
// each veth's other end, which works alike whether the CNI routes or bridges, and before the pod has sent anything.
func addressesBehindVeths(links []nodeLink) (map[netip.Addr]int, error) {
	conn, err := netlink.Dial(unix.NETLINK_ROUTE, &netlink.Config{Strict: true})
	if err != nil {
		return nil, fmt.Errorf("read the pods' addresses: %w", err)
	}
	defer conn.Close()
	behind := map[netip.Addr]int{}
	for _, l := range links {
		if l.kind != "veth" || l.peerNamespace < 0 {
			continue
		}
		for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
			addrs, err := peerAddresses(conn, l, family)
			// Those errors mean that the pod has gone since the links were read, or that the kernel lacks the family.
			if err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENODEV) && !errors.Is(err, unix.EOPNOTSUPP) {
				return nil, fmt.Errorf("read the addresses behind %s: %w", l.name, err)
			}
			for _, addr := range addrs {
				// The address's last pod may still have its veth, which is the older one.
				behind[addr] = max(behind[addr], l.index)
			}
		}
	}
	return behind, nil
}

func peerAddresses(conn *netlink.Conn, l nodeLink, family byte) (addrs []netip.Addr, err error) {
	target, err := netlink.MarshalAttributes([]netlink.Attribute{{Type: unix.IFA_TARGET_NETNSID, Data: host32(uint32(l.peerNamespace))}})
	if err != nil {
		return nil, err
	}
	header := binary.NativeEndian.AppendUint32([]byte{family, 0, 0, 0}, uint32(l.peer)) // a struct ifaddrmsg
	answers, err := conn.Execute(netlink.Message{
		Header: netlink.Header{Type: unix.RTM_GETADDR, Flags: netlink.Request | netlink.Dump},
		Data:   append(header, target...),
	})
	for _, answer := range answers {
		attrs, err := netlink.UnmarshalAttributes(answer.Data[unix.SizeofIfAddrmsg:])
		if err != nil {
			return nil, err
		}
		// With a point-to-point address, IFA_LOCAL is the link's own and IFA_ADDRESS the other side's.
		byType := map[uint16][]byte{}
		for _, attr := range attrs {
			byType[attr.Type] = attr.Data
		}
		for _, kind := range []uint16{unix.IFA_LOCAL, unix.IFA_ADDRESS} {
			if addr, ok := netip.AddrFromSlice(byType[kind]); ok {
				addrs = append(addrs, addr)
				break
			}
		}
	}
	return addrs, err
}
