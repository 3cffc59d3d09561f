package lb

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/bpf"
)

func (n *node) mapBytes() (sum uint64) {
	for name, m := range n.dp.pins.maps {
		info, err := m.Info()
		require.NoError(n.t, err)
		size, _ := info.Memlock()
		sum += size
		n.t.Logf("%s: %d KiB", name, size>>10)
	}
	return sum
}

func TestTheMapsOfFortyUnitsAreSmall(t *testing.T) {
	t.Parallel()
	if lruSize(firstClients) > firstClients {
		t.Skip("with over 16 CPUs, the LRU maps start larger")
	}
	r := newRunner(t, withFastPath, func(c *Config) { c.MaxFlows = 0 })
	r.net.service.Affinity = time.Hour
	r.net.publish()
	if info, err := r.dp.pins.maps["zaroz_flows"].Info(); err == nil {
		if size, _ := info.Memlock(); size > 2*DefaultMaxFlows*uint64(info.ValueSize) {
			t.Skip("before Linux 6.4, the kernel reports the size that a map would have if it were full")
		}
	}
	for i := range 40 {
		r.setUnit(fmt.Sprint(i), 10+i, true)
	}
	require.Equal(t, DefaultMaxFlows, r.stats().MaxFlows)
	// The tables of the units' players take less than the remaining 1 MiB.
	require.Less(t, r.mapBytes(), uint64(11<<20))
}

// crowded returns a Service with so many addresses and remote units that every map for them has to grow.
func crowded(size int) Service {
	s := Service{Name: "games/crowd", Pool: "games/crowd", ClusterIPs: []netip.Addr{at(clusterNet, 11)[ipv4]}, Ports: []ServicePort{{Protocol: UDP, Port: 9000}}}
	for i := range size {
		s.ExternalIPs = append(s.ExternalIPs, netip.AddrFrom4([4]byte{198, 19, byte(i >> 8), byte(i)}))
		addr := netip.AddrFrom4([4]byte{198, 19, 128 + byte(i>>8), byte(i)})
		s.Ports[0].Remote = append(s.Ports[0].Remote, Endpoint{ID: fmt.Sprint(i), Addr: netip.AddrPortFrom(addr, 9001), InSet: true})
	}
	return s
}

func TestMapsGrowUnderRunningPlayers(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1)
	n := w.nodes[0]
	a := n.addUnit("a")
	players := slices.Concat(w.client.joinEach(n.addrs, nodePort, tcp, udp), n.joinEach(clusterIP, servicePort, sendto))
	a.setInSet(false)
	finish := keepPlaying(t, players)
	growing := []string{"zaroz_backends", "zaroz_live", "zaroz_services", "zaroz_targets"}
	var small []ebpf.MapID
	for _, name := range growing {
		small = append(small, n.mapID(name))
	}

	const size = 1100
	require.NoError(t, n.dp.SetService(crowded(size)))
	n.addUnit("b")
	w.client.requireReachesOnly(udp, n.addrs.port(ipv4, nodePort), "b")
	for _, id := range small {
		eventually(t, "the smaller map is freed", func() bool {
			m, err := ebpf.NewMapFromID(id)
			require.NoError(t, m.Close())
			return err != nil
		})
	}

	t.Log("the next agent adopts the larger maps")
	n.stop()
	n.start(bpf.LoadZaroz)
	for _, name := range growing {
		require.Greater(t, n.entries(name), size, name)
	}
	finish()
}

func TestAnAgentMayDieWhileAMapGrows(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1)
	n := w.nodes[0]
	a := n.addUnit("a")
	backends := n.dp.pins.maps["zaroz_backends"]
	larger, err := ebpf.NewMap(backends.spec)
	require.NoError(t, err)
	defer larger.Close()
	require.NoError(t, n.dp.backends.copyTo(larger))
	require.NoError(t, replacePin(backends.path, larger))

	n.stop()
	n.start(bpf.LoadZaroz)
	n.addUnit("b")
	a.setInSet(false)
	w.client.requireReachesOnly(udp, n.addrs.port(ipv4, nodePort), "b")
}

// newRunnerWithoutSweeps has the unit a. Its maps grow just when the test sweeps.
func newRunnerWithoutSweeps(t *testing.T) *runner {
	r := newRunner(t, func(c *Config) { c.MaxFlows = 0 })
	r.stop()
	r.open(bpf.LoadZaroz)
	r.replay()
	r.setUnit("a", 10, true)
	return r
}

// sendFrom sends a datagram from one of many addresses, and returns its target.
func (r *runner) sendFrom(client int, port uint16) netip.AddrPort {
	from := netip.AddrFrom4([4]byte{198, 19, byte(client >> 8), byte(client)})
	return r.send(datagram{src: netip.AddrPortFrom(from, port), dst: balancerIP.port(ipv4, servicePort), protocol: UDP})
}

func TestTheTableOfNewFlowsGrowsAndKeepsThem(t *testing.T) {
	t.Parallel()
	r := newRunnerWithoutSweeps(t)
	table := r.dp.pins.maps["zaroz_new_flows"]
	size := table.MaxEntries()
	half := int(size / 4)
	for client := range half - 1 {
		r.sendFrom(client, 5000)
	}
	r.sweep(0)
	require.Equal(t, size, table.MaxEntries())

	t.Log("every other flow is confirmed, as if it had found no room in zaroz_flows")
	r.sendFrom(half-1, 5000)
	require.NoError(t, eachEntry(table.Map, func(key *bpf.ZarozTuple, flow *bpf.ZarozFlow) error {
		if flow.Kind == bpf.ZarozFlowKindREPLY || key.Src[15]%2 == 0 {
			return nil
		}
		flow.Answered, flow.Confirmed = true, true
		return table.Put(key, flow)
	}))
	r.sweep(0)
	require.EqualValues(t, DefaultMaxFlows/2, table.MaxEntries())
	r.setUnit("a", 10, false)
	for client := range half {
		require.Equal(t, at(podNet+1, 10).port(ipv4, gamePort), r.sendFrom(client, 5000))
	}
}

func TestTheMapOfAffinityGrowsAndKeepsItsClients(t *testing.T) {
	t.Parallel()
	r := newRunnerWithoutSweeps(t)
	clients := r.dp.pins.maps["zaroz_affinity"]
	require.EqualValues(t, 1, clients.MaxEntries())
	r.net.service.Affinity = time.Hour
	r.net.publish()
	size := clients.MaxEntries()
	half := int(size / 2)
	for client := range half - 1 {
		r.sendFrom(client, 5000)
	}
	r.sweep(0)
	require.Equal(t, size, clients.MaxEntries())

	r.sendFrom(half-1, 5000)
	r.sweep(2 * 3600)
	require.Equal(t, size, clients.MaxEntries(), "clients whose affinity has run out do not count")
	r.sweep(0)
	r.net.publish()
	require.EqualValues(t, 32768, clients.MaxEntries())
	r.setUnit("b", 11, true)
	for client := range half {
		require.Equal(t, at(podNet+1, 10).port(ipv4, gamePort), r.sendFrom(client, 5001))
	}
}
