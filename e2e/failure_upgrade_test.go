//go:build e2e

package e2e

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
)

// longestGap keeps calling the unit's socket until ctx ends, and then sends the longest time that it went without an
// answer.
func longestGap(ctx context.Context, p *Pod) <-chan time.Duration {
	result := make(chan time.Duration, 1)
	go func() {
		var longest time.Duration
		for last := time.Now(); ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			longest = max(longest, time.Since(last))
			if status, _, _ := p.Call(http.MethodGet, "/state", ""); status == http.StatusOK {
				last = time.Now()
			}
		}
		result <- longest
	}()
	return result
}

func TestUpgradeUnderTraffic(t *testing.T) {
	m := startThreeUnits(t)
	old, unchanged := Node(1).Agent(t), snapshotFiles(t, m.full)
	defer rollAgents(t)

	// An agent that cannot start hands the node back to the old one, and the rollout stops there.
	pid := old.PID()
	setAgentArgs(t, "agent", "--max-flows=-1")
	Eventually(t, func(c *assert.CollectT) {
		out, err := script("kubectl", "-n", SystemNamespace, "get", "pods", "-o", "jsonpath={..lastState.terminated.message}")
		require.NoError(c, err)
		assert.Contains(c, out, "flow")
	})
	awaitSocket(t, m.open)
	assert.Equal(t, pid, old.PID())
	rollAgents(t)
	awaitSocket(t, m.open)

	polled := make(chan int, 1)
	go func() {
		status, _, _ := m.open.Call(http.MethodGet, "/allocation?wait=60", "")
		polled <- status
	}()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	gap := longestGap(ctx, m.open)
	// Another size makes the new agent move the flows to a new table.
	rollAgents(t, "--max-flows=50000")
	stop()
	t.Logf("the socket was away for %v", (<-gap).Round(time.Millisecond))

	assert.NotEqual(t, old.UID, Node(1).Agent(t).UID)
	assert.Equal(t, 50000, Node(1).Stats(t).MaxFlows)
	assert.Equal(t, http.StatusOK, <-polled)
	m.reaches(t, "open", "other")
	m.other.Signal("accepting", "false")
	m.reaches(t, "open")
	unchanged()
	m.crowd.Finish()
}

func TestUninstall(t *testing.T) {
	ns := NewNamespace(t)
	ns.Expose(ArenaService("arena"))
	ns.CreateYAML(`{apiVersion: zaroz.dev/v1, kind: Workload, metadata: {name: pool}, spec: {template: {spec: {containers: [{name: server, image: "` + ArenaImage + `"}]}}}}`)
	ns.StartUnits(ArenaPod("a", 1), ArenaPod("b", 2))
	Cluster(t, "kubectl", "-n", ns.Name, "wait", "workload/pool", "--for=condition=Ready", "--timeout=60s")
	restricted := NewNamespace(t)
	restricted.Restrict()
	withCSI := restricted.StartUnits(ArenaPod("a", 1), ArenaPod("b", 2))
	t.Cleanup(func() { Cluster(t, "install") })
	leftovers := func(n Node) string {
		return n.Run(t, "sh", "-c", `grep -F /run/zaroz /proc/1/mountinfo; ls -A /run/zaroz; ls /sys/fs/bpf | grep zaroz
			bpftool cgroup tree "$(findmnt -nt cgroup2 -o TARGET | head -1)" | grep zaroz; tc filter show dev eth0 ingress
			nft list tables | grep zaroz; grep -F '~csi' /proc/1/mountinfo; ls /var/lib/kubelet/plugins_registry; true`)
	}
	require.Contains(t, leftovers(1), "zaroz_")

	// These are the steps in docs/install.md.
	Cluster(t, "kubectl", "delete", "workloads.zaroz.dev", "--all", "--all-namespaces", "--timeout=2m")
	setAgentArgs(t, "uninstall", "--hold")
	// The pods with the CSI volume should have gone first. The agents stay until they have.
	Eventually(t, func(c *assert.CollectT) {
		out, _ := script("kubectl", "-n", SystemNamespace, "logs", "-l", api.PartLabel+"="+api.AgentName)
		assert.Contains(c, out, "waiting for the pods with the CSI volume")
	})
	for _, pod := range withCSI {
		pod.Signal("busy", "")
	}
	Cluster(t, "kubectl", "-n", restricted.Name, "delete", "pods", "--all", "--timeout=2m")
	Cluster(t, "kubectl", "-n", SystemNamespace, "rollout", "status", "--timeout=2m", "daemonset/"+api.AgentName)
	Cluster(t, "kubectl", "annotate", "crd", "workloads.zaroz.dev", "units.zaroz.dev", "allocations.zaroz.dev", "zaroz.dev/allow-delete=true")
	Cluster(t, "kubectl", "delete", "-f", "../deploy/zaroz-csi.yaml", "--timeout=2m")

	for _, n := range Nodes {
		assert.Empty(t, leftovers(n))
		assert.Empty(t, n.tcxPrograms(t))
	}
	Cluster(t, "kubectl", "delete", "namespace", ns.Name, "--timeout=2m")
}
