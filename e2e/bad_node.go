//go:build e2e

package e2e

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// RemoveAgent leaves a Ready node without an agent, until end is called or the test is over. The test must
// not be parallel.
func RemoveAgent(t testing.TB, n Node) (end func()) {
	t.Helper()
	patch := func(spec string) {
		Cluster(t, "kubectl", "-n", SystemNamespace, "patch", "daemonset", api.AgentName, "--type=merge", "-p", `{"spec": `+spec+`}`)
	}
	end = sync.OnceFunc(func() {
		patch(`{"updateStrategy": {"type": "RollingUpdate"}, "template": {"spec": {"affinity": null}}}`)
		Cluster(t, "kubectl", "-n", SystemNamespace, "rollout", "status", "--timeout=5m", "daemonset/"+api.AgentName)
	})
	t.Cleanup(end)
	// OnDelete keeps the edit from restarting the other node's agent.
	patch(`{"updateStrategy": {"type": "OnDelete"}, "template": {"spec": {"affinity": {"nodeAffinity": {
		"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [
			{"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["` + n.Name() + `"]}]}]}}}}}}`)
	Eventually(t, func(c *assert.CollectT) {
		var pods corev1.PodList
		require.NoError(c, Kube.List(context.Background(), &pods, client.InNamespace(SystemNamespace),
			client.MatchingLabels{api.PartLabel: api.AgentName}, client.MatchingFields{"spec.nodeName": n.Name()}))
		assert.Zero(c, len(pods.Items))
	}, "the agent of %s goes", n.Name())
	return end
}

// FillRun leaves no room in a node's /run, until end is called or the test is over. The test must not be
// parallel.
func FillRun(t testing.TB, n Node) (end func()) {
	t.Helper()
	end = sync.OnceFunc(func() { n.Run(t, "sh", "-ec", "mount -o remount,size=50% /run; rm -f /run/filler") })
	t.Cleanup(end)
	// A tmpfs can shrink to what it holds, which spares filling half of the machine's memory.
	n.Run(t, "sh", "-ec", `mount -o remount,size=$(($(df -k --output=used /run | tail -1) + 1024))k /run
		cat /dev/zero >/run/filler 2>/dev/null || true`)
	return end
}
