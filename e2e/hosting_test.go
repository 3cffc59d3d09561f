//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// createHostingExample creates an example of deploy/examples, after replacing some texts, each with the one after it.
func createHostingExample(ns *Namespace, name string, replacements ...string) *api.Workload {
	manifest, err := os.ReadFile("../deploy/examples/" + name + "/workload.yaml")
	require.NoError(ns.t, err)
	for i := 0; i < len(replacements); i += 2 {
		require.Contains(ns.t, string(manifest), replacements[i])
	}
	ns.CreateYAML(strings.NewReplacer(replacements...).Replace(string(manifest)))
	w := &api.Workload{}
	require.NoError(ns.t, ns.Get(name, w))
	return w
}

// dialUntilTheEnd opens a socket on Client that lasts as long as the test.
func dialUntilTheEnd(t *testing.T, network string, to netip.AddrPort) net.Conn {
	conn, err := Client.DialContext(t.Context(), network, to.String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(10*WaitTimeout)))
	return conn
}

func TestMumbleAnswersOverTCPAndUDPOnOneNumber(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	pod := ns.AwaitPool(createHostingExample(ns, "mumble"))[0]
	require.Equal(t, publicAddr(pod, "control", IPv4), publicAddr(pod, "voice", IPv4))

	served := joinMumble(t, dialUntilTheEnd(t, "tcp", publicAddr(pod, "control", IPv4)))
	served()
	for _, f := range Families {
		require.Equal(t, 1, queryMumble(t, dialUntilTheEnd(t, "udp", publicAddr(pod, "control", f))), "users, asked over %s", f)
	}
}

func TestLifeOfAServerWithNoShell(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	// Mumble would drop a user who is silent for 30 s.
	w := createHostingExample(ns, "mumble", "bonjour=false", "bonjour=false\n    timeout=3600")
	ns.Edit(w, func() { setQuietAfter(w, shortQuietAfter) })
	allocate := func(name string) *Pod {
		ns.Create(&api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: api.AllocationSpec{Workload: w.Name}})
		return ns.Pod(awaitAllocation(ns, name, api.Allocated).Status.Unit)
	}

	used := ns.AwaitPool(w)[0]
	root := used.Node().Path(fmt.Sprintf("/proc/%d/root", used.PID()))
	require.FileExists(t, root+"/usr/sbin/murmurd")
	require.NoDirExists(t, root+"/bin")
	awaitActivity(used, api.Idle)
	ns.awaitStatus(used.Name, "idle (traffic)")

	// A query does not keep the unit from its match.
	queryMumble(t, dialUntilTheEnd(t, "udp", publicAddr(used, "voice", IPv4)))
	require.Equal(t, used.Name, allocate("first").Name)
	conn := dialUntilTheEnd(t, "tcp", publicAddr(used, "control", IPv4))
	served := joinMumble(t, conn)
	awaitActivity(used, api.Busy)

	// From here on, only its player keeps the unit.
	ns.Delete(&api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: "first"}})
	awaitFile(used, "allocation.json", "null")
	empty := allocate("second")
	require.NotEqual(t, used.Name, empty.Name)
	require.Error(t, tryEviction(used))
	status := empty.AwaitUnit(func(c *assert.CollectT, u *api.Unit) {
		assert.True(c, u.Status.Activity == api.Idle && u.Status.AcceptedOffer().ID == "second")
	}).Status
	require.GreaterOrEqual(t, status.ActivitySince.Sub(status.Allocation.AllocatedAt.Time), shortQuietAfter, "the time that its players had")

	ns.Edit(w, func() { w.Spec.Template.Labels = map[string]string{"build": "2"} })
	awaitNotice(used, api.DrainReplace)
	awaitNotice(empty, api.DrainReplace)
	served()

	ns.Edit(w, func() { w.Spec.IdleTimeout.Duration = time.Second })
	awaitGone(ns, empty.Name, &api.Unit{})
	awaitGone(ns, "second", &api.Allocation{})
	time.Sleep(2 * shortQuietAfter)
	served()

	require.NoError(t, conn.Close())
	awaitGone(ns, used.Name, &api.Unit{})
	next := ns.AwaitPool(w)[0]
	require.Equal(t, "2", next.Labels["build"])
	joinMumble(t, dialUntilTheEnd(t, "tcp", publicAddr(next, "control", IPv4)))()
}

// withRcon lets a test give OpenArena commands.
var withRcon = []string{"+map,", "+set, rconPassword, secret, +map,"}

func TestOpenArenaIsFoundThroughItsMaster(t *testing.T) {
	t.Parallel()
	// With passthrough, ordinary masquerading would keep the right port too.
	for policy, replacements := range map[string][]string{
		"passthrough": nil,
		"mapped":      {"portPolicy: passthrough", "portPolicy: mapped", `"$(cat /zaroz/ports/game)"`, "27960"},
	} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			ns := NewNamespace(t)
			master := newQuakePeer(t, Client)
			address := master.address(IPv4.addr(18, 0, 100))
			withMaster := []string{`MASTER, value: ""`, fmt.Sprintf("MASTER, value: %q", address)}
			pod := ns.AwaitPool(createHostingExample(ns, "openarena", slices.Concat(replacements, withMaster, withRcon)...))[0]
			public := publicAddr(pod, "game", IPv4)
			_, listed := master.receive("heartbeat")
			require.Equal(t, public.String(), listed.String(), "the heartbeat at the server's start")

			// That one may have left before the agent watched the pod, and the next is due in five minutes.
			awaitPlayers(pod, 0)
			awaitActivity(pod, api.Idle)
			listens := map[string]int{"passthrough": int(public.Port()), "mapped": 27960}[policy]
			newQuakePeer(t, pod.Host()).send(&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: listens}, "rcon secret heartbeat")
			_, listed = master.receive("heartbeat")
			require.Equal(t, public.String(), listed.String())
			require.Contains(t, master.ask(listed, "getinfo 4711", "infoResponse"), `\challenge\4711`)

			// The report of this signal has counted the players after the master's request.
			pod.Signal("accepting", "false")
			status := pod.AwaitReason(api.ReasonNotAccepting).Status
			require.Equal(t, new(int32(0)), status.Players)
			require.Equal(t, api.Idle, status.Activity)

			client := newQuakePeer(t, Far)
			require.Contains(t, client.ask(listed, "getstatus", "statusResponse"), `\mapname\oa_dm1`)
			client.ask(listed, "getchallenge", "challengeResponse")
		})
	}
}

func TestOpenArenaAnnouncesItselfOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	pod := ns.AwaitPool(createHostingExample(ns, "openarena", withRcon...))[0]
	client, server := newQuakePeer(t, Far), net.UDPAddrFromAddrPort(publicAddr(pod, "game", IPv4))
	for i := 1; i <= 5; i++ {
		require.Regexp(t, `^\n"sv_master\d" is:"\^7"`, client.ask(server, fmt.Sprint("rcon secret sv_master", i), "print"))
	}
	// A game that is not standalone would give each player's address to id Software's authorization server.
	require.Contains(t, client.ask(server, "rcon secret com_standalone", "print"), `is:"1^7"`)
}
