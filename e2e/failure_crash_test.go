//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
)

// threeUnits is three units on node 1, with players connected. "full" is allocated and full, and the others accept.
// "other" has the CSI volume.
type threeUnits struct {
	ns                *Namespace
	full, open, other *Pod
	routes            []Route
	crowd             *Crowd
	allocation        string
}

func startThreeUnits(t *testing.T) *threeUnits {
	m := &threeUnits{ns: NewNamespace(t)}
	svc := m.ns.Expose(ArenaService("arena"))
	public := ArenaPod("full", 1)
	public.Annotations[api.PublicPortsAnnotation] = "game"
	m.ns.AllowCSI()
	pods := m.ns.StartUnits(public, ArenaPod("open", 1), WithCSI(ArenaPod("other", 1)))
	m.full, m.open, m.other = pods[0], pods[1], pods[2]
	m.routes = outsideRoutes(svc, 1)
	all := append(outsideRoutes(svc, 2), m.routes...)
	all = append(all, Route{Node(2).Host(t), Sendto, svc.ClusterIP(IPv4)})
	awaitAll(t, all, "full", "open", "other")
	m.crowd = ConnectPlayers(t, 4, all...)
	m.allocation = allocateUnit(t, m.ns, m.full, "match-1")
	m.full.Signal("accepting", "false")
	m.full.AwaitReason(api.ReasonNotAccepting)
	return m
}

func (m *threeUnits) reaches(t *testing.T, units ...string) {
	t.Helper()
	allReach(t, m.routes, units...)
}

func unitMounts(t *testing.T, p *Pod) int {
	return strings.Count(p.Node().Run(t, "cat", "/proc/1/mountinfo"), string(p.UID))
}

func TestAgentKilledInAnOutage(t *testing.T) {
	m := startThreeUnits(t)
	agent, unchanged, mounts := Node(1).Agent(t), snapshotFiles(t, m.full), unitMounts(t, m.full)
	end := Outage(t, "drop")
	m.open.Signal("busy", "")

	freezeThenKill(t, agent, func() {
		m.reaches(t, "open", "other")
		writeSignal(t, m.other, "accepting", "false")
	})
	for _, p := range []*Pod{m.full, m.open, m.other} {
		awaitSocket(t, p)
	}
	m.reaches(t, "open")
	assert.JSONEq(t, m.allocation, mustGet(t, m.full, "/allocation", 200))

	end()
	m.other.AwaitReason(api.ReasonNotAccepting)
	m.open.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.Equal(c, api.Busy, u.Status.Activity) })
	m.reaches(t, "open")
	unchanged()
	assert.Equal(t, mounts, unitMounts(t, m.full))
	m.other.Sh("echo true > /zaroz/signals/accepting") // This uses the mount from before the agent's restart.
	awaitAll(t, m.routes, "open", "other")
	m.crowd.Finish()
	awaitSystem(t)
}

func TestDamagedCheckpointIsRebuilt(t *testing.T) {
	m := startThreeUnits(t)
	agent, unchanged := Node(1).Agent(t), snapshotFiles(t, m.full)
	// This signal never reaches the Unit object, so the next agent can learn it only from the BPF map.
	end := Outage(t, "drop")
	m.other.Signal("accepting", "false")
	freezeThenKill(t, agent, func() {
		for _, folder := range []string{"units", "services", "nodes"} {
			files, err := filepath.Glob(Node(1).Path("/run/zaroz/state/" + folder + "/*.json"))
			require.NoError(t, err)
			require.NotEmpty(t, files)
			for _, file := range files {
				require.NoError(t, os.Truncate(file, 10))
			}
		}
	})
	Eventually(t, func(c *assert.CollectT) { Node(1).Debug(c, "/stats") })
	m.reaches(t, "open")

	end()
	for _, p := range []*Pod{m.full, m.open, m.other} {
		awaitSocket(t, p)
	}
	m.other.AwaitReason(api.ReasonNotAccepting)
	m.reaches(t, "open")
	unchanged()
	Eventually(t, func(c *assert.CollectT) { assert.Contains(c, agent.Log(c), "checkpoint is damaged") })
	m.other.Signal("accepting", "true")
	m.reaches(t, "open", "other")
	m.crowd.Finish()
	awaitSystem(t)
}
