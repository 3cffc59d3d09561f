// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The tc program for outgoing packets. Netfilter has translated nearly all replies by then. This program translates
// those that it has not, notes replies in their flows, and catches the packets that another node has sent back.
#pragma once

#include "config.h"
#include "conntrack.h"
#include "flow.h"
#include "rewrite.h"
#include "shortcut.h"

static __always_inline void note_reply(const struct packet *p, const struct tuple *key, struct flow *f)
{
	flow_replied(key, f);
	if (p->tcp_flags & (TCP_FIN | TCP_RST))
		flow_close(key, f, p->tcp_flags & TCP_RST ? BOTH_SIDES : UNIT_SIDE);
}

#define NO_FLOW -2

// pass_reply handles a packet from a frontend, and returns a tc verdict or NO_FLOW. What looks like a reply may be
// the client's own packet, which another node has sent back.
VERIFIED_ONCE int pass_reply(struct __sk_buff *skb, const struct packet *p)
{
	struct tuple key;

	if (!p)
		return NEXT;
	tuple_reverse(&key, &p->tuple);

	struct flow *f = flow_lookup(&key);

	if (!f || f->kind == FOREIGN || f->kind == REPLY)
		return NO_FLOW;
	if (f->kind == TO_UNIT || !has_hops(p, HOPS_OFFER)) {
		if (zaroz_fast_path && skb->tc_index & PROBE)
			grant_lease(skb, p, f, &f->twin);
		note_reply(p, &key, f);
		return NEXT;
	}
	COUNT(refused_by_peer);
	f->detour = RETURNED;
	f->seen = 0;
	return send_as(skb, p, &key, BACK_IN);
}

// leave_from_public_port handles a datagram that has begun a flow. If that is from a unit's public container port, and
// the CNI has masqueraded it, it gets the public port as its source. Only the CNI knows which addresses lie outside
// the cluster, so no rule of ours could have done that.
VERIFIED_ONCE int leave_from_public_port(struct __sk_buff *skb, const struct packet *p)
{
	struct tuple to, sent = {};

	if (!p)
		return NEXT;
	tuple_reverse(&to, &p->tuple);

	struct target *target = conntrack_read(skb, &to, &sent) == ANSWER ? target_find(sent.src, sent.sport) : NULL;

	if (!target || !target->public_udp)
		return NEXT;
	to = p->tuple;
	to.sport = target->public_udp;
	// A flow to a Service has had its destination translated too.
	if (tuple_equal(&to, &sent) || !address_is(to.src, NODE) || !addr_equal(sent.dst, to.dst) || sent.dport != to.dport)
		return NEXT;
	conntrack_move_source(skb, &sent, &to, TIMEOUT_OPENING);
	return send_as(skb, p, &to, ONWARD);
}

// translate_stray handles a packet from a unit's port that netfilter has not taken for a reply. Either conntrack had
// lost the flow, and the packet has begun a new one and may be masqueraded, or the CNI has sent it past netfilter.
// It returns a tc verdict or NO_FLOW.
VERIFIED_ONCE int translate_stray(struct __sk_buff *skb, const struct packet *p, int began)
{
	struct tuple key, back;

	if (!p || (!began && !flow_of_reply(&p->tuple, &key)))
		return NO_FLOW;
	tuple_reverse(&back, &p->tuple);

	struct tuple sent = p->tuple;
	enum tracking tracking = conntrack_read(skb, &back, &sent);
	// Otherwise the client began a flow to the unit's own address, and this is a reply to that.
	struct flow *f = tracking == UNTRACKED || tracking == ANSWER ? flow_of_reply(&sent, &key) : NULL;

	if (!f || f->kind != TO_UNIT)
		return NO_FLOW;
	if (tracking == ANSWER) {
		// While this entry lives, netfilter would give the client's next packet another port.
		conntrack_end(skb, &back);
		COUNT(unmasqueraded);
	} else if (p->tcp_flags & TCP_SYN) {
		// Conntrack translates nothing more after half a handshake, but it does take up a connection in mid-stream.
		conntrack_end(skb, &key);
	}
	f->strays = true;
	note_reply(p, &key, f);
	tuple_reverse(&back, &key);
	return send_as(skb, p, &back, ONWARD);
}

// lower_hop_limit keeps a unit's own packet from looking like one that was sent back.
VERIFIED_ONCE int lower_hop_limit(struct __sk_buff *skb, const struct packet *p)
{
	struct target *target = p ? target_find(p->tuple.src, p->tuple.sport) : NULL;

	if (target && target->unit)
		set_hop_limit(skb, p, HOPS_PLAYER);
	return 0;
}

static __always_inline int egress(struct __sk_buff *skb, __u32 l3)
{
	struct packet p = {.l3 = l3};
	bool began = skb->priority == TAG_STRAY, sent_back = skb->priority == TAG_REFUSE;

	// The link's queues would take a tag for a real priority.
	if (is_tag(skb->priority))
		skb->priority = 0;
	if ((zaroz_fast_path && took_shortcut(skb)) || !parse(skb, &p))
		return NEXT;
	if (p.fragment != WHOLE) {
		int verdict = follow_fragment(skb, &p);
		if (p.fragment == LATER_FRAGMENT)
			return verdict;
	}

	__u32 uses = port_uses(p.tuple.sport);
	// Conntrack tells the ingress program all that it needs to know of an open connection.
	bool notable = p.tuple.protocol == IPPROTO_UDP || p.tcp_flags & (TCP_FIN | TCP_RST) || has_hops(&p, HOPS_OFFER);
	int verdict = uses & USE_OUTSIDE && notable ? pass_reply(skb, &p) : NO_FLOW;

	if (verdict != NO_FLOW)
		return verdict;
	if (uses & USE_LOCAL && has_hops(&p, HOPS_OFFER) && !sent_back)
		lower_hop_limit(skb, &p);
	verdict = began || uses & USE_LOCAL ? translate_stray(skb, &p, began) : NO_FLOW;
	if (verdict != NO_FLOW)
		return verdict;
	return began && p.tuple.protocol == IPPROTO_UDP ? leave_from_public_port(skb, &p) : NEXT;
}

TC_PROGRAM(zaroz_egress, egress, ETH_HLEN)
TC_PROGRAM(zaroz_l3_out, egress, 0)
