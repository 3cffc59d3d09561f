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

// unlistedSeconds is how long a socket's flow may be quiet once its remote unit has left the Service.
const unlistedSeconds = 10

// census is what a sweep counted.
type census struct{ confirmed, unconfirmed, relayed int }

func monotonicSeconds() uint32 { return uint32(bpfutil.Now() / time.Second) }

// idleTables is what held when a sweep last found no flow.
type idleTables struct {
	at       time.Time
	counters map[string]uint64
}

func (d *Datapath) sweepUnlessIdle(idle *idleTables) error {
	stats, err := d.Stats()
	if err != nil || time.Since(idle.at) < emptySweepInterval && maps.Equal(stats.Counters, idle.counters) {
		return err
	}
	c, err := d.sweep(monotonicSeconds())
	if err != nil {
		return err
	}
	d.census.Store(&c)
	if *idle = (idleTables{}); c == (census{}) {
		*idle = idleTables{time.Now(), stats.Counters}
	}
	return nil
}

// sweep frees the entries of flows that are over. The programs ignore those by themselves, so a
// sweep that is late costs only room. It returns a count of the rest.
func (d *Datapath) sweep(now uint32) (census, error) {
	var c census
	confirmed, unconfirmed := d.pins.maps["zaroz_flows"], d.pins.maps["zaroz_new_flows"]

	visit := func(m *ebpf.Map, count *int) error {
		return eachFlow(m, func(key *bpf.ZarozTuple, flow *bpf.ZarozFlow) error {
			var latest bpf.ZarozFlow
			if m == unconfirmed && flow.Confirmed && confirmed.Lookup(key, &latest) == nil {
				return ignoreMissing(m.Delete(key))
			}
			if d.isOver(key, flow, now) {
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
	// In this order, a copy cannot outlive the confirmed flow and take its place.
	if err := errors.Join(visit(unconfirmed, &c.unconfirmed), visit(confirmed, &c.confirmed)); err != nil {
		return c, fmt.Errorf("sweep flows: %w", err)
	}
	return c, nil
}

func (d *Datapath) isOver(key *bpf.ZarozTuple, flow *bpf.ZarozFlow, now uint32) bool {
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

	// Its node may only be cut off from the API server.
	if reused := d.live.has(flow.Backend >> remoteUnitBits); !reused && flow.Seen+unlistedSeconds > now {
		return false
	}
	// Only while its Service is there can we tell that a remote unit is not.
	if flow.Reply {
		key = &flow.Twin
	}
	asked := netip.AddrFrom16(key.Dst)
	return slices.ContainsFunc([]netip.Addr{asked, familyOf(asked)}, func(addr netip.Addr) bool {
		return d.services.has(bpf.ZarozFrontend{Addr: addr.As16(), Port: key.Dport, Protocol: key.Protocol})
	})
}

// eachFlow reads in batches, which go bucket by bucket. Going key by key would start over whenever
// the programs delete the current one.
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
