// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Turns a packet into a TCP reset or an ICMP error, and sends that back to its sender.
#pragma once

#include "flow.h"
#include "rewrite.h"

// The ingress program puts this in tc_index when it sends a packet, so that the egress program skips it.
#define ALREADY_HANDLED 0x5a52

// An ICMP error quotes the IP header, with its options, and eight bytes of what follows. Longer
// chains of extension headers are quoted in part.
#define MAX_QUOTE 96

static __always_inline __u16 checksum(const void *data, __u32 len, __u32 seed)
{
	return ~sum_fold16(bpf_csum_diff(NULL, 0, (__be32 *)data, len, seed));
}

static __always_inline __u32 pseudo_header_sum(const struct packet *p, __u8 protocol, __u32 len)
{
	// The ffff in a mapped address adds nothing to the sum.
	return bpf_csum_diff(NULL, 0, WORDS(&p->tuple), 2 * sizeof(addr_t), bpf_htonl(protocol + len));
}

// make_reply replaces the packet with the Ethernet and IP headers of a reply to p, and room for len bytes
// after them. It returns the offset of that room, or an error.
VERIFIED_ONCE int make_reply(struct __sk_buff *skb, const struct packet *p, __u32 protocol, __u32 len)
{
	__u8 macs[2 * ETH_ALEN];

	if (!p)
		return -EINVAL;

	int l4 = ETH_HLEN + (p->ipv6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr));
	// A packet from a virtual card may still ask for its checksum to be filled in, which would
	// corrupt the reply. The kernel drops that request (CHECKSUM_PARTIAL) once the transport header is cut off.
	int cut = p->l4 + 2;
	long err = bpf_skb_load_bytes(skb, ETH_ALEN, macs, ETH_ALEN) ?:
		   bpf_skb_load_bytes(skb, 0, macs + ETH_ALEN, ETH_ALEN) ?:
		   bpf_skb_change_tail(skb, cut + l4 + len, 0) ?:
		   bpf_skb_adjust_room(skb, -cut, BPF_ADJ_ROOM_MAC, 0) ?:
		   bpf_skb_store_bytes(skb, 0, macs, sizeof(macs), 0);

	if (err)
		return err;
	if (p->ipv6) {
		struct ipv6hdr ip __aligned(8) = {
			.version = 6, .payload_len = bpf_htons(len), .nexthdr = protocol, .hop_limit = 64};
		addr_copy((__u8 *)&ip.saddr, p->tuple.dst);
		addr_copy((__u8 *)&ip.daddr, p->tuple.src);
		return bpf_skb_store_bytes(skb, ETH_HLEN, &ip, sizeof(ip), 0) ?: l4;
	}

	struct iphdr ip = {.version = 4, .ihl = 5, .tot_len = bpf_htons(sizeof(ip) + len), .ttl = 64,
			   .protocol = protocol, .saddr = WORDS(p->tuple.dst)[3], .daddr = WORDS(p->tuple.src)[3]};

	ip.check = checksum(&ip, sizeof(ip), 0);
	return bpf_skb_store_bytes(skb, ETH_HLEN, &ip, sizeof(ip), 0) ?: l4;
}

static __always_inline int send_back(struct __sk_buff *skb)
{
	skb->tc_index = ALREADY_HANDLED;
	return bpf_redirect(skb->ifindex, 0);
}

// reply_icmp sends "packet too big" if given an MTU, and otherwise "port unreachable".
VERIFIED_ONCE int reply_icmp(struct __sk_buff *skb, const struct packet *p, __u32 mtu)
{
	struct {
		struct icmp icmp;
		__u8 quote[MAX_QUOTE];
	} msg = {.icmp.mtu = bpf_htonl(mtu)};

	if (!p || is_icmp(p) || p->fragment == LATER_FRAGMENT)
		return DROP;

	__u64 quoted = p->l4 + sizeof(struct udp) - p->l3;

	barrier_on(quoted);
	if (quoted > MAX_QUOTE)
		quoted = MAX_QUOTE;
	if (quoted < sizeof(struct iphdr) || bpf_skb_load_bytes(skb, p->l3, msg.quote, quoted))
		return DROP;

	__u64 len = sizeof(msg.icmp) + quoted;

	if (p->ipv6) {
		msg.icmp.type = mtu ? ICMPV6_TOO_BIG : ICMPV6_UNREACHABLE;
		msg.icmp.code = mtu ? 0 : ICMPV6_PORT_UNREACHABLE;
	} else {
		msg.icmp.type = ICMP_UNREACHABLE;
		msg.icmp.code = mtu ? ICMP_FRAGMENTATION_NEEDED : ICMP_PORT_UNREACHABLE;
	}
	msg.icmp.check = checksum(&msg, sizeof(msg), p->ipv6 ? pseudo_header_sum(p, IPPROTO_ICMPV6, len) : 0);

	int l4 = make_reply(skb, p, p->ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP, len);

	return l4 < 0 || bpf_skb_store_bytes(skb, l4, &msg, len, 0) ? DROP : send_back(skb);
}

VERIFIED_ONCE int reply_reset(struct __sk_buff *skb, const struct packet *p)
{
	if (!p || p->tcp_flags & TCP_RST)
		return DROP;

	struct tcp rst = {.sport = bpf_htons(p->tuple.dport), .dport = bpf_htons(p->tuple.sport),
			  .offset = sizeof(rst) / 4 << 4, .flags = TCP_RST};

	if (!(p->tcp_flags & TCP_ACK)) {
		rst.flags |= TCP_ACK;
		rst.ack = bpf_htonl(p->seq + (p->end - p->l4 - p->l4_header_len) + !!(p->tcp_flags & TCP_SYN));
	} else if (bpf_skb_load_bytes(skb, p->l4 + offsetof(struct tcp, ack), &rst.seq, sizeof(rst.seq))) {
		return DROP;
	}
	rst.check = checksum(&rst, sizeof(rst), pseudo_header_sum(p, IPPROTO_TCP, sizeof(rst)));

	int l4 = make_reply(skb, p, IPPROTO_TCP, sizeof(rst));

	return l4 < 0 || bpf_skb_store_bytes(skb, l4, &rst, sizeof(rst), 0) ? DROP : send_back(skb);
}

static __always_inline int refuse(struct __sk_buff *skb, const struct packet *p)
{
	return p->tuple.protocol == IPPROTO_TCP ? reply_reset(skb, p) : reply_icmp(skb, p, 0);
}
