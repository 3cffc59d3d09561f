package lb

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/bpf"
)

func TestBadInputIsNamedAndChangesNothing(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1)
	n := w.nodes[0]
	a := n.addUnit("a")
	unit := func(change func(*Unit)) error {
		u := a.unit
		u.InSet = false
		change(&u)
		return n.dp.SetUnit(u)
	}
	service := func(change func(*Service)) error {
		s := arena()
		s.Pool = "games/empty"
		change(&s)
		return n.dp.SetService(s)
	}
	config := func(change func(*Config)) error {
		c := n.config
		change(&c)
		_, err := Open(c)
		return err
	}

	for cause, err := range map[string]error{
		"has no ID":                     unit(func(u *Unit) { u.ID = "" }),
		"two addresses of one family":   unit(func(u *Unit) { u.Addrs = []netip.Addr{clientIP[ipv4], peerIP[ipv4]} }),
		"invalid IP is not the address": unit(func(u *Unit) { u.Addrs = []netip.Addr{{}} }),
		"UDP port 0":                    unit(func(u *Unit) { u.Public = []PublicPort{{UDP, 0, 1}} }),
		"protocol 132 cannot be":        service(func(s *Service) { s.Ports[1].Protocol = 132 }),
		"0.0.0.0 is not the address":    service(func(s *Service) { s.ExternalIPs = []netip.Addr{netip.IPv4Unspecified()} }),
		"source range":                  service(func(s *Service) { s.SourceRanges = []netip.Prefix{{}} }),
		"affinity of -1s":               service(func(s *Service) { s.Affinity = -time.Second }),
		`endpoint "x" has no address`:   service(func(s *Service) { s.Ports[0].Remote = []Endpoint{{ID: "x"}} }),
		":: is not the address":         n.dp.SetNodes(Nodes{Peers: []netip.Addr{netip.IPv6Unspecified()}}),
		"mount -t bpf":                  config(func(c *Config) { c.PinDir = t.TempDir() }),
		"not a cgroup v2 folder":        config(func(c *Config) { c.CgroupRoot = t.TempDir() }),
		"choose a size":                 config(func(c *Config) { c.MaxFlows = -1 }),
		`uplink pattern "eth["`:         config(func(c *Config) { c.Uplinks = []string{"eth["} }),
		"not on a BPF file system":      Remove(Config{PinDir: t.TempDir()}),
	} {
		assert.ErrorContains(t, err, cause)
	}
	w.client.requireReachesOnly(udp, n.addrs.port(ipv4, nodePort), "a")
}

func TestEverySlotCanBePicked(t *testing.T) {
	t.Parallel()
	r := newRunner(t)
	const most = 1024
	unit := func(i int, inSet bool) Unit {
		return Unit{ID: fmt.Sprint(i), Pool: "games/arena", Addrs: []netip.Addr{netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)})}, InSet: inSet}
	}
	for i := range most {
		require.NoError(t, r.dp.SetUnit(unit(i, false)))
	}
	require.ErrorContains(t, r.dp.SetUnit(unit(most, true)), "1024 units")

	port := uint16(0)
	for _, set := range [][]int{{0}, {1023}, {63, 64}, {1, 2, 31, 32, 33, 62, 500, 1000}} {
		want, got := map[netip.Addr]bool{}, map[netip.Addr]bool{}
		for _, i := range set {
			require.NoError(t, r.dp.SetUnit(unit(i, true)))
			want[unit(i, true).Addrs[0]] = true
		}
		for range 30 * len(set) {
			port++
			dst := r.send(datagram{src: clientIP.port(ipv4, port), dst: balancerIP.port(ipv4, servicePort), protocol: UDP})
			got[dst.Addr()] = true
		}
		require.Equal(t, want, got)
		for _, i := range set {
			require.NoError(t, r.dp.SetUnit(unit(i, false)))
		}
	}
	require.NoError(t, r.dp.DeleteUnit("7"))
	require.NoError(t, r.dp.SetUnit(unit(most, true)))
}

// One unit is always in the set and one never is, while everything around them changes.
func TestNoPacketSeesAHalfWrittenSet(t *testing.T) {
	t.Parallel()
	r := newRunner(t)
	r.setUnit("full", 2, false)
	for i := range 8 {
		r.setUnit(fmt.Sprint(i), 10+i, true)
	}
	r.setUnit("open", 3, true)

	done := make(chan struct{})
	var wg sync.WaitGroup
	defer wg.Wait()
	defer close(done)
	for seed := range uint64(2) {
		wg.Go(func() {
			for random := rand.New(rand.NewPCG(seed, 0)); ; {
				select {
				case <-done:
					return
				default:
				}
				i := random.IntN(8)
				r.setUnit(fmt.Sprint(i), 10+i, random.IntN(4) == 0)
				if random.IntN(20) == 0 {
					r.setRemote(random.IntN(2) == 0)
					assert.NoError(t, r.dp.DeleteUnit(fmt.Sprint(i)))
				}
			}
		})
	}
	for port := range uint16(3000) {
		dst := r.send(datagram{src: clientIP.port(ipv4, port), dst: balancerIP.port(ipv4, servicePort), protocol: UDP, hops: 9})
		require.Equal(t, bpf.ZarozTagTAG_FORWARD, r.tagKind(), "it is neither relayed nor refused")
		require.EqualValues(t, gamePort, dst.Port())
		require.NotEqual(t, at(podNet+1, 2)[ipv4], dst.Addr())
	}
}

func TestMapsReadPlainlyInBpftool(t *testing.T) {
	t.Parallel()
	w := newNetwork(t, 1)
	n := w.nodes[0]
	n.addUnit("a")
	p := w.client.join(udp, n.addrs.port(ipv4, nodePort))

	for name, texts := range map[string][]string{
		"zaroz_units":    {`"name": "games/a"`, `"ipv4": "198.18.11.10"`, `"ipv6": "2001:db8:11::10"`, `"in_set": true`},
		"zaroz_services": {`"name": "games/arena"`, `"port": 30700`, `"kind": "NODE_PORT"`, "198,18,200,1"},
		"zaroz_flows":    {fmt.Sprint(`"sport": `, p.port()), "198,18,100,2", `"kind": "TO_UNIT"`, `"kind": "REPLY"`},
		"zaroz_counters": {`"new_local": 1`},
	} {
		out, err := exec.Command("bpftool", "map", "dump", "id", fmt.Sprint(n.mapID(name))).CombinedOutput()
		require.NoError(t, err, "%s", out)
		for _, text := range texts {
			require.Contains(t, string(out), text, name)
		}
	}
}

// These names are labels of the agent's metrics.
func TestCountersKeepTheirNames(t *testing.T) {
	t.Parallel()
	require.ElementsMatch(t, []string{
		"new_local", "new_relayed", "new_socket", "refused_no_unit", "refused_unit_gone", "refused_by_peer",
		"dropped_source_range", "dropped_no_memory", "table_full", "unmasqueraded", "fast_path_packets",
	}, slices.Collect(maps.Keys(newNetwork(t, 1).nodes[0].stats().Counters)))
}
