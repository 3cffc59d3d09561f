// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The tc programs on the node's uplinks. They balance, translate and relay the traffic from outside.
#pragma once

#include "deliver.h"
#include "netfilter.h"
#include "pick.h"

#include <linux/if_packet.h>

// What is to be done with a packet.
enum action { PASS, TRANSLATE, REFUSE, DISCARD, OPEN, UNKNOWN };

static __always_inline bool opens_flow(const struct packet *p)
{
	return p->tuple.protocol == IPPROTO_UDP ||
	       (p->tcp_flags & (TCP_SYN | TCP_ACK | TCP_RST | TCP_FIN)) == TCP_SYN;
}

static __always_inline enum action action_of(const struct tuple *key, const struct flow *f, struct verdict *v)
{
	verdict_of(v, f);
	return f->kind >= DIRECT && v->to.sport == key->sport && v->to.dport == key->dport ? PASS : TRANSLATE;
}

// handle_flow handles a packet that has the given tuple, or returns UNKNOWN if no flow does.
VERIFIED_ONCE int handle_flow(const struct packet *p, const struct tuple *key, struct verdict *v)
{
	struct flow *f = p && key && v ? flow_entry(key) : NULL;

	if (!f)
		return UNKNOWN;

	__u32 now = now_seconds();
	bool syn = key->protocol == IPPROTO_TCP && opens_flow(p) && !f->reply;
	bool gone = f->kind == TO_UNIT && !f->reply && !is_live(f->backend);

	if (!gone && !syn && flow_is_current(f, p->tcp_flags, now))
		return action_of(key, f, v);

	struct flow *twin = flow_twin(key, f);

	if (!twin || f->expires < now) {
		// A reply entry without its twin may belong to a flow that is just being opened.
		if (!f->reply)
			flow_remove(key);
		return UNKNOWN;
	}
	if (f->kind == TO_NODE && !f->reply && flow_unanswered(f, twin, now))
		gone = !is_live(f->backend);
	// Any SYN but a repeat of the first is a new connection from a reused port.
	if (gone || (syn && (p->seq != f->syn || f->fin || f->reset || twin->reset))) {
		flow_remove(key);
		if (opens_flow(p))
			return UNKNOWN;
		COUNT(refused_unit_gone);
		return REFUSE;
	}
	if (f->kind == TO_NODE && f->reply && !f->answered && p->tcp_flags & TCP_RST)
		COUNT(refused_by_peer);

	enum action action = action_of(key, f, v);

	flow_touch(key, f, twin, p->tcp_flags);
	return action;
}

// pick_for_incoming picks a backend for a new flow from outside, and reports whether there is one.
static __always_inline bool pick_for_incoming(const struct tuple *t, const struct route *route, struct plan *plan)
{
	struct client client = {.reach = RELAY};
	struct backend backend = {};

	addr_any(client.addr, t->src);

	struct address *source = route->local_only ? NULL : address_lookup(client.addr, RELAY_SOURCE);

	if (!source)
		client.reach = LOCAL;
	// A flow that another node has relayed to us is never relayed again.
	if (route->kind == NODE_PORT && is_nat_port(t->sport) && address_lookup(t->src, PEER)) {
		client.reach = LOCAL;
		client.lane = 1 + t->sport % NAT_LANES;
	}
	addr_copy(client.addr, t->src);

	int picked = pick(route, &client, &backend);

	if (picked == PICKED_NONE)
		return false;
	plan->kind = TO_UNIT;
	plan->backend = backend_live_key(&backend, t->protocol);
	addr_copy(plan->reply.src, backend.addr);
	plan->reply.sport = backend.port;
	if (picked == PICKED_REMOTE && source) {
		plan->kind = TO_NODE;
		plan->reply.hook = INGRESS;
		addr_copy(plan->reply.dst, source->addr);
		plan->reply.dport = nat_port(route->affinity ? nat_lane(t->src) : bpf_get_prandom_u32());
	}
	return true;
}

// Other nodes learn within so many milliseconds that a unit has left the set, unless the API server is down.
#define PROPAGATION_MS 1000

// is_stale_endpoint reports whether a tuple leads to a unit that other nodes still pick, long after it left
// the set. A flow that they have balanced cannot be told from one that is meant for that very unit.
VERIFIED_ONCE int is_stale_endpoint(const struct tuple *t)
{
	if (!t)
		return false;

	struct address_key key = {.role = ADVERTISED, .port = t->dport, .protocol = t->protocol};

	addr_copy(key.addr, t->dst);

	struct address *advertised = bpf_map_lookup_elem(&zaroz_addresses, &key);
	struct unit *unit = advertised ? bpf_map_lookup_elem(&zaroz_units, &advertised->unit) : NULL;
	__u64 left = unit && !unit->addressed ? unit->left_set : 0;

	return left && left + PROPAGATION_MS < bpf_ktime_get_coarse_ns() / 1000000;
}

// plan_incoming decides on an incoming packet that belongs to no flow.
VERIFIED_ONCE int plan_incoming(struct __sk_buff *skb, const struct packet *p, struct plan *plan)
{
	// A TCP packet other than a SYN is left to the kernel, which either knows the connection or resets it.
	if (!p || !plan || !opens_flow(p))
		return PASS;

	const struct tuple *t = &p->tuple;
	struct route route = {};

	*plan = (struct plan){.kind = DIRECT};
	tuple_reverse(&plan->reply, t, EGRESS);
	if (!route_find(t, &route) || route.kind == CLUSTER_IP) {
		struct address *unit = port_uses(t->dport) & USE_TARGET ? address_lookup(t->dst, UNIT) : NULL;
		if (!unit)
			return PASS;
		plan->backend = unit->owner;
		// A UDP packet that conntrack knows may be the answer to a datagram that the unit sent.
		if (is_stale_endpoint(t) && (t->protocol == IPPROTO_TCP || !conntrack_has(skb, t, IPS_CONFIRMED))) {
			COUNT(refused_no_unit);
			return REFUSE;
		}
		return OPEN;
	}

	if (t->protocol == IPPROTO_UDP && conntrack_has(skb, t, IPS_SEEN_REPLY))
		return PASS;
	if (!route_allows(&route, t->src)) {
		COUNT(dropped_source_range);
		return DISCARD;
	}
	return pick_for_incoming(t, &route, plan) ? OPEN : REFUSE;
}

// plan_outgoing decides on an outgoing packet that belongs to no flow. A host socket or the CNI's masquerading
// may have chosen a source port that we use too. Such a flow is tracked as FOREIGN, so that its replies pass.
VERIFIED_ONCE int plan_outgoing(const struct packet *p, struct plan *plan)
{
	if (!p || !plan || !opens_flow(p))
		return PASS;

	struct route route = {};
	struct tuple back;

	tuple_reverse(&back, &p->tuple, INGRESS);
	if (is_nat_port(back.dport) && port_uses(back.sport) & USE_RELAY) {
		if (!address_lookup(back.src, PEER) || !address_lookup(back.dst, NODE))
			return PASS;
	} else if (back.protocol != IPPROTO_UDP || !(port_uses(back.dport) & USE_OUTSIDE) || !route_find(&back, &route)) {
		return PASS;
	}

	struct flow *holder = flow_entry(&back);

	if (holder && holder->expires >= now_seconds()) {
		if (holder->kind != TO_NODE || !holder->reply)
			return PASS;
		// The other node would take this packet for the relayed player's.
		COUNT(dropped_port_clash);
		return DISCARD;
	}
	flow_remove(&back);
	*plan = (struct plan){.reply = p->tuple, .kind = FOREIGN};
	return OPEN;
}

// handle_icmp_error translates the quote in an ICMP error about one of our flows.
VERIFIED_ONCE int handle_icmp_error(struct __sk_buff *skb, const struct packet *p, struct verdict *v)
{
	if (!p || !v)
		return PASS;

	struct packet quote = {.l3 = p->l4 + sizeof(struct icmp), .ipv6 = p->ipv6, .quoted = true};
	struct tuple key;

	if (!parse(skb, &quote) || quote.l4 + sizeof(struct udp) > p->end)
		return PASS;
	// The error travels against the packet that it quotes.
	tuple_reverse(&key, &quote.tuple, p->tuple.hook);

	struct flow *f = flow_entry(&key);

	if (!f || f->expires < now_seconds() || !mem_equal(key.dst, p->tuple.dst, sizeof(addr_t)) ||
	    action_of(&key, f, v) == PASS)
		return PASS;
	if (rewrite_quote(skb, p, &quote, &f->twin)) {
		COUNT(dropped_no_memory);
		return DISCARD;
	}
	// A router on the client's side keeps its own address.
	if (mem_equal(v->to.src, key.src, sizeof(addr_t)))
		addr_copy(v->to.src, p->tuple.src);
	// The other node has filled up, or has lost the unit. The client's next packet is a new flow.
	if (f->kind == TO_NODE && f->reply && p->port_unreachable && mem_equal(key.src, p->tuple.src, sizeof(addr_t))) {
		COUNT(refused_by_peer);
		flow_remove(&key);
	}
	return TRANSLATE;
}

static __always_inline bool may_be_masqueraded(struct __sk_buff *skb, __be32 dst_tail, __u16 dport)
{
	__u32 *until = have_conntrack && skb->ingress_ifindex ? client_hint(dst_tail, dport) : NULL;

	return until && *until && *until >= now_seconds();
}

static __always_inline bool ports_are_ours(__u16 local, __u16 remote)
{
	return port_uses(local) & (USE_OUTSIDE | USE_TARGET) || (is_nat_port(local) && port_uses(remote) & USE_RELAY);
}

// is_unrelated recognises most of other people's traffic without calling a helper.
static __always_inline bool is_unrelated(struct __sk_buff *skb, enum hook hook)
{
	void *l3 = (void *)(long)skb->data + ETH_HLEN, *end = (void *)(long)skb->data_end;
	struct udp *l4;
	__be32 dst_tail;
	__u8 protocol;

	if (skb->protocol == bpf_htons(ETH_P_IP)) {
		struct iphdr *ip = l3;
		l4 = (void *)(ip + 1);
		if ((void *)(l4 + 1) > end || ip->ihl != 5 || ip->frag_off & bpf_htons(IP_MORE_FRAGMENTS | IP_FRAGMENT_OFFSET))
			return false;
		protocol = ip->protocol;
		dst_tail = ip->daddr;
	} else if (skb->protocol == bpf_htons(ETH_P_IPV6)) {
		struct ipv6hdr *ip = l3;
		l4 = (void *)(ip + 1);
		if ((void *)(l4 + 1) > end)
			return false;
		protocol = ip->nexthdr;
		dst_tail = WORDS(&ip->daddr)[3];
	} else {
		return true;
	}
	if (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP)
		return false;

	__u16 sport = bpf_ntohs(l4->sport), dport = bpf_ntohs(l4->dport);

	if (hook == INGRESS)
		return !ports_are_ours(dport, sport);
	return !ports_are_ours(sport, dport) && !may_be_masqueraded(skb, dst_tail, dport);
}

// A union saves stack: the plan and the verdict are never live together.
union scratch {
	struct plan plan;
	struct verdict verdict;
};

static __always_inline enum action decide_incoming(struct __sk_buff *skb, const struct packet *p, union scratch *s)
{
	enum action action = handle_flow(p, &p->tuple, &s->verdict);

	if (action != UNKNOWN)
		return action;
	action = plan_incoming(skb, p, &s->plan);
	if (action != OPEN)
		return action;

	enum flow_kind kind = s->plan.kind;

	if (!flow_open(&p->tuple, &s->plan, p->seq)) {
		if (kind == DIRECT)
			return PASS;
		COUNT(refused_no_port);
		return REFUSE;
	}
	if (kind == TO_NODE)
		COUNT(new_relayed);
	else if (kind == TO_UNIT)
		COUNT(new_local);
	action = handle_flow(p, &p->tuple, &s->verdict);
	if (action != UNKNOWN)
		return action;
	// The unit went away just now. The packet must not fall through to kube-proxy.
	COUNT(refused_unit_gone);
	return REFUSE;
}

VERIFIED_ONCE int handle_masqueraded(struct __sk_buff *skb, const struct packet *p, struct verdict *v)
{
	if (!p || !v || !may_be_masqueraded(skb, WORDS(p->tuple.dst)[3], p->tuple.dport))
		return UNKNOWN;

	struct tuple key = p->tuple;
	struct flow *f = unmasquerade(skb, &key) ? flow_entry(&key) : NULL;

	if (!f)
		return UNKNOWN;
	verdict_of(v, f);
	flow_touch(&key, f, flow_twin(&key, f), p->tcp_flags);
	return TRANSLATE;
}

static __always_inline enum action decide_outgoing(struct __sk_buff *skb, struct packet *p, union scratch *s)
{
	// A packet whose ports are not ours is here only because it may be masqueraded.
	enum action action = ports_are_ours(p->tuple.sport, p->tuple.dport) ? handle_flow(p, &p->tuple, &s->verdict) : UNKNOWN;

	if (action == UNKNOWN)
		action = handle_masqueraded(skb, p, &s->verdict);
	if (action == UNKNOWN)
		action = plan_outgoing(p, &s->plan);
	if (action != OPEN)
		return action;
	tuple_reverse(&p->tuple, &s->plan.reply, INGRESS);
	flow_open(&p->tuple, &s->plan, 0);
	return PASS;
}

static __always_inline int handle_packet(struct __sk_buff *skb, enum hook hook)
{
	// A tagged packet is for the VLAN's own link, which is an uplink of its own.
	if (is_unrelated(skb, hook) || (skb->vlan_present && skb->vlan_tci & 0xfff))
		return NEXT;

	struct packet p = {.tuple.hook = hook, .l3 = ETH_HLEN, .ipv6 = skb->protocol == bpf_htons(ETH_P_IPV6)};
	union scratch s = {};
	enum action action;

	if (!parse(skb, &p))
		return NEXT;
	// A recent datagram may have had the same id, and its verdict must not apply to this one.
	if (p.fragment == FIRST_FRAGMENT)
		fragment_verdict_store(&p, NULL);

	if (p.fragment == LATER_FRAGMENT)
		action = fragment_verdict_find(&p, &s.verdict) ? TRANSLATE : PASS;
	else if (is_icmp(&p))
		action = handle_icmp_error(skb, &p, &s.verdict);
	else
		action = hook == INGRESS ? decide_incoming(skb, &p, &s) : decide_outgoing(skb, &p, &s);

	if (action == PASS)
		return NEXT;
	if (action == DISCARD)
		return DROP;
	if (hook == EGRESS) {
		s.verdict.relay = false;
		return deliver(skb, &p, &s.verdict);
	}
	return action == REFUSE ? refuse(skb, &p) : deliver(skb, &p, &s.verdict);
}

SEC("tc")
int zaroz_ingress(struct __sk_buff *skb)
{
	return skb->pkt_type == PACKET_HOST ? handle_packet(skb, INGRESS) : NEXT;
}

SEC("tc")
int zaroz_egress(struct __sk_buff *skb)
{
	if (skb->tc_index != ALREADY_HANDLED)
		return handle_packet(skb, EGRESS);
	skb->tc_index = 0;
	return NEXT;
}
