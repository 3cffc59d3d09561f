// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Defines what all parts of the datapath use: addresses, tuples, the clock and the counters.
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define __packed __attribute__((packed))
#define __aligned(n) __attribute__((aligned(n)))

// VERIFIED_ONCE marks a global function. The verifier checks it once, and not once for each path that
// leads to it. In return the function has to check its pointers for NULL and, before Linux 6.2, to copy
// what they point to before it passes that to a map helper. On Linux 6.1, the frames of a chain of calls
// must fit into 512 bytes, each rounded up to 32.
#define VERIFIED_ONCE __noinline

// barrier_on keeps the compiler from testing one copy of a value and using another, which the verifier cannot follow.
#define barrier_on(value) asm volatile("" : "+r"(value))

#define MAP(name, kind, key_type, value_type, entries, flags) \
	struct {                                              \
		__uint(type, BPF_MAP_TYPE_##kind);            \
		__type(key, key_type);                        \
		__type(value, value_type);                    \
		__uint(max_entries, entries);                 \
		__uint(map_flags, flags);                     \
	} name SEC(".maps")

// A GROWING_MAP starts small, and the agent replaces it by a larger one as needed, up to the given size. So the
// programs reach it only through an array that holds the present one, with the macros below.
#define GROWING_MAP(name, kind, key_type, value_type, entries, flags)  \
	MAP(zaroz_##name, kind, key_type, value_type, entries, flags); \
	struct {                                                       \
		__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);              \
		__type(key, __u32);                                    \
		__uint(max_entries, 1);                                \
		__array(values, struct {                               \
			__uint(type, BPF_MAP_TYPE_##kind);             \
			__uint(key_size, sizeof(key_type));            \
			__uint(value_size, sizeof(value_type));        \
			__uint(max_entries, 1);                        \
			__uint(map_flags, flags);                      \
		});                                                    \
	} zaroz_to_##name SEC(".maps")

// The key of an array with one entry. Here it takes no room on the stack.
static const __u32 only_key;

#define ON_GROWING(name, otherwise, call, ...)                                \
	({                                                                    \
		void *map = bpf_map_lookup_elem(&zaroz_to_##name, &only_key); \
		map ? call(map, __VA_ARGS__) : otherwise;                     \
	})
#define growing_lookup(name, key) ON_GROWING(name, NULL, bpf_map_lookup_elem, key)
#define growing_delete(name, key) ON_GROWING(name, -ENOENT, bpf_map_delete_elem, key)
#define growing_lru_update(name, key, value, flags) ON_GROWING(name, -ENOENT, lru_update, key, value, flags)

// lru_update is bpf_map_update_elem for an LRU map. It also reads the entry, which marks it as used: a full
// map may evict an entry that was never read at the very next update, while far older ones stay.
static __always_inline long lru_update(void *map, const void *key, const void *value, __u64 flags)
{
	long err = bpf_map_update_elem(map, key, value, flags);

	bpf_map_lookup_elem(map, key);
	return err;
}

// An address of either family. IPv4 is held as ::ffff:a.b.c.d.
typedef __u8 addr_t[16];

#define WORDS(p) ((__u32 *)(p))
#define LONGS(p) ((__u64 *)(p))

static __always_inline void addr_copy(__u8 *to, const __u8 *from)
{
	LONGS(to)[0] = LONGS(from)[0];
	LONGS(to)[1] = LONGS(from)[1];
}

static __always_inline void addr_from_ipv4(__u8 *to, __be32 ip)
{
	LONGS(to)[0] = 0;
	WORDS(to)[2] = bpf_htonl(0xffff);
	WORDS(to)[3] = ip;
}

static __always_inline bool addr_is_ipv4(const __u8 *a)
{
	return !LONGS(a)[0] && WORDS(a)[2] == bpf_htonl(0xffff);
}

// addr_any writes 0.0.0.0 or ::, whichever is in the family of like.
static __always_inline void addr_any(__u8 *to, const __u8 *like)
{
	bool ipv4 = addr_is_ipv4(like);

	LONGS(to)[0] = LONGS(to)[1] = 0;
	if (ipv4)
		addr_from_ipv4(to, 0);
}

// mem_equal compares size bytes, which must be a multiple of eight.
static __always_inline bool mem_equal(const void *a, const void *b, int size)
{
	__u64 diff = 0;

#pragma unroll
	for (int i = 0; i < size / 8; i++)
		diff |= LONGS(a)[i] ^ LONGS(b)[i];
	return !diff;
}

// Ports are in host order in every map, so that bpftool prints them as people know them.
struct endpoint {
	addr_t addr;
	__u16 port;
	__u8 protocol;
	__u8 pad[5];
} __aligned(8);

struct tuple {
	addr_t src, dst;
	__u16 sport, dport;
	__u8 protocol;
	bool socket; // The client's address is the cookies of its network namespace and its socket.
	__u16 pad;
} __aligned(8);

static __always_inline void tuple_reverse(struct tuple *to, const struct tuple *from)
{
	*to = (struct tuple){.sport = from->dport, .dport = from->sport, .protocol = from->protocol, .socket = from->socket};
	addr_copy(to->src, from->dst);
	addr_copy(to->dst, from->src);
}

#define tuple_equal(a, b) mem_equal(a, b, sizeof(struct tuple))
#define addr_equal(a, b) mem_equal(a, b, sizeof(addr_t))

#define NS_PER_SECOND 1000000000

// now_seconds reads CLOCK_MONOTONIC.
static __always_inline __u32 now_seconds(void)
{
	return bpf_ktime_get_coarse_ns() / NS_PER_SECOND;
}

// The fields' names are labels of the agent's metrics, and all must be __u64. docs/debugging.md explains each.
struct counters {
	__u64 new_local, new_relayed, new_socket;
	__u64 refused_no_unit, refused_unit_gone, refused_by_peer;
	__u64 dropped_source_range, dropped_no_memory;
	__u64 table_full, unmasqueraded, fast_path_packets;
};

MAP(zaroz_counters, PERCPU_ARRAY, __u32, struct counters, 1, 0);

#define COUNT(name)                                                                   \
	do {                                                                          \
		struct counters *c = bpf_map_lookup_elem(&zaroz_counters, &only_key); \
		if (c)                                                                \
			__sync_fetch_and_add(&c->name, 1);                            \
	} while (0)
