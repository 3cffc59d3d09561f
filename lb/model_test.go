package lb

import (
	"encoding/hex"
	"flag"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/internal/testenv/bpftest"
)

var (
	modelSeed  = flag.Uint64("model.seed", 1, "seed of the model test")
	modelFlows = flag.Int("model.flows", 1500, "flows in the model test")
)

// The model says what each packet must become, given only which backend the first one got.
type model struct {
	*runner
	*rand.Rand
	inSet  [3]bool // two local units, and a remote one
	counts map[string]int
}

// A modelFlow is a client's view of a flow, and its backend's.
type modelFlow struct {
	protocol        Protocol
	client, front   netip.AddrPort
	source, backend netip.AddrPort
	relayed         bool
}

func TestPacketsMatchTheModel(t *testing.T) {
	t.Parallel()
	m := &model{runner: newRunner(t), Rand: rand.New(rand.NewPCG(*modelSeed, 0)), counts: map[string]int{}}
	// Newer kernels can make the test stricter in two ways.
	if m.flags = testChecksumComplete; !m.canRun() {
		m.flags = 0
	}
	m.skb[skbDataEnd] = 34
	nonLinear := m.canRun()
	t.Logf("with cards' sums: %v; with non-linear packets: %v", m.flags != 0, nonLinear)
	m.setUnit("a", 10, false)
	m.setUnit("b", 11, false)
	m.setRemote(false)
	public := at(podNet+1, 12)
	require.NoError(t, m.dp.SetUnit(Unit{ID: "c", Addrs: public[:], Public: []PublicPort{{TCP, publicPort, 9000}, {UDP, publicPort, 9000}}}))

	for i := range *modelFlows {
		m.skb[skbDataEnd] = 0
		if linear := 54 + m.Uint32N(40); nonLinear && i%2 == 0 {
			m.skb[skbDataEnd] = linear
		}
		m.flip()
		flow, ok := m.open(i)
		for step := 0; ok && step < 6; step++ {
			m.step(flow)
		}
	}
	for _, kind := range []string{"unrelated", "malformed", "refused", "local", "relayed", "fragmented", "error"} {
		require.Greater(t, m.counts[kind], *modelFlows/50, "too few %s packets to tell", kind)
	}
}

func (m *model) flip() {
	which := m.IntN(3)
	m.inSet[which] = m.IntN(5) < 2
	if which == 2 {
		m.setRemote(m.inSet[which])
	} else {
		m.setUnit("ab"[which:which+1], 10+which, m.inSet[which])
	}
}

func (m *model) datagram(protocol Protocol, src, dst netip.AddrPort) datagram {
	d := datagram{
		src: src, dst: dst, protocol: protocol, hops: uint8(2 + m.IntN(254)), id: uint16(m.Uint32()),
		flags: flagACK, seq: m.Uint32(), ack: m.Uint32(), noChecksum: protocol == UDP && m.IntN(4) == 0,
		payload: make([]byte, m.IntN(200)),
	}
	for i := range d.payload {
		d.payload[i] = byte(m.Uint32())
	}
	if m.IntN(3) == 0 {
		d.options = 1 + m.IntN(5)
	}
	return d
}

func (m *model) expect(program string, in []byte, verdict int32, want []byte) {
	m.t.Helper()
	got, out := m.run(program, in)
	if got != verdict || !slices.Equal(want, out) {
		require.Equal(m.t, hex.Dump(want), hex.Dump(out), "%s of\n%s", program, hex.Dump(in))
		require.Equal(m.t, verdict, got, "%s of\n%s", program, hex.Dump(in))
	}
}

// open sends the first packet of the ith client.
func (m *model) open(i int) (flow modelFlow, ok bool) {
	f := family(m.IntN(2))
	flow = modelFlow{protocol: []Protocol{TCP, UDP}[m.IntN(2)], client: at(outsideNet, 2+i%250).port(f, uint16(32768+i/250))}
	unrelated := []netip.AddrPort{
		m.addrs.port(f, 22), m.addrs.port(f, servicePort), balancerIP.port(f, nodePort), clusterIP.port(f, servicePort), at(podNet+1, 10).port(f, gamePort),
	}
	ours := append(m.frontends(f), m.addrs.port(f, publicPort))
	if m.IntN(8) == 0 {
		d := m.datagram(flow.protocol, flow.client, unrelated[m.IntN(len(unrelated))])
		d.flags = flagSYN
		m.expect(ingress, d.whole(), next, d.whole())
		d.src, d.dst = d.dst, d.src
		m.expect(egress, d.whole(), next, d.whole())
		m.counts["unrelated"]++
		return flow, false
	}
	flow.front = ours[m.IntN(len(ours))]
	first := m.datagram(flow.protocol, flow.client, flow.front)
	first.flags = flagSYN
	m.malformed(first)

	var allowed []netip.AddrPort
	for unit, inSet := range m.inSet[:2] {
		if inSet {
			allowed = append(allowed, at(podNet+1, 10+unit).port(f, gamePort))
		}
	}
	switch {
	case flow.front.Port() == publicPort:
		allowed = []netip.AddrPort{at(podNet+1, 12).port(f, 9000)}
	case allowed == nil && m.inSet[2]:
		allowed, flow.relayed = []netip.AddrPort{peerIP.port(f, nodePort)}, true
	case allowed == nil:
		// A refusal is a new packet, so no network card has computed its checksum.
		flags := m.flags
		m.flags = 0
		m.expect(ingress, first.whole(), redirect, first.refusal())
		m.flags = flags
		m.counts["refused"]++
		return flow, false
	}

	flow.source, flow.backend = m.pass(ingress, first)
	require.Contains(m.t, allowed, flow.backend)
	if flow.relayed {
		require.Equal(m.t, m.addrs[f], flow.source.Addr())
		m.counts["relayed"]++
	} else {
		require.Equal(m.t, flow.client, flow.source)
		m.counts["local"]++
	}
	// A repeated first packet is the same flow, even if the unit is full by now.
	m.flip()
	m.translates(flow, ingress, first, flow.source, flow.backend)
	return flow, true
}

// malformed checks that a broken version of d passes untouched.
func (m *model) malformed(d datagram) {
	packet, l4 := d.whole(), d.headers()
	switch kind := m.IntN(8); {
	case kind == 0: // cut short; the kernel's test run wants a whole fixed header
		fixed := datagram{src: d.src, dst: d.dst}.headers()
		packet = packet[:fixed+m.IntN(len(packet)-fixed)]
	case kind == 1: // no room for the transport header, and padding where it would be
		packet = append(d.ip(d.transport()[:m.IntN(8)], 0, false), make([]byte, 32)...)
		copy(packet[l4:], d.transport())
	case kind == 2 && d.protocol == TCP:
		packet[l4+12] = byte(m.IntN(5)) << 4
	case kind == 2:
		be.PutUint16(packet[l4+4:], []uint16{uint16(m.IntN(8)), uint16(len(packet))}[m.IntN(2)])
	case kind == 3 && d.src.Addr().Is4():
		packet[0] = []byte{0x44, 0x55}[m.IntN(2)]
	case kind == 4 && d.src.Addr().Is4(): // an IPv6 packet with IPv4-mapped addresses
		d.src = netip.AddrPortFrom(netip.AddrFrom16(d.src.Addr().As16()), d.src.Port())
		d.dst = netip.AddrPortFrom(netip.AddrFrom16(d.dst.Addr().As16()), d.dst.Port())
		packet = d.whole()
	case kind == 5: // a fragment whose first never came
		packet = d.ip(d.transport(), 64, false)
	default:
		return
	}
	m.expect(ingress, packet, next, packet)
	m.counts["malformed"]++
}

func (flow modelFlow) verdict() (verdict int32, hops uint8) {
	if flow.relayed {
		return redirect, 1
	}
	return next, 0
}

func (m *model) translates(flow modelFlow, program string, in datagram, src, dst netip.AddrPort) {
	verdict, hops := flow.verdict()
	out := in
	out.src, out.dst, out.hops = src, dst, in.hops-hops
	size := 1 << 16
	if m.IntN(4) == 0 {
		size = 24 + 8*m.IntN(8)
		m.counts["fragmented"]++
	}
	want := out.fragments(size)
	for i, packet := range in.fragments(size) {
		m.expect(program, packet, verdict, want[i])
	}
}

// step sends a packet or an ICMP error, in either direction.
func (m *model) step(flow modelFlow) {
	program, src, dst, newSrc, newDst := ingress, flow.client, flow.front, flow.source, flow.backend
	if m.IntN(2) == 0 {
		src, dst, newSrc, newDst = flow.backend, flow.source, flow.front, flow.client
		if !flow.relayed {
			program = egress
		}
	}
	if m.IntN(4) > 0 {
		d := m.datagram(flow.protocol, src, dst)
		if program == ingress {
			m.malformed(d)
		}
		m.translates(flow, program, d, newSrc, newDst)
		return
	}

	// A router sends an error about a packet that went the other way.
	quoted := m.datagram(flow.protocol, dst, src)
	translated := quoted
	translated.src, translated.dst = newDst, newSrc
	length := quoted.headers() + 8 + 2*m.IntN(len(quoted.transport())/2-3)
	router := at(lanNet, 1)[ipv4]
	if src.Addr().Is6() {
		router = at(lanNet, 1)[ipv6]
	}
	sender := router
	if newSrc.Addr() != src.Addr() {
		sender = newSrc.Addr()
	}
	verdict, hops := flow.verdict()
	m.expect(program, icmpError(router, dst.Addr(), 9, 1300, quoted.whole()[:length]),
		verdict, icmpError(sender, newDst.Addr(), 9-hops, 1300, translated.whole()[:length]))
	m.counts["error"]++
}

// Random data would hit these sums once in 65,536 packets.
func TestAUDPChecksumThatComesOutAsZero(t *testing.T) {
	t.Parallel()
	m := &model{runner: newRunner(t)}
	m.setUnit("a", 10, true)
	for f := range clientIP {
		in := datagram{src: clientIP.port(family(f), 5000), dst: balancerIP.port(family(f), servicePort), protocol: UDP, hops: 9, payload: []byte{0, 0}}
		out := in
		out.dst = at(podNet+1, 10).port(family(f), gamePort)
		copy(out.payload, out.transport()[6:8])
		require.Equal(t, []byte{0xff, 0xff}, out.transport()[6:8])
		m.expect(ingress, in.whole(), next, out.whole())
	}
}

func TestARelayCountsItsDrops(t *testing.T) {
	t.Parallel()
	r := newRunner(t)
	r.setRemote(true)
	d := datagram{src: clientIP.port(ipv4, 5000), dst: balancerIP.port(ipv4, servicePort), protocol: UDP, hops: 1}
	verdict, _ := r.run(ingress, d.whole())
	require.Equal(t, drop, verdict)
	require.EqualValues(t, 1, r.counter("dropped_hop_limit"))

	d.hops, d.payload = 9, make([]byte, 1500)
	verdict, out := r.run(ingress, d.whole())
	require.Equal(t, redirect, verdict)
	require.Equal(t, icmpError(d.dst.Addr(), d.src.Addr(), 64, 1500, d.whole()[:28]), out)
	require.EqualValues(t, 1, r.counter("dropped_too_big"))

	require.NoError(t, r.RouteAdd(&netlink.Route{Dst: bpftest.IPNet(netip.PrefixFrom(peerIP[ipv4], 32)), Type: unix.RTN_UNREACHABLE}))
	verdict, _ = r.run(ingress, d.whole())
	require.Equal(t, drop, verdict)
	require.EqualValues(t, 1, r.counter("dropped_no_route"))
}
