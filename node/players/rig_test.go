package players

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 30 * time.Second

const (
	gamePort    = 7777
	metricsPort = 9090
	quietAfter  = time.Minute
)

// A host is a network namespace, which lives as long as its process.
type host struct {
	t       testing.TB
	process *exec.Cmd
	// subnet is N in the addresses 198.18.N.2 and 2001:db8:N::2. The node's end of the link has .1 and ::1.
	subnet int
}

func newHost(t testing.TB) *host {
	h := &host{t: t, process: sleeper(t, unix.CLONE_NEWNET)}
	h.sysctl("ipv6/conf/default/accept_dad", "0")
	h.do(func() error { return netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}) })
	return h
}

// sleeper starts a process that ends with the test, or with its input if the test crashes.
func sleeper(t testing.TB, flags uintptr) *exec.Cmd {
	cmd := exec.Command("cat")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: flags}
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start(), "these tests need root")
	t.Cleanup(func() { end(cmd) })
	return cmd
}

func end(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func (h *host) pid() int { return h.process.Process.Pid }

func (h *host) do(call func() error) {
	h.t.Helper()
	require.NoError(h.t, inNamespaceOf(h.pid(), func(namespace) error { return call() }))
}

func (h *host) sysctl(name, value string) {
	h.t.Helper()
	h.do(func() error { return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0) })
}

func (h *host) nft(rules string) {
	h.t.Helper()
	h.do(func() error {
		if out, err := exec.Command("nft", rules).CombinedOutput(); err != nil {
			return fmt.Errorf("nft: %w: %s", err, out)
		}
		return nil
	})
}

// A family is a format for a subnet and a host number.
type family string

const (
	ipv4 family = "198.18.%d.%d"
	ipv6 family = "2001:db8:%d::%d"
)

func (f family) addr(subnet, n int) netip.Addr {
	return netip.MustParseAddr(fmt.Sprintf(string(f), subnet, n))
}

func eachFamily(t *testing.T, test func(t *testing.T, f family)) {
	t.Run("IPv4", func(t *testing.T) { test(t, ipv4) })
	t.Run("IPv6", func(t *testing.T) { test(t, ipv6) })
}

func (h *host) at(f family, port uint16) netip.AddrPort {
	return netip.AddrPortFrom(f.addr(h.subnet, 2), port)
}

// configure gives a link host number n in a subnet. The host's end also gets the default routes.
func (h *host) configure(name string, subnet, n int) {
	h.do(func() error {
		l, err := netlink.LinkByName(name)
		if err == nil {
			err = netlink.LinkSetUp(l)
		}
		for f, bits := range map[family]int{ipv4: 24, ipv6: 64} {
			a := f.addr(subnet, n)
			if err == nil {
				err = netlink.AddrAdd(l, &netlink.Addr{IPNet: &net.IPNet{IP: a.AsSlice(), Mask: net.CIDRMask(bits, a.BitLen())}, Flags: unix.IFA_F_NODAD})
			}
			if err == nil && n == 2 {
				err = netlink.RouteAdd(&netlink.Route{LinkIndex: l.Attrs().Index, Gw: f.addr(subnet, 1).AsSlice()})
			}
		}
		return err
	})
}

// A rig is a node that routes between a pod and a client outside.
type rig struct {
	*Monitor
	t                  testing.TB
	pinDir             string
	node, pod, outside *host
	subnets            int
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, pinDir: newBpffs(t) + "/players", node: newHost(t)}
	r.node.sysctl("ipv4/ip_forward", "1")
	r.node.sysctl("ipv6/conf/all/forwarding", "1")
	r.pod, r.outside = r.addHost(), r.addHost()
	r.open()
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return r
}

// watchedRig has the pod watched under the ID "pod".
func watchedRig(t testing.TB) *rig {
	r := newRig(t)
	r.watch()
	return r
}

// newBpffs returns the path of a BPF file system that is mounted nowhere, and ends with the test.
func newBpffs(t testing.TB) string {
	config, err := unix.Fsopen("bpf", unix.FSOPEN_CLOEXEC)
	require.NoError(t, err)
	defer unix.Close(config)
	require.NoError(t, unix.FsconfigCreate(config))
	mount, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = unix.Close(mount) })
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), mount)
}

func (r *rig) addHost() *host {
	r.subnets++
	h := newHost(r.t)
	h.subnet = r.subnets
	r.node.do(func() error {
		return netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: h.nodeLink(), TxQLen: -1}, PeerName: "eth0", PeerNamespace: netlink.NsPid(h.pid())})
	})
	r.node.configure(h.nodeLink(), h.subnet, 1)
	h.configure("eth0", h.subnet, 2)
	return h
}

func (h *host) nodeLink() string { return fmt.Sprint("veth", h.subnet) }

func (r *rig) open() {
	r.node.do(func() (err error) {
		r.Monitor, err = Open(Config{PinDir: r.pinDir})
		return err
	})
}

func (h *host) settings(id string) Pod {
	return Pod{ID: id, PID: h.pid(), IgnorePorts: []uint16{metricsPort}, ProbePorts: []uint16{gamePort}, QuietAfter: quietAfter}
}

func (r *rig) watch() {
	r.t.Helper()
	require.NoError(r.t, r.Watch(r.pod.settings("pod")))
}

// elapse moves all that is recorded of the pod into the past.
func (r *rig) elapse(d time.Duration) {
	w, err := r.lockWatch("pod")
	require.NoError(r.t, err)
	defer w.mu.Unlock()
	t := w.table
	times := []*uint32{&t.Answered, &t.TcpChanged, &t.Overflowed, &t.WatchedSince, &w.tcp.at}
	for i := range t.Flows {
		times = append(times, &t.Flows[i].First, &t.Flows[i].Last)
	}
	for _, at := range times {
		if *at != 0 {
			// Soon after boot the result can be zero, which means never.
			*at = cmp.Or(*at-uint32(d/tick), math.MaxUint32)
		}
	}
}

// has asserts the pod's players without waiting.
func (r *rig) has(players int, why ...any) {
	r.t.Helper()
	require.Equal(r.t, Count{Players: players}, r.Count("pod"), why...)
}

func (r *rig) await(want Count) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(c *assert.CollectT) { assert.Equal(c, want, r.Count("pod")) }, patience, 10*time.Millisecond)
}

// run starts Run, and returns a function that waits until it has reported a Count for the pod.
func (r *rig) run() (reports func(Count)) {
	var (
		mu   sync.Mutex
		last = Count{Unsure: true}
		done = make(chan error)
	)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		done <- r.Run(ctx, func(id string) {
			mu.Lock()
			defer mu.Unlock()
			last = r.Count(id)
		})
	}()
	r.t.Cleanup(func() {
		cancel()
		assert.NoError(r.t, <-done)
	})
	return func(want Count) {
		r.t.Helper()
		require.EventuallyWithT(r.t, func(c *assert.CollectT) {
			mu.Lock()
			defer mu.Unlock()
			assert.Equal(c, want, last)
		}, patience, time.Millisecond)
	}
}
