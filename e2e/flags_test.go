//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
)

const smallTable = 4096

// The subtests of TestAgentFlags share one rollout, which is the slow part.
func TestAgentFlags(t *testing.T) {
	// A table shrinks only if the flows that earlier tests left fill at most half of it. A flow has two entries.
	Eventually(t, func(c *assert.CollectT) { assert.LessOrEqual(c, len(Node(1).MapEntries(c, "zaroz_flows")), smallTable) })
	require.Contains(t, Node(1).Run(t, "bpftool", "cgroup", "tree"), "zaroz", "the socket hooks are on by default")
	defer rollAgents(t)
	rollAgents(t, fmt.Sprint("--max-flows=", smallTable), "--socket-hooks=false", "--kubelet-dir=")
	t.Run("players survive a flood", playersSurviveAFlood)
	t.Run("no socket hooks", kubeProxyServesInsideClients)
	t.Run("no CSI driver", nodeWithoutTheDriverSaysSo)
}

func playersSurviveAFlood(t *testing.T) {
	ns := NewNamespace(t)
	// The flood goes to a unit of its own. If it shared the players' unit, that socket's buffer would overflow.
	service, flooded := ns.Expose(loadBalancer("arena")), ns.Expose(loadBalancer("flooded"))
	victim := ArenaPod("victim", 1)
	victim.Labels[api.WorkloadLabel] = "flooded"
	ns.StartUnits(ArenaPod("a", 1), ArenaPod("b", 1), victim)
	routes := routesTo(Client, service.through(1))
	awaitAll(t, routes, "a", "b")
	targets := []Route{
		{Client, UDP, flooded.LoadBalancer(1, IPv4)}, {Client, UDP, flooded.LoadBalancer(1, IPv6)},
		{Client, UDP, flooded.ExternalIP(1, IPv4)}, {Client, UDP, flooded.ExternalIP(1, IPv6)},
	}
	awaitAll(t, targets, "victim")
	crowd := ConnectPlayers(t, 25, routes...)

	before := Node(1).Stats(t)
	require.Equal(t, smallTable, before.MaxFlows)

	for round := range 10 * smallTable / len(targets) {
		for i, target := range targets {
			// No two flows of a family share a source port. The datapath would give the second another port, and a
			// flood would use those up.
			dialer := net.Dialer{Control: Client.control, LocalAddr: &net.UDPAddr{Port: 5000 + 2*round + i/2}}
			conn, err := dialer.Dial("udp", target.To.String())
			require.NoError(t, err)
			_, err = conn.Write([]byte("flood"))
			require.NoError(t, err)
			// A quarter of the flows reply to the answer, and so look like players. They alone are enough to fill the
			// table.
			if i == 0 {
				require.NoError(t, conn.SetDeadline(time.Now().Add(answerTimeout)))
				_, err = conn.Read(make([]byte, 128))
				require.NoError(t, err)
				_, err = conn.Write([]byte("flood"))
				require.NoError(t, err)
			}
			require.NoError(t, conn.Close())
		}
	}
	after := Node(1).Stats(t).Counters
	assert.GreaterOrEqual(t, after["new_local"]-before.Counters["new_local"], uint64(10*smallTable), "counters went from %v to %v", before.Counters, after)
	assert.Greater(t, after["table_full"], before.Counters["table_full"])
	awaitAll(t, routes, "a", "b")
	ConnectPlayers(t, 5, routes...).Finish()
	crowd.Finish()
}

func kubeProxyServesInsideClients(t *testing.T) {
	ns := NewNamespace(t)
	service := ns.Expose(ArenaService("arena"))
	full := ns.StartUnits(ArenaPod("full", 1), ArenaPod("open", 2))[0]
	assert.NotContains(t, Node(1).Run(t, "bpftool", "cgroup", "tree"), "zaroz")
	routes := routesTo(Node(1).Host(t), service.ClusterIP)
	awaitAll(t, routes, "full", "open")
	full.Signal("accepting", "false")
	awaitAll(t, routes, "open")
}
