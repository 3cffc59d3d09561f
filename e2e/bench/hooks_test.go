//go:build bench

package bench

import (
	"errors"
	"os"
	"runtime"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/e2e"
)

// hooks takes Zaroz off a node and puts it back. A baseline that ran beside its programs would pay for
// them too, and look slower than it is.
type hooks struct {
	t     *testing.T
	node  e2e.Node
	agent process
	links map[string]link.RawLinkOptions // by pin
	off   bool
}

func hooksOf(t *testing.T, node e2e.Node) *hooks {
	h := &hooks{t: t, node: node, agent: processOf(t, node.Agent(t)), links: map[string]link.RawLinkOptions{}}
	for _, pin := range append(node.Pins(t, "uplink-*/*"), node.Pins(t, "cgroup-*/*")...) {
		l, err := link.LoadPinnedLink(pin, nil)
		require.NoError(t, err)
		info, err := l.Info()
		require.NoError(t, errors.Join(err, l.Close()))
		program, err := ebpf.NewProgramFromID(info.Program)
		require.NoError(t, err)
		t.Cleanup(func() { _ = program.Close() })
		if tcx := info.TCX(); tcx != nil {
			h.links[pin] = link.RawLinkOptions{Program: program, Target: int(tcx.Ifindex), Attach: ebpf.AttachType(tcx.AttachType)}
		} else {
			h.links[pin] = link.RawLinkOptions{Program: program, Target: cgroupRoot(t, node), Attach: ebpf.AttachType(info.Cgroup().AttachType)}
		}
	}
	t.Cleanup(func() { h.set(true) })
	return h
}

// cgroupRoot opens the node's own cgroup v2, in either layout.
func cgroupRoot(t *testing.T, node e2e.Node) int {
	dir, err := os.Open(node.Path("/sys/fs/cgroup/unified"))
	if errors.Is(err, os.ErrNotExist) {
		dir, err = os.Open(node.Path("/sys/fs/cgroup"))
	}
	require.NoError(t, err)
	t.Cleanup(func() { _ = dir.Close() })
	return int(dir.Fd())
}

// set also stops the agent while its programs are away, or it would put them back.
func (h *hooks) set(on bool) {
	if h.off != on {
		return
	}
	if h.off = !on; on {
		attached := make(chan error)
		go func() { attached <- h.attach() }()
		require.NoError(h.t, <-attached)
		h.agent.signal(unix.SIGCONT)
		return
	}
	h.agent.signal(unix.SIGSTOP)
	for pin := range h.links {
		l, err := link.LoadPinnedLink(pin, nil)
		require.NoError(h.t, err)
		require.NoError(h.t, errors.Join(l.Detach(), l.Unpin(), l.Close()))
	}
}

// attach uses up its goroutine's thread, which it leaves in the node's network namespace.
func (h *hooks) attach() error {
	runtime.LockOSThread()
	network, err := netns.GetFromPath(h.node.Path("/proc/1/ns/net"))
	if err != nil {
		return err
	}
	if err := errors.Join(netns.Set(network), network.Close()); err != nil {
		return err
	}
	for pin, options := range h.links {
		l, err := link.AttachRawLink(options)
		if err != nil {
			return err
		}
		if err := errors.Join(l.Pin(pin), l.Close()); err != nil {
			return err
		}
	}
	return nil
}

// perPacket is the mean time that the programs on the uplink take during the work, by the kernel's
// statistics. Those read the clock twice for each packet, and part of that is in the figure.
func (h *hooks) perPacket(work func()) float64 {
	stats, err := ebpf.EnableStats(unix.BPF_STATS_RUN_TIME)
	require.NoError(h.t, err)
	defer stats.Close()
	seconds, packets := h.uplinkTotals()
	work()
	moreSeconds, morePackets := h.uplinkTotals()
	return (moreSeconds - seconds) / (morePackets - packets)
}

func (h *hooks) uplinkTotals() (seconds, packets float64) {
	for _, l := range h.links {
		if l.Program.Type() == ebpf.SchedCLS {
			stats, err := l.Program.Stats()
			require.NoError(h.t, err)
			seconds, packets = seconds+stats.Runtime.Seconds(), packets+float64(stats.RunCount)
		}
	}
	return seconds, packets
}
