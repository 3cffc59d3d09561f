//go:build e2e

package e2e

import (
	"context"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// systemPods returns the running agents and controllers.
func systemPods(t *testing.T) (pods []*Pod) {
	var list corev1.PodList
	require.NoError(t, Kube.List(t.Context(), &list, client.InNamespace(SystemNamespace), client.MatchingFields{"status.phase": "Running"}))
	for i := range list.Items {
		if list.Items[i].DeletionTimestamp == nil {
			pods = append(pods, &Pod{Pod: &list.Items[i], t: t})
		}
	}
	return pods
}

// awaitSystem waits until every agent and controller is available, and no old one is left. After outages, Kubernetes'
// own controllers can take minutes to get over their back-off.
func awaitSystem(t *testing.T) {
	t.Helper()
	Cluster(t, "kubectl", "wait", "nodes", "n1", "n2", "--for=condition=Ready", "--timeout=5m")
	for _, workload := range []string{"daemonset/" + api.AgentName, "deployment/" + api.ControllerName} {
		Cluster(t, "kubectl", "-n", SystemNamespace, "rollout", "status", "--timeout=5m", workload)
	}
	Eventually(t, func(c *assert.CollectT) {
		var list corev1.PodList
		require.NoError(c, Kube.List(t.Context(), &list, client.InNamespace(SystemNamespace)))
		for _, p := range list.Items {
			assert.Nil(c, p.DeletionTimestamp, p.Name)
			assert.True(c, (&Pod{Pod: &p, t: t}).Running(), p.Name)
		}
	})
}

// setAgentArgs changes the agents' arguments, which starts a rolling update.
func setAgentArgs(t *testing.T, args ...string) {
	t.Helper()
	require.NoError(t, setAgentArguments(args))
}

// rollAgents returns once every agent runs with these flags, after the one that the manifest has.
func rollAgents(t *testing.T, flags ...string) {
	t.Helper()
	require.NoError(t, RollAgents(flags...))
	awaitSystem(t)
}

// zaroz returns a command that runs the zaroz binary as the cluster's admin.
func zaroz(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "./cluster.sh", append([]string{"shell", "-c", `exec zaroz "$@"`, "zaroz"}, args...)...)
}

// requestsSoFar returns the API server's count of the selected requests. There must have been some, since a
// selection that matches nothing would satisfy every upper bound.
func requestsSoFar(t *testing.T, want Labels) float64 {
	t.Helper()
	sum := APIServerMetrics(t).Sum("apiserver_request_total", want)
	require.Positive(t, sum, "requests with %v", want)
	return sum
}

// freezeThenKill freezes an agent, calls meanwhile, and then kills the agent. To its units the agent is gone from the
// start, but the kubelet cannot restart it before meanwhile returns.
func freezeThenKill(t *testing.T, agent *Pod, meanwhile func()) {
	t.Helper()
	pid := strconv.Itoa(agent.PID())
	agent.Node().Run(t, "kill", "-STOP", pid)
	defer agent.Node().Run(t, "kill", "-KILL", pid)
	meanwhile()
}

// controllerLease returns the Lease by which the controller's replicas elect their leader.
func controllerLease(t *testing.T) coordinationv1.LeaseSpec {
	t.Helper()
	var lease coordinationv1.Lease
	require.NoError(t, Kube.Get(t.Context(), client.ObjectKey{Namespace: SystemNamespace, Name: api.ControllerName}, &lease))
	return lease.Spec
}
