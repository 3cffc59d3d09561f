// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Applies a verdict to a packet: translates it for the local stack, or relays it to another node.
#pragma once

#include "refuse.h"

#define AF_INET 2
#define AF_INET6 10

// A verdict is the tuple that a packet is rewritten to, and the way that it takes.
struct verdict {
	struct tuple to;
	bool relay; // it leaves the node again, without passing through the stack
	__u8 pad[3];
	__u32 expires; // in zaroz_fragments
};

// Only a datagram's first fragment has ports, so its verdict is stored for the others. The key holds
// the datagram's id in place of the ports.
MAP(zaroz_fragments, LRU_HASH, struct tuple, struct verdict, 8192, 0);

#define TIMEOUT_FRAGMENTS 3

static __always_inline void fragment_key(struct tuple *key, const struct packet *p)
{
	*key = p->tuple;
	key->sport = p->fragment_id >> 16;
	key->dport = p->fragment_id;
	// An IPv6 fragment names only the next header, which need not be the last.
	if (p->ipv6)
		key->protocol = 0;
}

static __always_inline void verdict_of(struct verdict *v, const struct flow *f)
{
	tuple_reverse(&v->to, &f->twin, INGRESS);
	v->relay = f->kind == TO_NODE;
}

// next_hop looks up the route of a packet that is to be relayed. It returns a BPF_FIB_LKUP_RET value.
VERIFIED_ONCE int next_hop(struct __sk_buff *skb, const struct packet *p, const struct tuple *to,
			   struct bpf_fib_lookup *fib)
{
	if (!p || !to || !fib)
		return -EINVAL;

	fib->ifindex = skb->ifindex;
	fib->l4_protocol = to->protocol;
	fib->sport = bpf_htons(to->sport);
	fib->dport = bpf_htons(to->dport);
	fib->tot_len = (skb->gso_size ? p->l4 + p->l4_header_len + skb->gso_size : p->end) - p->l3;
	if (p->ipv6) {
		fib->family = AF_INET6;
		__builtin_memcpy(fib->ipv6_src, WORDS(to->src), sizeof(addr_t));
		__builtin_memcpy(fib->ipv6_dst, WORDS(to->dst), sizeof(addr_t));
	} else {
		fib->family = AF_INET;
		fib->ipv4_src = WORDS(to->src)[3];
		fib->ipv4_dst = WORDS(to->dst)[3];
	}
	return bpf_fib_lookup(skb, fib, sizeof(*fib), BPF_FIB_LOOKUP_OUTPUT);
}

// relay sends a packet out again, and returns a tc verdict. If the packet is too big, it leaves it unchanged
// and returns the negated MTU. The kernel's own forwarding would drop a packet whose source is the node.
VERIFIED_ONCE int relay(struct __sk_buff *skb, const struct packet *p, const struct tuple *to)
{
	struct bpf_fib_lookup fib = {};

	if (!p)
		return DROP;
	if (p->hop_limit <= 1) {
		COUNT(dropped_hop_limit);
		return DROP;
	}

	int found = next_hop(skb, p, to, &fib);

	if (found == BPF_FIB_LKUP_RET_FRAG_NEEDED) {
		COUNT(dropped_too_big);
		return -fib.mtu_result ?: DROP;
	}
	if (found != BPF_FIB_LKUP_RET_SUCCESS && found != BPF_FIB_LKUP_RET_NO_NEIGH) {
		COUNT(dropped_no_route);
		return DROP;
	}
	if (rewrite(skb, p, to) || decrement_ttl(skb, p))
		return drop_unwritable();

	struct bpf_redir_neigh hop = {.nh_family = fib.family};

	__builtin_memcpy(hop.ipv6_nh, fib.ipv6_dst, sizeof(hop.ipv6_nh));
	skb->tc_index = ALREADY_HANDLED;
	return bpf_redirect_neigh(fib.ifindex, &hop, sizeof(hop), 0);
}

// fragment_verdict_store applies v to the later fragments of p's datagram. With no v, they pass untouched.
VERIFIED_ONCE int fragment_verdict_store(const struct packet *p, const struct verdict *v)
{
	struct tuple key;

	if (!p)
		return 0;
	fragment_key(&key, p);
	if (!v)
		return bpf_map_delete_elem(&zaroz_fragments, &key);

	struct verdict value = *v;

	value.expires = now_seconds() + TIMEOUT_FRAGMENTS;
	return lru_update(&zaroz_fragments, &key, &value, BPF_ANY);
}

// fragment_verdict_find copies the verdict on the first fragment of p's datagram, and reports whether there is one.
VERIFIED_ONCE int fragment_verdict_find(const struct packet *p, struct verdict *v)
{
	struct tuple key;

	if (!p || !v)
		return false;
	fragment_key(&key, p);

	struct verdict *first = bpf_map_lookup_elem(&zaroz_fragments, &key);

	if (!first || first->expires < now_seconds())
		return false;
	*v = *first;
	return true;
}

static __always_inline int deliver(struct __sk_buff *skb, const struct packet *p, struct verdict *v)
{
	if (p->fragment == FIRST_FRAGMENT)
		fragment_verdict_store(p, v);
	if (!v->relay)
		return rewrite(skb, p, &v->to) ? drop_unwritable() : NEXT;

	int verdict = relay(skb, p, &v->to);

	return verdict < 0 ? reply_icmp(skb, p, -verdict) : verdict;
}
