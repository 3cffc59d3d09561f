// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Tracks connections: opens a flow, gives it a source port, confirms it, refreshes it and removes it.
#pragma once

#include "flow_table.h"

// A flow ends after so many seconds without a packet.
#define TIMEOUT_OPENING 30
#define TIMEOUT_UDP 180
#define TIMEOUT_TCP (24 * 3600)
#define TIMEOUT_HALF_CLOSED 3600
#define TIMEOUT_CLOSED 10
// A relay holds its port for longer than the second node holds the flow. Otherwise the port's next
// user would inherit that flow's unit.
#define TIMEOUT_RELAY_EXTRA 5

// When another node or a unit there has left the Service, a flow to it ends after so many seconds without
// a reply. One that still answers is only cut off from the API server, and keeps its players.
#define UNANSWERED_LIMIT 3

// The source ports that we hand out: below public ports, node ports and the kernel's ephemeral ones.
#define NAT_PORT_MIN 1024
#define NAT_LANES 64
#define NAT_LANE_PORTS 296
#define NAT_TRIES 16

#define TCP_FIN 0x01
#define TCP_SYN 0x02
#define TCP_RST 0x04
#define TCP_ACK 0x10

static __always_inline bool is_nat_port(__u16 port)
{
	return port >= NAT_PORT_MIN && port < NAT_PORT_MIN + NAT_LANES * NAT_LANE_PORTS;
}

// A lane is the NAT ports that are equal modulo NAT_LANES. Under client affinity, all of a client's relayed
// flows use one lane. That is how the second node, which sees only the first one's address, tells clients apart.
static __always_inline __u32 nat_lane(const __u8 *client)
{
	__u32 mix = WORDS(client)[0] ^ WORDS(client)[1] ^ WORDS(client)[2] ^ WORDS(client)[3];

	return bpf_ntohl(mix) * 0x9e3779b1 >> 26;
}

static __always_inline __u16 nat_port(__u32 lane)
{
	return NAT_PORT_MIN + bpf_get_prandom_u32() % NAT_LANE_PORTS * NAT_LANES + lane % NAT_LANES;
}

// flow_entry looks a tuple up in both tables. It may return an entry that has expired.
static __always_inline struct flow *flow_entry(const struct tuple *key)
{
	struct tuple k = *key;

	return bpf_map_lookup_elem(&zaroz_flows, &k) ?: bpf_map_lookup_elem(&zaroz_new_flows, &k);
}

static __always_inline struct flow *flow_twin(const struct tuple *key, const struct flow *f)
{
	struct flow *twin = flow_entry(&f->twin);

	return twin && mem_equal(&twin->twin, key, sizeof(*key)) ? twin : NULL;
}

enum table { NEW_FLOWS = 1, FLOWS = 2, BOTH_TABLES = 3 };

VERIFIED_ONCE int flow_store(enum table table, const struct tuple *key, const struct flow *f, __u64 flags)
{
	if (!key || !f)
		return -EINVAL;

	struct tuple k = *key;
	struct flow value = *f;

	if (table == FLOWS)
		return bpf_map_update_elem(&zaroz_flows, &k, &value, flags);
	return lru_update(&zaroz_new_flows, &k, &value, flags);
}

// flow_add_reply writes the entry for f's replies, unless there is one.
VERIFIED_ONCE int flow_add_reply(const struct tuple *key, const struct flow *f)
{
	if (!key || !f)
		return -EINVAL;

	struct tuple k = f->twin;
	struct flow reply = *f;

	reply.twin = *key;
	reply.reply = true;
	return lru_update(&zaroz_new_flows, &k, &reply, BPF_NOEXIST);
}

static __always_inline void flow_delete(enum table tables, const struct tuple *key)
{
	struct tuple k = *key;

	if (tables & NEW_FLOWS)
		bpf_map_delete_elem(&zaroz_new_flows, &k);
	if (tables & FLOWS)
		bpf_map_delete_elem(&zaroz_flows, &k);
}

VERIFIED_ONCE int flow_remove(const struct tuple *key)
{
	struct flow *f = key ? flow_entry(key) : NULL;

	if (!f)
		return 0;
	if (flow_twin(key, f))
		flow_delete(BOTH_TABLES, &f->twin);
	flow_delete(BOTH_TABLES, key);
	return 0;
}

static __always_inline bool flow_is_closed(const struct flow *a, const struct flow *b)
{
	return a->reset || b->reset || (a->fin && b->fin);
}

static __always_inline bool flow_unanswered(const struct flow *f, const struct flow *reply, __u32 now)
{
	return f->asked > reply->seen && now - f->asked >= UNANSWERED_LIMIT;
}

static __always_inline __u32 flow_timeout(const struct flow *a, const struct flow *b)
{
	if (a->twin.protocol == IPPROTO_UDP)
		return a->answered ? TIMEOUT_UDP : TIMEOUT_OPENING;
	if (flow_is_closed(a, b))
		return TIMEOUT_CLOSED;
	if (!a->confirmed)
		return TIMEOUT_OPENING;
	return a->fin || b->fin ? TIMEOUT_HALF_CLOSED : TIMEOUT_TCP;
}

// flow_promote copies a confirmed flow to zaroz_flows. The entries in zaroz_new_flows stay until the agent
// sweeps them, because a packet on another CPU may be between its two lookups, and must not miss both.
static __always_inline void flow_promote(const struct tuple *key, struct flow *f, struct flow *twin)
{
	int added = flow_store(FLOWS, &f->twin, twin, BPF_NOEXIST);

	if (!added || added == -EEXIST) {
		int err = flow_store(FLOWS, key, f, BPF_NOEXIST);
		if (!err || err == -EEXIST)
			return;
		if (!added)
			flow_delete(FLOWS, &f->twin);
	}
	COUNT(table_full);
}

// flow_demote moves a closed connection back to zaroz_new_flows, where it takes no room from players.
static __always_inline void flow_demote(const struct tuple *key, struct flow *f, struct flow *twin)
{
	if (flow_store(NEW_FLOWS, &f->twin, twin, BPF_ANY) || flow_store(NEW_FLOWS, key, f, BPF_ANY))
		return;
	flow_delete(FLOWS, &f->twin);
	flow_delete(FLOWS, key);
}

// flow_is_current reports whether flow_touch would change nothing for a packet. On a busy flow that
// holds for all but one packet a second.
static __always_inline bool flow_is_current(const struct flow *f, __u8 tcp_flags, __u32 now)
{
	return f->seen == now && (f->confirmed || f->answered == f->reply) && !f->reset &&
	       !(tcp_flags & (TCP_FIN | TCP_RST));
}

// flow_touch records a packet that matched f. It may move the flow, so f must not be used afterwards.
VERIFIED_ONCE int flow_touch(const struct tuple *key, struct flow *f, struct flow *twin, __u32 tcp_flags)
{
	if (!key || !f || !twin)
		return 0;

	bool udp = key->protocol == IPPROTO_UDP;
	__u32 now = now_seconds();

	// Only local packets refresh such a flow. Otherwise the remote side could hold the port for ever.
	if (f->kind == FOREIGN && udp && !f->reply)
		return 0;

	f->seen = now;
	if (f->asked <= twin->seen)
		f->asked = now;
	if (tcp_flags & TCP_FIN)
		f->fin = true;
	if (tcp_flags & TCP_RST)
		f->reset = true;
	else if (f->reply)
		// The backend keeps sending, so it has ignored the reset.
		f->reset = twin->reset = false;

	// One answer does not confirm a flow, since servers answer a flood too.
	if (flow_is_closed(f, twin))
		f->confirmed = twin->confirmed = false;
	else if (f->answered && !(tcp_flags & TCP_SYN) && (!f->reply || now - f->born >= 2))
		f->confirmed = twin->confirmed = true;
	if (f->reply)
		f->answered = twin->answered = true;

	f->expires = now + flow_timeout(f, twin) + (f->kind == TO_NODE ? TIMEOUT_RELAY_EXTRA : 0);
	twin->expires = f->expires;

	if (f->kind == TO_UNIT && key->hook <= EGRESS) {
		const struct tuple *out = f->reply ? key : &f->twin;
		__u32 *until = client_hint(WORDS(out->dst)[3], out->dport);
		if (until)
			*until = now + TIMEOUT_UDP;
	}

	struct tuple k = *key;

	if (f->confirmed && !bpf_map_lookup_elem(&zaroz_flows, &k))
		flow_promote(key, f, twin);
	else if (flow_is_closed(f, twin) && bpf_map_lookup_elem(&zaroz_flows, &k))
		flow_demote(key, f, twin);
	return 0;
}

enum tuple_state { TAKEN, OURS, FREE, STALE };

// reply_tuple_state says who holds the reply tuple that f wants. It is STALE if the holder has expired
// or, with evict, is not confirmed.
VERIFIED_ONCE int reply_tuple_state(const struct tuple *key, const struct flow *f, int evict)
{
	if (!key || !f)
		return TAKEN;

	struct flow *holder = flow_entry(&f->twin);

	if (!holder)
		return FREE;
	if (holder->expires < f->born)
		return STALE;
	if (mem_equal(&holder->twin, key, sizeof(*key)))
		return OURS;
	return evict && !holder->confirmed ? STALE : TAKEN;
}

// flow_try_port makes one attempt to add f's reply entry. The first attempt uses f's port, and later ones
// other ports of its lane, then any port. The last ones may evict an unconfirmed flow.
VERIFIED_ONCE int flow_try_port(const struct tuple *key, struct flow *f, int try)
{
	if (!f)
		return false;
	if (try)
		f->twin.dport = nat_port(try < NAT_TRIES ? f->twin.dport : bpf_get_prandom_u32());

	enum tuple_state state = reply_tuple_state(key, f, try >= 2 * NAT_TRIES);

	if (state == STALE)
		flow_remove(&f->twin);
	return state == OURS || (state != TAKEN && !flow_add_reply(key, f));
}

// A plan describes a flow that is to be opened. Planning and opening are separate calls, because nested
// ones would exceed the 512 bytes of stack.
struct plan {
	struct tuple reply;
	__u64 backend;
	enum flow_kind kind;
};

// flow_open adds a flow. If another has its reply tuple, it changes the port that replies go to.
VERIFIED_ONCE int flow_open(const struct tuple *key, const struct plan *plan, __u32 syn)
{
	if (!key || !plan)
		return false;

	struct flow f = {.twin = plan->reply, .backend = plan->backend, .kind = plan->kind, .syn = syn};
	int try = 0;

	f.born = now_seconds();
	f.expires = f.born + TIMEOUT_OPENING;
	while (!flow_try_port(key, &f, try))
		if (++try == 3 * NAT_TRIES || f.kind == FOREIGN)
			return false;
	if (!flow_store(NEW_FLOWS, key, &f, BPF_NOEXIST))
		return true;

	// Another CPU has opened the same flow.
	struct flow *winner = flow_entry(key);

	if (!winner || !mem_equal(&winner->twin, &f.twin, sizeof(f.twin)))
		flow_delete(NEW_FLOWS, &f.twin);
	return winner != NULL;
}
