package lb

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"

	"zaroz.dev/zaroz/bpf"
	"zaroz.dev/zaroz/internal/bpfutil"
	"zaroz.dev/zaroz/internal/testenv/bpftest"
)

var fastPathEverywhere = flag.Bool("fast-path", false, "turn the fast path on in every test")

func withFastPath(c *Config) { c.UDPFastPath = true }

// fastPackets returns how many packets take the fast path while work runs.
func (n *node) fastPackets(work func()) int {
	before := n.counter("fast_path_packets")
	work()
	return int(n.counter("fast_path_packets") - before)
}

// awaitFast lets each player play until a datagram and its answer have both taken the fast path.
func (n *node) awaitFast(players ...*player) {
	n.t.Helper()
	for _, p := range players {
		eventually(n.t, fmt.Sprint("the flow to ", p.to, " is fast"), func() bool { return n.fastPackets(func() { p.answeredBy() }) == 2 })
	}
}

func (n *node) editShortcuts(edit func(*bpf.ZarozShortcut)) {
	m := n.dp.pins.maps["zaroz_shortcuts"].Map
	require.NoError(n.t, eachEntry(m, func(key *bpf.ZarozTuple, s *bpf.ZarozShortcut) error {
		edit(s)
		return m.Put(key, s)
	}))
}

// holdFast gives the players leases that do not run out, so that a test can count on them however slowly it runs.
func (n *node) holdFast(players ...*player) {
	n.t.Helper()
	n.dp.sweepMu.Lock()
	defer n.dp.sweepMu.Unlock()
	n.awaitFast(players...)
	n.editShortcuts(func(s *bpf.ZarozShortcut) {
		if s.Until != 0 {
			s.Until = math.MaxInt64 / 2
		}
	})
}

// addRoutedUnit makes a pod as Calico does: on no bridge, with a route to its veth.
func (n *node) addRoutedUnit(name string) *pod {
	p := &pod{host: newHost(n.t, n.cgroup), node: n, addrs: at(podNet+n.number, 200)}
	n.addVeth("routed", "", p.host, "eth0")
	n.disableChecksumOffload("routed")
	gateway := at(podNet+n.number, 199)
	p.address("eth0", p.addrs)
	p.route(gateway)
	for f, addr := range p.addrs {
		single := func(a netip.Addr) netip.Prefix { return netip.PrefixFrom(a, a.BitLen()) }
		require.NoError(n.t, errors.Join(
			n.AddrAdd(n.link("routed"), &netlink.Addr{IPNet: bpftest.IPNet(single(gateway[f]))}),
			n.RouteAdd(&netlink.Route{Dst: bpftest.IPNet(single(addr)), LinkIndex: n.link("routed").Attrs().Index})))
	}
	return n.runUnit(name, p)
}

func (n *node) vethsWithPrograms() []int {
	n.dp.attachMu.Lock()
	defer n.dp.attachMu.Unlock()
	indexes, err := attachedToVeths.links(n.config.PinDir)
	require.NoError(n.t, err)
	return indexes
}

func (n *node) programsOn(link string) (all []string) {
	for _, hook := range bpfutil.Hooks {
		n.must(func() error {
			names, err := uplinkPrograms(n.link(link).Attrs().Index, hook, n.config.clsact)
			all = append(all, names...)
			return err
		})
	}
	return all
}

func TestTheFastPathSkipsNetfilter(t *testing.T) {
	eachAttachment(t, func(t *testing.T, clsact bool) {
		w := newNetwork(t, 1, withFastPath, func(c *Config) { c.clsact = clsact })
		n := w.nodes[0]
		n.masquerade("fully-random")
		n.newPod(99)
		a := n.addUnit("a")
		players := slices.Concat(w.client.joinEach(n.addrs, nodePort, udp), w.client.joinEach(balancerIP, servicePort, udp))
		streams := w.client.joinEach(n.addrs, nodePort, tcp)
		a.setInSet(false)
		n.addRoutedUnit("b").expose(publicPort)
		players = append(players, w.client.joinEach(n.addrs, publicPort, udp)...)

		n.holdFast(players...)
		n.nft(`table inet tally { chain seen { type filter hook prerouting priority raw; meta l4proto udp counter; }; }`)
		require.Equal(t, 2*len(players), n.fastPackets(func() { requireSameUnits(t, players) }))
		require.Contains(t, n.exec("nft", "list", "table", "inet", "tally"), "counter packets 0 ")
		require.Zero(t, n.fastPackets(func() { requireSameUnits(t, streams) }), "TCP stays with conntrack")
		require.Empty(t, n.programsOn("veth99"), "that pod is no unit")

		t.Log("datagrams in fragments take the ordinary way")
		require.Zero(t, n.fastPackets(func() {
			for _, p := range players {
				require.NoError(t, p.ask(strings.Repeat("0123456789", 400)), "to %v", p.to)
			}
		}))

		t.Log("flows outlive conntrack's entries, as they do without the fast path")
		n.flushConntrack()
		n.editShortcuts(func(s *bpf.ZarozShortcut) { s.Until = 0 })
		requireSameUnits(t, players)
		n.awaitFast(players...)
	})
}

func TestOnlyAConfirmedLocalFlowIsFast(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 2, withFastPath)
	n1, n2 := w.nodes[0], w.nodes[1]
	b := n2.addUnit("b")
	n2.awaitFast(w.client.join(udp, n2.addrs.port(ipv4, nodePort)))
	others := slices.Concat(w.client.joinEach(n1.addrs, nodePort, udp), w.client.joinEach(b.addrs, gamePort, udp), n2.joinEach(clusterIP, servicePort, sendto))

	require.Zero(t, n2.fastPackets(func() {
		for range 3 {
			requireSameUnits(t, others)
		}
		once, err := w.client.dial(udp, n2.addrs.port(ipv6, nodePort))
		require.NoError(t, err)
		once.answeredBy()
		for range 3 {
			b.game.sendTo(once.seen, "more\n")
			require.NoError(t, once.receive("more", bpftest.Timeout))
		}
	}))
	require.Zero(t, n1.counter("fast_path_packets"))
}

// requireCutOff sends until a second has passed, and requires that no later datagram is answered.
func requireCutOff(t *testing.T, players []*player, pacer *player) {
	t.Helper()
	// Packets on the fast path must not keep it open.
	for start := bpfutil.Now(); bpfutil.Now() < start+time.Second; time.Sleep(10 * time.Millisecond) {
		for _, p := range players {
			require.NoError(t, p.send("early"))
		}
	}
	for _, p := range players {
		require.NoError(t, p.send("late"))
	}
	// The server answers in order, so the other answers would be here by now.
	pacer.answeredBy()
	for _, p := range players {
		for {
			err := p.receive("late", bpftest.Timeout/300)
			require.Error(t, err, "to %v", p.to)
			if errors.Is(err, os.ErrDeadlineExceeded) {
				break
			}
		}
	}
}

func TestANewDropHoldsWithinASecond(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ hook, match string }{
		"a ban before conntrack": {"prerouting priority raw", "saddr"},
		"a policy on the way in": {"forward priority filter", "saddr"},
		"a policy on replies":    {"postrouting priority srcnat + 10", "daddr"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newNetwork(t, 1, withFastPath)
			n := w.nodes[0]
			n.addUnit("a")
			pacer, home := w.client.join(udp, n.addrs.port(ipv4, nodePort)), w.newHousehold(3)
			players := []*player{home.join(variant{udp, ipv4}, n.addrs, nodePort), home.join(variant{udp, ipv6}, n.addrs, nodePort)}
			n.awaitFast(players...)
			n.stop() // The programs need no agent for this.

			requireSameUnits(t, players)
			n.nft(fmt.Sprintf(`table inet ban { chain ban { type filter hook %s; meta l4proto != udp accept; ip %s %v drop; ip6 %[2]s %[4]v drop; }; }`,
				c.hook, c.match, home.addrs[ipv4], home.addrs[ipv6]))
			requireCutOff(t, players, pacer)

			n.nft("delete table inet ban")
			n.open(bpf.LoadZaroz) // only to read the counters
			n.awaitFast(players...)
		})
	}
}

func TestTheFastPathKeepsToARoutesMTU(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1, withFastPath)
	n := w.nodes[0]
	n.addUnit("a")
	players := w.client.joinEach(n.addrs, nodePort, udp)
	long := strings.Repeat("0123456789", 135)
	for _, p := range players {
		eventually(t, "a long datagram is fast", func() bool { return n.fastPackets(func() { require.NoError(t, p.ask(long)) }) == 2 })
	}

	n.narrowRoute(clientIP)
	n.editShortcuts(func(s *bpf.ZarozShortcut) { s.Until = 0 })
	n.holdFast(players...)
	w.client.nft(`table inet tally { chain seen { type filter hook prerouting priority -500; meta length > 1300 counter; }; }`)
	for _, p := range players {
		// The unit loses an answer to learning the path's MTU.
		eventually(t, "a long answer arrives", func() bool { return p.send(long) == nil && p.receive(long, bpftest.Timeout/300) == nil })
	}
	require.Contains(t, w.client.ruleset(), "counter packets 0 ")
}

func TestAFastFlowEndsWithItsUnit(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1, withFastPath)
	n := w.nodes[0]
	a := n.addUnit("a")
	players := w.client.joinEach(n.addrs, nodePort, udp)
	moveTo := func(unit string) {
		t.Helper()
		for _, p := range players {
			require.Equal(t, unit, p.answeredBy())
		}
		n.holdFast(players...)
	}
	n.holdFast(players...)

	b := n.addUnit("b")
	a.update(func(u *Unit) { u.Run, u.InSet = "2", false })
	moveTo("b")

	a.setInSet(true)
	require.NoError(t, n.dp.DeleteUnit(b.unit.ID))
	moveTo("a")
	eventually(t, "b's veth is left alone", func() bool { return len(n.vethsWithPrograms()) == 1 })
	require.Empty(t, n.programsOn("veth11"))

	t.Log("the veth may go before the unit")
	require.NoError(t, n.LinkDel(n.link("veth10")))
	eventually(t, "its pins are gone", func() bool { return len(n.vethsWithPrograms()) == 0 })
	require.NoError(t, n.dp.DeleteUnit(a.unit.ID))
	n.sweep(0)
	require.Zero(t, n.entries("zaroz_shortcuts")+n.entries("zaroz_veths"))
}

func TestANewVethMayHaveTheIndexOfAFastOne(t *testing.T) {
	eachAttachment(t, func(t *testing.T, clsact bool) {
		w := newNetwork(t, 1, withFastPath, func(c *Config) { c.clsact = clsact })
		n := w.nodes[0]
		a := n.addUnit("a")
		old := w.client.join(udp, n.addrs.port(ipv4, nodePort))
		n.holdFast(old)
		a.setInSet(false)

		b := &pod{host: newHost(t, n.cgroup), node: n, addrs: at(podNet+1, 11)}
		b.serve("b", gamePort)
		func() {
			// The agent is too late to see the index unused.
			n.dp.attachMu.Lock()
			defer n.dp.attachMu.Unlock()
			attrs := netlink.NewLinkAttrs()
			attrs.Name, attrs.Index, attrs.MasterIndex = "veth11", n.link("veth10").Attrs().Index, n.link("cni0").Attrs().Index
			veth := netlink.NewVeth(attrs)
			veth.PeerName, veth.PeerNamespace = "eth0", netlink.NsFd(b.ns)
			require.NoError(t, errors.Join(n.LinkDel(n.link("veth10")), n.LinkAdd(veth), n.LinkSetUp(veth), b.LinkSetUp(b.link("eth0"))))
			b.address("eth0", b.addrs)
			b.route(at(podNet+1, 1))
			require.NoError(t, n.dp.SetUnit(Unit{ID: "b", Name: "games/b", Pool: "games/arena", Addrs: b.addrs[:], InSet: true}))
		}()
		eventually(t, "the new veth has the programs", func() bool { return len(n.programsOn("veth11")) == 2 })
		fresh := w.client.join(udp, n.addrs.port(ipv4, nodePort))
		n.awaitFast(fresh)

		t.Log("the old lease leads to the new veth, but not to its pod's address")
		require.NoError(t, old.send("lost"))
		require.Equal(t, "b", fresh.answeredBy())
		require.ErrorIs(t, old.receive("lost", bpftest.Timeout/300), os.ErrDeadlineExceeded)
	})
}

func TestTheShortcutsOfASilentFlowAreSwept(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1, withFastPath)
	n := w.nodes[0]
	n.addUnit("a")
	p := w.client.join(udp, n.addrs.port(ipv4, nodePort))
	n.holdFast(p)
	n.sweep(10)
	require.Equal(t, 2, n.entries("zaroz_shortcuts"))

	n.editShortcuts(func(s *bpf.ZarozShortcut) { s.Until = uint64(bpfutil.Now()) })
	require.Equal(t, 1, n.sweep(10).confirmed)
	require.Zero(t, n.entries("zaroz_shortcuts"))
	n.awaitFast(p)
}

func TestAFloodedProbeLeasesOnlyTheUnitsOwnVeth(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1, withFastPath)
	n := w.nodes[0]
	var players []*player
	for i, name := range []string{"a", "b", "c"} {
		p := n.addUnit(name)
		// The bridge then never knows where the pod is, and sends its packets to every port.
		veth := n.link(fmt.Sprint("veth", 10+i))
		require.NoError(t, errors.Join(n.LinkSetNoMaster(veth), n.LinkSetMaster(veth, n.link("cni0")), n.LinkSetLearning(veth, false)))
		p.expose(publicPort + uint16(i))
	}
	for i := range uint16(3) {
		players = append(players, w.client.join(udp, n.addrs.port(ipv4, publicPort+i)))
	}
	n.awaitFast(players...)
}

func TestTheFlagMayChangeUnderRunningPlayers(t *testing.T) {
	eachAttachment(t, func(t *testing.T, clsact bool) {
		w := newNetwork(t, 1, func(c *Config) { c.clsact, c.UDPFastPath = clsact, true })
		n := w.nodes[0]
		a := n.addUnit("a")
		players, probe := w.client.joinEach(n.addrs, nodePort, tcp, udp), w.client.join(udp, n.addrs.port(ipv6, nodePort))
		a.setInSet(false)
		n.awaitFast(probe)

		for _, on := range []bool{true, false, true} {
			finish := keepPlaying(t, players)
			n.stop()
			n.config.UDPFastPath = on
			n.start(bpf.LoadZaroz)
			finish()
			if on {
				n.awaitFast(probe)
				require.Equal(t, []string{"zaroz_to_unit", "zaroz_from_unit"}, n.programsOn("veth10"))
			} else {
				require.Zero(t, n.fastPackets(func() { requireSameUnits(t, players) }))
				require.Empty(t, n.programsOn("veth10"))
			}
		}

		gone := n.kernelObjects("zaroz_shortcuts", "zaroz_veths")
		n.stop()
		n.must(func() error { return Remove(n.config) })
		require.NoDirExists(t, n.config.PinDir)
		require.Empty(t, n.programsOn("veth10"))
		eventually(t, "nothing is left", gone)
	})
}

func TestAVethThatTakesNoProgramsCostsOnlyTheFastPath(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1, withFastPath, func(c *Config) { c.clsact = true })
	n := w.nodes[0]
	p := n.newPod(10)
	// The CNI's bandwidth plugin adds this one.
	require.NoError(t, n.QdiscAdd(&netlink.Ingress{QdiscAttrs: netlink.QdiscAttrs{LinkIndex: n.link("veth10").Attrs().Index, Parent: netlink.HANDLE_INGRESS}}))
	n.runUnit("a", p)
	n.stop()
	n.start(bpf.LoadZaroz) // The next agent starts all the same.
	players := w.client.joinEach(n.addrs, nodePort, udp)
	require.Zero(t, n.fastPackets(func() { requireSameUnits(t, players) }))
}

// This test takes its leases from real flows, and then hands the programs packets that it has built itself.
func TestFastPacketsAreWhatTheKernelWouldHaveSent(t *testing.T) {
	t.Parallel()
	r := newRunner(t, withFastPath)
	a := r.addUnit("a")
	players := r.net.client.joinEach(balancerIP, servicePort, udp)
	r.addUnit("b")
	r.holdFast(players...)
	if r.flags = testChecksumComplete; !r.canRun() {
		r.flags = 0
	}
	cardsSum := r.flags

	for f, p := range players {
		asked := datagram{src: p.seen, dst: p.to, protocol: UDP}
		delivered := datagram{src: p.seen, dst: a.addrs.port(family(f), gamePort), protocol: UDP}
		for _, way := range []struct {
			program, link, otherLink string
			in, out                  datagram
		}{
			{ingress, "eth0", "cni0", asked, delivered},
			{"zaroz_from_unit", "veth10", "veth11", delivered.reversed(), asked.reversed()},
		} {
			r.skb[skbIfindex] = uint32(r.link(way.link).Attrs().Index)
			for size := range 300 {
				in, out := way.in, way.out
				in.hops, in.payload, in.noChecksum = uint8(2+size%254), slices.Repeat([]byte{byte(size), 0xff, 7}, size)[:size], family(f) == ipv4 && size%5 == 0
				out.hops, out.payload, out.noChecksum = in.hops-1, in.payload, in.noChecksum
				// Nobody looks at a card's sum of a datagram that has no checksum.
				if r.flags = cardsSum; in.noChecksum {
					r.flags = 0
				}
				verdict, got := r.run(way.program, in.whole())
				require.Equal(t, redirect, verdict, way.program)
				require.Equal(t, out.whole(), got, way.program)
			}

			with := func(change func(*datagram)) datagram {
				d := way.in
				d.hops, d.payload = 64, make([]byte, 100)
				change(&d)
				return d
			}
			ordinary := func(name string, packet []byte) {
				verdict, got := r.run(way.program, packet)
				require.Equal(t, next, verdict, "%s: %s", way.program, name)
				require.Equal(t, packet, got, "%s: %s", way.program, name)
			}
			ordinary("on its last hop", with(func(d *datagram) { d.hops = 1 }).whole())
			ordinary("with options", with(func(d *datagram) { d.options = 1 }).whole())
			ordinary("longer than any probe", with(func(d *datagram) { d.payload = make([]byte, 1300) }).whole())
			for _, fragment := range with(func(*datagram) {}).fragments(64) {
				ordinary("a fragment", fragment)
			}
			r.skb[skbIfindex] = uint32(r.link(way.otherLink).Attrs().Index)
			ordinary("on another link", with(func(*datagram) {}).whole())
			r.skb[skbIfindex] = uint32(r.link(way.link).Attrs().Index)
			verdict, _ := r.run(way.program, with(func(*datagram) {}).whole())
			require.Equal(t, redirect, verdict, "%s: none of those ends the lease", way.program)
		}
	}
}
