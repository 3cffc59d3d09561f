package lb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// nodeLink is one of the node's network interfaces.
type nodeLink struct {
	index        int
	name, kind   string
	ethernet     bool
	enslaved     bool
	defaultRoute bool
	addrs        []netip.Prefix // neither loopback nor link-local
}

func readLinks() (links []nodeLink, err error) {
	// A dump is interrupted whenever a pod comes or goes in the middle of it.
	for range 10 {
		if links, err = dumpLinks(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			break
		}
	}
	return links, err
}

func dumpLinks() ([]nodeLink, error) {
	all, err := netlink.LinkList()
	if err != nil {
		return nil, err
	}
	addrs, err := netlink.AddrList(nil, netlink.FAMILY_ALL)
	if err != nil {
		return nil, err
	}
	gateways, err := defaultRouteLinks()
	if err != nil {
		return nil, err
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
			ethernet:     attrs.EncapType == "ether",
			enslaved:     attrs.MasterIndex != 0 && (attrs.Slave == nil || attrs.Slave.SlaveType() != "vrf"),
			defaultRoute: slices.Contains(gateways, attrs.Index),
			addrs:        prefixes[attrs.Index],
		}
	}
	return links, nil
}

func defaultRouteLinks() (indexes []int, err error) {
	// The filter's missing destination matches default routes only.
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{}, netlink.RT_FILTER_DST)
	for _, route := range routes {
		indexes = append(indexes, route.LinkIndex)
		for _, hop := range route.MultiPath {
			indexes = append(indexes, hop.LinkIndex)
		}
	}
	return indexes, err
}

// watchLinks calls changed whenever a link, an address or a default route may have, until stop returns.
func watchLinks(changed func()) (stop func(), err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return nil, fmt.Errorf("watch links: %w", err)
	}
	events := os.NewFile(uintptr(fd), "netlink")
	const groups = unix.RTMGRP_LINK | unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR | unix.RTMGRP_IPV4_ROUTE | unix.RTMGRP_IPV6_ROUTE
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: groups}); err != nil {
		return nil, errors.Join(fmt.Errorf("watch links: %w", err), events.Close())
	}

	done := make(chan struct{})
	go func() {
		defer close(done)
		// What an event says does not matter, nor that some were lost: everything is read again.
		for buf := make([]byte, unix.SizeofNlMsghdr+unix.SizeofRtMsg); ; {
			n, err := events.Read(buf)
			if err != nil && !errors.Is(err, unix.ENOBUFS) {
				return
			}
			if n < len(buf) || !isAboutOtherRoute(buf) {
				changed()
			}
		}
	}()
	return func() {
		_ = events.Close()
		<-done
	}, nil
}

// isAboutOtherRoute picks out the events of routes but the default one, of which a cluster has many.
func isAboutOtherRoute(event []byte) bool {
	kind := binary.NativeEndian.Uint16(event[4:])
	return (kind == unix.RTM_NEWROUTE || kind == unix.RTM_DELROUTE) && nl.DeserializeRtMsg(event[unix.SizeofNlMsghdr:]).Dst_len > 0
}
