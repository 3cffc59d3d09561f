// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The programs on the node's cgroup, which balance the node's own clients. They change the address in
// a socket call, so no packet needs translating.
#pragma once

#include "flow.h"
#include "pick.h"

// Set by the loader.
volatile const bool have_set_retval;

#define ALLOW 1
#define DENY 0

// What to do with the address in a call.
enum outcome { KEEP, REPLACE, REJECT };

struct call {
	struct tuple tuple; // from the socket to the address that the call names
	__u64 netns;
};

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

// socket_pick picks a backend, and makes it the source of the flow's replies.
VERIFIED_ONCE int socket_pick(const struct call *call, const struct route *route, struct flow *f)
{
	struct client client = {.reach = REMOTE};
	struct backend backend = {};

	if (!call || !route || !f)
		return false;
	LONGS(client.addr)[0] = call->netns;
	// The external policy is about traffic from outside only.
	if (route->kind == CLUSTER_IP && route->local_only)
		client.reach = LOCAL;

	int picked = pick(route, &client, &backend);

	if (picked == PICKED_NONE)
		return false;
	tuple_reverse(&f->twin, &call->tuple, RECVMSG);
	addr_copy(f->twin.src, backend.addr);
	f->twin.sport = backend.port;
	f->kind = picked == PICKED_REMOTE ? TO_REMOTE : TO_UNIT;
	f->backend = backend_live_key(&backend, call->tuple.protocol);
	COUNT(new_socket);
	return true;
}

static __always_inline enum outcome redirect(struct tuple *t, const __u8 *addr, __u16 port)
{
	addr_copy(t->dst, addr);
	t->dport = port;
	return REPLACE;
}

static __always_inline enum outcome on_connect(struct bpf_sock_addr *ctx, struct call *call)
{
	struct tuple *t = &call->tuple;
	struct route route = {};
	struct flow f = {};

	// A connected UDP socket would be tied to one unit for life, which is right only for a public port.
	if (!socket_route(t, &route) || (t->protocol == IPPROTO_UDP && route.kind != PUBLIC_PORT)) {
		bpf_sk_storage_delete(&zaroz_sockets, ctx->sk);
		return KEEP;
	}
	if (!socket_pick(call, &route, &f))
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

	if (!c || c->backend_port != t->dport || !mem_equal(c->backend, t->dst, sizeof(addr_t)))
		return KEEP;
	return redirect(t, c->asked, c->asked_port);
}

// socket_touch records a datagram to f's backend. One socket may reach a unit under two addresses,
// and the replies then look alike. They appear to come from the address that the socket used last.
VERIFIED_ONCE int socket_touch(const struct tuple *key, struct flow *f)
{
	if (!key || !f)
		return 0;

	struct flow *twin = flow_entry(&f->twin);

	if (!twin) {
		flow_add_reply(key, f);
		twin = flow_entry(&f->twin);
		if (!twin)
			return 0;
	}
	if (!mem_equal(&twin->twin, key, sizeof(*key))) {
		twin->twin = *key;
		twin->kind = f->kind;
		twin->backend = f->backend;
	} else if (flow_is_current(f, 0, now_seconds())) {
		return 0;
	}
	return flow_touch(key, f, twin, 0);
}

// is_unlisted_but_alive reports whether a remote unit that has left the Service is still there. If its address
// is listed again, whoever answers is another unit.
static __always_inline bool is_unlisted_but_alive(const struct flow *f, __u32 now)
{
	struct flow *reply = f->kind == TO_REMOTE ? flow_entry(&f->twin) : NULL;

	return reply && !flow_unanswered(f, reply, now) && !is_live(f->backend >> REMOTE_UNIT_BITS);
}

VERIFIED_ONCE int on_sendmsg(struct call *call)
{
	if (!call)
		return KEEP;

	struct tuple *t = &call->tuple;
	struct flow *f = flow_entry(t), fresh = {};
	struct route route = {};
	__u32 now = now_seconds();

	if (f && f->expires >= now) {
		if (f->kind == FOREIGN)
			return KEEP;
		if (is_live(f->backend) || is_unlisted_but_alive(f, now)) {
			socket_touch(t, f);
			return redirect(t, f->twin.src, f->twin.sport);
		}
		// Without its Service, nothing says whether a remote unit exists, so the flow stays until it expires.
		if (f->kind == TO_REMOTE && !socket_route(t, &route))
			return redirect(t, f->twin.src, f->twin.sport);
	}
	if (f)
		flow_remove(t);

	if (!socket_route(t, &route)) {
		// The socket may now be sending to a unit's own address, whose replies must not be translated.
		tuple_reverse(&fresh.twin, t, RECVMSG);
		if (flow_entry(&fresh.twin))
			flow_delete(BOTH_TABLES, &fresh.twin);
		return KEEP;
	}
	if (!socket_pick(call, &route, &fresh))
		return REJECT;
	fresh.born = now;
	fresh.expires = now + TIMEOUT_OPENING;
	// If this fails, another thread of the same socket was quicker.
	flow_store(NEW_FLOWS, t, &fresh, BPF_NOEXIST);
	f = flow_entry(t);
	if (!f)
		return REJECT;
	socket_touch(t, f);
	return redirect(t, f->twin.src, f->twin.sport);
}

VERIFIED_ONCE int on_recvmsg(struct tuple *t)
{
	if (!t)
		return KEEP;

	struct plan plan = {.kind = FOREIGN};
	struct route route = {};
	__u32 now = now_seconds();

	tuple_reverse(&plan.reply, t, RECVMSG);

	struct flow *f = flow_entry(&plan.reply);

	if (f && f->expires >= now) {
		if (!flow_is_current(f, 0, now))
			flow_touch(&plan.reply, f, flow_twin(&plan.reply, f), 0);
		return redirect(t, f->twin.dst, f->twin.dport);
	}
	// The sender's port happens to be one of ours. The socket's answer has to reach that sender.
	if (socket_route(t, &route)) {
		f = flow_entry(t);
		if (f && f->expires >= now)
			return KEEP;
		flow_remove(t);
		flow_open(t, &plan, 0);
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

	struct call call = {.tuple = {.dport = port, .protocol = protocol, .hook = SENDMSG}};
	struct tuple *t = &call.tuple;
	bool connected = ctx->sk->state == BPF_TCP_ESTABLISHED;
	enum outcome outcome = KEEP;

	LONGS(t->src)[0] = bpf_get_socket_cookie(ctx);
	call.netns = bpf_get_netns_cookie(ctx);
	if (ipv6) {
#pragma unroll
		for (int i = 0; i < 4; i++)
			WORDS(t->dst)[i] = ((volatile __u32 *)ctx->user_ip6)[i];
	} else {
		addr_from_ipv4(t->dst, ctx->user_ip4);
	}

	if (kind == CONNECT) {
		outcome = on_connect(ctx, &call);
	} else if (kind == PEER_NAME || (kind == RECEIVE && connected)) {
		outcome = on_getpeername(ctx, t);
	} else if (kind == RECEIVE) {
		outcome = on_recvmsg(t);
	} else if (!connected) {
		outcome = on_sendmsg(&call);
	} else {
		// A connected socket receives only from its peer, so a send to the original address must go there too.
		struct connection *c = bpf_sk_storage_get(&zaroz_sockets, ctx->sk, NULL, 0);
		if (c && c->asked_port == port && mem_equal(c->asked, t->dst, sizeof(addr_t)))
			outcome = redirect(t, c->backend, c->backend_port);
	}

	if ((kind == CONNECT || kind == SEND) && outcome == REJECT) {
		if (have_set_retval)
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
