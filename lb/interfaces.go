package lb

import (
	"cmp"
	"errors"
	"fmt"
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
	index        int
	name, kind   string
	ethernet     bool
	hasMaster    bool // It is a port of a bridge or a bond.
	defaultRoute bool
	addrs        []netip.Prefix // neither loopback nor link-local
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
	// A filter on the destination that names none matches default routes only.
	routes, routesErr := netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{}, netlink.RT_FILTER_DST)
	if err := cmp.Or(linksErr, addrsErr, routesErr); err != nil {
		return nil, err
	}

	hasDefaultRoute := map[int]bool{}
	for _, route := range routes {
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
			ethernet:     attrs.EncapType == "ether",
			hasMaster:    attrs.MasterIndex != 0 && (attrs.Slave == nil || attrs.Slave.SlaveType() != "vrf"),
			defaultRoute: hasDefaultRoute[attrs.Index],
			addrs:        prefixes[attrs.Index],
		}
	}
	return links, nil
}

// watchLinks calls changed whenever a link, an address or a default route may have changed, until stop returns.
func watchLinks(changed func()) (stop func(), err error) {
	socket, err := nl.Subscribe(unix.NETLINK_ROUTE,
		unix.RTNLGRP_LINK, unix.RTNLGRP_IPV4_IFADDR, unix.RTNLGRP_IPV6_IFADDR, unix.RTNLGRP_IPV4_ROUTE, unix.RTNLGRP_IPV6_ROUTE)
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
