package players

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/netip"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/internal/testenv/bpftest"
)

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
	h := &host{t: t, process: startProcess(t, unix.CLONE_NEWNET)}
	h.sysctl("ipv6/conf/default/accept_dad", "0")
	h.do(func() error { return netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}) })
	return h
}

// startProcess starts a process that ends with the test, or with its input if the test crashes.
func startProcess(t testing.TB, flags uintptr) *exec.Cmd {
	cmd := exec.Command("cat")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: flags}
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start(), "these tests need root")
	t.Cleanup(func() { stopProcess(cmd) })
	return cmd
}

func stopProcess(cmd *exec.Cmd) {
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
	h.do(func() error { return bpftest.Sysctl(name, value) })
}

func (h *host) nft(rules string) {
	h.t.Helper()
	h.do(func() error { return bpftest.Nft(rules) })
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
				err = netlink.AddrAdd(l, &netlink.Addr{IPNet: bpftest.IPNet(netip.PrefixFrom(a, bits)), Flags: unix.IFA_F_NODAD})
			}
			if err == nil && n == 2 {
				err = netlink.RouteAdd(&netlink.Route{LinkIndex: l.Attrs().Index, Gw: f.addr(subnet, 1).AsSlice()})
			}
		}
		return err
	})
}

// A fixture is a node that routes between a pod and a client outside.
type fixture struct {
	*Monitor
	t                  testing.TB
	pinDir             string
	node, pod, outside *host
	subnets            int
}

func newFixture(t testing.TB) *fixture {
	r := &fixture{t: t, pinDir: bpftest.NewBpffs(t) + "/players", node: newHost(t)}
	r.node.sysctl("ipv4/ip_forward", "1")
	r.node.sysctl("ipv6/conf/all/forwarding", "1")
	r.pod, r.outside = r.addHost(), r.addHost()
	r.open()
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return r
}

// newWatchedFixture has the pod watched under the ID "pod".
func newWatchedFixture(t testing.TB) *fixture {
	r := newFixture(t)
	r.watch()
	return r
}

func (r *fixture) addHost() *host {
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

func (r *fixture) open() {
	r.node.do(func() (err error) {
		r.Monitor, err = Open(Config{PinDir: r.pinDir})
		return err
	})
}

func (h *host) settings(id string) Pod {
	return Pod{ID: id, PID: h.pid(), IgnorePorts: []uint16{metricsPort}, ProbePorts: []uint16{gamePort}, QuietAfter: quietAfter}
}

func (r *fixture) watch() {
	r.t.Helper()
	require.NoError(r.t, r.Watch(r.pod.settings("pod")))
}

// elapse moves all that is recorded of the pod into the past.
func (r *fixture) elapse(d time.Duration) {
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

// number returns a pod's Count without the kinds of its players.
func (r *fixture) number(id string) Count {
	count := r.Count(id)
	return Count{Players: count.Players, Unsure: count.Unsure}
}

// requirePlayers checks the pod's players without waiting.
func (r *fixture) requirePlayers(players int, why ...any) {
	r.t.Helper()
	require.Equal(r.t, Count{Players: players}, r.number("pod"), why...)
}

func (r *fixture) await(want Count) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(c *assert.CollectT) { assert.Equal(c, want, r.number("pod")) }, bpftest.Timeout, 10*time.Millisecond)
}

// run starts Run, and returns a function that waits until it has reported a Count for the pod.
func (r *fixture) run() (reports func(Count)) {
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
			last = r.number(id)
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
		}, bpftest.Timeout, time.Millisecond)
	}
}
