// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Parses a packet's IP and transport headers, whether or not they are in the linear part of the skb.
#pragma once

#include "base.h"

#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/pkt_cls.h>

// Under TCX and clsact alike, this verdict lets the link's other programs run.
#define NEXT TC_ACT_UNSPEC
#define DROP TC_ACT_SHOT

#define IP_MORE_FRAGMENTS 0x2000
#define IP_FRAGMENT_OFFSET 0x1fff
#define IPV6_MORE_FRAGMENTS 0x0001
#define IPV6_FRAGMENT_OFFSET 0xfff8
#define MAX_EXTENSION_HEADERS 8

#define ICMP_UNREACHABLE 3
#define ICMP_PORT_UNREACHABLE 3
#define ICMP_FRAGMENTATION_NEEDED 4
#define ICMP_TIME_EXCEEDED 11
#define ICMP_PARAMETER_PROBLEM 12
#define ICMPV6_UNREACHABLE 1
#define ICMPV6_PORT_UNREACHABLE 4
#define ICMPV6_TOO_BIG 2
#define ICMPV6_PARAMETER_PROBLEM 4

struct tcp {
	__be16 sport, dport;
	__be32 seq, ack;
	__u8 offset, flags;
	__be16 window, check, urgent;
};

struct udp {
	__be16 sport, dport, len, check;
};

struct icmp {
	__u8 type, code;
	__be16 check;
	__be32 mtu;
};

enum __packed fragment { WHOLE, FIRST_FRAGMENT, LATER_FRAGMENT };

struct packet {
	struct tuple tuple;
	__u32 l3, l4, end; // offsets
	__u32 fragment_id;
	__u32 seq;
	__u16 ip_checksum;
	enum fragment fragment;
	bool ipv6;
	bool quoted; // inside an ICMP error, and so cut short
	bool port_unreachable;
	bool no_checksum;
	__u8 hop_limit;
	__u8 tcp_flags;
	__u8 l4_header_len;
};

// load_header copies len bytes, a multiple of four. It calls no helper if they are in the linear data.
static __always_inline long load_header(struct __sk_buff *skb, __u64 offset, void *to, const int len)
{
	barrier_on(offset);
	if (offset <= 128) {
		void *from = (void *)(long)skb->data + offset;
		barrier_on(from);
		if (from + len <= (void *)(long)skb->data_end) {
#pragma unroll
			for (int i = 0; i < len / 4; i++)
				WORDS(to)[i] = ((volatile __u32 *)from)[i];
			return 0;
		}
	}
	return bpf_skb_load_bytes(skb, offset, to, len);
}

static __always_inline bool is_icmp(const struct packet *p)
{
	return p->tuple.protocol == (p->ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP);
}

static __always_inline bool parse_ipv4(struct __sk_buff *skb, struct packet *p)
{
	struct iphdr ip;

	if (load_header(skb, p->l3, &ip, sizeof(ip)) || ip.version != 4 || ip.ihl < 5)
		return false;
	addr_from_ipv4(p->tuple.src, ip.saddr);
	addr_from_ipv4(p->tuple.dst, ip.daddr);
	p->tuple.protocol = ip.protocol;
	p->hop_limit = ip.ttl;
	p->ip_checksum = ip.check;
	p->l4 = p->l3 + ip.ihl * 4;
	// A GSO packet of more than 64 KiB has 0 as its length.
	p->end = !ip.tot_len && skb->gso_size ? skb->len : p->l3 + bpf_ntohs(ip.tot_len);
	p->fragment_id = ip.id;
	if (ip.frag_off & bpf_htons(IP_FRAGMENT_OFFSET))
		p->fragment = LATER_FRAGMENT;
	else if (ip.frag_off & bpf_htons(IP_MORE_FRAGMENTS))
		p->fragment = FIRST_FRAGMENT;
	return true;
}

// skip_extension steps over one IPv6 extension header, if there is one that it understands.
VERIFIED_ONCE int skip_extension(struct __sk_buff *skb, struct packet *p)
{
	struct {
		__u8 next, len;
		union {
			__be16 fragment;
			struct {
				__u8 routing_type, segments_left;
			};
		};
		__be32 id;
	} ext;

	if (!p || p->fragment == LATER_FRAGMENT)
		return false;

	__u8 kind = p->tuple.protocol;

	if (kind != IPPROTO_HOPOPTS && kind != IPPROTO_DSTOPTS && kind != IPPROTO_ROUTING &&
	    kind != IPPROTO_FRAGMENT)
		return false;
	// With segments left, the destination in the header is not the one in the checksum.
	if (load_header(skb, p->l4, &ext, sizeof(ext)) || (kind == IPPROTO_ROUTING && ext.segments_left))
		return false;
	p->tuple.protocol = ext.next;
	p->l4 += sizeof(ext);
	if (kind != IPPROTO_FRAGMENT) {
		p->l4 += ext.len * 8;
		return true;
	}
	p->fragment_id = ext.id;
	if (ext.fragment & bpf_htons(IPV6_FRAGMENT_OFFSET))
		p->fragment = LATER_FRAGMENT;
	else if (ext.fragment & bpf_htons(IPV6_MORE_FRAGMENTS))
		p->fragment = FIRST_FRAGMENT;
	return true;
}

static __always_inline bool parse_ipv6(struct __sk_buff *skb, struct packet *p)
{
	struct ipv6hdr ip __aligned(8);

	if (load_header(skb, p->l3, &ip, sizeof(ip)) || ip.version != 6)
		return false;
	addr_copy(p->tuple.src, (__u8 *)&ip.saddr);
	addr_copy(p->tuple.dst, (__u8 *)&ip.daddr);
	// An IPv6 packet with IPv4-mapped addresses would be taken for part of an IPv4 flow.
	if (addr_is_ipv4(p->tuple.src) || addr_is_ipv4(p->tuple.dst))
		return false;
	p->tuple.protocol = ip.nexthdr;
	p->hop_limit = ip.hop_limit;
	p->l4 = p->l3 + sizeof(ip);
	p->end = !ip.payload_len && skb->gso_size ? skb->len : p->l4 + bpf_ntohs(ip.payload_len);
	for (int i = 0; i < MAX_EXTENSION_HEADERS && skip_extension(skb, p); i++)
		;
	return true;
}

static __always_inline bool parse_icmp_error(struct packet *p, const struct icmp *icmp)
{
	if (p->quoted || p->fragment != WHOLE)
		return false;
	if (p->ipv6) {
		p->port_unreachable = icmp->type == ICMPV6_UNREACHABLE && icmp->code == ICMPV6_PORT_UNREACHABLE;
		return icmp->type >= ICMPV6_UNREACHABLE && icmp->type <= ICMPV6_PARAMETER_PROBLEM;
	}
	p->port_unreachable = icmp->type == ICMP_UNREACHABLE && icmp->code == ICMP_PORT_UNREACHABLE;
	return icmp->type == ICMP_UNREACHABLE || icmp->type == ICMP_TIME_EXCEEDED ||
	       icmp->type == ICMP_PARAMETER_PROBLEM;
}

// parse fills in p, in which the caller has set l3, ipv6 and quoted. It accepts well-formed TCP, UDP
// and ICMP errors, and any later fragment.
VERIFIED_ONCE int parse(struct __sk_buff *skb, struct packet *p)
{
	union {
		struct tcp tcp;
		struct udp udp;
		struct icmp icmp;
	} l4 = {};

	if (!p || !(p->ipv6 ? parse_ipv6(skb, p) : parse_ipv4(skb, p)))
		return false;
	if (p->l4 > p->end || (p->end > skb->len && !p->quoted))
		return false;
	if (p->fragment == LATER_FRAGMENT)
		return !p->quoted;

	__u32 room = p->end - p->l4;

	if (p->tuple.protocol == IPPROTO_TCP && !p->quoted) {
		if (load_header(skb, p->l4, &l4, sizeof(l4.tcp)))
			return false;
		p->l4_header_len = (l4.tcp.offset >> 4) * 4;
		if (p->l4_header_len < sizeof(l4.tcp) || p->l4_header_len > room)
			return false;
		p->tcp_flags = l4.tcp.flags;
		p->seq = bpf_ntohl(l4.tcp.seq);
	} else {
		p->l4_header_len = sizeof(l4.udp);
		if (room < sizeof(l4.udp) || load_header(skb, p->l4, &l4, sizeof(l4.udp)))
			return false;
	}
	if (is_icmp(p))
		return parse_icmp_error(p, &l4.icmp);

	p->tuple.sport = bpf_ntohs(l4.udp.sport);
	p->tuple.dport = bpf_ntohs(l4.udp.dport);
	if (p->tuple.protocol != IPPROTO_UDP)
		return p->tuple.protocol == IPPROTO_TCP;
	p->no_checksum = !l4.udp.check;
	if (p->quoted || p->fragment != WHOLE || skb->gso_size)
		return true;
	return bpf_ntohs(l4.udp.len) >= sizeof(l4.udp) && bpf_ntohs(l4.udp.len) <= room;
}
