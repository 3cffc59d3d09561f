// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The fast path, which takes the datagrams of a confirmed flow past netfilter, between an uplink and a unit's veth.
//
// Each direction of a flow needs a lease. Without one, its packets take the ordinary way, marked as probes. The
// program at the far end of that way grants a lease when a probe arrives, and notes how the kernel has sent it on.
// So whatever stops the probes also stops the flow, when the lease runs out.
#pragma once

#include "config.h"
#include "flow.h"
#include "rewrite.h"

// The agent sets this before it loads the programs. If it is false, the verifier removes the fast path.
const volatile bool zaroz_fast_path;

// Together with a tick of the coarse clock, a lease is shorter than a second.
#define LEASE_NS 900000000

// Marks in skb->tc_index, which forwarding leaves alone. If another program overwrites one, no lease is granted.
#define PROBE 0x8000	 // The other bits tell the probe's flow and link from others.
#define FAST_MARK 0x5a50 // The packet has taken a shortcut.

// The kernel takes no path MTU below these.
#define MIN_MTU(p) ((p)->ipv6 ? 1280 : 552)

struct shortcut {
	struct tuple to;
	__u64 backend;
	__u64 until; // the end of the lease, in nanoseconds of CLOCK_MONOTONIC
	__u32 from, onto; // links
	__u8 macs[2 * ETH_ALEN];
	__u16 longest; // A longer frame may not fit the route, so it has to go as a probe.
	__u16 probe;
};

// The key is the tuple with which packets arrive. A flow that finds no room takes the ordinary way.
GROWING_MAP(shortcuts, HASH, struct tuple, struct shortcut, 65536, BPF_F_NO_PREALLOC);

// The index of each unit's veth, by owner.
MAP(zaroz_veths, HASH, __u64, __u32, MAX_UNITS, BPF_F_NO_PREALLOC);

// is_plain reports whether a packet is one whole datagram in an Ethernet frame, with no option or extension header.
static __always_inline bool is_plain(struct __sk_buff *skb, const struct packet *p)
{
	return p->tuple.protocol == IPPROTO_UDP && p->fragment == WHOLE && !skb->gso_size && !skb->vlan_present &&
	       p->l3 == ETH_HLEN && p->l4 == ETH_HLEN + (p->ipv6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr));
}

static __always_inline bool may_have_shortcut(const struct flow *f)
{
	return f && f->kind == TO_UNIT && f->confirmed && !f->twin.socket;
}

static __always_inline __u16 probe_mark(const struct flow *f, __u32 from)
{
	return PROBE | (f->draw + from);
}

// fold reduces a sum of 32-bit words to their 16-bit sum in ones' complement.
static __always_inline __u16 fold(__u64 sum)
{
	for (int i = 0; i < 3; i++)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

// The forward functions write what routing and netfilter would, and return 0 or an error. The one for IPv4 stores
// all headers at once, since the calls of helpers are most of a shortcut's cost.
static __always_inline long forward_ipv4(struct __sk_buff *skb, const struct packet *p, const struct shortcut *s)
{
	struct {
		__u16 pad;
		struct ethhdr eth;
		struct iphdr ip;
		__be32 ports;
	} h __aligned(8) = {.eth.h_proto = bpf_htons(ETH_P_IP), .ports = wire_ports(&s->to)};

	if (load_header(skb, ETH_HLEN, &h.ip, sizeof(h.ip)))
		return -EFAULT;

	__u64 change = (__u64)~h.ip.saddr + ~h.ip.daddr + WORDS(s->to.src)[3] + WORDS(s->to.dst)[3];

	__builtin_memcpy(&h.eth, s->macs, sizeof(s->macs));
	h.ip.saddr = WORDS(s->to.src)[3];
	h.ip.daddr = WORDS(s->to.dst)[3];
	h.ip.ttl--;
	h.ip.check = ~fold((__u16)~h.ip.check + change + (__u16)~bpf_htons(0x100));
	return bpf_skb_store_bytes(skb, 0, &h.eth, sizeof(h) - sizeof(h.pad), 0) ?: store_checksum(skb, p, &s->to, fold(change));
}

static __always_inline long forward_ipv6(struct __sk_buff *skb, const struct packet *p, const struct shortcut *s)
{
	set_hop_limit(skb, p, p->hop_limit - 1);
	return store_tuple(skb, p, &s->to) ?: bpf_skb_store_bytes(skb, 0, s->macs, sizeof(s->macs), 0);
}

// take_shortcut returns a tc verdict, which is NEXT if the packet has to take the ordinary way.
VERIFIED_ONCE int take_shortcut(struct __sk_buff *skb, const struct packet *p)
{
	if (!p || !is_plain(skb, p) || p->hop_limit <= 1)
		return NEXT;

	struct tuple key = p->tuple;
	struct shortcut *s = growing_lookup(shortcuts, &key);
	__u64 now = bpf_ktime_get_coarse_ns();

	if (!s || s->until <= now || s->from != skb->ifindex || skb->len > s->longest || !is_still_live(s->backend, now / NS_PER_SECOND))
		return NEXT;
	if (p->ipv6 ? forward_ipv6(skb, p, s) : forward_ipv4(skb, p, s)) {
		COUNT(dropped_no_memory);
		return TC_ACT_SHOT;
	}
	COUNT(fast_path_packets);
	skb->tc_index = FAST_MARK;
	// bpf_redirect_peer would skip the veth's own programs and queue, and overtake the probes.
	return bpf_redirect(s->onto, 0);
}

// mark_probe marks a packet of the flow f, in either direction, that is about to take the ordinary way.
VERIFIED_ONCE int mark_probe(struct __sk_buff *skb, const struct packet *p, const struct flow *f)
{
	if (!p || !may_have_shortcut(f) || !is_plain(skb, p))
		return 0;

	struct tuple key = p->tuple;
	struct shortcut *s = growing_lookup(shortcuts, &key);
	struct shortcut fresh = {.backend = f->backend, .from = skb->ifindex, .probe = probe_mark(f, skb->ifindex)};

	// A flow may arrive on two links. Replacing an entry would pull it from under the packets that follow its lease.
	if (s && s->backend == fresh.backend && s->from != fresh.from && s->until > bpf_ktime_get_coarse_ns())
		return 0;
	if (!s || s->backend != fresh.backend || s->from != fresh.from || s->probe != fresh.probe)
		ON_GROWING(shortcuts, 0, bpf_map_update_elem, &key, &fresh, BPF_ANY);
	skb->tc_index = fresh.probe;
	return 0;
}

// grant_lease handles a probe of the flow f that is about to leave on a link, and that arrived with the given tuple.
VERIFIED_ONCE int grant_lease(struct __sk_buff *skb, const struct packet *p, const struct flow *f, const struct tuple *arrived)
{
	if (!p || !arrived || !may_have_shortcut(f) || !is_plain(skb, p))
		return 0;

	struct tuple key = *arrived;
	struct shortcut *s = growing_lookup(shortcuts, &key);

	if (!s || s->backend != f->backend || s->probe != skb->tc_index || s->probe != probe_mark(f, s->from))
		return 0;
	// The links below this one must not grant it again.
	skb->tc_index = 0;
	if (bpf_skb_load_bytes(skb, 0, s->macs, sizeof(s->macs)))
		return 0;
	s->to = p->tuple;
	s->onto = skb->ifindex;
	s->longest = skb->len > ETH_HLEN + MIN_MTU(p) ? skb->len : ETH_HLEN + MIN_MTU(p);
	// Packets on other CPUs go by the fields above as soon as they see this one.
	__sync_lock_test_and_set(&s->until, bpf_ktime_get_coarse_ns() + LEASE_NS);
	return 0;
}

// took_shortcut reports whether an outgoing packet comes from take_shortcut, and so needs nothing more.
static __always_inline bool took_shortcut(struct __sk_buff *skb)
{
	if (skb->tc_index != FAST_MARK)
		return false;
	skb->tc_index = 0;
	return true;
}

// is_on_own_veth reports whether a packet is on the veth of its flow's unit. A bridge may flood it to others too.
static __always_inline bool is_on_own_veth(struct __sk_buff *skb, const struct flow *f)
{
	__u64 *owner = f ? growing_lookup(live, &f->backend) : NULL;
	__u32 *veth = owner ? bpf_map_lookup_elem(&zaroz_veths, owner) : NULL;

	return veth && *veth == skb->ifindex;
}

// The programs on the node's end of a unit's veth.

static __always_inline int from_unit(struct __sk_buff *skb, __u32 l3)
{
	struct packet p = {.l3 = l3};
	struct tuple key;

	if (!parse(skb, &p) || p.tuple.protocol != IPPROTO_UDP || !(port_uses(p.tuple.sport) & USE_LOCAL))
		return NEXT;

	int verdict = take_shortcut(skb, &p);
	struct flow *f = verdict == NEXT ? flow_of_reply(&p.tuple, &key) : NULL;

	if (is_on_own_veth(skb, f))
		mark_probe(skb, &p, f);
	return verdict;
}

static __always_inline int to_unit(struct __sk_buff *skb, __u32 l3)
{
	if (took_shortcut(skb) || !(skb->tc_index & PROBE))
		return NEXT;

	struct packet p = {.l3 = l3};
	struct tuple reply, key;

	if (!parse(skb, &p))
		return NEXT;
	tuple_reverse(&reply, &p.tuple);

	struct flow *f = flow_of_reply(&reply, &key);

	if (is_on_own_veth(skb, f))
		grant_lease(skb, &p, f, &key);
	return NEXT;
}

TC_PROGRAM(zaroz_from_unit, from_unit, ETH_HLEN)
TC_PROGRAM(zaroz_to_unit, to_unit, ETH_HLEN)
