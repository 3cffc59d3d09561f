package lb

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/bpf"
	"zaroz.dev/zaroz/internal/bpfutil"
)

// unlistedGraceSeconds is how long a flow may go without a packet once its remote unit has left the Service.
const unlistedGraceSeconds = 10

// flowCounts is what a sweep counted.
type flowCounts struct{ confirmed, unconfirmed, relayed int }

func nowSeconds() uint32 { return uint32(bpfutil.Now() / time.Second) }

// emptySweep records the last sweep if that found no flow. Sweeps are skipped while the counters stay the same.
type emptySweep struct {
	at       time.Time
	counters map[string]uint64
}

func (d *Datapath) sweepUnlessEmpty(empty *emptySweep) error {
	stats, err := d.Stats()
	d.mu.Lock()
	unclaimed := len(d.targets.unclaimed)
	d.mu.Unlock()
	if err != nil || unclaimed == 0 && time.Since(empty.at) < emptySweepInterval && maps.Equal(stats.Counters, empty.counters) {
		return err
	}
	c, err := d.sweep(nowSeconds())
	if err != nil {
		return err
	}
	d.lastCounts.Store(&c)
	if *empty = (emptySweep{}); c == (flowCounts{}) {
		*empty = emptySweep{time.Now(), stats.Counters}
	}
	return nil
}

// sweep deletes the flows that have ended and the targets that none needs, and counts the rest. The programs ignore
// ended flows by themselves, so a late sweep costs only room in the tables.
func (d *Datapath) sweep(now uint32) (c flowCounts, err error) {
	d.sweepMu.Lock()
	defer d.sweepMu.Unlock()
	var carriedByV1 map[bpf.ZarozTuple]bool
	if carriedByV1, c.relayed, err = d.sweepV1(now); err != nil {
		return c, err
	}
	confirmed, unconfirmed := d.pins.maps["zaroz_flows"].Map, d.pins.maps["zaroz_new_flows"].Map
	targetsInUse, portsInUse := map[uint32]bool{}, map[uint16]bool{}
	d.mu.Lock()
	if d.pruned {
		d.ports.findUnclaimed(d.services.entries)
	}
	d.mu.Unlock()
	// A flow's entry for replies comes and goes with it, unless a flood or a race parts them.
	flowOf, replies := map[bpf.ZarozTuple]bool{}, []bpf.ZarozTuple{}

	visit := func(m *ebpf.Map, count *int) error {
		return eachEntry(m, func(key *bpf.ZarozTuple, flow *bpf.ZarozFlow) error {
			var latest bpf.ZarozFlow
			switch {
			case m == unconfirmed && (flow.Confirmed || flow.Kind == bpf.ZarozFlowKindREPLY) && confirmed.Lookup(key, &latest) == nil:
				return ignoreMissing(m.Delete(key))
			case flow.Kind == bpf.ZarozFlowKindREPLY:
				replies = append(replies, *key)
			case d.hasEnded(key, flow, now) || flow.Kind == bpf.ZarozFlowKindFOREIGN && !key.Socket && !carriedByV1[*key]:
				// Since the batch was read, a new flow may have taken the tuple.
				if err := m.Lookup(key, &latest); err != nil || latest != *flow {
					return ignoreMissing(err)
				}
				return errors.Join(d.endConntrack(key, flow, now), ignoreMissing(m.Delete(key)))
			default:
				*count++
				portsInUse[key.Dport] = true
				flowOf[flow.Twin], targetsInUse[flow.Tag&uint32(bpf.ZarozTagTAG_TARGET_MASK)] = true, true
				if flow.Kind == bpf.ZarozFlowKindTO_REMOTE && flow.Confirmed && !key.Socket {
					c.relayed++
				}
			}
			return nil
		})
	}
	// A confirmed flow leaves a copy among the new flows. That goes first, so that it cannot outlive the flow.
	err = errors.Join(visit(unconfirmed, &c.unconfirmed), visit(confirmed, &c.confirmed))
	for _, key := range replies {
		if err == nil && !flowOf[key] {
			err = deleteUnusedReply(key, confirmed, unconfirmed)
		}
	}
	if err == nil {
		err = errors.Join(d.growNewFlows(c.unconfirmed), d.growAffinity(now), d.sweepShortcuts(now))
	}
	if err != nil {
		return c, fmt.Errorf("sweep flows: %w", err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.ports.release(portsInUse); err != nil {
		return c, err
	}
	return c, d.targets.collect(now, func(key bpf.ZarozEndpoint, id uint32) bool {
		advertised := func(p Protocol) bool {
			return d.addresses.has(bpf.ZarozAddressKey{Addr: key.Addr, Role: bpf.ZarozRoleADVERTISED, Port: key.Port, Protocol: uint8(p)})
		}
		return targetsInUse[id] || advertised(TCP) || advertised(UDP)
	})
}

// endConntrack expires the entry of a flow that has lost its unit, since conntrack would go on leading there. A TCP
// connection to a remote unit finds out by itself.
func (d *Datapath) endConntrack(key *bpf.ZarozTuple, flow *bpf.ZarozFlow, now uint32) error {
	local := flow.Kind == bpf.ZarozFlowKindTO_UNIT
	if key.Socket || flow.Expires < now || !local && (flow.Kind != bpf.ZarozFlowKindTO_REMOTE || key.Protocol != uint8(UDP)) {
		return nil
	}
	tuple := func(t *bpf.ZarozTuple) netlink.IPTuple {
		src, dst := netip.AddrFrom16(t.Src).Unmap(), netip.AddrFrom16(t.Dst).Unmap()
		return netlink.IPTuple{SrcIP: src.AsSlice(), DstIP: dst.AsSlice(), SrcPort: t.Sport, DstPort: t.Dport, Protocol: t.Protocol}
	}
	entry := netlink.ConntrackFlow{FamilyType: netlink.FAMILY_V6, Forward: tuple(key), Reverse: tuple(&flow.Twin), TimeOut: 0}
	if netip.AddrFrom16(key.Src).Is4In6() {
		entry.FamilyType = netlink.FAMILY_V4
	}
	if err := d.conntrack.ConntrackUpdate(netlink.ConntrackTable, netlink.InetFamily(entry.FamilyType), &entry); err != nil && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("end a conntrack entry: %w", err)
	}
	return nil
}

// deleteUnusedReply deletes an entry for replies, unless its flow has been opened since the sweep began.
func deleteUnusedReply(key bpf.ZarozTuple, tables ...*ebpf.Map) (err error) {
	lookup := func(key bpf.ZarozTuple) (flow bpf.ZarozFlow) {
		for _, m := range tables {
			if m.Lookup(&key, &flow) == nil {
				break
			}
		}
		return flow
	}
	if reply := lookup(key); reply.Kind == bpf.ZarozFlowKindREPLY && lookup(reply.Twin).Twin != key {
		for _, m := range tables {
			err = errors.Join(err, ignoreMissing(m.Delete(&key)))
		}
	}
	return err
}

func (d *Datapath) hasEnded(key *bpf.ZarozTuple, flow *bpf.ZarozFlow, now uint32) bool {
	if flow.Expires < now {
		return true
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case flow.Kind == bpf.ZarozFlowKindFOREIGN || d.live.has(flow.Backend):
		return false
	case flow.Kind == bpf.ZarozFlowKindTO_UNIT:
		return true
	}

	// The remote unit has left the Service, but its node may only be cut off from the API server.
	if reused := d.live.has(flow.Backend >> remoteUnitBits); !reused && flow.Seen+unlistedGraceSeconds > now {
		return false
	}
	// A deleted Service lists no units at all, so the unit counts as gone only if the Service still exists.
	asked := netip.AddrFrom16(key.Dst)
	return slices.ContainsFunc([]netip.Addr{asked, familyOf(asked)}, func(addr netip.Addr) bool {
		return d.services.has(bpf.ZarozEndpoint{Addr: addr.As16(), Port: key.Dport, Protocol: key.Protocol})
	})
}

// eachEntry calls visit for each entry of a flow table. It reads in batches, because iterating key by key would
// start over whenever the programs delete the current key.
func eachEntry[K, V any](m *ebpf.Map, visit func(*K, *V) error) error {
	const batch = 256
	keys, flows := make([]K, batch), make([]V, batch)
	var cursor ebpf.MapBatchCursor
	for {
		n, err := m.BatchLookup(&cursor, keys, flows, nil)
		for i := range n {
			if err := visit(&keys[i], &flows[i]); err != nil {
				return err
			}
		}
		if err != nil {
			return ignoreMissing(err)
		}
	}
}
