//go:build e2e

package e2e

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/api"
)

// connectPublicPlayers connects three UDP players to the unit's public endpoint, and waits until the agent counts
// some.
func connectPublicPlayers(t *testing.T, pod *Pod) *Crowd {
	t.Helper()
	pod.AwaitReason("")
	crowd := ConnectPlayers(t, 3, Route{Client, UDP, publicAddr(pod, "game", IPv4)})
	pod.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.Positive(c, ptr.Deref(u.Status.Players, 0)) })
	return crowd
}

// requireKeptByPlayers checks that draining units of a drainWorkload outlive quietAfter because of their players.
// A unit that is allocated, full or busy is kept anyway, which would prove nothing, so it rules those out.
func requireKeptByPlayers(ns *Namespace, pods ...*Pod) {
	t := ns.t
	t.Helper()
	for until := time.Now().Add(shortQuietAfter + 3*time.Second); time.Now().Before(until); time.Sleep(250 * time.Millisecond) {
		for _, pod := range pods {
			var unit api.Unit
			require.NoError(t, ns.Get(pod.Name, &unit), "%s has ended under its players", pod.Name)
			require.Equal(t, pod.UID, unit.Status.PodUID, "%s has ended under its players", pod.Name)
			require.Positive(t, ptr.Deref(unit.Status.Players, 0), "the players of %s", pod.Name)
			require.False(t, unit.Status.Quiet, "%s is quiet though it has players", pod.Name)
			require.True(t, unit.Status.Allocation == nil && unit.Status.Accepting && unit.Status.Activity == "",
				"something other than its players keeps %s", pod.Name)
		}
	}
}

// connectDirectly connects one TCP player to the pod's own address. The server then keeps running after SIGTERM.
func connectDirectly(t testing.TB, pod *Pod) *Crowd {
	t.Helper()
	direct := Route{ControlPlane, TCP, pod.GameAddr(IPv4)}
	direct.Await(t, pod.Name)
	return ConnectPlayers(t, 1, direct)
}

// sendForever keeps one socket sending until the test ends, whatever happens. It returns a function that names the
// unit that answered last.
func sendForever(t *testing.T, route Route) (lastAnswerer func() string) {
	player, err := route.Dial()
	require.NoError(t, err)
	player.Timeout = 100 * time.Millisecond
	var last atomic.Value
	last.Store("")
	go func() {
		defer player.Leave()
		for ; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			if answer, err := player.Ask("anyone?"); err == nil {
				last.Store(answer.Unit)
			}
		}
	}()
	return func() string { return last.Load().(string) }
}

// mustJoin connects a player who stays until the test ends.
func mustJoin(t *testing.T, route Route) *Player {
	t.Helper()
	player, _, err := route.Join()
	require.NoError(t, err)
	t.Cleanup(player.Leave)
	return player
}

// exchange sends enough packets for the agent to count a UDP flow as a player, and not as a short query.
func exchange(t *testing.T, player *Player) {
	t.Helper()
	for i := range 10 {
		_, err := player.Ask(strconv.Itoa(i))
		require.NoError(t, err)
	}
}

// httpGet sends a request on an open connection, and returns the answer's body.
func httpGet(t *testing.T, conn net.Conn) string {
	t.Helper()
	require.NoError(t, conn.SetDeadline(time.Now().Add(WaitTimeout)))
	_, err := io.WriteString(conn, "GET / HTTP/1.1\r\nHost: game\r\n\r\n")
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}
