// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Defines the flow tables, which cannot be rebuilt, and the maps that their entries rely on. They are
// kept across upgrades, so a change to their layout needs a new flowVersion in package lb. A new name
// for a field or an enum constant counts as a change.
#pragma once

#include "base.h"

// A tag tells the rules in lb/rules.go what to do with a packet that conntrack takes for the first of a flow. It
// travels in skb->priority. The first four kinds translate the destination to the target whose id is in the low bits.
enum tag {
	TAG_TRANSLATE = 0x78000000,    // and leave the rest to the node's firewall
	TAG_FORWARD = 0x79000000,      // and have it forwarded like kube-proxy's flows
	TAG_RELAY = 0x7a000000,	       // and masquerade it too, with the client's own port if that is free
	TAG_RELAY_RANDOM = 0x7b000000, // and masquerade it too, with any port
	TAG_REFUSE = 0x7c000000,
	TAG_DROP = 0x7d000000,
	TAG_STRAY = 0x7e000000, // from the rules to the egress program: a unit's port has begun a flow
	TAG_MASK = 0x7f000000,
	TAG_TARGET_MASK = 0xffffff,
};

struct target {
	__u64 unit; // its owner, if it is or was a unit on this node
	__u32 id;
	__u16 public_udp; // the public port that leads to it, or 0
	__u16 pad;
};

// The addresses and ports that netfilter can translate to, with 0 as their protocol.
GROWING_MAP(targets, HASH, struct endpoint, struct target, 131072, BPF_F_NO_PREALLOC);

enum __packed flow_kind {
	TO_UNIT,   // to a unit on this node
	TO_REMOTE, // to a unit on another node
	FOREIGN,   // to one of our frontends, but not for us to balance
	REPLY,	   // no flow, but the entry by which its replies find it
};

enum __packed detour {
	NO_DETOUR,
	RETURNED, // The flow's packet has just been sent back, and needs another pick.
	LOOPED,	  // One of its packets may be in a routing loop.
};

enum __packed sides { NEITHER, CLIENT_SIDE, UNIT_SIDE, BOTH_SIDES };

// A flow is stored under the tuple that the client sends. Times are seconds of CLOCK_MONOTONIC.
struct flow {
	struct tuple twin; // the tuple of the unit's replies; in a REPLY entry, the flow's key
	__u64 backend;	   // its key in zaroz_live
	__u64 service;	   // of its route, for affinity
	__u32 tag;
	__u32 seen; // the client's last packet
	__u32 expires;
	__u32 asked; // the client's first packet since a remote unit's last, or 0
	__u32 syn;   // the sequence number that opened it
	__u32 draw;  // the random number behind its pick
	enum flow_kind kind;
	__u8 seat;	// its place among its client's flows, in zaroz_affinity
	__u8 tries;	// how many nodes have sent it back
	enum detour detour;
	bool answered;	// the unit has sent a packet
	bool confirmed; // the client has sent one after that
	bool strays;	// The egress program has had to translate a reply.
	enum sides closed;
};

// Confirmed flows. Nothing evicts them. The agent sets the size of both tables.
MAP(zaroz_flows, HASH, struct tuple, struct flow, 2, BPF_F_NO_PREALLOC);

// Every flow starts here, so a flood can evict only flows that are not in zaroz_flows.
GROWING_MAP(new_flows, LRU_HASH, struct tuple, struct flow, 2, 0);

// The backends that exist, each with its owner. The programs only check whether a key is there.
GROWING_MAP(live, HASH, __u64, __u64, 131072, BPF_F_NO_PREALLOC);

// A remote unit's key without this many low bits is a key too, which stands for its address.
#define REMOTE_UNIT_BITS 24

enum port_use {
	USE_OUTSIDE = 1, // the port of a frontend that the uplinks serve
	USE_INSIDE = 2,	 // the port of a cluster IP
	USE_LOCAL = 4,	 // the port of a unit on this node
	USE_REMOTE = 8,	 // the port of a unit on another node
};

// What each port has been used for, so that other traffic leaves after one array lookup. Flows outlive their Service,
// so the agent removes only USE_OUTSIDE, and only after the port's last flow.
MAP(zaroz_ports, ARRAY, __u32, __u32, 65536, 0);

static __always_inline __u32 port_uses(__u32 port)
{
	__u32 *uses = bpf_map_lookup_elem(&zaroz_ports, &port);

	return uses ? *uses : 0;
}

static __always_inline bool is_live(__u64 backend)
{
	return growing_lookup(live, &backend);
}

// The second in which the agent last removed a key from zaroz_live.
MAP(zaroz_removal, ARRAY, __u32, __u32, 1, 0);

// is_still_live is is_live for a backend that was live in the second before now, or later. It rarely has to look.
static __always_inline bool is_still_live(__u64 backend, __u32 now)
{
	__u32 *removal = bpf_map_lookup_elem(&zaroz_removal, &only_key);

	return (removal && *removal + 1 < now) || is_live(backend);
}

static __always_inline bool is_tag(__u32 priority)
{
	return priority >= TAG_TRANSLATE && priority <= TAG_STRAY;
}

static __always_inline struct target *target_find(const __u8 *addr, __u16 port)
{
	struct endpoint key = {.port = port};

	addr_copy(key.addr, addr);
	return growing_lookup(targets, &key);
}
