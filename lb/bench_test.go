package lb

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/bpf"
)

func BenchmarkSetInSet(b *testing.B) {
	for _, units := range []int{25, 250} {
		b.Run(fmt.Sprint(units, " units"), func(b *testing.B) {
			r := newRunner(b)
			for i := range units {
				r.setUnit(fmt.Sprint(i), 2+i, true)
			}
			u := Unit{ID: "flipper", Pool: "games/arena", Addrs: clientIP[:]}
			for b.Loop() {
				u.InSet = !u.InSet
				if err := r.dp.SetUnit(u); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkOpen(b *testing.B) {
	n := newNetwork(b, 1, func(c *Config) { c.MaxFlows = 0 }).nodes[0]
	for b.Loop() {
		n.stop()
		n.open(bpf.LoadZaroz)
	}
}

// BenchmarkPacket reports the kernel's own timing of the tc programs, which includes reading its
// clock twice. That is most of what an unrelated packet shows.
func BenchmarkPacket(b *testing.B) {
	w := newNetwork(b, 1, func(c *Config) { c.MaxFlows = 0 })
	n := w.nodes[0]
	a := n.addUnit("a")
	a.serve("other", 9000)
	timing, err := ebpf.EnableStats(unix.BPF_STATS_RUN_TIME)
	require.NoError(b, err)
	defer timing.Close()

	for name, to := range map[string]netip.AddrPort{"unrelated": a.addrs.port(ipv4, 9000), "flow": n.addrs.port(ipv4, nodePort)} {
		p := w.client.join(udp, to)
		b.Run(name, func(b *testing.B) {
			read := func(program string) *ebpf.ProgramStats {
				stats, err := n.dp.objs.Programs[program].Stats()
				require.NoError(b, err)
				return stats
			}
			before := map[string]*ebpf.ProgramStats{ingress: read(ingress), egress: read(egress)}
			for b.Loop() {
				p.answeredBy()
			}
			for program, start := range before {
				end := read(program)
				b.ReportMetric(float64(end.Runtime-start.Runtime)/float64(end.RunCount-start.RunCount), "ns/"+program)
			}
		})
	}
}
