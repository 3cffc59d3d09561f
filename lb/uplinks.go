package lb

import (
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// uplinksAmong returns the links that lead to clients or other nodes. attached has the indexes of those that did before.
func uplinksAmong(links []nodeLink, patterns []string, self []netip.Addr, attached []int) (uplinks []nodeLink) {
	bridges := map[int]bool{}
	for _, l := range links {
		bridges[l.index] = l.kind == "bridge" && l.isUplink(patterns, self, slices.Contains(attached, l.index))
	}
	for _, l := range links {
		// With br_netfilter, a packet crosses netfilter between a bridge's port and the bridge itself.
		if bridges[l.master] || l.isUplink(patterns, self, slices.Contains(attached, l.index)) {
			uplinks = append(uplinks, l)
		}
	}
	return uplinks
}

func (l nodeLink) isUplink(patterns []string, self []netip.Addr, attached bool) bool {
	if l.header == otherHeader {
		return false
	}
	// Other nodes relay flows over the pod network, whichever links the patterns name.
	if l.tunnel && l.master == 0 {
		return true
	}
	if len(patterns) > 0 {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, l.name)
			return matched
		})
	}
	// The bridge or bond above it sees the same packets.
	if l.master != 0 {
		return false
	}
	// An attached link stays an uplink even if it loses its address or route, so that its flows survive.
	if attached || l.defaultRoute || slices.ContainsFunc(l.addrs, func(p netip.Prefix) bool { return slices.Contains(self, p.Addr()) }) {
		return true
	}
	switch l.kind {
	case "device", "bond", "team", "vlan":
		return true
	case "veth", "macvlan", "ipvlan":
		// The node's end of a pod's veth has no subnet: it has no address, or a /32 or /128.
		return slices.ContainsFunc(l.addrs, func(p netip.Prefix) bool { return !p.IsSingleIP() })
	}
	return false
}

// syncUplinks brings the node's addresses and the tc programs up to date with its links. Unless reread is set it
// uses the cached links, because a node with many pods has many. The caller holds attachMu.
func (d *Datapath) syncUplinks(reread bool) (err error) {
	if reread = reread || d.links == nil; reread {
		if d.links, err = readLinks(); err != nil {
			return err
		}
	}
	stale, err := attached.links(d.config.PinDir)
	if err != nil {
		return err
	}
	d.mu.Lock()
	uplinks := uplinksAmong(d.links, d.config.Uplinks, d.self, stale)
	d.mu.Unlock()
	var addrs []netip.Addr
	for _, l := range d.links {
		for _, p := range l.addrs {
			// In IPVS mode, kube-proxy puts the addresses of all Services on this link.
			if l.name != "kube-ipvs0" {
				addrs = append(addrs, p.Addr())
			}
		}
	}
	if err := d.setInterfaces(addrs); err != nil {
		return err
	}

	var errs []error
	names, skipped := []string{}, []string{}
	for _, l := range uplinks {
		stale = slices.DeleteFunc(stale, func(index int) bool { return index == l.index })
		switch err := d.attachLink(attached, l.index, uplinkProgramNames[l.header]); {
		case err == nil:
			names = append(names, l.name)
		case errors.Is(err, unix.ENODEV):
		case l.tunnel || l.master != 0:
			// Nobody has asked for this link, and it may belong to a pod or a VPN.
			skipped = append(skipped, fmt.Sprint(l.name, ": ", err))
		default:
			errs = append(errs, fmt.Errorf("attach to %s: %w", l.name, err))
		}
	}
	for _, index := range stale {
		if err := attached.detachLink(d.config.PinDir, index); err != nil {
			errs = append(errs, fmt.Errorf("detach from link %d: %w", index, err))
		}
	}
	if reread {
		others := slices.DeleteFunc(slices.Clone(d.links), func(l nodeLink) bool { return slices.Contains(names, l.name) })
		if err := d.syncVeths(others); err != nil {
			errs = append(errs, fmt.Errorf("follow the units' veths: %w", err))
			d.links = nil // so that the next resync tries again
		}
	}
	switch {
	case d.uplinks != nil && slices.Equal(names, d.uplinks):
	case len(names) == 0:
		d.config.Log.Warn("No link is an uplink, so traffic from outside is left to kube-proxy; name the uplinks", "patterns", d.config.Uplinks)
	case len(skipped) > 0:
		d.config.Log.Warn("Balancing traffic from outside, but not on every link", "uplinks", names, "skipped", skipped)
	default:
		d.config.Log.Info("Balancing traffic from outside", "uplinks", names)
	}
	d.uplinks = names
	return errors.Join(errs...)
}
