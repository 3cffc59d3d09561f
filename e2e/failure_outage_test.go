//go:build e2e

package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
)

func TestOutage(t *testing.T) {
	ns := NewNamespace(t)
	svc := ns.Expose(ArenaService("arena"))
	pods := ns.Start(ArenaPod("a", 1), ArenaPod("b", 1, "-ready=false"))
	a, b := pods[0], pods[1]
	local := outsideRoutes(svc, 1)
	inPod := Route{a.Host(), TCP, svc.ClusterIP(IPv4)}
	awaitAll(t, append(outsideRoutes(svc, 2), local...), "a")
	var fromAfar []Route
	for _, family := range Families {
		fromAfar = append(fromAfar, Route{Node(2).Host(t), TCP, svc.ClusterIP(family)}, Route{Node(2).Host(t), UDP, svc.ClusterIP(family)})
	}
	crowd := ConnectPlayers(t, 2, append(outsideRoutes(svc, 2), local...)...)
	agent, pids := Node(1).Agent(t), map[*Pod]int{}
	for _, p := range systemPods(t) {
		pids[p] = p.PID()
	}
	reaches := func(units ...string) {
		t.Helper()
		allReach(t, append(local, inPod), units...)
	}

	for _, how := range []string{"stop", "drop", "freeze"} {
		a.Signal("accepting", "true")
		a.Signal("idle", "")
		a.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.Equal(c, api.Idle, u.Status.Activity) })
		awaitAll(t, fromAfar, "a")
		end := Outage(t, how)
		clock := startStopwatch(t, agent)
		assert.Contains(t, mustGet(t, a, "/allocation?wait=60", http.StatusServiceUnavailable), "region-unreachable")
		clock.assertWithin(unreachableWithin, how+": a long-poll got 503")
		mustGet(t, a, "/state", http.StatusOK)

		b.Signal("ready", "")
		reaches("a", "b")
		a.Signal("accepting", "false")
		a.Signal("busy", "")
		reaches("b")
		Eventually(t, func(c *assert.CollectT) {
			for _, route := range fromAfar {
				assert.Equal(c, []string{Refused}, route.OpenFlows(8).Names(), "%s", route)
			}
		}, "%s: the full unit's node refuses clients on the other node", how)

		require.Contains(t, Node(1).unitsInSet(t), ns.Name+"/b")
		b.Kill()
		awaitAndLog(t, how+": the dead unit left the set", time.Now(), func(c *assert.CollectT) {
			assert.NotContains(c, Node(1).unitsInSet(c), ns.Name+"/b")
		})
		Eventually(t, func(c *assert.CollectT) { assert.True(c, b.Running()) })
		reaches(Refused)

		end()
		awaitAndLog(t, how+": the cluster caught up", time.Now(), func(c *assert.CollectT) {
			var ua, ub api.Unit
			require.NoError(c, ns.Get("a", &ua))
			require.NoError(c, ns.Get("b", &ub))
			assert.Equal(c, api.Busy, ua.Status.Activity)
			assert.Equal(c, api.ReasonNotAccepting, ua.Status.Reason)
			assert.Equal(c, api.ReasonWaitingForReady, ub.Status.Reason)
			mustGet(c, a, "/allocation", http.StatusOK)
		})
	}
	crowd.Finish()
	for p, pid := range pids {
		assert.Equal(t, pid, p.PID(), "%s exited", p.Name)
	}
	awaitSystem(t)
}
