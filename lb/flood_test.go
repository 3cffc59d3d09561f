package lb

import (
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/bpf"
)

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
	a := n.addUnit("a")
	var players []*player
	for range 25 {
		players = append(players, w.client.joinEach(n.addrs, nodePort, tcp, udp)...)
	}
	// An evicted player could not find a again.
	n.addUnit("b")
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
	late := w.client.joinEach(n.addrs, nodePort, tcp, udp)
	a.setInSet(true)
	requireSameUnits(t, late)
}

// When most entries of a full LRU map are in use, the kernel evicts any that has not been read yet, however
// new it is. These two tests keep the older entries in use until that happens.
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

func TestAStreamOfFragmentsLosesNone(t *testing.T) {
	t.Parallel()
	r := newRunner(t)
	r.setUnit("a", 10, true)
	d := datagram{src: clientIP.port(ipv4, 5000), dst: balancerIP.port(ipv4, servicePort), protocol: UDP, payload: make([]byte, 88)}
	// send returns the address that one of a datagram's three fragments goes to.
	send := func(id, fragment int) netip.Addr {
		d.id = uint16(max(0, id))
		_, out := r.run(ingress, d.fragments(32)[fragment])
		_, dst := d.endpoints(out, true)
		return dst.Addr()
	}
	unit := at(podNet+1, 10)[ipv4]
	for id := range 2 * int(r.dp.pins.maps["zaroz_fragments"].MaxEntries()) {
		require.Equal(t, unit, send(id, 0))
		require.Equal(t, unit, send(id-1, 1), "datagram %d", id-1)
		send(id-200, 2) // It may have expired on a slow machine, and is read all the same.
	}
}

func TestRelayPortsUnderPressure(t *testing.T) {
	t.Parallel()
	const ports, players = 64 * 296, 2000
	r := newRunner(t, func(c *Config) { c.MaxFlows = 0 })
	r.setRemote(true)
	from := func(port int) datagram {
		return datagram{src: clientIP.port(ipv4, uint16(port)), dst: balancerIP.port(ipv4, servicePort), protocol: UDP, hops: 9}
	}
	answer := func(to netip.AddrPort) netip.AddrPort {
		_, dst := r.pass(ingress, datagram{src: peerIP.port(ipv4, nodePort), dst: to, protocol: UDP, hops: 9})
		return dst
	}

	// Among this many, about a hundred first choices collide.
	sources := map[netip.AddrPort]int{}
	for port := 1; port <= players; port++ {
		source, _ := r.pass(ingress, from(port))
		require.Equal(t, from(port).src, answer(source))
		r.pass(ingress, from(port))
		sources[source] = port
	}
	require.Len(t, sources, players)

	for port := players + 1; port < ports+1000; port++ {
		r.run(ingress, from(port).whole())
	}
	for source, port := range sources {
		require.Equal(t, from(port).src, answer(source))
	}
	source, _ := r.pass(ingress, from(60000))
	require.Equal(t, from(60000).src, answer(source), "a new player takes the flood's port")
	require.Zero(t, r.counter("refused_no_port"))
}

func TestFlowsExpire(t *testing.T) {
	t.Parallel()
	r := newRunner(t)
	r.setUnit("a", 10, true)
	port := uint16(5000)
	// talk sends packets with these flags, the client and the unit in turn.
	talk := func(protocol Protocol, flags ...uint8) {
		port++
		for i, flag := range flags {
			d := datagram{src: clientIP.port(ipv4, port), dst: balancerIP.port(ipv4, servicePort), protocol: protocol, flags: flag}
			if i%2 == 1 {
				d.src, d.dst = at(podNet+1, 10).port(ipv4, gamePort), d.src
			}
			r.run([]string{ingress, egress}[i%2], d.whole())
		}
	}
	handshake := []uint8{flagSYN, flagSYN | flagACK, flagACK}
	for _, c := range []struct {
		name      string
		protocol  Protocol
		flags     []uint8
		seconds   uint32
		confirmed int
	}{
		{"unanswered UDP", UDP, []uint8{0}, 30, 0},
		{"answered UDP", UDP, []uint8{0, 0}, 180, 0},
		{"two-way UDP", UDP, []uint8{0, 0, 0}, 180, 1},
		{"half a handshake", TCP, handshake[:2], 30, 0},
		{"open TCP", TCP, handshake, 24 * 3600, 1},
		{"half-closed TCP", TCP, append(handshake, flagFIN|flagACK), 3600, 1},
		{"closed TCP", TCP, append(handshake, flagFIN|flagACK, flagFIN|flagACK, flagACK), 10, 0},
		{"reset TCP", TCP, append(handshake, flagRST), 10, 0},
		{"a reset that the unit ignores", TCP, append(handshake, flagACK, flagRST, flagACK|flagFIN, flagACK), 3600, 1},
	} {
		start := nowSeconds()
		talk(c.protocol, c.flags...)
		left, err := r.dp.sweep(start + c.seconds)
		require.NoError(t, err)
		require.Equal(t, flowCounts{confirmed: c.confirmed, unconfirmed: 1 - c.confirmed}, left, c.name)
		r.sweep(c.seconds + 1)
		require.Zero(t, r.entries("zaroz_flows")+r.entries("zaroz_new_flows"), c.name)
	}

	t.Log("with no agent to sweep, the programs ignore an expired flow")
	talk(UDP, 0, 0, 0)
	flows := r.dp.pins.maps["zaroz_flows"]
	require.NoError(t, eachFlow(flows, func(key *bpf.ZarozTuple, flow *bpf.ZarozFlow) error {
		flow.Seen, flow.Expires = 0, 0
		return flows.Put(key, flow)
	}))
	r.setUnit("a", 10, false)
	r.setUnit("b", 11, true)
	_, dst := r.pass(ingress, datagram{src: clientIP.port(ipv4, port), dst: balancerIP.port(ipv4, servicePort), protocol: UDP})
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
