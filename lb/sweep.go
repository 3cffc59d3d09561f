package lb

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/cilium/ebpf"

	"zaroz.dev/zaroz/bpf"
	"zaroz.dev/zaroz/internal/bpfutil"
)

// unlistedGraceSeconds is how long a socket's flow may go without a packet once its remote unit has left the Service.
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
	if err != nil || time.Since(empty.at) < emptySweepInterval && maps.Equal(stats.Counters, empty.counters) {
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

// sweep deletes the flows that have ended, and counts the rest. The programs ignore ended flows by
// themselves, so a late sweep costs only room in the tables.
func (d *Datapath) sweep(now uint32) (flowCounts, error) {
	var c flowCounts
	confirmed, unconfirmed := d.pins.maps["zaroz_flows"], d.pins.maps["zaroz_new_flows"]

	visit := func(m *ebpf.Map, count *int) error {
		return eachFlow(m, func(key *bpf.ZarozTuple, flow *bpf.ZarozFlow) error {
			var latest bpf.ZarozFlow
			if m == unconfirmed && flow.Confirmed && confirmed.Lookup(key, &latest) == nil {
				return ignoreMissing(m.Delete(key))
			}
			if d.hasEnded(key, flow, now) {
				// Since the batch was read, a new flow may have taken the tuple.
				if err := m.Lookup(key, &latest); err != nil || latest != *flow {
					return ignoreMissing(err)
				}
				return ignoreMissing(m.Delete(key))
			}
			if !flow.Reply {
				*count++
				if flow.Kind == bpf.ZarozFlowKindTO_NODE && flow.Answered {
					c.relayed++
				}
			}
			return nil
		})
	}
	// A confirmed flow leaves a copy among the new flows. That goes first, so that it cannot outlive the flow.
	if err := errors.Join(visit(unconfirmed, &c.unconfirmed), visit(confirmed, &c.confirmed)); err != nil {
		return c, fmt.Errorf("sweep flows: %w", err)
	}
	return c, nil
}

func (d *Datapath) hasEnded(key *bpf.ZarozTuple, flow *bpf.ZarozFlow, now uint32) bool {
	if flow.Expires < now {
		return true
	}
	if flow.Kind == bpf.ZarozFlowKindTO_NODE || flow.Kind == bpf.ZarozFlowKindFOREIGN {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if live := d.live.has(flow.Backend); live || flow.Kind != bpf.ZarozFlowKindTO_REMOTE {
		return !live
	}

	// The remote unit has left the Service, but its node may only be cut off from the API server.
	if reused := d.live.has(flow.Backend >> remoteUnitBits); !reused && flow.Seen+unlistedGraceSeconds > now {
		return false
	}
	// A deleted Service lists no units at all, so the unit counts as gone only if the Service still exists.
	if flow.Reply {
		key = &flow.Twin
	}
	asked := netip.AddrFrom16(key.Dst)
	return slices.ContainsFunc([]netip.Addr{asked, familyOf(asked)}, func(addr netip.Addr) bool {
		return d.services.has(bpf.ZarozFrontend{Addr: addr.As16(), Port: key.Dport, Protocol: key.Protocol})
	})
}

// eachFlow calls visit for each entry. It reads in batches, because iterating key by key would start
// over whenever the programs delete the current key.
func eachFlow(m *ebpf.Map, visit func(*bpf.ZarozTuple, *bpf.ZarozFlow) error) error {
	const batch = 256
	keys, flows := make([]bpf.ZarozTuple, batch), make([]bpf.ZarozFlow, batch)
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
