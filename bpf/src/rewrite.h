// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Changes the packets that netfilter cannot: those that go back where they came from, stray replies, and those
// on the fast path.
#pragma once

#include "packet.h"

#define TCP_CHECKSUM 16
#define UDP_CHECKSUM 6

enum way { ONWARD, BACK_OUT, BACK_IN };

struct datagram {
	struct tuple to;
	enum way way;
	__u32 expires;
};

// Only a datagram's first fragment has ports, so the others follow it. They come after it, because we change only
// datagrams that a nearby kernel has split. The key holds the datagram's id in place of the ports.
MAP(zaroz_fragments, LRU_HASH, struct tuple, struct datagram, 2048, 0);

#define TIMEOUT_FRAGMENTS 3

static __always_inline struct tuple fragment_key(const struct packet *p)
{
	// An IPv6 fragment names only the next header, which need not be the last, so the protocol is left out.
	struct tuple key = {.sport = p->fragment_id >> 16, .dport = p->fragment_id};

	addr_copy(key.src, p->tuple.src);
	addr_copy(key.dst, p->tuple.dst);
	return key;
}

static __always_inline __be32 wire_ports(const struct tuple *t)
{
	return bpf_htonl((__u32)t->sport << 16 | t->dport);
}

// store_checksum updates the TCP or UDP checksum for the ports of to, and for a change in the sum of the addresses.
static __always_inline long store_checksum(struct __sk_buff *skb, const struct packet *p, const struct tuple *to, __u32 change)
{
	// A UDP checksum of zero means that there is none, and has to stay so.
	__u64 flags = p->tuple.protocol == IPPROTO_UDP ? BPF_F_MARK_MANGLED_0 : 0;
	__u32 check = p->l4 + (flags ? UDP_CHECKSUM : TCP_CHECKSUM);

	return bpf_l4_csum_replace(skb, check, 0, change, flags | BPF_F_PSEUDO_HDR) ?:
	       bpf_l4_csum_replace(skb, check, wire_ports(&p->tuple), wire_ports(to), flags | sizeof(__be32));
}

// store_tuple gives a packet the addresses of to, and the ports too if it has any. It returns 0 or an error.
static __always_inline long store_tuple(struct __sk_buff *skb, const struct packet *p, const struct tuple *to)
{
	__u32 change = bpf_csum_diff(WORDS(&p->tuple), 2 * sizeof(addr_t), WORDS(to), 2 * sizeof(addr_t), 0);
	__be32 ipv4[] = {WORDS(to->src)[3], WORDS(to->dst)[3]}, ports = wire_ports(to);
	// As in set_hop_limit, only IPv6 has to update the sum that a network card took.
	long err = p->ipv6 ? bpf_skb_store_bytes(skb, p->l3 + offsetof(struct ipv6hdr, saddr), to, 2 * sizeof(addr_t), BPF_F_RECOMPUTE_CSUM) :
			     bpf_skb_store_bytes(skb, p->l3 + offsetof(struct iphdr, saddr), ipv4, sizeof(ipv4), 0) ?:
				     bpf_l3_csum_replace(skb, p->l3 + offsetof(struct iphdr, check), 0, change, 0);

	if (err || p->fragment == LATER_FRAGMENT)
		return err;
	return store_checksum(skb, p, to, change) ?: bpf_skb_store_bytes(skb, p->l4, &ports, sizeof(ports), 0);
}

static __always_inline long swap_macs(struct __sk_buff *skb)
{
	__u8 macs[3 * ETH_ALEN];

	return bpf_skb_load_bytes(skb, 0, macs, 2 * ETH_ALEN) ?: bpf_skb_load_bytes(skb, 0, macs + 2 * ETH_ALEN, ETH_ALEN) ?:
	       bpf_skb_store_bytes(skb, 0, macs + ETH_ALEN, 2 * ETH_ALEN, 0);
}

// send_as gives a packet another tuple and sends it on its way. It returns a tc verdict.
VERIFIED_ONCE int send_as(struct __sk_buff *skb, const struct packet *p, const struct tuple *to, enum way way)
{
	if (!p || !to)
		return NEXT;

	// A tunnel such as IPIP needs a route to find the other end, and bpf_redirect_neigh needs a header to replace.
	bool routed = way == BACK_OUT && !p->l3;

	if (p->fragment == FIRST_FRAGMENT) {
		struct tuple key = fragment_key(p);
		struct datagram first = {*to, way, now_seconds() + TIMEOUT_FRAGMENTS};
		lru_update(&zaroz_fragments, &key, &first, BPF_ANY);
	}
	if (store_tuple(skb, p, to) || (way != ONWARD && p->l3 && swap_macs(skb)) || (routed && bpf_skb_change_head(skb, ETH_HLEN, 0))) {
		COUNT(dropped_no_memory);
		return TC_ACT_SHOT;
	}
	if (way == ONWARD)
		return NEXT;
	skb->mark = 0;
	return routed ? bpf_redirect_neigh(skb->ifindex, NULL, 0, 0) : bpf_redirect(skb->ifindex, way == BACK_IN ? BPF_F_INGRESS : 0);
}

// follow_fragment treats a later fragment like its first one, and returns a tc verdict.
VERIFIED_ONCE int follow_fragment(struct __sk_buff *skb, const struct packet *p)
{
	if (!p)
		return NEXT;

	struct tuple key = fragment_key(p);
	struct datagram *first = bpf_map_lookup_elem(&zaroz_fragments, &key);

	if (first && p->fragment == LATER_FRAGMENT && first->expires >= now_seconds())
		return send_as(skb, p, &first->to, first->way);
	// That was another datagram with the same id.
	if (first)
		bpf_map_delete_elem(&zaroz_fragments, &key);
	return NEXT;
}

static __always_inline void set_hop_limit(struct __sk_buff *skb, const struct packet *p, __u8 hops)
{
	// IPv6 has no header checksum that offsets the change, so the sum that a network card took has to be updated.
	if (p->ipv6)
		bpf_skb_store_bytes(skb, p->l3 + offsetof(struct ipv6hdr, hop_limit), &hops, 1, BPF_F_RECOMPUTE_CSUM);
	else if (!bpf_skb_store_bytes(skb, p->l3 + offsetof(struct iphdr, ttl), &hops, 1, 0))
		bpf_l3_csum_replace(skb, p->l3 + offsetof(struct iphdr, check), bpf_htons(p->hop_limit << 8), bpf_htons(hops << 8), 2);
}
