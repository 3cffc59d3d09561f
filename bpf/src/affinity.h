// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Remembers each client's unit under session affinity, and which flows the client has there.
#pragma once

#include "flow_table.h"

// A flow takes one of the first four seats if its unit is in the set, and one of the other four if it is full.
// A client that finds none of the first free gets in without one.
#define SEATS 4
#define NO_SEAT (2 * SEATS)

struct client {
	addr_t addr;
	__u64 service;
};

struct affinity {
	__u64 id, run; // of the backend
	__s32 slot;    // -1 unless the backend is local
	__u32 expires;
	__u32 taken[2 * SEATS];	  // until when
	bool admitted[2 * SEATS]; // The unit is known to have that seat's flow.
};

GROWING_MAP(affinity, LRU_HASH, struct client, struct affinity, 32768, 0);

// All sockets of a network namespace are one client.
static __always_inline struct client client_of(const struct tuple *key, __u64 service)
{
	struct client client = {.service = service};

	addr_copy(client.addr, key->src);
	if (key->socket)
		LONGS(client.addr)[1] = 0;
	return client;
}

static __always_inline __u32 seat_find(const struct affinity *a, __u32 first, __u32 now)
{
	for (__u32 seat = first; seat < first + SEATS; seat++)
		if (a->taken[seat] < now)
			return seat;
	return NO_SEAT;
}

VERIFIED_ONCE int has_live_flow(const struct affinity *a, __u32 now)
{
	for (int seat = 0; a && seat < 2 * SEATS; seat++)
		if (a->admitted[seat] && a->taken[seat] >= now)
			return true;
	return false;
}

// seat_hold keeps a flow's seat until the given time, unless the client has moved on to another unit.
VERIFIED_ONCE int seat_hold(const struct tuple *key, const struct flow *f, __u32 until)
{
	if (!key || !f || !f->service)
		return 0;

	struct client client = client_of(key, f->service);
	struct affinity *a = growing_lookup(affinity, &client);
	__u64 seat = f->seat;

	barrier_on(seat);
	if (a && seat < NO_SEAT && (a->id == f->backend || a->run == f->backend)) {
		a->taken[seat] = until;
		a->admitted[seat] = f->kind == TO_UNIT || f->answered;
	}
	return 0;
}
