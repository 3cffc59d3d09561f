// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Picks the backend of a new flow, at random among those in the set or by client affinity.
#pragma once

#include "affinity.h"
#include "config.h"

// A flow that other nodes keep sending back is refused after so many tries.
#define MAX_TRIES 32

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

#define PICKED_NONE -2
#define PICKED_REMOTE -1

// The pick functions return a local unit's slot or one of the values above. A flow that was sent back tries the
// backend after its last one, so that it meets each of them in turn.
VERIFIED_ONCE int pick_at_random(const struct route *route, const struct flow *f, struct backend *b)
{
	if (!route || !f)
		return PICKED_NONE;

	__u32 local = group_size(route->group);
	__u32 remote = route->local_only || (local && !route->spread) ? 0 : route->remotes;

	if (f->tries > remote || f->tries >= MAX_TRIES)
		remote = 0;
	if (!local && !remote)
		return PICKED_NONE;

	__u32 n = (f->draw + f->tries) % (local + remote);

	if (n >= local)
		return backend_read(route->list, REMOTE, n - local, b) ? PICKED_REMOTE : PICKED_NONE;

	int slot = group_slot(route->group, n);

	// A unit has left the set since it was counted. Others may still be in it, so take the first.
	if (slot < 0)
		slot = group_slot(route->group, 0);
	return slot >= 0 && backend_read(route->group, LOCAL, slot, b) ? slot : PICKED_NONE;
}

// pick_by_affinity gives a flow its client's unit and a seat there, if the unit is in the set or has a live flow
// of the client. f->backend is the one that has just sent the flow back, if any.
VERIFIED_ONCE int pick_by_affinity(const struct tuple *key, const struct route *route, struct flow *f, struct backend *b)
{
	if (!key || !route || !f || !b)
		return PICKED_NONE;

	struct client client = client_of(key, route->service);
	struct affinity *a = growing_lookup(affinity, &client);
	__u32 now = now_seconds();

	if (!a || f->tries >= MAX_TRIES)
		return PICKED_NONE;

	int slot = a->slot;
	bool found = slot >= 0 ? backend_read(route->group, LOCAL, slot, b) :
				 !route->local_only && backend_read(route->list, MEMBER, a->id, b);

	if (!found || b->id != a->id)
		return PICKED_NONE;

	bool live = a->run == b->run && has_live_flow(a, now);

	if (slot >= 0 ? slot_in_set(slot) : !b->full && b->id != f->backend) {
		f->seat = seat_find(a, 0, now);
		return live || a->expires >= now ? slot : PICKED_NONE;
	}
	f->seat = seat_find(a, SEATS, now);
	// Another node's address stands for many clients.
	return live && f->seat != NO_SEAT && !is_from_peer(key) ? slot : PICKED_NONE;
}

// remember_pick makes a backend the client's, and reports whether it was already.
VERIFIED_ONCE int remember_pick(const struct tuple *key, const struct route *route, const struct backend *b, int slot)
{
	if (!key || !route || !b)
		return false;

	struct client client = client_of(key, route->service);
	struct affinity *a = growing_lookup(affinity, &client);
	struct affinity next = {b->id, b->run, slot, now_seconds() + route->affinity};

	if (a && a->run == b->run) {
		a->expires = next.expires;
		return true;
	}
	growing_lru_update(affinity, &client, &next, BPF_ANY);
	return false;
}

// pick gives f a unit, and reports whether there is one. The caller sets f's draw and tries.
VERIFIED_ONCE int pick(const struct tuple *key, const struct route *route, struct flow *f)
{
	if (!key || !route || !f)
		return false;

	struct backend b = {};
	int picked = route->service ? pick_by_affinity(key, route, f, &b) : PICKED_NONE;

	// A try fails if the agent is just changing the entry that it hits.
	for (int try = 0; try < 4 && picked == PICKED_NONE; try++) {
		f->seat = NO_SEAT;
		if (route->kind != PUBLIC_PORT)
			picked = pick_at_random(route, f, &b);
		else if (backend_read(route->group, PUBLIC, 0, &b))
			picked = 0;
	}
	if (picked == PICKED_NONE) {
		COUNT(refused_no_unit);
		return false;
	}
	if (route->service && !remember_pick(key, route, &b, picked))
		f->seat = 0;

	tuple_reverse(&f->twin, key);
	addr_copy(f->twin.src, b.addr);
	f->twin.sport = b.port ?: route->target;
	f->kind = picked == PICKED_REMOTE ? TO_REMOTE : TO_UNIT;
	f->service = route->service;
	// A UDP flow ends with the process. A TCP flow ends with the pod, whose kernel still has to deliver the last
	// bytes or answer with a reset.
	f->backend = key->protocol == IPPROTO_UDP ? b.run : b.id;
	return true;
}
