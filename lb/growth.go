package lb

import (
	"errors"
	"slices"

	"github.com/cilium/ebpf"

	"zaroz.dev/zaroz/bpf"
)

// This file grows the LRU maps, which the programs write to meanwhile.

// firstClients is the size that zaroz_affinity gets with the first Service that has affinity.
const firstClients = 4096

// growIfHalfFull gives a map its full size once the given number of entries fills half of it. It copies the entries
// that keep accepts, and does so again for those that the programs have added during the first copy. By then the
// programs have left the smaller map, so it is stale.
func growIfHalfFull[K, V any](m *pinnedMap, entries int, keep func(key *K, value *V, stale bool) bool) error {
	if !m.canGrow() || 2*entries < int(m.MaxEntries()) {
		return nil
	}
	smaller, err := m.Clone()
	if err != nil {
		return err
	}
	defer smaller.Close()
	fill := func(larger *ebpf.Map, stale bool) error {
		return eachEntry(smaller, func(key *K, value *V) error {
			if !keep(key, value, stale) {
				return nil
			}
			if err := larger.Update(key, value, ebpf.UpdateNoExist); !errors.Is(err, ebpf.ErrKeyExist) {
				return err
			}
			return nil
		})
	}
	if err := m.grow(m.spec.MaxEntries, func(larger *ebpf.Map) error { return fill(larger, false) }); err != nil {
		return err
	}
	return fill(m.Map, true)
}

// growNewFlows takes the number of flows in zaroz_new_flows. The caller holds sweepMu.
func (d *Datapath) growNewFlows(flows int) error {
	m, confirmed := d.pins.maps["zaroz_new_flows"], d.pins.maps["zaroz_flows"]
	// A confirmed flow is kept only if it found no room in zaroz_flows. The copy that any other leaves here could
	// bring back a connection that has closed, and the programs delete that copy first.
	return growIfHalfFull(m, 2*flows, func(key *bpf.ZarozTuple, flow *bpf.ZarozFlow, stale bool) bool {
		var latest bpf.ZarozFlow
		return !flow.Confirmed || !stale && confirmed.Lookup(key, &latest) != nil && m.Lookup(key, &latest) == nil
	})
}

// growAffinity counts only the clients whose affinity still holds, since the map evicts the others first.
func (d *Datapath) growAffinity(now uint32) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	m := d.pins.maps["zaroz_affinity"]
	if !m.canGrow() {
		return nil
	}
	clients := 0
	if err := eachEntry(m.Map, func(_ *bpf.ZarozClient, a *bpf.ZarozAffinity) error {
		if max(a.Expires, slices.Max(a.Taken[:])) >= now {
			clients++
		}
		return nil
	}); err != nil {
		return err
	}
	return growIfHalfFull(m, clients, func(*bpf.ZarozClient, *bpf.ZarozAffinity, bool) bool { return true })
}
