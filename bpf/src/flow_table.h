// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Defines the flow tables, which cannot be rebuilt, and the maps that their entries rely on. They are
// kept across upgrades, so a change to their layout needs a new flowVersion in package lb. A new name
// for a field or an enum constant counts as a change.
#pragma once

#include "base.h"

enum __packed flow_kind {
	TO_UNIT,   // to a unit on this node
	TO_NODE,   // relayed to another node's node port
	TO_REMOTE, // from a socket to a unit on another node
	DIRECT,	   // to a unit's own address; tracked so that no other flow takes its replies
	FOREIGN,   // begun on this node from one of our ports; tracked so that its replies pass
};

// A flow has two entries, one for each direction, and twin is the key of the other one. A packet that
// matches an entry is rewritten to the reverse of its twin. Times are seconds of CLOCK_MONOTONIC.
struct flow {
	struct tuple twin;
	__u64 backend; // its key in zaroz_live, or 0
	__u32 born;    // when the flow was opened
	__u32 seen; // the last packet in this direction
	__u32 expires;
	__u32 asked; // the client's first packet after the last reply
	__u32 syn;   // the sequence number that opened it
	enum flow_kind kind;
	bool reply;	// this is the entry for packets to the client
	bool answered;	// the backend has sent a packet
	bool confirmed; // the exchange went on after that, and has not been closed
	bool fin;	// a FIN was seen in this direction
	bool reset;
	__u8 pad[6];
};

// Confirmed flows. Nothing evicts them. The agent sets the size of both tables.
MAP(zaroz_flows, HASH, struct tuple, struct flow, 2, BPF_F_NO_PREALLOC);

// Every flow starts here, so a flood can evict only flows that are not in zaroz_flows.
MAP(zaroz_new_flows, LRU_HASH, struct tuple, struct flow, 2, 0);

// The backends that exist, each with its owner. The programs only check whether a key is there.
MAP(zaroz_live, HASH, __u64, __u64, 131072, BPF_F_NO_PREALLOC);

// A remote unit's key without this many low bits is a key too, which stands for its address.
#define REMOTE_UNIT_BITS 24

enum port_use {
	USE_OUTSIDE = 1, // the port of a frontend that the uplinks serve
	USE_INSIDE = 2,	 // the port of a cluster IP or of a remote unit
	USE_TARGET = 4,	 // the port of a local unit
	USE_RELAY = 8,	 // a node port
};

// What each port has ever been used for, so that other traffic leaves after one array lookup.
// A use is never removed, since flows outlive their Service.
MAP(zaroz_ports, ARRAY, __u32, __u32, 65536, 0);

// The time until which a client may have a flow to a local unit, by a hash of its address and port.
// It spares most outgoing packets the conntrack lookup in unmasquerade.
MAP(zaroz_clients, ARRAY, __u32, __u32, 65536, 0);

static __always_inline __u32 port_uses(__u32 port)
{
	__u32 *uses = bpf_map_lookup_elem(&zaroz_ports, &port);

	return uses ? *uses : 0;
}

static __always_inline __u32 *client_hint(__be32 addr_tail, __u16 port)
{
	__u32 index = ((addr_tail * 0x9e3779b1) >> 16) ^ port;

	return bpf_map_lookup_elem(&zaroz_clients, &index);
}

static __always_inline bool is_live(__u64 backend)
{
	return bpf_map_lookup_elem(&zaroz_live, &backend);
}
