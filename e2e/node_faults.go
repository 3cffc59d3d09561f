//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"

	"zaroz.dev/zaroz/api"
)

// RemoveAgent leaves a Ready node without an agent, until end is called or the test is over. The test must
// not be parallel.
func RemoveAgent(t testing.TB, n Node) (end func()) {
	t.Helper()
	patch := func(spec string) {
		Cluster(t, "kubectl", "-n", SystemNamespace, "patch", "daemonset", api.AgentName, "--type=merge", "-p", `{"spec": `+spec+`}`)
	}
	// Only the same template as before leaves the other node's agent running.
	affinity := Cluster(t, "kubectl", "-n", SystemNamespace, "get", "daemonset", api.AgentName, "-o", "jsonpath={.spec.template.spec.affinity}")
	end = sync.OnceFunc(func() {
		patch(`{"updateStrategy": {"type": "RollingUpdate"}, "template": {"spec": {"affinity": ` + cmp.Or(affinity, "null") + `}}}`)
		Cluster(t, "kubectl", "-n", SystemNamespace, "rollout", "status", "--timeout=5m", "daemonset/"+api.AgentName)
	})
	t.Cleanup(end)
	// OnDelete keeps the edit from restarting the other node's agent.
	patch(`{"updateStrategy": {"type": "OnDelete"}, "template": {"spec": {"affinity": {"nodeAffinity": {
		"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [
			{"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["` + n.Name() + `"]}]}]}}}}}}`)
	// After an outage, the DaemonSet controller can take minutes to get over its back-off.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Zero(c, len(n.agentPods(t.Context(), c)))
	}, 5*WaitTimeout, 100*time.Millisecond, "the agent of %s goes", n.Name())
	return end
}

// FillRun leaves no room in a node's /run, until end is called or the test is over. The test must not be
// parallel.
func FillRun(t testing.TB, n Node) (end func()) {
	t.Helper()
	// Shrinking the tmpfs to about what it holds avoids filling half of the machine's memory.
	n.Run(t, "sh", "-ec", "mount -o remount,size=$(($(df -k --output=used /run | tail -1) + 256))k /run")
	filler, err := os.Create(n.Path("/run/filler"))
	require.NoError(t, err)
	fill := func() {
		for err := error(nil); err == nil; {
			_, err = filler.Write(make([]byte, 4096))
		}
	}
	fill()
	// Each pod that ends frees some space, so keep filling it, as a runaway log would.
	ctx, stop := context.WithCancel(context.Background())
	var filling sync.WaitGroup
	filling.Go(func() { wait.Until(fill, time.Millisecond, ctx.Done()) })
	end = sync.OnceFunc(func() {
		stop()
		filling.Wait()
		assert.NoError(t, filler.Close())
		n.Run(t, "sh", "-ec", "mount -o remount,size=50% /run; rm -f /run/filler")
	})
	t.Cleanup(end)
	return end
}
