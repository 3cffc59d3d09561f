// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Defines the maps in which the agent describes units, Services and nodes, and the lookups in them.
// Each entry names its owner, a unit or a Service, so that the next agent can adopt it. The layouts
// may change: the agent then starts with empty maps and fills them again. A new name for a field or
// an enum constant counts as a change.
#pragma once

#include "base.h"

#define MAX_UNITS 1024

// A bitmap of the node's units. The position of a unit's bit is its slot.
struct slots {
	__u64 bits[MAX_UNITS / 64];
};

// The units in the set. A signal changes one bit in place, so no packet sees half an update.
MAP(zaroz_in_set, ARRAY, __u32, struct slots, 1, 0);

// For each group, the units of one workload that have a given IP family and port name.
MAP(zaroz_groups, HASH, __u64, struct slots, 16384, BPF_F_NO_PREALLOC);

struct unit {
	char name[128];
	char ipv4[16];
	char ipv6[40];
	bool in_set;
	bool addressed; // Players are sent to the unit's own address.
	__u32 slot;
	__u64 left_set; // when, in milliseconds of CLOCK_MONOTONIC; 0 while it is in the set
};

// The node's units, by owner.
MAP(zaroz_units, HASH, __u64, struct unit, MAX_UNITS, BPF_F_NO_PREALLOC);

enum __packed service_kind { CLUSTER_IP, NODE_PORT, EXTERNAL_IP, LOAD_BALANCER, PUBLIC_PORT };

// A route says where a frontend's new flows may go.
struct route {
	__u64 group;	// the key of the local units, in zaroz_groups and zaroz_backends
	__u64 list;	// the key of the remote units, and of the source ranges
	__u64 service;	// the key of affinity, which all of a Service's ports share; 0 without affinity
	__u32 remotes;	// how many REMOTE backends
	__u32 affinity; // in seconds
	__u16 target;	// the port of local backends that have none of their own
	enum service_kind kind;
	bool local_only;
	bool spread;	 // Clients from outside get remote units even while there are local ones.
	bool restricted; // Only the clients in zaroz_ranges are allowed.
	__u8 pad[2];
};

struct service {
	char name[128];
	struct route route;
	__u64 owner;
};

// The key is a frontend: an address and port that clients use. 0.0.0.0 or :: stands for every address of the node.
GROWING_MAP(services, HASH, struct endpoint, struct service, 65536, BPF_F_NO_PREALLOC);

enum backend_kind {
	LOCAL,	// a unit of a group, by slot
	PUBLIC, // the one unit behind a public port
	REMOTE, // a unit in the set on another node, by position
	MEMBER, // any unit on another node by its id, for affinity
};

struct backend_key {
	__u64 list;
	__u64 index;
	enum backend_kind kind;
	__u32 pad;
};

struct backend {
	addr_t addr;
	__u64 id;  // a key that is in zaroz_live for as long as the backend exists
	__u64 run; // a key that is in zaroz_live for as long as the backend's process runs
	__u64 owner;
	__u16 port;
	bool full; // of a MEMBER
	__u8 pad[5];
};

GROWING_MAP(backends, HASH, struct backend_key, struct backend, 262144, BPF_F_NO_PREALLOC);

enum role {
	NODE,	    // an address of this node
	PEER,	    // an address of another agent's node
	ADVERTISED, // with a port: a unit on this node that other nodes take to be in the set
};

struct address_key {
	addr_t addr;
	enum role role;
	__u16 port;
	__u8 protocol;
	__u8 pad;
} __aligned(8);

struct address {
	__u64 owner;
	__u64 unit; // of an ADVERTISED address
};

MAP(zaroz_addresses, HASH, struct address_key, struct address, 32768, BPF_F_NO_PREALLOC);

struct range {
	__u32 bits; // the prefix length, counted from the start of pad
	__u32 pad;
	__u64 list;
	addr_t addr;
};

// The lists of the ranges in which a node's addresses have node ports. Every other list is a route's source ranges.
#define NODE_PORT_RANGES(addr) (addr_is_ipv4(addr) ? 4 : 6)

MAP(zaroz_ranges, LPM_TRIE, struct range, __u64, 65536, BPF_F_NO_PREALLOC);

static __always_inline bool address_is(const __u8 *addr, enum role role)
{
	struct address_key key = {.role = role};

	addr_copy(key.addr, addr);
	return bpf_map_lookup_elem(&zaroz_addresses, &key);
}

static __always_inline bool in_ranges(__u64 list, const __u8 *addr)
{
	struct range key = {.bits = 8 * (sizeof(key) - sizeof(key.bits)), .list = list};

	addr_copy(key.addr, addr);
	return bpf_map_lookup_elem(&zaroz_ranges, &key);
}

// These two are functions of their own so that their keys take no room in their callers' frames.

VERIFIED_ONCE int is_from_peer(const struct tuple *t)
{
	return t && address_is(t->src, PEER);
}

VERIFIED_ONCE int is_from_ranges(const struct tuple *t, __u64 list)
{
	return t && in_ranges(list, t->src);
}

static __always_inline struct slots *in_set(void)
{
	return bpf_map_lookup_elem(&zaroz_in_set, &only_key);
}

static __always_inline bool slot_in_set(__u64 slot)
{
	struct slots *set = in_set();

	return set && set->bits[slot / 64 % (MAX_UNITS / 64)] >> slot % 64 & 1;
}

// The kernel reuses the memory of a replaced hash entry at once, even while a program still reads it.
// So route_read and backend_read accept a copy only if a second lookup agrees with it.
static __always_inline bool route_read(const struct endpoint *key, struct route *route)
{
	for (int try = 0; try < 3; try++) {
		struct service *s = growing_lookup(services, key);
		if (!s)
			return false;
		*route = s->route;
		s = growing_lookup(services, key);
		if (s && mem_equal(route, &s->route, sizeof(*route)))
			return true;
	}
	return false;
}

VERIFIED_ONCE int backend_read(__u64 list, enum backend_kind kind, __u64 index, struct backend *to)
{
	struct backend_key key = {.list = list, .index = index, .kind = kind};
	struct backend *b = growing_lookup(backends, &key);

	if (!b || !to)
		return false;
	*to = *b;
	b = growing_lookup(backends, &key);
	return b && mem_equal(to, b, sizeof(*to));
}

// route_find reports whether a tuple's destination is one of our frontends, and copies its route.
VERIFIED_ONCE int route_find(const struct tuple *t, struct route *route)
{
	if (!t || !route)
		return false;

	struct endpoint key = {.port = t->dport, .protocol = t->protocol};

	addr_any(key.addr, t->dst);
	if (addr_equal(key.addr, t->dst))
		return false;
	addr_copy(key.addr, t->dst);
	if (route_read(&key, route))
		return true;

	addr_any(key.addr, t->dst);
	return route_read(&key, route) && address_is(t->dst, NODE) &&
	       (route->kind != NODE_PORT || in_ranges(NODE_PORT_RANGES(t->dst), t->dst));
}
