// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The tc program inside each pod. It records the pod's flows in both directions, so that the agent can
// count the players, and never changes or drops a packet. docs/players.md has the rules.

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/pkt_cls.h>
#include <stdbool.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

// Times are CLOCK_MONOTONIC in ticks of 2^26 ns, about a fifteenth of a second.
enum limit {
	TICK_SHIFT = 26,
	QUERY_SPAN = 30,     // An exchange that lasts 2 s is more than a query,
	QUERY_PACKETS = 8,   // and so is one with more packets than this.
	QUERY_LINGER = 75,   // A query counts for 5 s.
	EXCHANGE_GAP = 373,  // A packet after 25 s of silence starts a new exchange.
	SLOTS = 480,         // With this many flows, struct pod fits into two pages.
	SEARCH = 32,         // A flow is in one of this many slots, from its first_slot on.
	PORTS = 64,
};

// The last three kinds are players.
enum __attribute__((packed)) kind {
	UNUSED,
	PROBE,     // TCP from the kubelet
	REQUEST,   // begun by the pod, from a client's socket
	CALL,      // UDP begun by the pod, from a socket that may be the game's
	HANDSHAKE, // TCP from outside; the agent reads from the kernel whether it is still open
	QUERY,     // UDP from outside, short so far
	SESSION,   // UDP that outlasted a query
};

struct flow {
	__u32 key;         // a hash of the peer's address, the ports and the protocol
	__u32 first, last; // when the exchange's first and last packets arrived, or a CALL's were sent
	__u16 port;        // the pod's port
	enum kind kind;
	__u8 packets;
};

// The agent maps this into its memory. The layout is a stored format. A zero ends a list of ports.
struct pod {
	__u64 seed, netns_cookie, netns_inode, node_cookie;
	__u32 armed; // The agent wants a wake-up for the next player.
	__u32 quiet_after;
	__u32 answered, tcp_changed, overflowed; // the times of the last SYN-ACK, TCP open or close, and overflow
	__u32 watched_since, unseen_for; // Only the agent uses these.
	__u16 ephemeral_min, ephemeral_max;
	__u32 clsact, pad;
	__u16 ignored[PORTS], probed[PORTS], listened[PORTS];
	struct flow flows[SLOTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct pod);
} zaroz_pod SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 65536);
} zaroz_wakeups SEC(".maps");

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct net { __u64 net_cookie; };
typedef struct { struct net *net; } possible_net_t;
struct sock_common { possible_net_t skc_net; unsigned long skc_flags; };
#pragma clang attribute pop

#define SOCK_LINGER (1 << 4)
#define FIN 0x01
#define SYN 0x02
#define RST 0x04
#define ACK 0x10

struct packet {
	__u32 key, now;
	__u16 port, peer_port;
	__u8 protocol, tcp_flags;
	bool inbound;
};

// header returns len bytes of the packet, in place if it can, and otherwise copied to buffer.
static __always_inline void *header(struct __sk_buff *skb, __u64 offset, void *buffer, const int len)
{
	asm volatile("" : "+r"(offset)); // The verifier must see the test on the copy that is used.
	if (offset <= 128) {
		void *at = (void *)(long)skb->data + offset;
		asm volatile("" : "+r"(at));
		if (at + len <= (void *)(long)skb->data_end)
			return at;
	}
	return bpf_skb_load_bytes(skb, offset, buffer, len) ? NULL : buffer;
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	return (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
}

// parse accepts UDP, and TCP that opens or closes a connection. Of a datagram it takes only the first fragment.
static __always_inline bool parse(struct __sk_buff *skb, __u64 hash, struct packet *p)
{
	__u64 buffer[5], l4 = ETH_HLEN;
	__u8 *h;

	if (skb->protocol == bpf_htons(ETH_P_IP)) {
		struct iphdr *ip = header(skb, l4, buffer, sizeof(*ip));
		if (!ip || ip->frag_off & bpf_htons(0x1fff))
			return false;
		hash = mix(hash, p->inbound ? ip->saddr : ip->daddr);
		p->protocol = ip->protocol;
		l4 += ip->ihl * 4;
	} else if (skb->protocol == bpf_htons(ETH_P_IPV6)) {
		struct ipv6hdr *ip = header(skb, l4, buffer, sizeof(*ip));
		if (!ip)
			return false;
		__u64 *peer = p->inbound ? (__u64 *)&ip->saddr : (__u64 *)&ip->daddr;
		hash = mix(mix(hash, peer[0]), peer[1]);
		p->protocol = ip->nexthdr;
		l4 += sizeof(*ip);
		for (int i = 0; i < 4 && p->protocol != IPPROTO_UDP && p->protocol != IPPROTO_TCP; i++) {
			bool fragment = p->protocol == IPPROTO_FRAGMENT;
			if (!fragment && p->protocol != IPPROTO_HOPOPTS && p->protocol != IPPROTO_DSTOPTS &&
			    p->protocol != IPPROTO_ROUTING)
				return false;
			h = (__u8 *)buffer;
			if (bpf_skb_load_bytes(skb, l4, h, 4) || (fragment && (h[2] || h[3] & 0xf8)))
				return false;
			p->protocol = h[0];
			l4 += fragment ? 8 : 8 + h[1] * 8;
		}
	} else {
		return false;
	}

	if (p->protocol == IPPROTO_TCP) {
		if (!(h = header(skb, l4, buffer, 14)) || !(h[13] & (SYN | FIN | RST)))
			return false;
		p->tcp_flags = h[13];
	} else if (p->protocol != IPPROTO_UDP || !(h = header(skb, l4, buffer, 4))) {
		return false;
	}
	__u16 source = bpf_ntohs(((__be16 *)h)[0]), destination = bpf_ntohs(((__be16 *)h)[1]);
	p->port = p->inbound ? destination : source;
	p->peer_port = p->inbound ? source : destination;
	p->key = mix(hash, (__u64)p->protocol << 32 | (__u32)p->peer_port << 16 | p->port) >> 32 | 1;
	return true;
}

struct ports { __u16 list[PORTS]; };

// port_index returns the index of a port in a list, or else of the list's end. Like find_free_slot it
// is not static, so that the verifier goes through its loop only once.
__noinline int port_index(const struct ports *ports, __u32 port)
{
	int i = 0;

	while (ports && i < PORTS - 1 && ports->list[i] && ports->list[i] != port)
		i++;
	return i;
}

#define PORT_ENTRY(list, port) (list)[port_index((struct ports *)(list), port) & (PORTS - 1)]

// The difference is signed, because another CPU may have read the clock later.
static __always_inline __s32 age(const struct flow *f, __u32 now)
{
	return now - f->last;
}

static __always_inline bool is_player(const struct pod *pod, const struct flow *f, __u32 now)
{
	return f->kind >= HANDSHAKE && age(f, now) <= (__s32)(f->kind == SESSION ? pod->quiet_after : QUERY_LINGER);
}

static __always_inline __u64 first_slot(__u32 key)
{
	__u64 slot = (__u64)key * (SLOTS - SEARCH) >> 32;

	asm volatile("" : "+r"(slot)); // The verifier cannot work the bound out for itself.
	return slot < SLOTS - SEARCH ? slot : 0;
}

// find_free_slot returns the least recently used slot that holds no player, or SLOTS or more if all do.
__noinline int find_free_slot(const struct pod *pod, __u32 key, __u32 now)
{
	__u64 start = first_slot(key), best = -1;

	if (!pod)
		return SLOTS;
	for (__u64 i = 0; i < SEARCH; i++) {
		const struct flow *f = &pod->flows[start + i];
		__u64 rank = (__u64)f->last << 16 | (start + i);
		if (rank < best && !is_player(pod, f, now))
			best = rank;
	}
	return best & 0xffff;
}

static __always_inline void wake_agent(struct pod *pod)
{
	if (!pod->armed)
		return;
	pod->armed = false;
	if (bpf_ringbuf_output(&zaroz_wakeups, &pod->netns_cookie, sizeof(pod->netns_cookie), BPF_RB_FORCE_WAKEUP))
		pod->armed = true;
}

// begin_exchange starts an exchange, in the flow's slot if it has one.
static __always_inline void begin_exchange(struct pod *pod, struct flow *f, const struct packet *p, enum kind kind)
{
	if (!f) {
		__u64 i = find_free_slot(pod, p->key, p->now) & 0xffff;
		asm volatile("" : "+r"(i));
		if (i < SLOTS)
			f = &pod->flows[i];
	}
	if (f)
		*f = (struct flow){p->key, p->now, p->now, p->port, kind, kind == QUERY};
	else if (kind == QUERY)
		pod->overflowed = p->now;
	if (kind >= HANDSHAKE)
		wake_agent(pod);
}

// A packet that a socket of the node sent still has that socket, and a forwarded one has none. The
// kubelet sets SO_LINGER on its probes, which tells them from a proxy in the node's namespace.
static __always_inline bool from_kubelet(struct __sk_buff *skb, const struct pod *pod)
{
	struct bpf_sock *sk = skb->sk;
	struct sock_common *tcp = sk ? (void *)bpf_skc_to_tcp_sock(sk) : NULL;

	return tcp && tcp->skc_flags & SOCK_LINGER && tcp->skc_net.net->net_cookie == pod->node_cookie;
}

// on_tcp and on_udp return the kind of exchange that the packet begins, or UNUSED.
static __always_inline enum kind on_tcp(struct __sk_buff *skb, struct pod *pod, struct flow *f, const struct packet *p)
{
	if ((p->tcp_flags & (SYN | ACK)) == SYN) {
		if (!p->inbound)
			return REQUEST;
		if (PORT_ENTRY(pod->probed, p->port) == p->port && from_kubelet(skb, pod))
			return PROBE;
		if (f)
			f->key = 0; // The entry belongs to an earlier connection.
		return UNUSED;
	}
	if (f && f->kind != HANDSHAKE)
		return UNUSED;
	pod->tcp_changed = p->now;
	if (p->inbound || !(p->tcp_flags & SYN))
		return UNUSED;
	__u16 *listened = &PORT_ENTRY(pod->listened, p->port);
	*listened = p->port;
	pod->answered = p->now;
	if (!f)
		return HANDSHAKE;
	wake_agent(pod); // The answer to a SYN is being repeated, and the handshake may yet succeed.
	return UNUSED;
}

static __always_inline enum kind on_udp(struct __sk_buff *skb, struct pod *pod, struct flow *f, const struct packet *p)
{
	bool new_exchange = !f || (age(f, p->now) > EXCHANGE_GAP && !is_player(pod, f, p->now));

	if (!p->inbound) {
		// A stream that the pod sends stays one CALL, however seldom its peer answers.
		if (!new_exchange && f->kind == CALL && age(f, p->now) <= QUERY_SPAN) {
			f->last = p->now;
			return UNUSED;
		}
		if (!new_exchange) // Each request of the pod starts the count of answers again.
			return f->kind == REQUEST || f->kind == CALL ? f->kind : UNUSED;
		struct bpf_sock *sk = skb->sk;
		bool ephemeral = p->port >= pod->ephemeral_min && p->port <= pod->ephemeral_max;
		return p->peer_port < 1024 || (ephemeral && sk && sk->state == BPF_TCP_ESTABLISHED) ? REQUEST : CALL;
	}
	if (new_exchange)
		return QUERY;
	// A SESSION is counted on until it has sent enough packets with no pause, which tells play from repeated queries.
	if (f->kind == SESSION && f->packets <= QUERY_PACKETS && age(f, p->now) > QUERY_SPAN)
		f->packets = 0;
	if (f->last != p->now)
		f->last = p->now;
	if (f->packets <= QUERY_PACKETS) {
		if (!f->packets++)
			f->first = p->now;
		// The answers to a REQUEST may be slow, as in DNS, so only their number can make it a SESSION.
		if (f->packets > QUERY_PACKETS || (f->kind != REQUEST && (__s32)(p->now - f->first) >= QUERY_SPAN))
			f->kind = SESSION;
	}
	if (f->kind >= HANDSHAKE)
		wake_agent(pod);
	return UNUSED;
}

SEC("tc")
int zaroz_players(struct __sk_buff *skb)
{
	__u32 zero = 0;
	struct pod *pod = bpf_map_lookup_elem(&zaroz_pod, &zero);
	struct packet p = {.inbound = skb->ingress_ifindex == skb->ifindex};
	struct flow *f = NULL;

	if (!pod || (p.inbound && skb->pkt_type != PACKET_HOST) || !parse(skb, pod->seed, &p))
		return TC_ACT_UNSPEC;
	for (__u64 i = 0, start = first_slot(p.key); i < SEARCH; i++) {
		if (pod->flows[start + i].key == p.key) {
			f = &pod->flows[start + i];
			break;
		}
	}
	// Most of what a game sends ends here, without a look at the clock.
	if (f && f->kind == SESSION && !p.inbound)
		return TC_ACT_UNSPEC;
	if (!f && PORT_ENTRY(pod->ignored, p.port) == p.port)
		return TC_ACT_UNSPEC;
	p.now = bpf_ktime_get_coarse_ns() >> TICK_SHIFT;

	enum kind kind = p.protocol == IPPROTO_TCP ? on_tcp(skb, pod, f, &p) : on_udp(skb, pod, f, &p);

	if (kind != UNUSED)
		begin_exchange(pod, f, &p, kind);
	return TC_ACT_UNSPEC;
}

const enum limit zaroz_limit; // This only puts the type into the BTF, from which the Go constants are generated.
char zaroz_license[] SEC("license") = "Dual BSD/GPL";
