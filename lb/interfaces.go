package lb

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// nodeLink is one of the node's network interfaces.
type nodeLink struct {
	index               int
	name, kind          string
	header              linkHeader
	master              int  // the bridge or bond that it is a port of
	tunnel              bool // It is up, and can send a packet back to the node that it came from.
	defaultRoute        bool
	peer, peerNamespace int            // of a veth's other end; the ID of the node's own namespace is -1
	addrs               []netip.Prefix // neither loopback nor link-local
}

// linkHeader is what comes before the IP header on a link. The programs can read the first two.
type linkHeader int

const (
	ethernetHeader linkHeader = iota
	noHeader
	otherHeader
)

func headerOf(l netlink.Link) linkHeader {
	switch l.Attrs().EncapType {
	case "ether":
		return ethernetHeader
	case "none", "ipip", "tunnel6", "sit", "ppp":
		return noHeader
	}
	return otherHeader
}

// isTunnel leaves out the tunnels that are told each packet's destination by another program, such as Cilium's.
func isTunnel(l netlink.Link) bool {
	switch l := l.(type) {
	case *netlink.Vxlan:
		return !l.FlowBased
	case *netlink.Geneve:
		return !l.FlowBased
	case *netlink.Iptun:
		return !l.FlowBased
	case *netlink.Ip6tnl:
		return !l.FlowBased
	}
	return headerOf(l) == noHeader
}

func readLinks() (links []nodeLink, err error) {
	// A dump is interrupted whenever a pod comes or goes in the middle of it.
	for range 10 {
		if links, err = dumpLinks(); err == nil {
			return links, nil
		} else if !errors.Is(err, netlink.ErrDumpInterrupted) {
			break
		}
	}
	return nil, fmt.Errorf("read the node's links: %w", err)
}

func dumpLinks() ([]nodeLink, error) {
	all, linksErr := netlink.LinkList()
	addrs, addrsErr := netlink.AddrList(nil, netlink.FAMILY_ALL)
	routes, routesErr := netlink.RouteList(nil, netlink.FAMILY_ALL)
	if err := cmp.Or(linksErr, addrsErr, routesErr); err != nil {
		return nil, err
	}

	hasDefaultRoute := map[int]bool{}
	for _, route := range routes {
		if route.Dst == nil || !route.Dst.IP.IsUnspecified() {
			continue
		}
		hasDefaultRoute[route.LinkIndex] = true
		for _, hop := range route.MultiPath {
			hasDefaultRoute[hop.LinkIndex] = true
		}
	}
	prefixes := map[int][]netip.Prefix{}
	for _, a := range addrs {
		if addr, _ := netip.AddrFromSlice(a.IP); addr.IsGlobalUnicast() {
			bits, _ := a.Mask.Size()
			prefixes[a.LinkIndex] = append(prefixes[a.LinkIndex], netip.PrefixFrom(addr.Unmap(), bits))
		}
	}
	links := make([]nodeLink, len(all))
	for i, l := range all {
		attrs := l.Attrs()
		links[i] = nodeLink{
			index: attrs.Index, name: attrs.Name, kind: l.Type(),
			peer: attrs.ParentIndex, peerNamespace: attrs.NetNsID,
			header:       headerOf(l),
			tunnel:       isTunnel(l) && attrs.Flags&net.FlagUp != 0,
			defaultRoute: hasDefaultRoute[attrs.Index],
			addrs:        prefixes[attrs.Index],
		}
		if attrs.Slave == nil || attrs.Slave.SlaveType() != "vrf" {
			links[i].master = attrs.MasterIndex
		}
	}
	return links, nil
}

// watchLinks calls changed whenever a link, an address, a default route or a tc filter may have changed, until stop returns.
func watchLinks(changed func()) (stop func(), err error) {
	socket, err := nl.Subscribe(unix.NETLINK_ROUTE,
		unix.RTNLGRP_LINK, unix.RTNLGRP_TC, unix.RTNLGRP_IPV4_IFADDR, unix.RTNLGRP_IPV6_IFADDR, unix.RTNLGRP_IPV4_ROUTE, unix.RTNLGRP_IPV6_ROUTE)
	if err != nil {
		return nil, fmt.Errorf("watch links: %w", err)
	}
	var reader sync.WaitGroup
	reader.Go(func() {
		for {
			// ENOBUFS means that events were lost. That does no harm, since the caller reads everything again.
			events, _, err := socket.Receive()
			if errors.Is(err, unix.ENOBUFS) || slices.ContainsFunc(events, affectsUplinks) {
				changed()
			} else if err != nil {
				return
			}
		}
	})
	return func() {
		socket.Close()
		reader.Wait()
	}, nil
}

// affectsUplinks is false for the events of all routes but the default one. A cluster has many of those.
func affectsUplinks(event syscall.NetlinkMessage) bool {
	isRoute := event.Header.Type == unix.RTM_NEWROUTE || event.Header.Type == unix.RTM_DELROUTE
	return !isRoute || nl.DeserializeRtMsg(event.Data).Dst_len == 0
}
