package players

import (
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"

	"zaroz.dev/zaroz/internal/bpfutil"
	"zaroz.dev/zaroz/internal/testenv/bpftest"
)

func eachAttachment(t *testing.T, test func(t *testing.T, r *fixture)) {
	for name, clsact := range map[string]bool{"default": false, "clsact": true} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			r.clsact = clsact
			r.watch()
			test(t, r)
		})
	}
}

func (r *fixture) restart(meanwhile func()) {
	clsact := r.clsact
	require.NoError(r.t, r.Close())
	meanwhile()
	r.open()
	r.clsact = clsact
}

// tableID names the pod's table, which the kernel frees once nothing is pinned or attached.
func (r *fixture) tableID() ebpf.MapID {
	m, err := ebpf.LoadPinnedMap(r.pinDir+"/pod-pod/"+tablePin, nil)
	require.NoError(r.t, err)
	defer m.Close()
	info, err := m.Info()
	require.NoError(r.t, err)
	id, _ := info.ID()
	return id
}

func awaitFreed(t *testing.T, id ebpf.MapID) {
	t.Helper()
	require.Eventually(t, func() bool {
		next, err := ebpf.MapGetNextID(id - 1)
		return err != nil || next != id
	}, bpftest.Timeout, 10*time.Millisecond, "something still holds the pod's table")
}

func TestRunReportsChanges(t *testing.T) {
	r := newFixture(t)
	reports := r.run()
	r.watch()
	atRest := func() {
		reports(Count{})
		require.Eventually(t, func() bool {
			return !slices.ContainsFunc(r.allWatches(), func(w *watch) bool { return w.active.Load() })
		}, bpftest.Timeout, time.Millisecond, "a pod without flows is still polled")
	}
	// Since nothing is polled at rest, only the program's wake-up can bring a first player's report.
	atRest()
	game := r.pod.udp(gamePort)
	for players := range 2 {
		r.send(sessionPackets, r.outside.udp(0), game, r.pod.at(ipv4, gamePort))
		reports(Count{Players: players + 1})
	}
	r.elapse(2 * quietAfter)
	atRest()

	_, server := r.join(ipv6, r.pod.listen(gamePort))
	reports(Count{Players: 1})
	r.elapse(time.Minute)
	require.NoError(t, server.Close())
	atRest()

	require.Error(t, r.Watch(Pod{ID: "pod", PID: r.node.pid()}))
	reports(Count{Unsure: true})
}

func TestStateSurvivesTheAgent(t *testing.T) {
	eachAttachment(t, func(t *testing.T, r *fixture) {
		game, listener := r.pod.udp(gamePort), r.pod.listen(0)
		r.send(sessionPackets, r.outside.udp(0), game, r.pod.at(ipv4, gamePort))
		r.restart(func() {
			r.send(sessionPackets, r.outside.udp(0), game, r.pod.at(ipv4, gamePort))
			r.join(ipv4, listener)
			require.NoError(t, listener.Close())
		})
		require.Equal(t, Count{Unsure: true}, r.Count("pod"))
		r.watch()
		r.elapse(10 * time.Second)
		r.requirePlayers(3)

		// With the old program still attached, each packet would be counted twice.
		r.send(sessionPackets/2, r.outside.udp(0), game, r.pod.at(ipv4, gamePort))
		r.requirePlayers(4)
		r.elapse(10 * time.Second)
		r.requirePlayers(3)
	})
}

func TestNothingIsLeft(t *testing.T) {
	for name, remove := range map[string]func(r *fixture){
		"Forget": func(r *fixture) { require.NoError(r.t, r.Forget("pod")) },
		"Prune": func(r *fixture) {
			r.restart(func() {})
			require.NoError(r.t, r.Prune(func(string) bool { return true }))
			require.DirExists(r.t, r.pinDir+"/pod-pod")
			require.NoError(r.t, r.Prune(func(string) bool { return false }))
		},
		"Remove": func(r *fixture) {
			r.restart(func() {
				require.NoError(r.t, Remove(r.pinDir))
				require.NoDirExists(r.t, r.pinDir)
				require.NoError(r.t, Remove(r.pinDir))
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachAttachment(t, func(t *testing.T, r *fixture) {
				id := r.tableID()
				remove(r)
				awaitFreed(t, id)
				require.Equal(t, Count{Unsure: true}, r.Count("pod"))
				require.NoError(t, r.Forget("pod"))
			})
		})
	}
}

func TestWatchDoesNotKeepADeadPodsNamespace(t *testing.T) {
	eachAttachment(t, func(t *testing.T, r *fixture) {
		r.requirePlayers(0)
		stopProcess(r.pod.process)
		require.Eventually(t, func() bool {
			return inNamespaceOf(r.node.pid(), func(namespace) error { _, err := netlink.LinkByName(r.pod.nodeLink()); return err }) != nil
		}, bpftest.Timeout, 10*time.Millisecond, "the pod's link goes with its namespace")

		// The pod gets a new sandbox.
		id := r.tableID()
		r.pod = r.addHost()
		r.watch()
		awaitFreed(t, id)
		r.join(ipv4, r.pod.listen(gamePort))
		r.requirePlayers(1)
	})
}

func TestConnectionsOutliveTheWatchedProcess(t *testing.T) {
	r := newFixture(t)
	container := r.pod.settings("pod")
	restart := func() (stop func()) {
		r.pod.do(func() error {
			process := startProcess(t, 0)
			container.PID, stop = process.Process.Pid, func() { stopProcess(process) }
			return nil
		})
		require.NoError(t, r.Watch(container))
		return stop
	}
	stop := restart()
	r.join(ipv4, r.pod.listen(gamePort))
	r.send(sessionPackets, r.outside.udp(0), r.pod.udp(gamePort), r.pod.at(ipv4, gamePort))
	stop()
	r.elapse(20 * time.Second)
	r.requirePlayers(2)
	restart()
	r.requirePlayers(2)
}

func TestWatchRefusesWhatItCannotSee(t *testing.T) {
	r := newFixture(t)
	gone := startProcess(t, 0)
	stopProcess(gone)
	require.ErrorContains(t, r.Watch(Pod{ID: "pod", PID: r.node.pid()}), "node's own network namespace")
	require.ErrorContains(t, r.Watch(Pod{ID: "pod", PID: newHost(t).pid()}), "no Ethernet link")
	require.ErrorIs(t, r.Watch(Pod{ID: "pod", PID: gone.Process.Pid}), os.ErrNotExist)
	require.ErrorContains(t, r.Watch(Pod{ID: "../pod", PID: r.pod.pid()}), "not a pod's UID")
	require.Equal(t, Count{Unsure: true}, r.Count("pod"))
	r.watch()
	r.requirePlayers(0)
}

func TestRedirectedPacketsCount(t *testing.T) {
	r := newWatchedFixture(t)
	// The frames keep their addresses, so the pod takes the one that they were sent to.
	var uplink, veth netlink.Link
	r.node.do(func() (err error) {
		if uplink, err = netlink.LinkByName(r.outside.nodeLink()); err == nil {
			veth, err = netlink.LinkByName(r.pod.nodeLink())
		}
		return err
	})
	r.pod.do(func() error {
		return netlink.LinkSetHardwareAddr(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "eth0"}}, uplink.Attrs().HardwareAddr)
	})
	game, player := r.pod.udp(gamePort), r.outside.udp(0)
	r.send(1, player, r.node.udp(1), netip.AddrPortFrom(ipv4.addr(r.outside.subnet, 1), 1)) // resolves the gateway
	redirect, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.SchedCLS, Instructions: asm.Instructions{
		asm.Mov.Imm(asm.R1, int32(veth.Attrs().Index)), asm.Mov.Imm(asm.R2, 0), asm.FnRedirect.Call(), asm.Return(),
	}})
	require.NoError(t, err)
	defer redirect.Close()
	r.node.do(func() error {
		return bpfutil.TC{Handle: 1, ForceClsact: true}.Attach(uplink.Attrs().Index, bpfutil.Hooks[1], bpfutil.NewProgram(redirect, "zaroz_redirect"), "")
	})
	r.send(1, player, game, r.pod.at(ipv4, gamePort))
	r.requirePlayers(1)
}

func TestPlayerWhoFollowsAnotherIsReported(t *testing.T) {
	r := newWatchedFixture(t)
	game := r.pod.udp(gamePort)
	join := func() { r.send(sessionPackets, r.outside.udp(0), game, r.pod.at(ipv4, gamePort)) }
	join()
	r.watches["pod"].recount()
	// Between two looks, the caller finds the pod empty.
	r.elapse(2 * quietAfter)
	r.requirePlayers(0)
	join()
	differs, _ := r.watches["pod"].recount()
	require.True(t, differs)
}

func TestRetriesOfAFailedWatchBackOff(t *testing.T) {
	r := newFixture(t)
	unseen := Pod{ID: "pod", PID: newHost(t).pid()}
	first := r.Watch(unseen)
	require.Error(t, first)
	w := r.watches["pod"]
	w.failingSince = w.lastTry.Add(-time.Hour)
	require.Same(t, first, r.Watch(unseen))
	w.lastTry = w.lastTry.Add(-time.Minute)
	require.NotSame(t, first, r.Watch(unseen))
	r.watch()
	r.requirePlayers(0)
}
