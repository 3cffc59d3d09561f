// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Queries netfilter's connection tracking (conntrack), on kernels that allow it.
#pragma once

#include "flow.h"

// Set by the loader.
volatile const bool have_conntrack;

#define IPS_SEEN_REPLY 2
#define IPS_CONFIRMED 8

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
union nf_inet_addr {
	__u32 all[4];
};
union nf_conntrack_man_proto {
	__be16 all;
};
struct nf_conntrack_man {
	union nf_inet_addr u3;
	union nf_conntrack_man_proto u;
};
struct nf_conntrack_tuple {
	struct nf_conntrack_man src;
};
struct nf_conntrack_tuple_hash {
	struct nf_conntrack_tuple tuple;
};
struct nf_conn {
	struct nf_conntrack_tuple_hash tuplehash[2];
	unsigned long status;
};
#pragma clang attribute pop

struct bpf_ct_opts {
	__s32 netns_id, error;
	__u8 l4proto, dir, reserved[2];
};

extern struct nf_conn *bpf_skb_ct_lookup(struct __sk_buff *, struct bpf_sock_tuple *, __u32, struct bpf_ct_opts *,
					 __u32) __ksym __weak;
extern int bpf_ct_change_timeout(struct nf_conn *, __u32) __ksym __weak;
extern void bpf_ct_release(struct nf_conn *) __ksym __weak;

static __always_inline struct nf_conn *conntrack_find(struct __sk_buff *skb, const struct tuple *t)
{
	struct bpf_ct_opts opts = {.netns_id = BPF_F_CURRENT_NETNS, .l4proto = t->protocol};
	struct bpf_sock_tuple key = {};

	if (addr_is_ipv4(t->src)) {
		key.ipv4.saddr = WORDS(t->src)[3];
		key.ipv4.daddr = WORDS(t->dst)[3];
		key.ipv4.sport = bpf_htons(t->sport);
		key.ipv4.dport = bpf_htons(t->dport);
		return bpf_skb_ct_lookup(skb, &key, sizeof(key.ipv4), &opts, sizeof(opts));
	}
	__builtin_memcpy(key.ipv6.saddr, WORDS(t->src), sizeof(addr_t));
	__builtin_memcpy(key.ipv6.daddr, WORDS(t->dst), sizeof(addr_t));
	key.ipv6.sport = bpf_htons(t->sport);
	key.ipv6.dport = bpf_htons(t->dport);
	return bpf_skb_ct_lookup(skb, &key, sizeof(key.ipv6), &opts, sizeof(opts));
}

// conntrack_has reports whether a tuple belongs to a flow that began without us and has the given
// status, such as one that kube-proxy took before the agent knew the Service.
VERIFIED_ONCE int conntrack_has(struct __sk_buff *skb, const struct tuple *t, __u32 status)
{
	struct nf_conn *ct = have_conntrack && t ? conntrack_find(skb, t) : NULL;

	if (!ct)
		return false;

	bool held = ct->status & status;

	bpf_ct_release(ct);
	return held;
}

// When conntrack has expired a flow, it takes the unit's next packet to the player for a new flow, and
// masquerades it. unmasquerade reports whether t is such a packet, and if so restores t's source.
VERIFIED_ONCE int unmasquerade(struct __sk_buff *skb, struct tuple *t)
{
	struct tuple original;

	if (!have_conntrack || !t)
		return false;
	tuple_reverse(&original, t, EGRESS);

	struct nf_conn *ct = conntrack_find(skb, &original);

	if (!ct)
		return false;

	original = *t;
	original.sport = bpf_ntohs(ct->tuplehash[0].tuple.src.u.all);
	if (addr_is_ipv4(t->src)) {
		WORDS(original.src)[3] = ct->tuplehash[0].tuple.src.u3.all[0];
	} else {
		WORDS(original.src)[0] = ct->tuplehash[0].tuple.src.u3.all[0];
		WORDS(original.src)[1] = ct->tuplehash[0].tuple.src.u3.all[1];
		WORDS(original.src)[2] = ct->tuplehash[0].tuple.src.u3.all[2];
		WORDS(original.src)[3] = ct->tuplehash[0].tuple.src.u3.all[3];
	}

	struct flow *f = mem_equal(&original, t, sizeof(original)) ? NULL : flow_entry(&original);
	bool ours = f && f->kind == TO_UNIT && f->expires >= now_seconds();

	if (ours) {
		// While this entry lives, netfilter would give the player's next packet another port.
		bpf_ct_change_timeout(ct, 0);
		*t = original;
		COUNT(unmasqueraded);
	}
	bpf_ct_release(ct);
	return ours;
}
