// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Rewrites a packet's addresses and ports, and updates its checksums.
#pragma once

#include "packet.h"

static __always_inline __u32 sum_fold32(__u64 sum)
{
	sum = (sum & 0xffffffff) + (sum >> 32);
	return sum + (sum >> 32);
}

static __always_inline __u16 sum_fold16(__u32 sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return sum + (sum >> 16);
}

// addr_checksum_diff returns what replacing both addresses adds to a checksum.
static __always_inline __u32 addr_checksum_diff(const struct tuple *from, const struct tuple *to)
{
	__u64 sum = 0;

#pragma unroll
	for (int i = 0; i < 2 * sizeof(addr_t) / 4; i++)
		sum += (__u64)~WORDS(from)[i] + WORDS(to)[i];
	return sum_fold32(sum);
}

static __always_inline __be32 wire_ports(const struct tuple *t)
{
	return bpf_htonl((__u32)t->sport << 16 | t->dport);
}

static __always_inline __u32 checksum_offset(const struct packet *p)
{
	if (p->tuple.protocol == IPPROTO_TCP)
		return p->l4 + offsetof(struct tcp, check);
	return p->l4 + (p->tuple.protocol == IPPROTO_UDP ? offsetof(struct udp, check) : offsetof(struct icmp, check));
}

// A UDP checksum of zero means that there is none, and has to stay so.
static __always_inline __u64 checksum_flags(const struct packet *p)
{
	return p->tuple.protocol == IPPROTO_UDP ? BPF_F_MARK_MANGLED_0 : 0;
}

static __always_inline long store_addresses(struct __sk_buff *skb, const struct packet *p,
					    const struct tuple *to, __u32 change)
{
	// IPv6 has no header checksum that offsets the change, so skb->csum, which a network card may have
	// computed over the whole packet, has to be updated. In a quote, the ICMP checksum offsets it.
	if (p->ipv6)
		return bpf_skb_store_bytes(skb, p->l3 + offsetof(struct ipv6hdr, saddr), to, 2 * sizeof(addr_t),
					   p->quoted ? 0 : BPF_F_RECOMPUTE_CSUM);

	__be32 addrs[] = {WORDS(to->src)[3], WORDS(to->dst)[3]};

	return bpf_skb_store_bytes(skb, p->l3 + offsetof(struct iphdr, saddr), addrs, sizeof(addrs), 0) ?:
	       bpf_l3_csum_replace(skb, p->l3 + offsetof(struct iphdr, check), 0, change, 0);
}

// store_plain_ipv4 writes the header checksum, addresses and ports of a packet with no options. They
// are adjacent, so one helper call writes them all, which is cheaper than one for each.
static __always_inline long store_plain_ipv4(struct __sk_buff *skb, const struct packet *p, const struct tuple *to,
					     __u32 change)
{
	__u32 words[] = {0, WORDS(to->src)[3], WORDS(to->dst)[3], wire_ports(to)};

	((__u16 *)words)[1] = ~sum_fold16(sum_fold32((__u64)(__u16)~p->ip_checksum + change));
	return bpf_skb_store_bytes(skb, p->l3 + offsetof(struct iphdr, check), (void *)words + 2, sizeof(words) - 2, 0);
}

// rewrite gives a packet the addresses of to, and the ports too if it has any. It returns 0 or an error.
VERIFIED_ONCE int rewrite(struct __sk_buff *skb, const struct packet *p, const struct tuple *to)
{
	if (!p || !to)
		return -EINVAL;

	__u32 change = addr_checksum_diff(&p->tuple, to), check = checksum_offset(p);
	__be32 old_ports = wire_ports(&p->tuple), ports = wire_ports(to);
	bool plain = p->l4 - p->l3 == sizeof(struct iphdr) && p->fragment != LATER_FRAGMENT && !is_icmp(p) && !p->no_checksum;
	long err = plain ? store_plain_ipv4(skb, p, to, change) : store_addresses(skb, p, to, change);

	if (err || p->fragment == LATER_FRAGMENT || p->tuple.protocol == IPPROTO_ICMP)
		return err;
	err = bpf_l4_csum_replace(skb, check, 0, change, checksum_flags(p) | BPF_F_PSEUDO_HDR);
	if (err || is_icmp(p) || ports == old_ports)
		return err;
	err = bpf_l4_csum_replace(skb, check, old_ports, ports, checksum_flags(p) | sizeof(ports));
	if (err || plain)
		return err;
	return bpf_skb_store_bytes(skb, p->l4, &ports, sizeof(ports), p->no_checksum ? BPF_F_RECOMPUTE_CSUM : 0);
}

// rewrite_quote does the same for the packet that an ICMP error quotes.
VERIFIED_ONCE int rewrite_quote(struct __sk_buff *skb, const struct packet *icmp, const struct packet *quote,
				const struct tuple *to)
{
	if (!icmp || !quote || !to)
		return -EINVAL;

	__u32 addrs = addr_checksum_diff(&quote->tuple, to), check = checksum_offset(quote);
	__be32 ports = wire_ports(to);
	__u64 change = (__u64)~wire_ports(&quote->tuple) + ports;
	__u16 before = 0, after = 0;
	long err = store_addresses(skb, quote, to, addrs) ?:
		   bpf_skb_store_bytes(skb, quote->l4, &ports, sizeof(ports), 0);

	// A quote may end before TCP's checksum.
	if (!err && check + sizeof(before) <= icmp->end)
		err = bpf_skb_load_bytes(skb, check, &before, sizeof(before)) ?:
		      bpf_l4_csum_replace(skb, check, 0, sum_fold32(change + addrs), checksum_flags(quote)) ?:
		      bpf_skb_load_bytes(skb, check, &after, sizeof(after));
	change += (__u64)~(__u32)before + after + (quote->ipv6 ? addrs : 0);
	return err ?: bpf_l4_csum_replace(skb, checksum_offset(icmp), 0, sum_fold32(change), 0);
}

static __always_inline long decrement_ttl(struct __sk_buff *skb, const struct packet *p)
{
	__u8 left = p->hop_limit - 1;

	if (p->ipv6)
		return bpf_skb_store_bytes(skb, p->l3 + offsetof(struct ipv6hdr, hop_limit), &left, 1,
					   BPF_F_RECOMPUTE_CSUM);
	return bpf_skb_store_bytes(skb, p->l3 + offsetof(struct iphdr, ttl), &left, 1, 0) ?:
	       bpf_l3_csum_replace(skb, p->l3 + offsetof(struct iphdr, check), bpf_htons(p->hop_limit << 8),
				   bpf_htons(left << 8), 2);
}

static __always_inline int drop_unwritable(void)
{
	COUNT(dropped_no_memory);
	return DROP;
}
