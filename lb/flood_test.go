package lb

import (
	"flag"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/bpf"
)

var floodFlows = flag.Int("flood.flows", 20_000, "flows that one address opens through a relay")

// flood opens UDP flows from ports that nobody listens on, and sends each its packets. It waits for
// the pacer's answers in between, so that the server answers the flood and no socket overflows.
func (w *network) flood(firstPort, flows, packets int, pacer *player) {
	var raw *net.IPConn
	w.client.must(func() (err error) {
		raw, err = net.ListenIP("ip4:udp", nil)
		return err
	})
	defer raw.Close()
	const burst = 32
	for at := 0; at < flows; at += burst {
		for range packets {
			for i := range burst {
				d := datagram{src: clientIP.port(ipv4, uint16(firstPort+at+i)), dst: pacer.to, protocol: UDP}
				_, err := raw.WriteToIP(d.transport(), &net.IPAddr{IP: d.dst.Addr().AsSlice()})
				require.NoError(w.t, err)
			}
			pacer.answeredBy()
		}
	}
}

func TestAFloodEvictsNoPlayer(t *testing.T) {
	t.Parallel()
	const size = 256
	w := newNetwork(t, 1, func(c *Config) { c.MaxFlows = size })
	n := w.nodes[0]
	n.sysctl("netfilter/nf_conntrack_udp_timeout=3600", "netfilter/nf_conntrack_udp_timeout_stream=3600") // however slow the floods
	a := n.addUnit("a")
	var players []*player
	for range 25 {
		players = append(players, w.client.joinEach(n.addrs, nodePort, tcp, udp)...)
	}
	// An evicted player could not find a again.
	b := n.addUnit("b")
	a.setInSet(false)
	pacer := w.client.join(udp, n.addrs.port(ipv4, nodePort))

	const flows = 2 * (size + minNewFlows)
	require.GreaterOrEqual(t, flows, 10*size)
	w.flood(1000, flows, 1, pacer)
	require.GreaterOrEqual(t, n.counter("new_local"), uint64(flows))
	require.Equal(t, len(players)+1, n.sweep(0).confirmed, "an answer alone confirms nothing")
	requireSameUnits(t, players)

	t.Log("a flood that talks back fills the table")
	w.flood(10000, 10*size, 2, pacer)
	require.Positive(t, n.counter("table_full"))
	require.Equal(t, size, n.sweep(0).confirmed)
	requireSameUnits(t, players)

	t.Log("a player who found no room is evicted by the next flood, and conntrack keeps its flow")
	late := w.client.joinEach(n.addrs, nodePort, tcp, udp)
	w.flood(20000, 2*flows, 2, pacer)
	var flow bpf.ZarozFlow
	key := bpf.ZarozTuple{Src: clientIP[ipv4].As16(), Dst: n.addrs[ipv4].As16(), Sport: late[0].port(), Dport: nodePort, Protocol: uint8(TCP)}
	require.ErrorIs(t, n.dp.pins.maps["zaroz_new_flows"].Lookup(&key, &flow), ebpf.ErrKeyNotExist)
	a.setInSet(true)
	b.setInSet(false)
	requireSameUnits(t, late)
}

func TestOneAddressCannotUseUpARelay(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2, func(c *Config) { c.MaxFlows = 0 })
	w.nodes[1].addUnit("b")
	to := w.nodes[0].addrs.port(ipv4, nodePort)
	w.flood(10000, *floodFlows, 2, w.client.join(udp, to))
	other := w.newHousehold(3)
	for port := range uint16(300) {
		p, err := other.dialFrom(udp, other.addrs.port(ipv4, 10000+port), to) // The flood has taken that port.
		require.NoError(t, err)
		p.answeredBy()
	}
}

func TestRefusalsAreRateLimited(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1)
	n := w.nodes[0]
	n.sysctl("ipv4/icmp_ratemask=6168") // the kernel's default
	n.serve("host", 9000)
	pacer := w.client.join(udp, n.addrs.port(ipv4, 9000))
	p, err := w.client.dial(sendto, n.addrs.port(ipv4, nodePort))
	require.NoError(t, err)
	const datagrams = 2000
	before, start := n.link("eth0").Attrs().Statistics.TxPackets, time.Now()
	for i := range datagrams {
		require.NoError(t, p.send(""))
		if i%100 == 99 {
			pacer.answeredBy()
		}
	}
	require.EqualValues(t, datagrams, n.counter("refused_no_unit"))
	// A burst of six, one a second, the pacer's answers, and the link's own chatter.
	require.Less(t, n.link("eth0").Attrs().Statistics.TxPackets-before, uint64(time.Since(start).Seconds())+6+datagrams/100+30)
}

// When most entries of a full LRU map are in use, the kernel evicts any that has not been read yet, however
// new it is. This test keeps the older entries in use until that happens.
func TestALongFloodRefusesNobody(t *testing.T) {
	t.Parallel()
	r := newRunner(t, func(c *Config) { c.MaxFlows = 256 })
	r.setUnit("a", 10, true)
	send := func(flow int) {
		r.run(ingress, datagram{src: clientIP.port(ipv4, uint16(1024+flow)), dst: balancerIP.port(ipv4, servicePort), protocol: UDP}.whole())
	}
	const flows, repeatAfter = 3 * minNewFlows, 200
	for i := range flows {
		send(i)
		send(max(0, i-repeatAfter))
	}
	require.Zero(t, r.counter("refused_unit_gone"))
	require.EqualValues(t, flows, r.counter("new_local"))
}

func TestFlowsExpire(t *testing.T) {
	t.Parallel()
	r := newRunner(t)
	r.setUnit("a", 10, true)
	port := uint16(5000)
	translated, stray := balancerIP.port(ipv4, servicePort), at(podNet+1, 10).port(ipv4, gamePort)
	// talk sends packets with these flags, the client and the unit in turn.
	talk := func(protocol Protocol, repliesFrom netip.AddrPort, flags ...uint8) {
		port++
		for i, flag := range flags {
			d := datagram{src: clientIP.port(ipv4, port), dst: translated, protocol: protocol, flags: flag}
			if i%2 == 0 {
				r.run(ingress, d.whole())
				continue
			}
			reply := d.reversed()
			reply.src = repliesFrom
			_, out := r.run(egress, reply.whole())
			require.Equal(t, d.reversed().whole(), out)
		}
	}
	const fin = flagFIN | flagACK
	handshake := []uint8{flagSYN, flagSYN | flagACK, flagACK}
	for _, c := range []struct {
		name        string
		protocol    Protocol
		repliesFrom netip.AddrPort
		flags       []uint8
		seconds     uint32
		confirmed   int
	}{
		{"unanswered UDP", UDP, translated, []uint8{0}, 30, 0},
		{"answered UDP", UDP, translated, []uint8{0, 0}, 180, 0},
		{"UDP with a stray answer", UDP, stray, []uint8{0, 0}, 180, 0},
		{"two-way UDP", UDP, translated, []uint8{0, 0, 0}, 180, 1},
		{"half a handshake", TCP, stray, handshake[:2], 30, 0},
		{"a repeated SYN", TCP, stray, []uint8{flagSYN, flagSYN | flagACK, flagSYN}, 30, 0},
		{"open TCP", TCP, stray, handshake, 24 * 3600, 1},
		{"closed by the unit", TCP, stray, append(handshake, fin), 3600, 1},
		{"closed by the client", TCP, stray, append(handshake, flagACK, fin, flagACK), 3600, 1},
		{"closed by both", TCP, stray, append(handshake, fin, fin, flagACK), 10, 1},
		{"reset by the unit", TCP, stray, append(handshake, flagRST), 10, 1},
	} {
		start := nowSeconds()
		talk(c.protocol, c.repliesFrom, c.flags...)
		left, err := r.dp.sweep(start + c.seconds)
		require.NoError(t, err)
		require.Equal(t, flowCounts{confirmed: c.confirmed, unconfirmed: 1 - c.confirmed}, left, c.name)
		r.sweep(c.seconds + 1)
		require.Zero(t, r.entries("zaroz_flows")+r.entries("zaroz_new_flows"), c.name)
	}

	t.Log("conntrack sees a connection to its end if it has translated the replies")
	for _, last := range [][]uint8{{fin, fin}, {flagACK, fin, fin}, {flagRST}, {flagACK, flagRST}} {
		talk(TCP, translated, append(handshake, last...)...)
		require.Zero(t, r.entries("zaroz_flows")+r.entries("zaroz_new_flows"), last)
	}

	t.Log("with no agent to sweep, the programs ignore an expired flow")
	talk(UDP, translated, 0, 0, 0)
	flows := r.dp.pins.maps["zaroz_flows"].Map
	require.NoError(t, eachEntry(flows, func(key *bpf.ZarozTuple, flow *bpf.ZarozFlow) error {
		flow.Seen, flow.Expires = 0, 0
		return flows.Put(key, flow)
	}))
	r.setUnit("a", 10, false)
	r.setUnit("b", 11, true)
	dst := r.send(datagram{src: clientIP.port(ipv4, port), dst: balancerIP.port(ipv4, servicePort), protocol: UDP})
	require.Equal(t, at(podNet+1, 11)[ipv4], dst.Addr())
}

func TestSweepsAreSkippedWhileThereIsNoFlow(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1)
	n := w.nodes[0]
	n.addUnit("a")
	var empty emptySweep
	require.NoError(t, n.dp.sweepUnlessEmpty(&empty))
	first := empty.at
	require.NotZero(t, first)
	require.NoError(t, n.dp.sweepUnlessEmpty(&empty))
	require.Equal(t, first, empty.at)

	w.client.join(udp, n.addrs.port(ipv4, nodePort))
	require.NoError(t, n.dp.sweepUnlessEmpty(&empty))
	require.Zero(t, empty.at, "a new flow makes the sweeps resume")
}
