// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The programs on the node's cgroup, which balance the node's own clients. They change the address in
// a socket call, so no packet needs translating.
#pragma once

#include "flow.h"
#include "pick.h"

#define ALLOW 1
#define DENY 0

// What to do with the address in a call.
enum outcome { KEEP, REPLACE, REJECT };

struct connection {
	addr_t asked, backend;
	__u16 asked_port, backend_port;
} __aligned(8);

// For getpeername and recvmsg on a socket whose connect we redirected.
MAP(zaroz_sockets, SK_STORAGE, int, struct connection, 0, BPF_F_NO_PREALLOC);

// A socket has no source address yet, so a load balancer with source ranges is left to kube-proxy.
static __always_inline bool socket_route(const struct tuple *t, struct route *route)
{
	return route_find(t, route) && !route->restricted;
}

static __always_inline bool socket_pick(const struct tuple *t, struct route *route, struct flow *f)
{
	// The external policy is about traffic from outside only.
	route->local_only &= route->kind == CLUSTER_IP;
	route->spread = true;
	f->draw = bpf_get_prandom_u32();
	if (!pick(t, route, f))
		return false;
	COUNT(new_socket);
	return true;
}

static __always_inline enum outcome redirect(struct tuple *t, const __u8 *addr, __u16 port)
{
	addr_copy(t->dst, addr);
	t->dport = port;
	return REPLACE;
}

static __always_inline enum outcome on_connect(struct bpf_sock_addr *ctx, struct tuple *t)
{
	struct route route = {};
	struct flow f = {};

	// A connected UDP socket would be tied to one unit for life, which is right only for a public port.
	if (!socket_route(t, &route) || (t->protocol == IPPROTO_UDP && route.kind != PUBLIC_PORT)) {
		bpf_sk_storage_delete(&zaroz_sockets, ctx->sk);
		return KEEP;
	}
	if (!socket_pick(t, &route, &f))
		return REJECT;

	struct connection *c = bpf_sk_storage_get(&zaroz_sockets, ctx->sk, NULL, BPF_SK_STORAGE_GET_F_CREATE);

	if (c) {
		addr_copy(c->asked, t->dst);
		addr_copy(c->backend, f.twin.src);
		c->asked_port = t->dport;
		c->backend_port = f.twin.sport;
	}
	return redirect(t, f.twin.src, f.twin.sport);
}

static __always_inline enum outcome on_getpeername(struct bpf_sock_addr *ctx, struct tuple *t)
{
	struct connection *c = bpf_sk_storage_get(&zaroz_sockets, ctx->sk, NULL, 0);

	if (!c || c->backend_port != t->dport || !addr_equal(c->backend, t->dst))
		return KEEP;
	return redirect(t, c->asked, c->asked_port);
}

VERIFIED_ONCE int on_sendmsg(struct tuple *t)
{
	if (!t)
		return KEEP;

	struct flow *f = flow_entry(t), fresh = {};
	struct route route = {};
	__u32 now = now_seconds();

	if (f && f->expires >= now && f->kind == FOREIGN)
		return KEEP;
	// Without its Service, nothing says whether a remote unit exists, so the flow stays until it expires.
	if (f && f->expires >= now && f->kind == TO_REMOTE && flow_has_lost_unit(f, now) && !socket_route(t, &route))
		return redirect(t, f->twin.src, f->twin.sport);
	if (!f || f->expires < now || flow_has_lost_unit(f, now)) {
		if (f)
			flow_remove(t, 0);
		if (!socket_route(t, &route)) {
			// The socket may now be sending to a unit's own address, whose replies must not be translated.
			tuple_reverse(&fresh.twin, t);
			if (flow_lookup(&fresh.twin))
				flow_delete(&fresh.twin);
			return KEEP;
		}
		if (!socket_pick(t, &route, &fresh))
			return REJECT;
		flow_open(t, &fresh);
		f = flow_entry(t);
		if (!f)
			return REJECT;
	}
	if (flow_is_current(f, now))
		flow_add_reply(t, f);
	else
		flow_asked(t, f);
	return redirect(t, f->twin.src, f->twin.sport);
}

VERIFIED_ONCE int on_recvmsg(struct tuple *t)
{
	struct tuple reply, key;
	struct route route = {};

	if (!t)
		return KEEP;
	tuple_reverse(&reply, t);

	struct flow *f = flow_of_reply(&reply, &key);

	if (f) {
		flow_replied(&key, f);
		return redirect(t, key.dst, key.dport);
	}
	// The sender's port happens to be one of ours. The socket's answer has to reach that sender.
	if (socket_route(t, &route)) {
		struct flow foreign = {.kind = FOREIGN, .expires = now_seconds() + TIMEOUT_OPENING};

		f = flow_entry(t);
		if (f && f->kind != FOREIGN && f->expires >= now_seconds())
			return KEEP;
		flow_remove(t, 0);
		flow_store(t, &foreign);
	}
	return KEEP;
}

enum call_kind { CONNECT, SEND, RECEIVE, PEER_NAME };

static __always_inline int socket_hook(struct bpf_sock_addr *ctx, enum call_kind kind, bool ipv6)
{
	__u16 port = bpf_ntohs(ctx->user_port);
	__u32 protocol = ctx->protocol;

	if (!port_uses(port) || (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP))
		return ALLOW;

	struct tuple call = {.dport = port, .protocol = protocol, .socket = true}, *t = &call;
	bool connected = ctx->sk->state == BPF_TCP_ESTABLISHED;
	enum outcome outcome = KEEP;

	LONGS(t->src)[0] = bpf_get_netns_cookie(ctx);
	LONGS(t->src)[1] = bpf_get_socket_cookie(ctx);
	if (ipv6) {
#pragma unroll
		for (int i = 0; i < 4; i++)
			WORDS(t->dst)[i] = ((volatile __u32 *)ctx->user_ip6)[i];
	} else {
		addr_from_ipv4(t->dst, ctx->user_ip4);
	}

	if (kind == CONNECT) {
		outcome = on_connect(ctx, t);
	} else if (kind == PEER_NAME || (kind == RECEIVE && connected)) {
		outcome = on_getpeername(ctx, t);
	} else if (kind == RECEIVE) {
		outcome = on_recvmsg(t);
	} else if (!connected) {
		outcome = on_sendmsg(t);
	} else {
		// A connected socket receives only from its peer, so a send to the original address must go there too.
		struct connection *c = bpf_sk_storage_get(&zaroz_sockets, ctx->sk, NULL, 0);
		if (c && c->asked_port == port && addr_equal(c->asked, t->dst))
			outcome = redirect(t, c->backend, c->backend_port);
	}

	if ((kind == CONNECT || kind == SEND) && outcome == REJECT) {
		bpf_set_retval(-ECONNREFUSED);
		return DENY;
	}
	if (outcome != REPLACE)
		return ALLOW;
	ctx->user_port = bpf_htons(t->dport);
	if (ipv6) {
#pragma unroll
		for (int i = 0; i < 4; i++)
			((volatile __u32 *)ctx->user_ip6)[i] = WORDS(t->dst)[i];
	} else {
		ctx->user_ip4 = WORDS(t->dst)[3];
	}
	return ALLOW;
}

#define SOCKET_PROGRAM(name, section, kind, ipv6)    \
	SEC("cgroup/" section)                       \
	int name(struct bpf_sock_addr *ctx)          \
	{                                            \
		return socket_hook(ctx, kind, ipv6); \
	}

SOCKET_PROGRAM(zaroz_connect4, "connect4", CONNECT, false)
SOCKET_PROGRAM(zaroz_connect6, "connect6", CONNECT, true)
SOCKET_PROGRAM(zaroz_sendmsg4, "sendmsg4", SEND, false)
SOCKET_PROGRAM(zaroz_sendmsg6, "sendmsg6", SEND, true)
SOCKET_PROGRAM(zaroz_recvmsg4, "recvmsg4", RECEIVE, false)
SOCKET_PROGRAM(zaroz_recvmsg6, "recvmsg6", RECEIVE, true)
SOCKET_PROGRAM(zaroz_peer4, "getpeername4", PEER_NAME, false)
SOCKET_PROGRAM(zaroz_peer6, "getpeername6", PEER_NAME, true)
