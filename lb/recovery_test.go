package lb

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"

	"zaroz.dev/zaroz/bpf"
	"zaroz.dev/zaroz/internal/bpfutil"
	"zaroz.dev/zaroz/internal/testenv/bpftest"
)

// joinEveryWay has local, relayed and public players join the one unit, which is on the second node and then fills up.
func (w *network) joinEveryWay() (b *pod, players []*player) {
	b = w.nodes[1].addUnit("b")
	b.expose(publicPort)
	players = slices.Concat(w.client.joinEach(b.node.addrs, nodePort, tcp, udp), w.client.joinEach(b.node.addrs, publicPort, tcp, udp),
		w.client.joinEach(balancerIP, servicePort, tcp, udp))
	b.setInSet(false)
	return b, players
}

func TestFlowsOutliveConntrack(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2)
	b, players := w.joinEveryWay()
	w.nodes[0].addUnit("a")
	flush := func() {
		for _, n := range w.nodes {
			n.flushConntrack()
		}
	}
	for _, n := range w.nodes {
		n.nft(`table inet cni { chain out { type nat hook postrouting priority 100; iifname cni0 ip daddr != 198.18.0.0/24 masquerade fully-random;
			iifname cni0 ip6 daddr != 2001:db8::/64 masquerade fully-random; }; }`)
	}
	flush()
	requireSameUnits(t, players)

	t.Log("the unit sends first")
	flush()
	for _, p := range players {
		if p.lines != nil {
			continue
		}
		b.game.sendTo(p.seen, "wake up\n")
		// A relayed player loses the datagram, as it would with kube-proxy, but keeps its port.
		if !slices.Contains(w.nodes[0].addrs[:], p.seen.Addr()) {
			require.NoError(t, p.receive("wake up", bpftest.Timeout))
		}
	}
	requireSameUnits(t, players)
}

func TestRelayedPlayersWithOnePortNeverChangePlaces(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2)
	w.nodes[1].addUnit("b")
	join := func(number int, port uint16) *player {
		p, err := w.client.dialFrom(udp, w.newHousehold(number).addrs.port(ipv4, port), balancerIP.port(ipv4, servicePort))
		require.NoError(t, err)
		require.Equal(t, p.answeredBy(), p.answeredBy())
		return p
	}
	first, second := join(10, 27005), join(11, 27005)
	require.EqualValues(t, 27005, first.seen.Port())

	w.nodes[0].flushConntrack()
	second.answeredBy()
	require.NotEqual(t, first.seen, second.seen)
	requireSameUnits(t, []*player{first, second})
}

// Calico takes what a pod sends to VXLAN's port out of conntrack, and then drops it.
func TestFlowsKeepOffVXLANsPort(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2)
	n1, b := w.nodes[0], w.nodes[1].addUnit("b")
	b.node.nft(`table inet calico { chain out { type filter hook prerouting priority raw; iifname cni0 udp dport 4789 drop; }; }`)
	to := balancerIP.port(ipv4, servicePort)
	for _, to := range []netip.AddrPort{to, b.node.addrs.port(ipv4, nodePort)} {
		p, err := w.client.dialFrom(udp, clientIP.port(ipv4, 4789), to)
		require.NoError(t, err)
		require.Equal(t, p.answeredBy(), p.answeredBy())
		p.close()
	}

	t.Log("netfilter picks it by chance")
	n1.nft(`table inet chance { chain out { type nat hook postrouting priority 98; meta l4proto udp masquerade to :4789; }; }`)
	p, err := w.client.dial(udp, to)
	require.NoError(t, err)
	require.NoError(t, p.send("hello"))
	eventually(t, "it has", func() bool {
		flows, err := n1.conntrack()
		return err == nil && slices.ContainsFunc(flows, func(f *netlink.ConntrackFlow) bool { return f.Reverse.DstPort == 4789 })
	})
	n1.nft("delete table inet chance")
	p.answeredBy()
}

func TestAFirewallsReloadLosesNoPacket(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2)
	b, players := w.joinEveryWay()
	finish := keepPlaying(t, players)
	restored := func(n *node) {
		eventually(t, "the table is back", func() bool { return strings.Count(n.ruleset(), "dnat") == 2*4 })
	}
	for _, reload := range []string{"flush ruleset", "flush table inet zaroz"} {
		for _, n := range w.nodes {
			n.nft(reload)
		}
		w.client.joinEach(b.node.addrs, publicPort, tcp, udp)
		for _, n := range w.nodes {
			restored(n)
		}
	}

	t.Log("a unit comes before the table is back")
	w.nodes[0].nft("flush ruleset")
	w.nodes[0].addUnit("a")
	t.Log("the agents stop before it is back")
	w.nodes[1].nft("flush ruleset")
	for _, n := range w.nodes {
		n.stop()
	}
	w.client.requireReachesOnly(udp, w.nodes[0].addrs.port(ipv4, nodePort), "a")
	w.client.joinEach(b.node.addrs, publicPort, tcp, udp)

	t.Log("nft reads back what it lists, as it does for a firewall that saves its rules")
	saved := b.node.ruleset()
	b.node.nft("flush ruleset\n" + saved)
	w.client.joinEach(b.node.addrs, publicPort, tcp, udp)
	finish()
}

func TestASignalChangesNoRule(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2)
	a, b := w.nodes[0].addUnit("a"), w.nodes[1].addUnit("b")
	before := a.node.ruleset()
	require.Contains(t, before, fmt.Sprint(b.addrs[ipv6], " . ", gamePort))
	a.setInSet(false)
	b.setInSet(false)
	require.Equal(t, before, a.node.ruleset())
}

func TestALargeServiceFitsTheRules(t *testing.T) {
	t.Parallel()
	r := newRunner(t)
	s := arena()
	const units = 20_000
	for i := range units {
		addr := netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 14: byte(i >> 8), 15: byte(i)})
		s.Ports[1].Remote = append(s.Ports[1].Remote, Endpoint{ID: fmt.Sprint(i), Addr: netip.AddrPortFrom(addr, 9), InSet: true})
	}
	require.NoError(t, r.dp.SetService(s))
	r.stop()
	r.open(bpf.LoadZaroz)
	require.Equal(t, units, strings.Count(r.exec("nft", "list", "map", "inet", "zaroz", "targets6"), " . 9"))
}

// With Cilium's host routing, a program on the pod's link sends its packets straight to the uplink.
func TestRepliesThatSkipNetfilterAreTranslated(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1)
	n := w.nodes[0]
	a := n.addUnit("a")
	a.expose(publicPort)
	w.client.joinEach(n.addrs, nodePort, tcp) // so that all know their neighbours
	const protocol = 16                       // in struct __sk_buff
	redirect, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.SchedCLS, License: "GPL", Instructions: asm.Instructions{
		asm.LoadMem(asm.R2, asm.R1, 4, asm.Word), // pkt_type: neighbour discovery goes to a group
		asm.LoadMem(asm.R3, asm.R1, protocol, asm.Word),
		asm.Mov.Imm(asm.R0, 0),
		asm.JEq.Imm(asm.R2, 2, "end"),
		asm.JEq.Imm(asm.R3, 0x0608, "end"),
		asm.LoadMem(asm.R2, asm.R1, 0, asm.Word),
		asm.JEq.Imm(asm.R2, 86, "end"), // and the other messages of neighbour discovery have these lengths
		asm.JEq.Imm(asm.R2, 78, "end"),
		asm.Mov.Imm(asm.R1, int32(n.link("eth0").Attrs().Index)),
		asm.Mov.Imm(asm.R2, 0), asm.Mov.Imm(asm.R3, 0), asm.Mov.Imm(asm.R4, 0),
		asm.FnRedirectNeigh.Call(),
		asm.Return().WithSymbol("end"),
	}})
	require.NoError(t, err)
	defer redirect.Close()
	n.must(func() error {
		return bpfutil.TC{Handle: 1, ForceClsact: true}.Attach(n.link("veth10").Attrs().Index, bpfutil.Hooks[1], bpfutil.NewProgram(redirect, "cni"), "")
	})

	players := append(w.client.joinEach(n.addrs, publicPort, tcp, udp), w.client.joinEach(balancerIP, servicePort, tcp, udp)...)
	a.setInSet(false)
	for _, p := range players {
		require.NoError(t, p.ask(strings.Repeat("0123456789", 400)), "to %v", p.to)
	}
	requireSameUnits(t, players)
}
