package lb

import (
	"fmt"

	"zaroz.dev/zaroz/bpf"
)

// Stats describes the node's traffic. The numbers of flows are those of the last sweep, a few
// seconds ago.
type Stats struct {
	// Flows counts the confirmed flows, of which the table holds MaxFlows.
	Flows, MaxFlows int
	// NewFlows counts the flows that are not confirmed yet, or found that table full. A flood may evict them.
	NewFlows int
	// Relayed counts the flows relayed to other nodes that were answered and have not expired.
	Relayed int
	// Counters holds new flows, refusals and drops by reason. They survive the agent's restarts, but
	// not every upgrade.
	Counters map[string]uint64
}

// Stats returns the node's statistics. It is cheap, since it takes one system call.
func (d *Datapath) Stats() (Stats, error) {
	var perCPU []bpf.ZarozCounters
	if err := d.pins.maps["zaroz_counters"].Lookup(uint32(0), &perCPU); err != nil {
		return Stats{}, fmt.Errorf("read counters: %w", err)
	}
	sum := map[string]uint64{}
	for _, c := range perCPU {
		sum["new_local"] += c.NewLocal
		sum["new_relayed"] += c.NewRelayed
		sum["new_socket"] += c.NewSocket
		sum["refused_no_unit"] += c.RefusedNoUnit
		sum["refused_unit_gone"] += c.RefusedUnitGone
		sum["refused_by_peer"] += c.RefusedByPeer
		sum["refused_no_port"] += c.RefusedNoPort
		sum["dropped_source_range"] += c.DroppedSourceRange
		sum["dropped_no_route"] += c.DroppedNoRoute
		sum["dropped_too_big"] += c.DroppedTooBig
		sum["dropped_hop_limit"] += c.DroppedHopLimit
		sum["dropped_port_clash"] += c.DroppedPortClash
		sum["dropped_no_memory"] += c.DroppedNoMemory
		sum["table_full"] += c.TableFull
		sum["unmasqueraded"] += c.Unmasqueraded
	}
	c := d.lastCounts.Load()
	return Stats{
		Flows: c.confirmed, MaxFlows: int(d.pins.maps["zaroz_flows"].MaxEntries() / 2),
		NewFlows: c.unconfirmed, Relayed: c.relayed, Counters: sum,
	}, nil
}
