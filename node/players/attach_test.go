package players

import (
	"fmt"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/internal/bpfutil"
)

// addFilters gives both hooks of the host's eth0 a clsact filter of priority 1 that lets every packet pass.
func (h *host) addFilters(name string, handle uint32, protocol uint16) {
	pass, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.SchedCLS, Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, -1), asm.Return()}})
	require.NoError(h.t, err)
	defer pass.Close()
	index := h.eth0().Attrs().Index
	h.do(func() error {
		return netlink.QdiscAdd(&netlink.Clsact{QdiscAttrs: netlink.QdiscAttrs{LinkIndex: index, Parent: netlink.HANDLE_CLSACT}})
	})
	for _, hook := range bpfutil.Hooks {
		attrs := netlink.FilterAttrs{LinkIndex: index, Parent: hook.Parent, Handle: handle, Protocol: protocol, Priority: 1}
		h.do(func() error {
			return netlink.FilterAdd(&netlink.BpfFilter{FilterAttrs: attrs, Fd: pass.FD(), Name: name, DirectAction: true})
		})
	}
}

func (h *host) eth0() (l netlink.Link) {
	h.do(func() (err error) {
		l, err = netlink.LinkByName("eth0")
		return err
	})
	return l
}

// requireFilters checks the filters on each hook of the host's eth0.
func (h *host) requireFilters(want ...string) {
	h.t.Helper()
	index := h.eth0().Attrs().Index
	for _, hook := range bpfutil.Hooks {
		var got []string
		h.do(func() error {
			filters, err := hook.Filters(index)
			for _, f := range filters {
				got = append(got, fmt.Sprintf("%s, handle %#x, priority %d", f.(*netlink.BpfFilter).Name, f.Attrs().Handle, f.Attrs().Priority))
			}
			return err
		})
		require.Equal(h.t, want, got, hook.Name)
	}
}

func TestAnEarlierAgentsFilterIsReplacedAndRemoved(t *testing.T) {
	r := newFixture(t)
	r.clsact = true
	r.pod.addFilters("zaroz_players", 0x5a50, unix.ETH_P_ALL)
	r.watch()
	r.pod.requireFilters("zaroz_players, handle 0x5a50, priority 1")
	r.join(ipv4, r.pod.listen(gamePort))
	r.requirePlayers(1)
	require.NoError(t, r.Forget("pod"))
	r.pod.requireFilters()
}

func TestAnotherFilterMayHoldTheFirstPriority(t *testing.T) {
	r := newFixture(t)
	r.clsact = true
	r.pod.addFilters("cni", 1, unix.ETH_P_IP)
	r.watch()
	r.pod.requireFilters("cni, handle 0x1, priority 1", "zaroz_players, handle 0x5a50, priority 2")
	r.join(ipv4, r.pod.listen(gamePort))
	r.requirePlayers(1)
	require.NoError(t, r.Forget("pod"))
	r.pod.requireFilters("cni, handle 0x1, priority 1")
}

func TestALinkThatTookAnOldIndexIsWatchedAfterARestart(t *testing.T) {
	eachAttachment(t, func(_ *testing.T, r *fixture) {
		r.restart(func() {
			old := r.pod.eth0()
			r.pod.do(func() error { return netlink.LinkDel(old) })
			r.pod.do(func() error {
				attrs := netlink.LinkAttrs{Name: "eth0", Index: old.Attrs().Index, TxQLen: -1}
				return netlink.LinkAdd(&netlink.Veth{LinkAttrs: attrs, PeerName: r.pod.nodeLink(), PeerNamespace: netlink.NsPid(r.node.pid())})
			})
			r.node.configure(r.pod.nodeLink(), r.pod.subnet, 1)
			r.pod.configure("eth0", r.pod.subnet, 2)
		})
		r.watch()
		r.send(sessionPackets, r.outside.udp(0), r.pod.udp(gamePort), r.pod.at(ipv4, gamePort))
		r.requirePlayers(1)
	})
}
