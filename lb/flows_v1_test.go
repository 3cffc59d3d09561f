package lb

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/bpf"
	"zaroz.dev/zaroz/internal/bpfutil"
)

var mapsV1 = []string{"zaroz_clients", "zaroz_flows", "zaroz_live", "zaroz_new_flows", "zaroz_ports"}

// startV1 replaces a node's datapath with the released programs, and returns their maps.
func (n *node) startV1() map[string]*ebpf.Map {
	if _, err := exec.LookPath("git"); err != nil {
		n.t.Skip("the released programs come from the repository's history")
	}
	object, err := exec.Command("git", "show", "96a64db:bpf/zaroz_bpfel.o").Output()
	require.NoError(n.t, err)
	spec, err := ebpf.LoadCollectionSpecFromReader(bytes.NewReader(object))
	require.NoError(n.t, err)
	want, err := os.ReadFile("testdata/flows-v1.txt")
	require.NoError(n.t, err)
	require.True(n.t, strings.HasPrefix(string(want), layout(spec, mapsV1)))

	n.stop()
	n.must(func() error { return Remove(n.config) })
	spec.Maps["zaroz_flows"].MaxEntries, spec.Maps["zaroz_new_flows"].MaxEntries = minNewFlows, minNewFlows
	objs, err := ebpf.NewCollection(spec)
	require.NoError(n.t, err)
	n.t.Cleanup(objs.Close)
	pin := func(dir string, names ...string) {
		require.NoError(n.t, os.MkdirAll(filepath.Join(n.config.PinDir, dir), 0o700))
		for _, name := range names {
			require.NoError(n.t, objs.Maps[name].Pin(filepath.Join(n.config.PinDir, dir, name)))
		}
	}
	eth0 := n.link("eth0").Attrs().Index
	pin("flows-v1", mapsV1...)
	pin("config-0123", "zaroz_services", "zaroz_addresses", "zaroz_sockets")
	pin(fmt.Sprint("uplink-", eth0))
	for _, hook := range bpfutil.Hooks {
		name := "zaroz_" + hook.Name
		n.must(func() error {
			pin := filepath.Join(n.config.PinDir, fmt.Sprint("uplink-", eth0), name)
			return bpfutil.TC{Handle: 0x5a52, ForceClsact: n.config.clsact}.Attach(eth0, hook, bpfutil.NewProgram(objs.Programs[name], name), pin)
		})
	}
	return objs.Maps
}

// The end-to-end tests upgrade from the released agent itself. This one writes that agent's flows by hand.
func TestFlowsOfVersion1KeepTheirProgramsUntilTheyEnd(t *testing.T) {
	eachAttachment(t, func(t *testing.T, clsact bool) {
		w := newNetwork(t, 2, func(c *Config) { c.clsact = clsact })
		n1, n2 := w.nodes[0], w.nodes[1]
		a := n1.addUnit("a")
		n2.addUnit("b")
		old := n1.startV1()
		for port, uses := range map[uint32]uint32{nodePort: 1 | 8, gamePort: 4} {
			require.NoError(t, old["zaroz_ports"].Put(port, uses))
		}
		run := hashID("run", a.unit.ID, a.unit.Run)
		require.NoError(t, old["zaroz_live"].Put(run, run))
		require.NoError(t, old["zaroz_services"].Put(make([]byte, old["zaroz_services"].KeySize()), make([]byte, old["zaroz_services"].ValueSize())))
		tuple := func(src, dst netip.AddrPort, hook uint8) tupleV1 {
			return tupleV1{Src: src.Addr().As16(), Dst: dst.Addr().As16(), Sport: src.Port(), Dport: dst.Port(), Protocol: uint8(UDP), Hook: hook}
		}
		join := func(f family, kind uint8, reply func(client netip.AddrPort) tupleV1) *player {
			from, to := clientIP.port(f, uint16(freshPort())), n1.addrs.port(f, nodePort)
			key := tuple(from, to, hookIngressV1)
			flow := flowV1{Twin: reply(from), Backend: run, Kind: kind, Expires: nowSeconds() + 180}
			back := flow
			back.Twin, back.Reply = key, true
			require.NoError(t, errors.Join(old["zaroz_new_flows"].Put(key, flow), old["zaroz_new_flows"].Put(flow.Twin, back)))
			p, err := w.client.dialFrom(udp, from, to)
			require.NoError(t, err)
			require.Equal(t, p.answeredBy(), p.answeredBy())
			return p
		}
		var local, relayed []*player
		for _, f := range []family{ipv4, ipv6} {
			local = append(local, join(f, toUnitV1, func(client netip.AddrPort) tupleV1 { return tuple(a.addrs.port(f, gamePort), client, 1) }))
			relayed = append(relayed, join(f, toNodeV1, func(netip.AddrPort) tupleV1 {
				return tuple(n2.addrs.port(f, nodePort), n1.addrs.port(f, 5123), hookIngressV1)
			}))
		}
		a.unit.InSet = false
		finish := keepPlaying(t, append(local, relayed...))

		for range 2 {
			n1.stop()
			n1.start(bpf.LoadZaroz)
			require.NoError(t, n1.dp.Prune())
			require.Equal(t, flowCounts{confirmed: 4, relayed: 2}, n1.sweep(0))
		}
		n1.addUnit("c")
		require.Zero(t, n1.counter("new_local")+n1.counter("new_relayed")+n1.counter("refused_no_unit"), "our programs leave them alone")
		key, err := old["zaroz_services"].NextKeyBytes(nil)
		require.NoError(t, err)
		require.Nil(t, key, "the old programs have no Service")
		fresh := w.client.joinEach(n1.addrs, nodePort, tcp, udp)
		finish()

		t.Log("a flow ends with its unit")
		require.NoError(t, n1.dp.DeleteUnit(a.unit.ID))
		n1.sweep(0)
		for _, p := range local {
			require.Equal(t, "c", p.answeredBy())
		}
		requireSameUnits(t, relayed)

		t.Log("and the programs with the last flow")
		n1.must(func() error {
			_, _, err := n1.dp.sweepV1(nowSeconds() + 200)
			return err
		})
		pins, err := filepath.Glob(filepath.Join(n1.config.PinDir, "[^v]*")) // but for the fast path's veths
		require.NoError(t, err)
		require.Len(t, pins, 4, "the flows, the configuration, the link and the cgroup of this version")
		require.Equal(t, "ingress: zaroz_ingress; egress: zaroz_egress", n1.inspectEth0().Detail)
		requireSameUnits(t, fresh)
	})
}
