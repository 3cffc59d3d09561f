// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The tc program for incoming packets. It picks a unit for each new flow from outside, and tags the flow's packets
// for netfilter, which translates them. It also keeps other nodes' new flows from a full unit.
#pragma once

#include "conntrack.h"
#include "flow.h"
#include "pick.h"
#include "rewrite.h"
#include "shortcut.h"

// Other nodes learn within so many milliseconds that a unit has left the set, unless the API server is down.
#define PROPAGATION_MS 1000

// Calico lets no pod send to this UDP port, so a flow must not come from it.
#define VXLAN_PORT 4789

// So many relayed flows keep their clients' ports: 1,000 at once, and then 50 a second. A flood could otherwise fill
// a long run of ports, in which netfilter would give up looking for a free one.
#define KEPT_PORT_MS 20
#define KEPT_PORT_BURST 1000

static __s64 next_kept_port_ms;

// is_stale_endpoint reports whether a tuple leads to a unit that other nodes still pick, long after it left
// the set. A flow that their pods have balanced cannot be told from one that is meant for that very unit.
static __always_inline bool is_stale_endpoint(const struct tuple *t)
{
	struct address_key key = {.role = ADVERTISED, .port = t->dport, .protocol = t->protocol};

	addr_copy(key.addr, t->dst);

	struct address *advertised = bpf_map_lookup_elem(&zaroz_addresses, &key);
	struct unit *unit = advertised ? bpf_map_lookup_elem(&zaroz_units, &advertised->unit) : NULL;
	__u64 left = unit && !unit->addressed ? unit->left_set : 0;

	return left && left + PROPAGATION_MS < bpf_ktime_get_coarse_ns() / 1000000;
}

// is_closed_target reports whether a tuple leads to a unit of this node that is out of the set, or gone.
static __always_inline bool is_closed_target(const struct tuple *t)
{
	struct target *target = target_find(t->dst, t->dport);

	if (!target || !target->unit)
		return false;

	struct unit *unit = bpf_map_lookup_elem(&zaroz_units, &target->unit);

	return !unit || !slot_in_set(unit->slot);
}

// guard_unit decides on a packet that may open a flow to a unit's own address, and returns a tc verdict.
VERIFIED_ONCE int guard_unit(struct __sk_buff *skb, const struct packet *p)
{
	if (!p || has_hops(p, HOPS_PLAYER))
		return NEXT;

	const struct tuple *t = &p->tuple;
	struct tuple back = {};
	// Anybody can reach a unit that has the node's own address, and we send packets back only to nodes.
	bool offer = has_hops(p, HOPS_OFFER) && (!address_is(t->dst, NODE) || is_from_peer(t));

	if (!(offer ? is_closed_target(t) : is_stale_endpoint(t)))
		return NEXT;
	// A SYN is a new flow whatever conntrack remembers, unless it is our own and has been sent back.
	if (conntrack_read(skb, t, &back) >= (t->protocol == IPPROTO_UDP ? UNANSWERED : ANSWER))
		return NEXT;
	COUNT(refused_no_unit);
	skb->priority = TAG_REFUSE;
	if (!offer)
		return NEXT;
	// To the first node this looks like a reply. Its egress program turns the packet round again, for another pick.
	tuple_reverse(&back, t);
	set_hop_limit(skb, p, p->hop_limit - 1);
	return send_as(skb, p, &back, BACK_OUT);
}

// began_elsewhere reports whether a datagram belongs to a flow that only conntrack knows. kube-proxy may have taken
// it before the agent knew the Service, a flood may have evicted it, or the node may have begun it from this port.
VERIFIED_ONCE int began_elsewhere(struct __sk_buff *skb, const struct tuple *t, enum service_kind kind)
{
	if (!t)
		return false;

	struct tuple reply = {};
	enum tracking tracking = conntrack_read(skb, t, &reply);
	struct target *sender = tracking == MOVED_ANSWER ? target_find(reply.src, reply.sport) : NULL;

	if (sender && sender->public_udp == t->dport)
		return true;
	// A public port has one unit, so a new pick loses nothing, and the entry may be from the port's last owner.
	if (tracking == ANSWER || (tracking == ANSWERED && (kind != PUBLIC_PORT || reply.sport == t->dport)))
		return true;
	if (tracking != UNTRACKED)
		conntrack_end(skb, t);
	return false;
}

static __always_inline enum tag relay_tag(const struct tuple *t)
{
	__s64 now = bpf_ktime_get_coarse_ns() / 1000000, earliest = now - KEPT_PORT_BURST * KEPT_PORT_MS;

	// From a unit's port, the flow would look like that of a unit on the node's own network.
	if (t->sport == VXLAN_PORT || port_uses(t->sport) & USE_LOCAL || next_kept_port_ms > now)
		return TAG_RELAY_RANDOM;
	next_kept_port_ms = (next_kept_port_ms > earliest ? next_kept_port_ms : earliest) + KEPT_PORT_MS;
	return TAG_RELAY;
}

// tag_flow gives a flow the tag for the unit that was picked, and reports whether netfilter knows that unit.
VERIFIED_ONCE int tag_flow(const struct tuple *t, struct flow *f, int local_only)
{
	struct target *target = t && f ? target_find(f->twin.src, f->twin.sport) : NULL;

	if (!target)
		return false;
	// A unit that is its own client has to see another address, or its replies would never leave its pod.
	if (f->kind == TO_REMOTE || addr_equal(t->src, f->twin.src) || (t->sport == VXLAN_PORT && !local_only))
		f->tag = target->id | relay_tag(t);
	else
		f->tag = target->id | (local_only ? TAG_TRANSLATE : TAG_FORWARD);
	if (f->kind == TO_UNIT)
		COUNT(new_local);
	else if (!f->tries)
		COUNT(new_relayed);
	return true;
}

// balance fills in a new flow to a frontend. It returns false if the flow is not to be stored, and may then tag the packet.
static __always_inline bool balance(struct __sk_buff *skb, const struct tuple *t, const struct route *route, struct flow *f)
{
	if (t->protocol == IPPROTO_UDP && began_elsewhere(skb, t, route->kind))
		return false;
	if (route->restricted && !is_from_ranges(t, route->list)) {
		COUNT(dropped_source_range);
		skb->priority = TAG_DROP;
		return false;
	}
	if (!pick(t, route, f)) {
		skb->priority = TAG_REFUSE;
		return false;
	}
	return tag_flow(t, f, route->local_only);
}

// follow_conntrack learns from conntrack whether a flow has been answered, and at which port. It returns false if
// somebody else has translated the flow, as kube-proxy does while our rules are missing, and it is too late to undo that.
VERIFIED_ONCE int follow_conntrack(struct __sk_buff *skb, const struct tuple *t, struct flow *f)
{
	struct tuple reply = {};
	enum tracking tracking = t && f ? conntrack_read(skb, t, &reply) : UNTRACKED;

	if (tracking == UNTRACKED)
		return true;
	if (reply.sport != f->twin.sport || !addr_equal(reply.src, f->twin.src)) {
		if (tracking != UNANSWERED && !f->confirmed)
			return false;
		conntrack_end(skb, t);
	} else if (tracking != UNANSWERED) {
		f->answered = true;
		f->twin = reply;
		// If conntrack loses its entries, a relayed flow gets its client's port again. One that did not have that
		// port must not take it then, or the unit would mistake it for the flow that did.
		if (f->kind == TO_REMOTE && reply.dport != t->sport)
			f->tag |= TAG_RELAY_RANDOM;
	} else if (f->kind == TO_REMOTE && reply.dport == VXLAN_PORT) {
		conntrack_end(skb, t);
	}
	return true;
}

// Every packet of a flow is tagged, so that the flow keeps its unit even if conntrack loses its entry.
static __always_inline int tag_packet(struct __sk_buff *skb, const struct packet *p, struct flow *f, bool first)
{
	skb->priority = f->tag;
	if (f->kind != TO_REMOTE || !opens_flow(p))
		return NEXT;

	__u8 hops = f->confirmed || (f->seat >= SEATS && f->seat != NO_SEAT) ? HOPS_PLAYER : HOPS_OFFER;

	// A packet that netfilter takes for invalid is routed on as it is, and may come back. It must not live for ever.
	if (!first && !f->detour && p->hop_limit > 128 && p->hop_limit <= HOPS_OFFER)
		f->detour = LOOPED;
	if (f->detour != LOOPED || hops < p->hop_limit)
		set_hop_limit(skb, p, hops);
	return NEXT;
}

enum opening { NO_FRONTEND, NOT_OPENED, OPENED };

// open_flow handles a packet that may open a flow. It goes on from the flow that was sent back, if there is one.
VERIFIED_ONCE int open_flow(struct __sk_buff *skb, const struct packet *p, __u64 returned_by, __u32 draw, __u32 tries)
{
	struct route route = {};

	if (!p || !route_find(&p->tuple, &route) || route.kind == CLUSTER_IP)
		return NO_FRONTEND;
	// The address of a unit on the node's own network may be a frontend too. No flow is relayed twice.
	if ((has_hops(p, HOPS_OFFER) || has_hops(p, HOPS_PLAYER)) && is_from_peer(&p->tuple))
		route.local_only = true;

	struct flow fresh = {.backend = returned_by, .syn = p->seq, .draw = draw, .tries = tries};

	if (!balance(skb, &p->tuple, &route, &fresh))
		return NOT_OPENED;
	flow_open(&p->tuple, &fresh);
	skb->priority = fresh.tag;
	return OPENED;
}

// continue_flow handles a packet of a known flow. It returns false if that flow is over, and the packet may open another.
VERIFIED_ONCE int continue_flow(struct __sk_buff *skb, const struct packet *p, struct flow *f)
{
	if (!p || !f)
		return false;

	const struct tuple *t = &p->tuple;
	__u32 now = now_seconds();
	// Any SYN but a repeat of the first is a new connection from a reused port.
	bool reopened = p->tcp_flags && opens_flow(p) && p->seq != f->syn;

	if (f->kind == FOREIGN && !reopened)
		return true;
	if (f->expires < now) {
		flow_remove(t, 0);
		return false;
	}
	if (reopened || f->detour == RETURNED || flow_has_lost_unit(f, now)) {
		conntrack_end(skb, t);
		flow_remove(t, 0);
		if (!opens_flow(p)) {
			COUNT(refused_unit_gone);
			skb->priority = TAG_REFUSE;
		}
		return false;
	}
	// Conntrack has nothing more to tell about a connection that is closing.
	if (!(f->confirmed && p->tcp_flags & TCP_FIN) && !follow_conntrack(skb, t, f)) {
		flow_remove(t, 0);
		return true;
	}
	// A repeated SYN does not show that the client has heard the unit.
	if (!(p->tcp_flags & (TCP_SYN | TCP_FIN | TCP_RST)))
		flow_asked(t, f);
	tag_packet(skb, p, f, false);
	if (p->tcp_flags & (TCP_FIN | TCP_RST))
		flow_close(t, f, p->tcp_flags & TCP_RST ? BOTH_SIDES : CLIENT_SIDE);
	return true;
}

// note_relayed_reply records a packet from a remote unit, and reports whether it is a relayed flow's. If conntrack
// has lost that flow, the packet must not begin one of its own, which would hold the port that the client needs.
VERIFIED_ONCE int note_relayed_reply(struct __sk_buff *skb, const struct tuple *reply)
{
	struct tuple key;
	struct flow *f = reply ? flow_of_reply(reply, &key) : NULL;

	if (!f || f->kind != TO_REMOTE)
		return false;
	flow_replied(&key, f);
	skb->priority = TAG_DROP;
	return true;
}

static __always_inline int ingress(struct __sk_buff *skb, __u32 l3)
{
	struct packet p = {.l3 = l3};

	// A packet that has a tag has already passed us on a lower link, such as the port of a bridge.
	if (is_tag(skb->priority) || !parse(skb, &p))
		return NEXT;
	if (p.fragment != WHOLE) {
		int verdict = follow_fragment(skb, &p);
		if (p.fragment == LATER_FRAGMENT)
			return verdict;
	}
	if (port_uses(p.tuple.sport) & USE_REMOTE && note_relayed_reply(skb, &p.tuple))
		return NEXT;
	if (!(port_uses(p.tuple.dport) & (USE_OUTSIDE | USE_LOCAL)))
		return NEXT;
	if (zaroz_fast_path && p.tuple.protocol == IPPROTO_UDP) {
		int verdict = take_shortcut(skb, &p);
		if (verdict != NEXT)
			return verdict;
	}

	struct flow *f = flow_lookup(&p.tuple);
	__u64 returned_by = 0;
	__u32 draw = 0, tries = 0;

	if (f && f->kind != REPLY) {
		if (zaroz_fast_path && p.tuple.protocol == IPPROTO_UDP)
			mark_probe(skb, &p, f);
		if (flow_is_current(f, now_seconds()) && !(p.tcp_flags & (TCP_SYN | TCP_FIN | TCP_RST)) &&
		    (f->kind == TO_UNIT ? is_still_live(f->backend, f->seen) : is_live(f->backend)))
			return tag_packet(skb, &p, f, false);
		if (f->detour == RETURNED)
			returned_by = f->backend, draw = f->draw, tries = f->tries + 1;
		if (continue_flow(skb, &p, f))
			return NEXT;
	}
	// A TCP packet other than a SYN is left to the kernel, which either knows the connection or resets it.
	enum opening opening = opens_flow(&p) ? open_flow(skb, &p, returned_by, tries ? draw : bpf_get_prandom_u32() >> 1, tries) : NOT_OPENED;

	if (opening != OPENED)
		return opening == NO_FRONTEND ? guard_unit(skb, &p) : NEXT;
	f = flow_lookup(&p.tuple);
	flow_asked(&p.tuple, f);
	return f ? tag_packet(skb, &p, f, true) : NEXT;
}

TC_PROGRAM(zaroz_ingress, ingress, ETH_HLEN)
TC_PROGRAM(zaroz_l3_in, ingress, 0)
