// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Remembers which unit each flow was given: opens a flow, confirms it, refreshes it and removes it.
#pragma once

#include "affinity.h"

// A flow ends after so many seconds without a packet.
#define TIMEOUT_OPENING 30
#define TIMEOUT_UDP 180
#define TIMEOUT_TCP (24 * 3600)
#define TIMEOUT_HALF_CLOSED 3600

// A connection that has closed counts as its client's live flow for so many seconds, as a login does before a game.
#define LINGER 10

// When a unit on another node has left the Service, a UDP flow to it ends after so many seconds without
// a reply. One that still answers is only cut off from the API server, and keeps its players.
#define UNANSWERED_LIMIT 3

// flow_lookup looks a tuple up in both tables, and may return an entry that has expired. flow_entry does the same for
// a tuple that has to be copied first (see VERIFIED_ONCE).
#define flow_lookup(key) (bpf_map_lookup_elem(&zaroz_flows, key) ?: growing_lookup(new_flows, key))
#define flow_entry(key) ({ struct tuple k = *(key); (struct flow *)flow_lookup(&k); })

// flow_behind returns the flow that an entry for replies stands for, unless that has ended.
static __always_inline struct flow *flow_behind(struct flow *entry, const struct tuple *reply)
{
	struct flow *f = entry->kind == REPLY ? flow_lookup(&entry->twin) : NULL;

	return f && f->expires >= now_seconds() && tuple_equal(&f->twin, reply) ? f : NULL;
}

// flow_of_reply returns the flow whose replies have this tuple, and copies its key.
static __always_inline struct flow *flow_of_reply(const struct tuple *reply, struct tuple *key)
{
	struct flow *entry = flow_entry(reply);

	if (entry)
		*key = entry->twin;
	return entry ? flow_behind(entry, reply) : NULL;
}

// entry_store writes an entry into the table that it belongs in, or else into zaroz_new_flows. A confirmed flow's
// copy stays there until the agent sweeps it, because a packet on another CPU may be between its two lookups.
static __always_inline long entry_store(const struct tuple *key, const struct flow *f, __u64 flags)
{
	if (f->confirmed) {
		if (!bpf_map_update_elem(&zaroz_flows, key, f, flags))
			return 0;
		COUNT(table_full);
	}
	return growing_lru_update(new_flows, key, f, flags);
}

// flow_store adds a flow to the table that it belongs in, unless it is there.
VERIFIED_ONCE int flow_store(const struct tuple *key, const struct flow *f)
{
	if (!key || !f)
		return -EINVAL;

	struct tuple k = *key;
	struct flow value = *f;

	return value.confirmed && bpf_map_lookup_elem(&zaroz_flows, &k) ? -EEXIST : entry_store(&k, &value, BPF_NOEXIST);
}

static __always_inline void flow_delete(const struct tuple *key)
{
	growing_delete(new_flows, key);
	bpf_map_delete_elem(&zaroz_flows, key);
}

// flow_add_reply lets f's replies find it. A client may reach one unit through two addresses, and the replies then
// look alike. A socket's go to the flow that it used last. Netfilter gives the second flow of packets another port.
VERIFIED_ONCE int flow_add_reply(const struct tuple *key, const struct flow *f)
{
	if (!key || !f)
		return 0;

	struct tuple twin = f->twin;
	struct flow *old = flow_lookup(&twin);

	if (old && !tuple_equal(&old->twin, key) && !key->socket && flow_behind(old, &twin))
		return 0;
	if (!old || (f->confirmed && !old->confirmed))
		return entry_store(&twin, &(struct flow){.twin = *key, .kind = REPLY, .confirmed = f->confirmed}, BPF_ANY);
	if (!tuple_equal(&old->twin, key))
		old->twin = *key;
	return 0;
}

// flow_remove removes a flow, whose seat stays taken for the given number of seconds.
VERIFIED_ONCE int flow_remove(const struct tuple *key, __u32 linger)
{
	if (!key)
		return 0;

	struct tuple k = *key;
	struct flow *f = flow_lookup(&k);

	if (!f)
		return 0;

	struct flow *reply = flow_lookup(&f->twin);

	if (f->expires >= now_seconds())
		seat_hold(key, f, linger ? now_seconds() + linger : 0);
	if (reply && tuple_equal(&reply->twin, &k))
		flow_delete(&f->twin);
	flow_delete(&k);
	return 0;
}

static __always_inline void flow_refresh(const struct tuple *key, struct flow *f, __u32 now)
{
	__u32 timeout = TIMEOUT_OPENING;

	if (f->closed == BOTH_SIDES)
		timeout = LINGER;
	else if (key->protocol == IPPROTO_UDP && f->answered)
		timeout = TIMEOUT_UDP;
	else if (f->confirmed)
		timeout = f->closed ? TIMEOUT_HALF_CLOSED : TIMEOUT_TCP;
	if (f->expires != now + timeout) {
		f->expires = now + timeout;
		seat_hold(key, f, f->closed ? now + LINGER : f->expires);
	}
}

// flow_close records that sides have closed a connection. Conntrack sees it to its end, unless replies pass it by.
VERIFIED_ONCE int flow_close(const struct tuple *key, struct flow *f, enum sides sides)
{
	if (!key || !f)
		return 0;
	f->closed |= sides;
	if (f->closed == BOTH_SIDES && !f->strays)
		return flow_remove(key, LINGER);
	flow_refresh(key, f, now_seconds());
	return 0;
}

// flow_replied records a packet from the unit. It writes only what changes, since the client's packets may be on
// another CPU.
VERIFIED_ONCE int flow_replied(const struct tuple *key, struct flow *f)
{
	if (!key || !f)
		return 0;
	if (!f->answered || f->asked) {
		f->answered = true;
		f->asked = 0;
	}
	flow_refresh(key, f, now_seconds());
	return 0;
}

// flow_asked records a packet from the client. It may move the flow, so f must not be changed afterwards.
VERIFIED_ONCE int flow_asked(const struct tuple *key, struct flow *f)
{
	if (!key || !f)
		return 0;
	f->seen = now_seconds();
	f->asked = f->asked ?: f->seen;
	// One answer does not confirm a flow, since servers answer a flood too.
	f->confirmed = f->answered;
	flow_refresh(key, f, f->seen);
	// Until a relayed flow is answered, nothing says which port netfilter has given it.
	if (f->confirmed || f->kind == TO_UNIT || key->socket)
		flow_add_reply(key, f);
	if (f->confirmed)
		flow_store(key, f);
	return 0;
}

// flow_is_current reports whether flow_asked would change nothing. On a busy flow that holds for all but one
// packet a second.
static __always_inline bool flow_is_current(const struct flow *f, __u32 now)
{
	return f->seen == now && f->confirmed;
}

// flow_has_lost_unit reports whether a flow needs a new pick. If a remote unit's address is listed again, whoever
// answers there is another unit. A TCP connection to a remote unit finds out by itself.
static __always_inline bool flow_has_lost_unit(const struct flow *f, __u32 now)
{
	if (f->kind == TO_UNIT)
		return !is_live(f->backend);
	return f->twin.protocol == IPPROTO_UDP && !is_live(f->backend) &&
	       ((f->asked && now - f->asked >= UNANSWERED_LIMIT) || is_live(f->backend >> REMOTE_UNIT_BITS));
}

// flow_open adds a flow that has been given a unit. If that fails, another CPU has opened the same flow.
static __always_inline void flow_open(const struct tuple *key, struct flow *f)
{
	f->expires = now_seconds() + TIMEOUT_OPENING;
	if (!flow_store(key, f))
		seat_hold(key, f, f->expires);
}
