// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Picks the backend of a new flow, at random among those in the set or by client affinity.
#pragma once

#include "config.h"

// A client is whoever a backend is picked for, and the key of its affinity.
struct client {
	addr_t addr; // or the cookie of a socket's network namespace
	__u64 list;
	__u32 lane; // one more than the NAT lane of a relayed flow, else 0
	// The backends that it may get besides local units: REMOTE or RELAY ones, or with LOCAL, none.
	enum backend_kind reach;
};

struct affinity {
	__u64 backend;
	__s32 slot; // -1 unless the backend is local
	__u32 expires;
};

MAP(zaroz_affinity, LRU_HASH, struct client, struct affinity, 32768, 0);

static __always_inline struct slots *in_set(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&zaroz_in_set, &zero);
}

VERIFIED_ONCE int group_size(__u64 group)
{
	struct slots *members = bpf_map_lookup_elem(&zaroz_groups, &group), *set = in_set();
	int n = 0;

	if (!members || !set)
		return 0;
	for (int i = 0; i < MAX_UNITS / 64; i++)
		n += __builtin_popcountll(members->bits[i] & set->bits[i]);
	return n;
}

VERIFIED_ONCE int nth_bit(__u64 bits, __u32 n)
{
	int at = 0;

	for (int width = 32; width; width /= 2) {
		__u32 below = __builtin_popcountll(bits >> at & ((1ULL << width) - 1));
		if (n >= below) {
			n -= below;
			at += width;
		}
	}
	return at;
}

// group_slot returns the slot of the group's nth unit in the set, or -1.
VERIFIED_ONCE int group_slot(__u64 group, __u32 n)
{
	struct slots *members = bpf_map_lookup_elem(&zaroz_groups, &group), *set = in_set();

	if (!members || !set)
		return -1;
	for (int i = 0; i < MAX_UNITS / 64; i++) {
		__u64 bits = members->bits[i] & set->bits[i];
		__u32 here = __builtin_popcountll(bits);
		if (n < here)
			return i * 64 + nth_bit(bits, n);
		n -= here;
	}
	return -1;
}

static __always_inline bool slot_in_set(__u64 slot)
{
	struct slots *set = in_set();

	return set && set->bits[slot / 64 % (MAX_UNITS / 64)] >> slot % 64 & 1;
}

#define PICKED_NONE -2
#define PICKED_REMOTE -1

// The pick functions return a local unit's slot or one of the values above.
VERIFIED_ONCE int pick_at_random(const struct route *route, enum backend_kind reach, struct backend *b)
{
	if (!route)
		return PICKED_NONE;

	__u32 local = group_size(route->group), others = 0;

	if (reach == REMOTE)
		others = route->remotes;
	else if (reach == RELAY && !local)
		others = route->relays;
	if (!local && !others)
		return PICKED_NONE;

	__u32 n = bpf_get_prandom_u32() % (local + others);

	if (n >= local)
		return backend_read(route->list, reach, n - local, b) ? PICKED_REMOTE : PICKED_NONE;

	int slot = group_slot(route->group, n);

	// A unit has left the set since it was counted. Others may still be in it, so take the first.
	if (slot < 0)
		slot = group_slot(route->group, 0);
	return slot >= 0 && backend_read(route->group, LOCAL, slot, b) ? slot : PICKED_NONE;
}

static __always_inline int pick_by_affinity(const struct route *route, const struct client *client,
					    struct backend *b)
{
	struct affinity *last = bpf_map_lookup_elem(&zaroz_affinity, client);

	if (!last || last->expires < now_seconds())
		return PICKED_NONE;

	int slot = last->slot;

	if (slot < 0)
		return backend_read(route->list, MEMBER, last->backend, b) ? PICKED_REMOTE : PICKED_NONE;
	if (slot_in_set(slot) && backend_read(route->group, LOCAL, slot, b) && b->id == last->backend)
		return slot;
	return PICKED_NONE;
}

VERIFIED_ONCE int pick(const struct route *route, const struct client *who, struct backend *b)
{
	int picked = PICKED_NONE;

	if (!route || !who || !b)
		return picked;

	struct client client = *who;

	client.list = route->list;
	if (route->affinity)
		picked = pick_by_affinity(route, &client, b);
	// A try fails if the agent is just changing the entry that it hits.
	for (int try = 0; try < 4 && picked == PICKED_NONE; try++) {
		if (route->kind != PUBLIC_PORT)
			picked = pick_at_random(route, client.reach, b);
		else if (backend_read(route->group, PUBLIC, 0, b))
			picked = 0;
	}
	if (picked == PICKED_NONE) {
		COUNT(refused_no_unit);
		return picked;
	}

	if (!b->port)
		b->port = route->target;
	if (route->affinity) {
		struct affinity next = {b->id, picked, now_seconds() + route->affinity};
		lru_update(&zaroz_affinity, &client, &next, BPF_ANY);
	}
	return picked;
}

// backend_live_key returns the key in zaroz_live whose removal ends a flow. A UDP flow ends with the process.
// A TCP flow ends with the pod, whose kernel still has to deliver the last bytes or answer with a reset.
static __always_inline __u64 backend_live_key(const struct backend *b, __u8 protocol)
{
	return protocol == IPPROTO_UDP ? b->run : b->id;
}
