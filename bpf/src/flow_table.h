// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The maps that cannot be rebuilt, and those that give them meaning. They outlive every upgrade:
// a change to their layout needs a new flow version in package lb.
#pragma once

#include "base.h"

enum __packed flow_kind {
	TO_UNIT,   // to a unit on this node
	TO_NODE,   // relayed to another node's node port
	TO_REMOTE, // from a socket to a unit on another node
	DIRECT,	   // to a unit's own address; tracked so that no other flow takes its replies
	FOREIGN,   // begun on this node from one of our ports; tracked so that its replies pass
};

// A flow is two entries, one for each direction. A packet that matches one of them leaves as the
// reverse of the other's key. Times are seconds of CLOCK_MONOTONIC.
struct flow {
	struct tuple twin;
	__u64 backend; // its key in zaroz_live, or 0
	__u32 born;
	__u32 seen; // the last packet in this direction
	__u32 expires;
	__u32 asked; // the client's first packet after the last reply
	__u32 syn;   // the sequence number that opened it
	enum flow_kind kind;
	bool reply;	// this is the entry for packets to the client
	bool answered;	// the backend has spoken
	bool confirmed; // the talk went on after that, and has not been closed
	bool fin;	// in this direction
	bool reset;
	__u8 pad[6];
};

// Confirmed flows. Nothing evicts them. The agent sets the size of both tables.
MAP(zaroz_flows, HASH, struct tuple, struct flow, 2, BPF_F_NO_PREALLOC);

// Every flow starts here, where a flood can only push out its own kind.
MAP(zaroz_new_flows, LRU_HASH, struct tuple, struct flow, 2, 0);

// The backends that exist, each with its owner. Packets only ask whether a key is there.
MAP(zaroz_live, HASH, __u64, __u64, 131072, BPF_F_NO_PREALLOC);

// A remote unit's key without this many low bits is a key too, which stands for its address.
#define REMOTE_UNIT_BITS 24

enum port_use {
	USE_OUTSIDE = 1, // of a frontend that the uplinks serve
	USE_INSIDE = 2,	 // of a cluster IP
	USE_TARGET = 4,	 // of a unit
	USE_RELAY = 8,	 // a node port
};

// What each port has ever been used for, so that other traffic leaves after one array lookup.
// A use is never taken back, since flows outlive their Service.
MAP(zaroz_ports, ARRAY, __u32, __u32, 65536, 0);

// By a hash of a client's address and port: until when it may have a flow to a local unit.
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
