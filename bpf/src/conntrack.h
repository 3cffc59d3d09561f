// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads, ends and adds entries of netfilter's connection tracking (conntrack).
#pragma once

#include "base.h"

#define IPS_SEEN_REPLY 0x2
#define IPS_SRC_NAT 0x10
#define IPS_DST_NAT_DONE 0x100

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
union nf_inet_addr {
	__u32 all[4];
};
struct nf_conntrack_tuple {
	struct {
		union nf_inet_addr u3;
		union {
			__be16 all;
		} u;
	} src, dst;
};
struct nf_conn {
	struct nf_conntrack_tuple_hash {
		struct nf_conntrack_tuple tuple;
	} tuplehash[2];
	unsigned long status;
};
#pragma clang attribute pop

struct nf_conn___init {
	struct nf_conn ct;
};

enum nf_nat_manip_type { NF_NAT_MANIP_SRC };

struct bpf_ct_opts {
	__s32 netns_id, error;
	__u8 l4proto, dir, reserved[2];
};

extern struct nf_conn *bpf_skb_ct_lookup(struct __sk_buff *, struct bpf_sock_tuple *, __u32, struct bpf_ct_opts *, __u32) __ksym;
extern int bpf_ct_change_timeout(struct nf_conn *, __u32) __ksym;
extern void bpf_ct_release(struct nf_conn *) __ksym;
extern struct nf_conn___init *bpf_skb_ct_alloc(struct __sk_buff *, struct bpf_sock_tuple *, __u32, struct bpf_ct_opts *, __u32) __ksym;
extern int bpf_ct_set_nat_info(struct nf_conn___init *, union nf_inet_addr *, int, enum nf_nat_manip_type) __ksym;
extern void bpf_ct_set_timeout(struct nf_conn___init *, __u32) __ksym;
extern struct nf_conn *bpf_ct_insert_entry(struct nf_conn___init *) __ksym;

// WITH_TUPLE calls bpf_skb_ct_lookup or bpf_skb_ct_alloc. The verifier wants a constant size for the tuple.
#define WITH_TUPLE(call, skb, t, opts)                                               \
	({                                                                           \
		struct bpf_sock_tuple key = {};                                      \
		fill_tuple(&key, opts, t) ?                                          \
			call(skb, &key, sizeof(key.ipv4), opts, sizeof(*(opts))) :   \
			call(skb, &key, sizeof(key.ipv6), opts, sizeof(*(opts)));    \
	})

// fill_tuple reports whether the tuple is of IPv4.
static __always_inline bool fill_tuple(struct bpf_sock_tuple *key, struct bpf_ct_opts *opts, const struct tuple *t)
{
	*opts = (struct bpf_ct_opts){.netns_id = BPF_F_CURRENT_NETNS, .l4proto = t->protocol};
	if (addr_is_ipv4(t->src)) {
		key->ipv4 = (typeof(key->ipv4)){WORDS(t->src)[3], WORDS(t->dst)[3], bpf_htons(t->sport), bpf_htons(t->dport)};
		return true;
	}
	__builtin_memcpy(&key->ipv6, WORDS(t), 2 * sizeof(addr_t));
	key->ipv6.sport = bpf_htons(t->sport);
	key->ipv6.dport = bpf_htons(t->dport);
	return false;
}

static __always_inline struct nf_conn *conntrack_find(struct __sk_buff *skb, const struct tuple *t, struct bpf_ct_opts *opts)
{
	return WITH_TUPLE(bpf_skb_ct_lookup, skb, t, opts);
}

// What conntrack knows of a tuple: nothing, that it began a flow which has or has not been answered, or that it is
// the answer to one. MOVED_ANSWER is the answer to a flow whose entry is from conntrack_move_source.
enum tracking { UNTRACKED, UNANSWERED, ANSWERED, ANSWER, MOVED_ANSWER };

#define READ_ADDR(to, from, ipv4)                                                                        \
	if (ipv4)                                                                                        \
		addr_from_ipv4(to, (from).all[0]);                                                       \
	else                                                                                             \
		WORDS(to)[0] = (from).all[0], WORDS(to)[1] = (from).all[1], WORDS(to)[2] = (from).all[2], \
		WORDS(to)[3] = (from).all[3]

// conntrack_read looks a tuple up, and copies the tuple of its entry's other direction.
VERIFIED_ONCE int conntrack_read(struct __sk_buff *skb, const struct tuple *t, struct tuple *other)
{
	struct bpf_ct_opts opts;
	struct nf_conn *ct = t && other ? conntrack_find(skb, t, &opts) : NULL;

	if (!ct)
		return UNTRACKED;

	struct nf_conntrack_tuple *from = opts.dir ? &ct->tuplehash[0].tuple : &ct->tuplehash[1].tuple;
	enum tracking tracking = opts.dir ? ANSWER : ct->status & IPS_SEEN_REPLY ? ANSWERED : UNANSWERED;
	bool ipv4 = addr_is_ipv4(t->src);

	// Netfilter decides on the destination of each of its own entries, before the source.
	if (opts.dir && (ct->status & (IPS_SRC_NAT | IPS_DST_NAT_DONE)) == IPS_SRC_NAT)
		tracking = MOVED_ANSWER;
	*other = (struct tuple){.sport = bpf_ntohs(from->src.u.all), .dport = bpf_ntohs(from->dst.u.all), .protocol = t->protocol};
	READ_ADDR(other->src, from->src.u3, ipv4);
	READ_ADDR(other->dst, from->dst.u3, ipv4);
	bpf_ct_release(ct);
	return tracking;
}

// conntrack_end expires a tuple's entry, so that netfilter goes by the tag of its next packet.
VERIFIED_ONCE int conntrack_end(struct __sk_buff *skb, const struct tuple *t)
{
	struct bpf_ct_opts opts;
	struct nf_conn *ct = t ? conntrack_find(skb, t, &opts) : NULL;

	if (ct) {
		bpf_ct_change_timeout(ct, 0);
		bpf_ct_release(ct);
	}
	return 0;
}

// conntrack_move_source replaces the entry of a flow that has just begun by one that gives it the source of to. It also
// ends the entry that the last owner of that source may have left with the same peer.
VERIFIED_ONCE int conntrack_move_source(struct __sk_buff *skb, const struct tuple *t, const struct tuple *to, __u32 seconds)
{
	struct bpf_ct_opts opts;
	union nf_inet_addr source = {};

	if (!t || !to)
		return 0;

	struct tuple answer;

	tuple_reverse(&answer, to);
	// The second lookup frees the entry that the first has expired.
	for (int i = 0; i < 2; i++) {
		conntrack_end(skb, t);
		conntrack_end(skb, &answer);
	}
	if (addr_is_ipv4(to->src))
		*WORDS(&source) = WORDS(to->src)[3];
	else
		__builtin_memcpy(&source, WORDS(to->src), sizeof(addr_t));

	struct nf_conn___init *fresh = WITH_TUPLE(bpf_skb_ct_alloc, skb, t, &opts);

	if (!fresh)
		return 0;
	bpf_ct_set_nat_info(fresh, &source, to->sport, NF_NAT_MANIP_SRC);
	bpf_ct_set_timeout(fresh, seconds * 1000);

	struct nf_conn *ct = bpf_ct_insert_entry(fresh);

	if (ct)
		bpf_ct_release(ct);
	return 0;
}
